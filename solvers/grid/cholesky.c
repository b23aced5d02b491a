/* The multifrontal method over a nested dissection, one depth of the tree at a time. */
#include "solvers/grid/cholesky.h"

#include "kernels/substitute.h"

#include <inttypes.h>
#include <stdlib.h>

/* Depths with at most this many fronts leave a GPU partly idle, so substitution runs beside them.
 */
enum { FEW_FRONTS = 64 };

void ph_cholesky_reserve(ph_cholesky *solver, ph_pool *pool, int64_t height, int64_t width,
                         int planes) {
    const ph_dissection *tree = &solver->tree;
    ph_dissect(height, width, planes, &solver->tree);
    const int64_t block = pool->context ? pool->context->backend->factor->block : PH_BLOCK;
    for (int parity = 0; parity < 2; parity++) {
        int64_t updates = 0, passed = 0;
        for (int d = parity; d < tree->depths; d += 2) {
            const ph_depth *depth = &tree->depth[d];
            const int64_t work = ph_work_size(depth->pivots, depth->ring, block);
            updates = PH_MAX(updates, depth->count * PH_MAX(ph_update_size(depth->ring), work));
            passed = PH_MAX(passed, depth->count * depth->ring);
        }
        solver->updates[parity] = ph_pool_take(pool, PARHELION_DEVICE, updates, sizeof(double));
        solver->passed[parity] = ph_pool_take(pool, PARHELION_DEVICE, passed, sizeof(ph_lanes));
    }
    const int64_t pixels = height * width;
    solver->stencil.weights = ph_pool_take(pool, PARHELION_DEVICE, planes * pixels, sizeof(double));
    solver->x = ph_pool_take(pool, PARHELION_DEVICE, pixels, sizeof(ph_lanes));
    solver->y = ph_pool_take(pool, PARHELION_DEVICE, pixels, sizeof(ph_lanes));
    solver->panels = ph_pool_take(pool, PARHELION_DEVICE, tree->panel_doubles + PH_PRODUCT_SLACK,
                                  sizeof(double));
    solver->tables = ph_pool_take(pool, PARHELION_DEVICE, ph_table_bytes(tree), 1);
}

parhelion_status ph_cholesky_check_limits(ph_error *error, int64_t height, int64_t width) {
    if (height * width <= PH_CHOLESKY_MOST_PIXELS &&
        PH_MIN(height, width) <= PH_CHOLESKY_SHORTER_SIDE)
        return PARHELION_OK;
    return PH_FAIL(error, PARHELION_ERROR_DATA,
                   "the image is %" PRId64 "x%" PRId64
                   ", but cholesky takes at most %d pixels, and %d on the shorter side",
                   height, width, PH_CHOLESKY_MOST_PIXELS, PH_CHOLESKY_SHORTER_SIDE);
}

static ph_level level_at(const ph_cholesky *solver, int d) {
    const ph_depth *depth = &solver->tree.depth[d];
    const ph_front_tables tables = ph_tables_in(&solver->tree, solver->tables);
    return (ph_level){.count = (int)depth->count,
                      .pivots = (int)depth->pivots,
                      .ring = (int)depth->ring,
                      .stride = (int)depth->stride,
                      .child_ring = (int)depth[1].ring,
                      .links_per_pivot = solver->tree.links_per_pivot,
                      .fronts = tables.fronts + depth->count - 1,
                      .shapes = tables.shapes,
                      .rows = tables.rows,
                      .links = tables.links,
                      .panels = solver->panels};
}

static void factor_large_panels(const ph_factor_kernels *kernels, ph_queue *queue,
                                ph_factor_args *args) {
    const int steps = PH_CEIL_DIVIDE(args->level.pivots, kernels->block);
    kernels->assemble(queue, args);
    for (args->step = 0; args->step < steps; args->step++) {
        kernels->invert(queue, args);
        kernels->scale(queue, args);
        if (args->step + 1 < steps)
            kernels->trail(queue, args);
    }
}

