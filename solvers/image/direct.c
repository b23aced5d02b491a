/* The method `cholesky`.
 *
 * Without gradients each pixel is a weighted mean of the data, found with no subtraction, so the
 * first solve is accurate however weak an edge is; refining could only add noise. Gradients cancel
 * in the right-hand side, and a weak edge magnifies what rounding leaves of them. Then the solve is
 * refined until its correction is small. */
#include "solvers/image/frame.h"

/* A residual this many roundings of |A| |x| is as small as a solve can leave it. */
static const double residual_floor = 16 * DBL_EPSILON;
/* The last correction may be this many tolerances of the largest pixel. */
static const double change_allowance = 300;

typedef struct refinement {
    const ph_frame *frame;
    double last_change;
} refinement;

static parhelion_status measure(const ph_frame *f, ph_iteration *iteration) {
    const ph_image_findings *found = f->plan->findings;
    f->backend->image->measure(f->queue, &f->args, f->height, f->width,
                               (double *)&f->plan->device_findings->measures);
    PH_TRY(ph_fetch_findings(f));
    iteration->progress.residual = 0;
    iteration->converged = true;
    for (int l = 0; l < f->args.lanes; l++) {
        const double squared = found->measures.residual_squared[l];
        const double goal =
            fmax(iteration->progress.tolerance * sqrt(found->assembly.rhs_squared[l]),
                 residual_floor * sqrt(found->measures.rounding_squared[l]));
        iteration->converged &= isfinite(squared) && sqrt(squared) <= goal;
        iteration->progress.residual =
            ph_worse(iteration->progress.residual,
                     ph_relative_residual(squared, found->assembly.rhs_squared[l]));
    }
    return PARHELION_OK;
}

static parhelion_status refine(void *user, ph_iteration *iteration) {
    refinement *state = user;
    const ph_frame *f = state->frame;
    const ph_image_findings *found = f->plan->findings;
    ph_cholesky_solve(&f->plan->cholesky, f->args.correction);
    f->backend->image->correct(f->queue, &f->args, f->height, f->width,
                               f->plan->device_findings->largest_change);
    PH_TRY(measure(f, iteration));
    double change = 0;
    for (int l = 0; l < f->args.lanes; l++)
        if (found->largest_change[l] != 0)
            change = ph_worse(change, found->largest_change[l] / ph_largest_x(&found->measures, l));
    iteration->converged &=
        change <= fmax(change_allowance * iteration->progress.tolerance, residual_floor);
    iteration->stalled =
        !(change < state->last_change / 2) || !isfinite(iteration->progress.residual);
    state->last_change = change;
    return PARHELION_OK;
}

parhelion_status ph_solve_directly(const ph_frame *f, bool new_matrix, ph_outcome *outcome) {
    parhelion_image_plan *plan = f->plan;
    ph_iteration *iteration = &outcome->iteration;
    if (new_matrix)
        ph_cholesky_factor_and_solve(&plan->cholesky);
    else
        ph_cholesky_solve(&plan->cholesky, f->args.x);
    PH_TRY(measure(f, iteration));
    if (f->args.correction)
        iteration->converged = false;
    else
        iteration->stalled = true;
    refinement state = {f, INFINITY};
    PH_TRY(ph_iterate(plan->context, refine, &state, iteration));
    outcome->measures = plan->findings->measures;

    const int64_t dropped = (int64_t)plan->findings->dropped_pivots;
    if (dropped > 0)
        PH_TRY(ph_settle_frame(f, plan->cholesky.y, outcome));
    /* Any other dropped pivot underflowed, and its pixel is wrong. */
    if (outcome->floating_regions != dropped)
        iteration->stop_reason = PARHELION_STALLED;
    return PARHELION_OK;
}
