/* Flexible CG (Notay, 2000), with one wait for the device and one message between ranks a step.
 *
 * The residual that CG updates drifts from the true one, and a weak edge magnifies the drift. So
 * when a step is expected to be the last, the true residual replaces it, and only such a step can
 * converge. */
#include "solvers/multigrid/multigrid.h"

#include "core/exchange.h"

#include <string.h>

/* The cycle's right-hand side and temporary, z and p. */
enum { VECTORS = 4 };
/* A solve has stalled when this many steps come no nearer than an earlier one. */
enum { PATIENCE = 25 };
/* A residual this many roundings of |A| |x| is as small as the steps can leave it. */
static const double residual_floor = 4 * DBL_EPSILON;

void ph_multigrid_reserve(ph_multigrid *solver, ph_pool *pool, int64_t held_nodes,
                          int64_t all_nodes) {
    solver->held_nodes = held_nodes;
    solver->x = ph_pool_take(pool, PARHELION_DEVICE, held_nodes, sizeof(ph_lanes));
    solver->r = ph_pool_take(pool, PARHELION_DEVICE, held_nodes, sizeof(ph_lanes));
    solver->totals = ph_pool_take(pool, PARHELION_HOST, 1, sizeof *solver->totals);
    solver->device_totals = ph_pool_take(pool, PARHELION_DEVICE, 1, sizeof *solver->totals);
    ph_hierarchy_reserve(&solver->hierarchy, pool, held_nodes, all_nodes,
                         VECTORS * held_nodes * (int64_t)sizeof(ph_floats));
}

static int32_t first_own_node(const ph_multigrid *solver) {
    return -solver->finest.graph.lowest;
}

/* The set-up's scratch memory holds the vectors afterwards. */
static ph_floats *vector(const ph_multigrid *solver, int index) {
    return (ph_floats *)ph_multigrid_work_space(solver) + index * solver->held_nodes +
           first_own_node(solver);
}

parhelion_status ph_multigrid_prepare(ph_multigrid *solver, const ph_partition *ranks,
                                      const ph_graph_level *finest) {
    solver->context = ranks->context;
    solver->ranks = ranks;
    solver->finest = *finest;
    solver->finest.shared = ranks->ranks > 1;
    solver->finest.rhs = vector(solver, 0);
    solver->finest.temporary = vector(solver, 1);
    return ph_hierarchy_prepare(&solver->hierarchy, solver->context, solver->finest.shared);
}

void ph_multigrid_release(ph_multigrid *solver) {
    ph_hierarchy_release(&solver->hierarchy);
}

/* ---- A solve ---- */

typedef struct solving {
    ph_multigrid *solver;
    const ph_multigrid_problem *problem;
    const ph_conjugate_kernels *kernels;
    ph_queue *queue;
    ph_conjugate_args args;
    ph_step_totals now;     /* of all ranks */
    double p_a_p[PH_LANES]; /* zero where there is no earlier direction */
    bool is_true;           /* `r` was measured, and not updated */
    /* How many times too large the worst lane's residual or error is. */
    double excess, earlier_excess, least_excess;
    int64_t best_step;
} solving;

/* A power of two that brings `largest` to between a half and one. */
static double normaliser(double largest) {
    int exponent = 0;
    (void)frexp(largest, &exponent);
    return isfinite(largest) ? ldexp(1, -PH_MAX(exponent, DBL_MIN_EXP)) : 1;
}

/* Whatever the size of the residual, the cycle gets one that suits float32. */
static void set_gains(solving *s, const double *largest_r) {
    for (int l = 0; l < PH_LANES; l++)
        s->args.gain.lane[l] = normaliser(largest_r[l] * s->args.graph.scale);
}

static parhelion_status fetch_totals(const solving *s) {
    const ph_multigrid *solver = s->solver;
    return ph_copy_now(solver->context, solver->totals, solver->device_totals,
                       sizeof *solver->totals);
}

static parhelion_status total_up(solving *s, ph_iteration *iteration) {
    const parhelion_status status = fetch_totals(s);
    double values[sizeof s->now / sizeof(double)];
    s->solver->totals->step.asked_to_stop = iteration->asked_to_stop;
    memcpy(values, &s->solver->totals->step, sizeof values);
    PH_TRY(ph_partition_total_up(s->solver->ranks, status, values, sizeof values / sizeof *values,
                                 PH_BITS_OF(ph_step_totals, projection.largest_z) |
                                     PH_BITS_OF(ph_step_totals, residual.largest) |
                                     PH_BITS_OF(ph_step_totals, measures.highest_x) |
                                     PH_BITS_OF(ph_step_totals, measures.minus_lowest_x)));
    memcpy(&s->now, values, sizeof values);
    iteration->stopped = s->now.asked_to_stop > 0;
    iteration->progress.residual = 0;
    for (int l = 0; l < PH_LANES; l++)
        iteration->progress.residual =
            ph_worse(iteration->progress.residual,
                     ph_relative_residual(s->now.residual.squared[l], s->problem->rhs_squared[l]));
    return PARHELION_OK;
}

