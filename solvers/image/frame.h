/* One frame of the `image` task while it is solved, PH_LANES channels at a time. */
#ifndef PH_IMAGE_FRAME_H
#define PH_IMAGE_FRAME_H

#include "solvers/image/plan.h"
#include "solvers/iterate.h"
#include "solvers/regions/regions.h"

typedef struct ph_frame {
    parhelion_image_plan *plan;
    const ph_backend *backend;
    ph_queue *queue;
    ph_image_args args;
    int height, width; /* with the ghost rows */
} ph_frame;

/* How the solve of some lanes ended, over all ranks. */
typedef struct ph_outcome {
    ph_iteration iteration;
    ph_measures measures;
    int64_t floating_regions;
} ph_outcome;

static inline parhelion_status ph_fetch_findings(const ph_frame *f) {
    return ph_copy_now(f->plan->context, f->plan->findings, f->plan->device_findings,
                       sizeof *f->plan->findings);
}

/* Each method turns the assembled right-hand sides into the solution. */
parhelion_status ph_solve_directly(const ph_frame *f, bool new_matrix, ph_outcome *outcome);
parhelion_status ph_solve_iteratively(const ph_frame *f, bool new_matrix, ph_outcome *outcome);

/* Gives floating regions their values, and counts them. `work` has 12 bytes for each pixel, and 4
 * more. */
parhelion_status ph_settle_frame(const ph_frame *f, void *work, ph_outcome *outcome);

#endif