void ph_factor_level(const ph_factor_kernels *kernels, ph_queue *queue, ph_factor_args args) {
    if (args.level.pivots <= kernels->whole_pivots) {
        kernels->whole(queue, &args);
        return;
    }
    if (ph_is_large(args.level.pivots, kernels->block))
        factor_large_panels(kernels, queue, &args);
    else
        kernels->panel(queue, &args);
    if (args.level.ring > 1)
        kernels->update(queue, &args);
}

static void factor_depth(const ph_cholesky *solver, ph_queue *queue, int d) {
    ph_factor_level(solver->context->backend->factor, queue,
                    (ph_factor_args){.level = level_at(solver, d),
                                     .weights = solver->stencil.weights,
                                     .inherited = solver->updates[(d + 1) % 2],
                                     .updates = solver->updates[d % 2],
                                     .dropped = solver->dropped});
}

static ph_substitute_args substitution_at(const ph_cholesky *solver, ph_lanes *x, int d) {
    return (ph_substitute_args){.level = level_at(solver, d),
                                .x = x,
                                .y = solver->y,
                                .inherited = solver->passed[(d + 1) % 2],
                                .passed = solver->passed[d % 2]};
}

static void forward(const ph_cholesky *solver, ph_queue *queue, ph_lanes *x, int from, int to) {
    for (int d = from; d >= to; d--) {
        const ph_substitute_args args = substitution_at(solver, x, d);
        solver->context->backend->substitute->forward(queue, &args);
    }
}

static void backward(const ph_cholesky *solver, ph_queue *queue, ph_lanes *x) {
    for (int d = 0; d < solver->tree.depths; d++) {
        const ph_substitute_args args = substitution_at(solver, x, d);
        solver->context->backend->substitute->backward(queue, &args);
    }
}

static void factor_and_solve(const void *user, ph_queue *queue, ph_queue *side) {
    const ph_cholesky *solver = user;
    const ph_backend *backend = solver->context->backend;
    backend->fill(queue, solver->dropped, 0, sizeof *solver->dropped);
    for (int d = solver->tree.depths - 1, waiting = d; d >= 0; d--) {
        factor_depth(solver, queue, d);
        if (solver->tree.depth[d].count > FEW_FRONTS)
            continue;
        backend->order(queue, side);
        forward(solver, side, solver->x, waiting, d);
        waiting = d - 1;
    }
    backend->order(side, queue);
    backward(solver, queue, solver->x);
}

static parhelion_status upload_tables(const ph_cholesky *solver) {
    const int64_t bytes = ph_table_bytes(&solver->tree);
    void *tables = malloc((size_t)bytes);
    if (!tables)
        return PH_FAIL(&solver->context->error, PARHELION_ERROR_MEMORY,
                       "not enough host memory for %" PRId64 " bytes of tables", bytes);
    ph_tabulate(&solver->tree, tables);
    const parhelion_status status = ph_copy_now(solver->context, solver->tables, tables, bytes);
    free(tables);
    return status;
}

parhelion_status ph_cholesky_prepare(ph_cholesky *solver, parhelion_context *context,
                                     uint64_t *dropped) {
    solver->context = context;
    solver->dropped = dropped;
    solver->stencil.height = (int)solver->tree.height;
    solver->stencil.width = (int)solver->tree.width;
    solver->stencil.plane_stride = solver->tree.height * solver->tree.width;
    solver->stencil.planes = solver->tree.planes;
    PH_TRY(upload_tables(solver));
    return ph_record(context, factor_and_solve, solver, &solver->factor_and_solve);
}

void ph_cholesky_forget(ph_cholesky *solver) {
    ph_forget(solver->context, &solver->factor_and_solve);
}

void ph_cholesky_factor_and_solve(const ph_cholesky *solver) {
    ph_replay(solver->context, &solver->factor_and_solve);
}

void ph_cholesky_solve(const ph_cholesky *solver, ph_lanes *x) {
    forward(solver, solver->context->queue, x, solver->tree.depths - 1, 0);
    backward(solver, solver->context->queue, x);
}
