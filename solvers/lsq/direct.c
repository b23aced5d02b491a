/* The method `cholesky`, refined on the residual of A itself.
 *
 * A spare lane solves for a probe. In a dominant M-matrix, whose inverse is not negative, the
 * probe's solution bounds the error, and mostly proves that no refinement is needed. In any other
 * matrix it is dominated by the weakest direction, and so shows whether the factor can be trusted:
 * if A'A is singular, rounding leaves a small pivot, and a solution that is not of least norm. */
#include "solvers/lsq/lanes.h"

/* A residual this many roundings of its terms is as small as a solve can leave it. */
static const double residual_floor = 16 * DBL_EPSILON;
/* The error may be this many tolerances of the largest unknown. */
static const double error_allowance = 100;
/* Given only A'A, nothing tells a weaker direction than this from the rounding of a null one. */
static const double most_normal_magnification = 1e10;
/* Beyond this, the rounding of a given M-matrix and its A'b decides the answer. */
static const double most_dominant_magnification = 1e13;

static const ph_misfit singular = "A'A is singular or too ill-conditioned";

typedef struct refinement {
    ph_lane_solve *s;
    double last_excess;
} refinement;

static bool has_factor(const ph_lane_solve *s) {
    return s->args.nodes > 0;
}

static const ph_lsq_totals *totals_of(const ph_lane_solve *s) {
    return &s->p->plan->findings->totals;
}

/* Sets `converged` by the residual alone. */
static parhelion_status measure(ph_lane_solve *s) {
    const ph_lsq_totals *totals = totals_of(s);
    ph_iteration *iteration = &s->iteration;
    ph_measure_lanes(s);
    PH_TRY(ph_total_lanes(s));
    iteration->progress.residual = 0;
    iteration->converged = true;
    for (int l = 0; l < s->args.lanes; l++) {
        const double squared = totals->now.measures.residual_squared[l];
        const double rhs_squared = totals->at_zero.measures.residual_squared[l];
        const double goal = fmax(iteration->progress.tolerance * sqrt(rhs_squared),
                                 residual_floor * sqrt(totals->now.measures.rounding_squared[l]));
        iteration->converged &= isfinite(squared) && sqrt(squared) <= goal;
        iteration->progress.residual =
            ph_worse(iteration->progress.residual, ph_relative_residual(squared, rhs_squared));
    }
    return PARHELION_OK;
}

/* How many times too large an error of `factor` times `sizes` is in the worst lane. */
static double error_excess(const ph_lane_solve *s, double factor, const double *sizes) {
    const double share = fmax(error_allowance * s->iteration.progress.tolerance, residual_floor);
    double excess = 0;
    for (int l = 0; l < s->args.lanes; l++) {
        const double allowed =
            fmax(share * ph_largest_x(&totals_of(s)->now.measures, l), ph_negligible_error(s, l));
        excess = ph_worse(excess, ph_excess(factor * sizes[l], allowed));
    }
    return excess;
}

/* Each floating region drops one pivot. Any other dropped pivot is a null vector of another kind.
 */
static parhelion_status centre(ph_lane_solve *s, const double *largest_x) {
    parhelion_lsq_plan *plan = s->p->plan;
    int64_t count = 0;
    parhelion_status status = PARHELION_OK;
    for (int l = 0; l < PH_LANES; l++)
        if (!isfinite(largest_x[l]))
            s->misfit = singular;
    if (has_factor(s) && !s->misfit) {
        ph_regions regions = ph_regions_of(s, plan->cholesky.y, s->args.nodes, largest_x);
        regions.stencil = plan->cholesky.stencil;
        status = ph_settle_regions(&regions, &count);
    }
    double floating = (double)count;
    PH_TRY(ph_partition_total_up(&plan->w.ranks, status, &floating, 1, 0));
    if (floating != (double)s->dropped_pivots)
        s->misfit = singular;
    return PARHELION_OK;
}