static void measure(solving *s) {
    s->problem->measure(s->problem->user, &s->solver->device_totals->step.measures);
    s->args.along_p = (ph_lanes){{0}};
    s->is_true = true;
}

static void follow(const solving *s) {
    s->kernels->follow(s->queue, &s->args, s->args.graph.nodes,
                       (double *)&s->solver->device_totals->step.residual);
}

/* A small residual can hide a wrong image. The preconditioned residual z is within a factor of
 * about four of the pixels' error, and is held to a share of their range, which an offset does not
 * widen. A nearly constant image stops short of rounding. */
static double allowed_error(const solving *s, int l, double tolerance) {
    const ph_measures *measures = &s->now.measures;
    const double tolerances = s->solver->hierarchy.weakness == PH_FIRM ? 100 : 3;
    const double range = measures->highest_x[l] + measures->minus_lowest_x[l];
    return fmax(fmax(tolerances * tolerance * range, s->problem->negligible[l]),
                fmax(1e-4 * tolerance, 16 * DBL_EPSILON) * ph_largest_x(measures, l));
}

static double excess_of(const solving *s, int l, double tolerance) {
    const ph_step_totals *now = &s->now;
    const double rhs = sqrt(s->problem->rhs_squared[l]);
    const double goal = fmax(fmax(tolerance, DBL_EPSILON) * rhs,
                             residual_floor * sqrt(now->measures.rounding_squared[l]));
    const double error = now->projection.largest_z[l] / s->args.gain.lane[l];
    const double excess = ph_worse(ph_excess(sqrt(now->residual.squared[l]), goal),
                                   ph_excess(error, allowed_error(s, l, tolerance)));
    return isfinite(now->projection.z_a_z[l]) ? excess : NAN;
}

/* The best step in the plane of z and p. The textbook's assumes that r is orthogonal to p, and
 * diverges once rounding has left mostly that. A lane that is done stands still. */
static void choose_step(solving *s, int l, bool is_done) {
    const ph_projection *z = &s->now.projection;
    const double inverse = s->p_a_p[l] > 0 ? 1 / s->p_a_p[l] : 0, overlap = z->z_a_p[l] * inverse;
    const double new_energy = z->z_a_z[l] - overlap * z->z_a_p[l];
    const double new_work = z->z_r[l] - overlap * z->p_r[l];
    double keep = 0;
    if (new_energy > 1e-5 * z->z_a_z[l] && fabs(new_work) > 1e-5 * fabs(z->z_r[l]))
        keep = z->p_r[l] * inverse * new_energy / new_work - overlap;
    const double p_a_p = z->z_a_z[l] + keep * (2 * z->z_a_p[l] + keep * s->p_a_p[l]);
    const bool moves = !is_done && p_a_p > 0;
    s->p_a_p[l] = moves ? p_a_p : 0;
    s->args.keep_p.lane[l] = moves ? (float)keep : 0;
    s->args.along_p.lane[l] = moves ? (z->z_r[l] + keep * z->p_r[l]) / p_a_p : 0;
}

/* Preconditions the residual, judges the solution, and chooses the next step. */
static parhelion_status look_ahead(solving *s, ph_iteration *iteration) {
    ph_multigrid *solver = s->solver;
    follow(s);
    ph_cycle(&solver->hierarchy, s->args.z);
    ph_halo_update(solver->context, &solver->finest.halo, s->args.z, sizeof *s->args.z);
    s->kernels->project(s->queue, &s->args, s->args.graph.nodes,
                        (double *)&solver->device_totals->step.projection);
    PH_TRY(total_up(s, iteration));
    s->earlier_excess = s->excess;
    s->excess = 0;
    for (int l = 0; l < PH_LANES; l++) {
        const double excess = excess_of(s, l, iteration->progress.tolerance);
        choose_step(s, l, excess <= 1);
        s->excess = ph_worse(s->excess, excess);
    }
    set_gains(s, s->now.residual.largest);
    if (s->excess < s->least_excess) {
        s->least_excess = s->excess;
        s->best_step = iteration->progress.iteration;
    }
    iteration->converged = s->is_true && s->excess <= 1;
    iteration->stalled =
        isnan(s->excess) || iteration->progress.iteration - s->best_step >= PATIENCE;
    return PARHELION_OK;
}

