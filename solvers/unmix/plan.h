/* A plan of the `unmix` task. */
#ifndef PH_UNMIX_PLAN_H
#define PH_UNMIX_PLAN_H

#include "solvers/unmix/points.h"

struct parhelion_unmix_plan {
    ph_workshop w;
    parhelion_unmix_options options;
    ph_tensor cube;
    /* In host memory. */
    uint8_t *used; /* for each band: whether some pixel has it */
    ph_admission admission;
    double *spectra; /* bands x materials; NaN in the bands that are left out */
    int64_t *pure_pixels;
};

/* Not collective. */
parhelion_status ph_unmix_check_options(ph_error *error, const parhelion_unmix_options *options);
parhelion_status ph_unmix_check_arrays(ph_error *error, const parhelion_unmix_arrays *arrays,
                                       const parhelion_unmix_arrays *layout);

/* ---- In materials.c; all are collective, and take from the scratch and host arenas ---- */

parhelion_status ph_find_used_bands(parhelion_unmix_plan *plan);
/* These two fill the plan's spectra. */
parhelion_status ph_take_given_spectra(parhelion_unmix_plan *plan, const parhelion_array *given);
parhelion_status ph_take_pure_spectra(parhelion_unmix_plan *plan);
parhelion_status ph_write_spectra(parhelion_unmix_plan *plan, const parhelion_array *spectra);

#endif