/* The factor's energy in the probe's solution must be that of A. */
static parhelion_status check_probe(ph_lane_solve *s) {
    if (s->p->plan->options.normal) {
        s->misfit = s->magnification <= most_normal_magnification ? NULL : singular;
        return PARHELION_OK;
    }
    const ph_lsq_totals *totals = totals_of(s);
    ph_measure_probe(s);
    PH_TRY(ph_total_lanes(s));
    const double energy = totals->probe_squares[0] + totals->probe_damping;
    s->misfit = fabs(energy - totals->probe_work) <= 0.1 * totals->probe_work ? NULL : singular;
    return PARHELION_OK;
}

static parhelion_status refine(void *user, ph_iteration *iteration) {
    refinement *state = user;
    ph_lane_solve *s = state->s;
    parhelion_lsq_plan *plan = s->p->plan;
    if (has_factor(s))
        ph_cholesky_solve(&plan->cholesky, s->args.r);
    s->p->backend->lanes->correct(s->p->queue, &s->args, s->args.nodes,
                                  plan->device_findings->totals.largest_change);
    if (s->dropped_pivots > 0) {
        PH_TRY(ph_total_lanes(s));
        PH_TRY(centre(s, totals_of(s)->largest_x));
    }
    PH_TRY(measure(s));
    const double excess = error_excess(s, 1, totals_of(s)->largest_change);
    iteration->converged &= excess <= 1;
    iteration->stalled =
        s->misfit || !(excess < state->last_excess / 2) || !isfinite(iteration->progress.residual);
    state->last_excess = excess;
    return PARHELION_OK;
}

static parhelion_status solve_once(ph_lane_solve *s) {
    const ph_cholesky *solver = &s->p->plan->cholesky;
    const ph_measures *measures = &totals_of(s)->now.measures;
    ph_load_lanes(s, s->args.x, s->new_matrix);
    if (has_factor(s) && s->new_matrix)
        ph_cholesky_factor_and_solve(solver);
    else if (has_factor(s))
        ph_cholesky_solve(solver, s->args.x);
    PH_TRY(measure(s));
    const bool probes = s->new_matrix && !s->dominant;
    double largest_x[PH_LANES];
    for (int l = 0; l < PH_LANES; l++)
        largest_x[l] = ph_largest_x(measures, l);
    if (s->new_matrix) {
        s->magnification = largest_x[PH_PROBE_LANE];
        s->dropped_pivots = (int64_t)totals_of(s)->dropped_pivots;
    }
    if (probes)
        PH_TRY(check_probe(s));
    if (s->dropped_pivots > 0 && !s->misfit)
        PH_TRY(centre(s, largest_x));
    return (probes || s->dropped_pivots > 0) && !s->misfit ? measure(s) : PARHELION_OK;
}

parhelion_status ph_solve_grid(ph_lane_solve *s) {
    parhelion_lsq_plan *plan = s->p->plan;
    ph_iteration *iteration = &s->iteration;
    s->args.x = plan->cholesky.x;
    s->args.r = plan->correction;
    PH_TRY(solve_once(s));
    if (s->misfit)
        return PARHELION_OK;
    iteration->converged &=
        s->dominant && error_excess(s, s->magnification, totals_of(s)->now.largest_step) <= 1;
    refinement state = {s, INFINITY};
    PH_TRY(ph_iterate(plan->w.context, refine, &state, iteration));
    if (plan->options.normal && s->magnification > most_dominant_magnification &&
        iteration->stop_reason == PARHELION_CONVERGED)
        iteration->stop_reason = PARHELION_STALLED;
    /* LSMR would do no better on weak edges, but its test would not show that. */
    if (iteration->stop_reason == PARHELION_STALLED && !s->dominant &&
        plan->options.method == PARHELION_METHOD_AUTO)
        s->misfit = singular;
    return PARHELION_OK;
}