static parhelion_status step(void *user, ph_iteration *iteration) {
    solving *s = user;
    const ph_graph *graph = &s->args.graph;
    s->kernels->move(s->queue, &s->args, graph->end - graph->lowest,
                     s->solver->device_totals->step.measures.highest_x);
    s->is_true = false;
    /* Measuring in vain costs much less than a needless step, so the forecast is hopeful. */
    const double rate = isfinite(s->earlier_excess) ? s->excess / s->earlier_excess : 1;
    if (s->excess * fmin(rate, 1) <= 2)
        measure(s);
    return look_ahead(s, iteration);
}

static parhelion_status start(solving *s) {
    ph_multigrid *solver = s->solver;
    const ph_backend *backend = solver->context->backend;
    double *survey = (double *)&solver->totals->survey;
    measure(s);
    s->kernels->survey(s->queue, &s->args, s->args.graph.nodes,
                       (double *)&solver->device_totals->survey);
    PH_TRY(ph_partition_total_up(solver->ranks, fetch_totals(s), survey,
                                 sizeof(ph_survey) / sizeof *survey, UINT64_MAX));
    solver->finest.graph.scale = normaliser(solver->totals->survey.largest_diagonal);
    s->args.graph = solver->finest.graph;
    set_gains(s, solver->totals->survey.largest_r);
    if (s->problem->new_matrix && !s->args.graph.width)
        s->kernels->narrow(s->queue, &s->args.graph, s->args.graph.nodes);
    if (s->problem->new_matrix)
        PH_TRY(ph_hierarchy_build(&solver->hierarchy, &solver->finest));
    backend->fill(s->queue, s->args.p - first_own_node(solver), 0,
                  solver->held_nodes * (int64_t)sizeof *s->args.p);
    return PARHELION_OK;
}

static parhelion_status converge(ph_multigrid *solver, const ph_multigrid_problem *problem,
                                 ph_iteration *iteration, ph_measures *measures) {
    solving s = {.solver = solver,
                 .problem = problem,
                 .kernels = solver->context->backend->conjugate,
                 .queue = solver->context->queue,
                 .args = {.graph = solver->finest.graph,
                          .x = solver->x + first_own_node(solver),
                          .r = solver->r + first_own_node(solver),
                          .rhs = solver->finest.rhs,
                          .z = vector(solver, 2),
                          .p = vector(solver, 3),
                          .unit = problem->unit},
                 .excess = INFINITY,
                 .least_excess = INFINITY};
    iteration->shared = solver->finest.shared;
    PH_TRY(start(&s));
    PH_TRY(look_ahead(&s, iteration));
    PH_TRY(ph_iterate(solver->context, step, &s, iteration));
    if (!s.is_true) {
        measure(&s);
        follow(&s);
        PH_TRY(total_up(&s, iteration));
    }
    if (solver->hierarchy.weakness == PH_FAINT && iteration->stop_reason == PARHELION_CONVERGED)
        iteration->stop_reason = PARHELION_STALLED;
    *measures = s.now.measures;
    return PARHELION_OK;
}

/* Steps let a floating region's constant drift, and a large one would hide errors from the tests.
 * So a solve ends only when the settled values pass them with no further step. */
parhelion_status ph_multigrid_solve(ph_multigrid *solver, const ph_multigrid_problem *problem,
                                    ph_iteration *iteration, ph_measures *measures) {
    enum { MOST_SETTLINGS = 4 };
    ph_multigrid_problem again = *problem;
    again.new_matrix = false;
    parhelion_progress *progress = &iteration->progress;
    for (int settlings = 0;; settlings++) {
        const parhelion_stop_reason earlier =
            settlings ? iteration->stop_reason : PARHELION_CONVERGED;
        const int64_t steps = progress->iteration;
        const bool only_tests = earlier != PARHELION_CONVERGED || settlings == MOST_SETTLINGS;
        progress->max_iterations = only_tests ? steps : progress->max_iterations;
        ph_halo_update(solver->context, &solver->finest.halo, solver->x + first_own_node(solver),
                       sizeof *solver->x);
        PH_TRY(converge(solver, settlings ? &again : problem, iteration, measures));
        if (only_tests && iteration->stop_reason != PARHELION_CONVERGED)
            iteration->stop_reason = earlier != PARHELION_CONVERGED ? earlier : PARHELION_STALLED;
        bool moved = false;
        if (solver->hierarchy.may_float && (settlings == 0 || progress->iteration > steps))
            PH_TRY(problem->settle(problem->user, measures, &moved));
        if (!moved)
            return PARHELION_OK;
    }
}
