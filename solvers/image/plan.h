#ifndef PH_IMAGE_PLAN_H
#define PH_IMAGE_PLAN_H

#include "solvers/grid/cholesky.h"
#include "solvers/image/options.h"
#include "solvers/multigrid/grid.h"

/* All that the host learns from the device, so that one copy fetches it. */
typedef struct ph_image_findings {
    ph_inspection inspection;
    uint64_t dropped_pivots, floating_regions;
    ph_assembly assembly;
    double largest_change[PH_LANES];
    ph_measures measures;
} ph_image_findings;

struct parhelion_image_plan {
    parhelion_context *context;
    parhelion_image_options options; /* with the method that was chosen */
    ph_partition rows;
    ph_pool pool;
    ph_stage stages[PH_IMAGE_ARRAYS];
    ph_image_args args;
    ph_image_findings *findings, *device_findings;
    double *guide_weights;
    /* Only the method's own is used. */
    ph_cholesky cholesky;
    ph_grid grid;
    ph_multigrid multigrid;
};

#endif
