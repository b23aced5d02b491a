/* The method `multigrid`. */
#include "solvers/lsq/lanes.h"

static void measure(const void *user, ph_measures *measures) {
    const ph_lane_solve *s = user;
    ph_measure_lanes(s);
    s->p->backend->copy(s->p->queue, measures, &s->p->plan->device_findings->totals.now.measures,
                        sizeof *measures);
}

static parhelion_status settle(const void *user, const ph_measures *measures, bool *moved) {
    const ph_lane_solve *s = user;
    if (!isfinite(s->iteration.progress.residual))
        return PARHELION_OK;
    parhelion_lsq_plan *plan = s->p->plan;
    const ph_multigrid *solver = &plan->multigrid;
    double largest_x[PH_LANES];
    for (int l = 0; l < PH_LANES; l++)
        largest_x[l] = ph_largest_x(measures, l);
    ph_regions regions =
        ph_regions_of(s, ph_multigrid_work_space(solver), solver->held_nodes, largest_x);
    regions.shared = solver->finest.shared;
    regions.graph = &solver->finest.graph;
    regions.halo = &solver->finest.halo;
    int64_t count = 0;
    PH_TRY(ph_settle_regions(&regions, &count));
    *moved = count > 0;
    return PARHELION_OK;
}

parhelion_status ph_solve_graph(ph_lane_solve *s) {
    const ph_problem *p = s->p;
    ph_multigrid *solver = &p->plan->multigrid;
    ph_multigrid_problem problem = {
        .new_matrix = s->new_matrix, .measure = measure, .settle = settle, .user = s, .unit = 1};
    s->args.x = solver->x;
    s->args.r = solver->r;
    ph_load_lanes(s, s->args.r, false);
    PH_TRY(ph_total_lanes(s));
    ph_lanes guessed = {{0}};
    for (int l = 0; l < s->args.lanes; l++) {
        problem.rhs_squared[l] = p->plan->findings->totals.at_zero.measures.residual_squared[l];
        problem.negligible[l] = ph_negligible_error(s, l);
        /* From a guess, no relative tolerance would ever reach an answer of zero. */
        guessed.lane[l] = problem.rhs_squared[l] > 0;
    }
    if (s->sides.guess)
        ph_fetch_guess(s, s->args.x, guessed);
    else
        p->backend->fill(p->queue, s->args.x, 0, s->args.nodes * (int64_t)sizeof *s->args.x);
    ph_measures measures;
    PH_TRY(ph_multigrid_solve(solver, &problem, &s->iteration, &measures));
    const parhelion_lsq_options *options = &p->plan->options;
    const parhelion_stop_reason reason = s->iteration.stop_reason;
    if (options->method == PARHELION_METHOD_AUTO &&
        (reason == PARHELION_STALLED ||
         (reason == PARHELION_MAX_ITERATIONS && options->max_iterations < 0)))
        s->misfit = "it does not converge";
    return ph_total_lanes(s);
}
