/* Each pixel's exact non-negative least squares fit by some spectra. */
#ifndef PH_COORDINATES_H
#define PH_COORDINATES_H

#include "solvers/spectral/tensor.h"

typedef struct ph_coordinates_problem {
    /* Host memory, bands x count, row-major. A band with a NaN is left out. Spectra may have any
     * sign, may depend on each other, and may outnumber the bands. */
    const double *spectra;
    int count;
    bool sum_to_one;
    /* This rank's results: real, dense and row-major, in either space. `residual` may be absent. */
    parhelion_array coordinates, residual;
} ph_coordinates_problem;

/* Over all ranks, and over the entries that were used. */
typedef struct ph_coordinates_totals {
    double residual_squares, squares, missing_pixels;
} ph_coordinates_totals;

/* The device memory that it takes from the workshop's scratch. */
int64_t ph_coordinates_bytes(const ph_tensor *t, int count);
/* Collective. A pixel is fitted in the bands that it has, and is NaN if it has none. Returns when
 * the results are complete. */
parhelion_status ph_find_coordinates(ph_tensor *t, const ph_coordinates_problem *problem,
                                     ph_coordinates_totals *totals);

#endif
