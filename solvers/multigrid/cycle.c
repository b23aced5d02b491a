/* The K-cycle of Notay and Vassilevski (2008): each coarse level takes one or two steps of flexible
 * CG, with the cycle below it as the preconditioner. Nothing here waits for the device. */
#include "core/exchange.h"
#include "solvers/multigrid/hierarchy.h"

/* Two Jacobi steps with these dampings are Chebyshev's polynomial for [0.4, 2]. */
static const float dampings[] = {1.5765F, 0.5663F};

/* From this level on, one step on each side costs no more iterations than two, except
 * where nodes have so few edges that they form chains. */
enum { FIRST_LIGHT_LEVEL = 2 };
static const float lone_damping = 0.8F;

/* On smaller levels, launching a kernel takes longer than running it. */
enum { MOST_RECORDED_NODES = 200000 };

typedef struct cycler {
    const ph_hierarchy *hierarchy;
    parhelion_context *context;
    const ph_cycle_kernels *kernels;
    ph_queue *queue;
} cycler;

static cycler cycler_of(const ph_hierarchy *hierarchy, ph_queue *queue) {
    return (cycler){hierarchy, hierarchy->context, hierarchy->context->backend->cycle, queue};
}

static ph_sweep_args sweep_args(const ph_graph_level *level, const ph_floats *in, ph_floats *out) {
    return (ph_sweep_args){.graph = level->graph,
                           .rhs = level->rhs,
                           .in = in,
                           .earlier = level->directions[0],
                           .out = out,
                           .damping = {dampings[0], dampings[1]},
                           .steps = level->steps};
}

/* The interior is swept while the ghosts of `in` travel. */
static void sweep(const cycler *c, const ph_graph_level *level, ph_sweep *kernel, ph_floats *in,
                  ph_floats *out, float damping) {
    ph_sweep_args args = sweep_args(level, in, out);
    const int32_t nodes = level->graph.nodes;
    const int32_t early = level->rim[0], late = PH_MIN(level->rim[1], nodes - early);
    args.damping[0] = damping;
    ph_halo_begin(c->context, &level->halo, in, sizeof *in);
    args.first = early;
    kernel(c->queue, &args, nodes - early - late);
    ph_halo_end(c->context, &level->halo);
    args.first = 0;
    if (early > 0)
        kernel(c->queue, &args, early);
    args.first = nodes - late;
    if (late > 0)
        kernel(c->queue, &args, late);
}

static ph_solution solve(const cycler *c, const ph_graph_level *level);

/* out = damping * smoothed + the next level's correction of that. */
static void correct(const cycler *c, const ph_graph_level *level, ph_floats *smoothed,
                    float damping, ph_floats *out) {
    const ph_graph_level *coarse = level + 1;
    sweep(c, level, c->kernels->residual, smoothed, level->temporary, damping);
    ph_transfer_args args = {.aggregate = level->aggregate,
                             .member_starts = level->member_starts,
                             .members = level->members,
                             .coarse_diagonal = coarse->graph.diagonal,
                             .fine = level->temporary,
                             .coarse_rhs = coarse->rhs,
                             .smoothed = smoothed,
                             .damping = damping};
    c->kernels->restrict_to_coarse(c->queue, &args, coarse->made_nodes);
    args.coarse = solve(c, coarse);
    args.fine = out;
    c->kernels->prolong(c->queue, &args, level->graph.nodes);
}

static void cycle(const cycler *c, const ph_graph_level *level, ph_floats *out) {
    const ptrdiff_t depth = level - c->hierarchy->levels;
    const bool is_last = depth + 1 == c->hierarchy->count;
    const bool is_chain = 4 * level->all_batches < 5 * level->all_nodes;
    if (depth >= FIRST_LIGHT_LEVEL && !is_chain && !is_last) {
        /* A Jacobi step from zero only scales the right-hand side. */
        correct(c, level, level->rhs, lone_damping, level->temporary);
        sweep(c, level, c->kernels->smooth, level->temporary, out, lone_damping);
        return;
    }
    sweep(c, level, c->kernels->presmooth, level->rhs, out, dampings[0]);
    if (!is_last)
        correct(c, level, out, 1, out);
    sweep(c, level, c->kernels->smooth, out, level->temporary, dampings[0]);
    sweep(c, level, c->kernels->smooth, level->temporary, out, dampings[1]);
}

