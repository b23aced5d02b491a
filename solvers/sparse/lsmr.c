/* When LSMR stops. Its estimates drift from the truth, so once they pass the test, the residual is
 * recomputed, and the iteration starts again from that unless it passes too.
 *
 * The recomputed A'r cannot fall below its own rounding, so that much is allowed. But it is allowed
 * only after the estimates have passed without it: an ill-conditioned x goes on improving long
 * after A'r has reached that floor.
 *
 * A few huge rows, such as penalties, make both tests blind to the rest. So each column's part of
 * A'r is also held against that column's own size, and if that fails the estimates get a lower
 * goal. */
#include "solvers/sparse/lsmr.h"

enum { ROUNDINGS = 16 };

typedef struct solving {
    ph_lsmr *solver;
    const ph_lsmr_problem *problem;
    ph_krylov_state now;
    double first_gradient; /* |A'b| */
    double excess;         /* of the last recomputed residual */
    double residual, gradient, x, residual_norm;
} solving;

static void upload(const solving *s, const ph_krylov_state *state) {
    const ph_lsmr *solver = s->solver;
    *solver->state = *state;
    solver->w->backend->copy(solver->w->queue, solver->args.state, solver->state, sizeof *state);
}

static parhelion_status download(const solving *s) {
    const ph_lsmr *solver = s->solver;
    return ph_copy_now(solver->w->context, solver->state, solver->args.state,
                       sizeof *solver->state);
}

static parhelion_status recompute(solving *s) {
    const ph_lsmr *solver = s->solver;
    const ph_krylov_state *found = solver->state;
    upload(s, &(ph_krylov_state){.along = -1, .keep = 1});
    ph_lsmr_find_residual(solver, s->problem->b);
    PH_TRY(ph_partition_agree(&solver->w->ranks, download(s)));
    const bool symmetric = solver->matrix->symmetric;
    s->gradient = sqrt(found->sums[1][0]);
    s->x = sqrt(found->sums[1][1]);
    s->residual = symmetric ? s->gradient : sqrt(found->sums[0][0] + found->sums[0][1]);
    s->residual_norm = symmetric ? s->gradient : sqrt(found->sums[0][0]);
    return PARHELION_OK;
}

static void report_gradient(const solving *s, double gradient, ph_iteration *iteration) {
    iteration->progress.residual = gradient / (s->first_gradient > 0 ? s->first_gradient : 1);
}

static parhelion_status test_columns(solving *s) {
    const ph_lsmr *solver = s->solver;
    const bool symmetric = solver->matrix->symmetric;
    const double damping = solver->args.damping, norm = s->now.norm;
    const ph_column_test test = {.gradient = solver->args.v,
                                 .squares = solver->squares,
                                 .damping_squared = symmetric ? damping : damping * damping,
                                 .x = s->x + (norm > 0 ? s->now.rhs_norm / norm : 0),
                                 .residual = symmetric ? 0 : s->residual,
                                 .least_square = 1e-28 * (symmetric ? norm : norm * norm)};
    const double limit = 100 * fmax(s->now.tolerance, ROUNDINGS * DBL_EPSILON);
    double sums[PH_STAGE_SUMS], *place = solver->args.state->sums[2];
    solver->w->backend->krylov->test_columns(solver->w->queue, &test, solver->args.columns, place);
    PH_TRY(ph_fetch_totals(solver->w, sums, place, PH_STAGE_SUMS, 0));
    const double excess = sqrt(sums[0]) / limit;
    s->excess = ph_worse(s->excess, excess);
    if (excess > 1)
        s->now.gradient_goal = fmin(s->now.gradient_goal, limit * sums[0] / sums[1]) / 4;
    return PARHELION_OK;
}

/* Judges the recomputed residual, and starts the recurrences from it. */
static parhelion_status restart(solving *s, ph_iteration *iteration) {
    ph_krylov_state *now = &s->now;
    const double roundings = now->passed ? ROUNDINGS : 0, earlier_excess = s->excess;
    const double earlier_goal = now->gradient_goal;
    s->excess = s->solver->matrix->symmetric
                    ? ph_normal_excess(now, s->residual, s->x, roundings)
                    : ph_lsmr_excess(now, s->residual, s->gradient, s->x, roundings);
    if (s->excess <= 1)
        PH_TRY(test_columns(s));
    report_gradient(s, s->gradient, iteration);
    iteration->converged = s->excess <= 1 && isfinite(s->x);
    iteration->stalled = isnan(s->excess) || !isfinite(s->x) ||
                         (now->iterations < now->max_iterations && now->iterations > 0 &&
                          !(s->excess < earlier_excess / 2));
    /* The next run is the first that has all the goals. */
    if (now->iterations == 0 || (isinf(earlier_goal) && isfinite(now->gradient_goal))) {
        s->excess = INFINITY;
        iteration->stalled = !isfinite(s->x) || isnan(s->gradient);
    }
    if (iteration->converged || iteration->stalled)
        return PARHELION_OK;
    const double alpha = s->gradient / s->residual;
    now->phase = PH_RUNNING;
    now->passed = false;
    now->along = now->inverse_v = 1 / s->gradient;
    now->keep = -alpha / s->residual;
    now->keep_h_bar = now->step = now->keep_h = now->inverse_energy = 0;
    now->lsmr = (ph_lsmr_scalars){.alpha_bar = alpha,
                                  .zeta_bar = s->gradient,
                                  .rho = 1,
                                  .rho_bar = 1,
                                  .c_bar = 1,
                                  .beta_dd = s->residual,
                                  .rho_d = 1,
                                  .smallest_rho_bar = INFINITY};
    return PARHELION_OK;
}

static parhelion_status step(void *user, ph_iteration *iteration) {
    solving *s = user;
    upload(s, &s->now);
    ph_lsmr_take_batch(s->solver);
    double stops = iteration->asked_to_stop;
    PH_TRY(ph_partition_total_up(&s->solver->w->ranks, download(s), &stops, 1, 0));
    s->now = *s->solver->state;
    iteration->stopped = stops > 0;
    report_gradient(s, s->now.gradient, iteration);
    /* The loop counts one more; an iteration that has not yet moved x does not count. */
    iteration->progress.iteration = s->now.iterations - 1 - (s->now.phase == PH_FINISHING);
    if (s->now.phase != PH_DONE)
        return PARHELION_OK;
    PH_TRY(recompute(s));
    return restart(s, iteration);
}

/* |b| and |A'b| are the residuals of zero. */
static parhelion_status start(solving *s) {
    const ph_lsmr *solver = s->solver;
    const ph_workshop *w = solver->w;
    const int64_t bytes = solver->args.columns * (int64_t)sizeof(double);
    w->backend->fill(w->queue, solver->x, 0, bytes);
    PH_TRY(recompute(s));
    s->now.rhs_norm = s->residual;
    s->first_gradient = s->gradient;
    if (!s->problem->start)
        return PARHELION_OK;
    w->backend->copy(w->queue, solver->x, s->problem->start, bytes);
    PH_TRY(recompute(s));
    /* No relative test would ever accept a solution of zero. */
    if (s->now.rhs_norm == 0)
        s->now.rhs_norm = s->residual;
    return PARHELION_OK;
}

parhelion_status ph_lsmr_solve(ph_lsmr *solver, const ph_lsmr_problem *problem,
                               ph_iteration *iteration, ph_lsmr_outcome *outcome) {
    solving s = {.solver = solver,
                 .problem = problem,
                 .now = {.max_iterations = iteration->progress.max_iterations,
                         .tolerance = fmax(iteration->progress.tolerance, DBL_EPSILON),
                         .norm = problem->largest_entry,
                         .gradient_goal = INFINITY}};
    iteration->shared = solver->w->ranks.ranks > 1;
    PH_TRY(start(&s));
    PH_TRY(restart(&s, iteration));
    PH_TRY(ph_iterate(solver->w->context, step, &s, iteration));
    if (iteration->stop_reason == PARHELION_STOPPED) {
        PH_TRY(recompute(&s));
        report_gradient(&s, s.gradient, iteration);
    }
    *outcome = (ph_lsmr_outcome){s.residual_norm, s.now.condition};
    return PARHELION_OK;
}