static void take_steps(const cycler *c, const ph_graph_level *level) {
    for (int step = 0; step < level->step_count; step++) {
        ph_floats *direction = level->directions[step];
        ph_sweep_args args = sweep_args(level, level->temporary, NULL);
        if (step > 0)
            c->kernels->take_first_step(c->queue, &args);
        cycle(c, level, direction);
        ph_halo_update(c->context, &level->halo, direction, sizeof *direction);
        args = sweep_args(level, direction, level->temporary);
        (step ? c->kernels->second_sums : c->kernels->first_sums)(c->queue, &args);
        if (level->shared)
            ph_all_reduce(c->context, step ? level->steps->d_r : level->steps->c_r,
                          step ? PH_SECOND_STEP_SUMS : PH_FIRST_STEP_SUMS, PARHELION_SUM);
        c->kernels->weigh_steps(c->queue, level->steps, step + 1);
    }
}

static void take_recorded_steps(const void *user, ph_queue *queue, ph_queue *side) {
    (void)side;
    const cycler c = cycler_of(user, queue);
    take_steps(&c, &c.hierarchy->levels[c.hierarchy->recorded_level]);
}

static ph_solution solve_here(const cycler *c, const ph_graph_level *level) {
    if (level->inverse) {
        const ph_dense_args args = {level->graph.nodes, level->inverse, level->graph.diagonal,
                                    level->rhs, level->directions[0]};
        c->kernels->solve_dense(c->queue, &args, level->temporary);
        return (ph_solution){.c = level->directions[0]};
    }
    if (level == &c->hierarchy->levels[c->hierarchy->recorded_level])
        ph_replay(c->context, &c->hierarchy->recording);
    else
        take_steps(c, level);
    return (ph_solution){level->directions[0], level->step_count == 2 ? level->directions[1] : NULL,
                         level->steps};
}

static ph_solution solve(const cycler *c, const ph_graph_level *level) {
    if (!level->gathered)
        return solve_here(c, level);
    ph_halo_update(c->context, &level->inbound, level->rhs, sizeof(ph_floats));
    if (level->graph.nodes > 0) {
        const ph_transfer_args args = {.fine = level->temporary, .coarse = solve_here(c, level)};
        c->kernels->prolong(c->queue, &args, level->graph.nodes);
    }
    ph_halo_update(c->context, &level->outbound, level->temporary, sizeof(ph_floats));
    return (ph_solution){.c = level->temporary};
}

void ph_cycle(const ph_hierarchy *hierarchy, ph_floats *out) {
    const cycler c = cycler_of(hierarchy, hierarchy->context->queue);
    cycle(&c, hierarchy->levels, out);
}

/* One step does nearly as well as two just above an exact solve, and on a level that the ranks'
 * borders kept from shrinking. That pays on deep levels, which are visited often. */
static bool can_skimp(const ph_hierarchy *hierarchy, int l) {
    const ph_graph_level *level = &hierarchy->levels[l];
    if (l >= 3 && level[-1].shared && 5 * level->all_nodes > 2 * level[-1].all_nodes)
        return true;
    return l >= 4 && !level->shared && l + 1 < hierarchy->count && level[1].inverse;
}

/* The levels of a graph with no geometry lose nodes, but keep most of their edges. */
static double work_on(const ph_graph_level *level) {
    return fmax((double)level->all_nodes, (double)level->all_batches / 3);
}

/* A level takes two steps, unless the work of a cycle would then stop being a multiple of the
 * finest level's. */
parhelion_status ph_plan_cycle(ph_hierarchy *hierarchy) {
    double allowance = 3 * work_on(hierarchy->levels);
    hierarchy->recorded_level = 0;
    for (int l = 1; l < hierarchy->count; l++) {
        ph_graph_level *level = &hierarchy->levels[l];
        allowance *= 0.9;
        level->step_count = !can_skimp(hierarchy, l) && 2 * work_on(level) <= allowance ? 2 : 1;
        allowance /= level->step_count;
        if (hierarchy->recorded_level == 0 && !level->shared && !level->inverse &&
            level->graph.nodes > 0 && level->graph.nodes <= MOST_RECORDED_NODES)
            hierarchy->recorded_level = l;
    }
    if (hierarchy->recorded_level == 0)
        return PARHELION_OK;
    return ph_record(hierarchy->context, take_recorded_steps, hierarchy, &hierarchy->recording);
}
