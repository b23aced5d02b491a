/* The coarsest level is one front of the direct solver, which needs no diagonal and drops the last
 * pivot of a floating region. */
#include "solvers/grid/cholesky.h"
#include "solvers/multigrid/hierarchy.h"

parhelion_status ph_invert_level(ph_hierarchy *hierarchy, ph_graph_level *level) {
    const ph_backend *backend = hierarchy->context->backend;
    ph_queue *queue = hierarchy->context->queue;
    ph_arena *scratch = &hierarchy->scratch;
    const int32_t nodes = level->graph.nodes, padded = PH_ROUND_UP(nodes, PH_PRODUCT_ALIGNMENT);
    const ph_shape shape = {.pivots = nodes,
                            .ring_start = padded,
                            .ring = 1,
                            .stride = padded + PH_PRODUCT_ALIGNMENT,
                            .child_ring = {nodes + 1, 0}};
    const int64_t update_size = ph_update_size(nodes + 1);
    ph_arena_reset(scratch);
    double *panel = ph_arena_take(scratch, ph_panel_size(shape.stride, nodes) + PH_PRODUCT_SLACK,
                                  sizeof(double));
    double *work = ph_arena_take(
        scratch, ph_work_size(nodes, 1, backend->factor->block) + PH_PRODUCT_SLACK, sizeof(double));
    const ph_densify_args args = {
        .graph = level->graph,
        .shape = shape,
        .fronts = ph_arena_take(scratch, 1, sizeof(ph_front)),
        .shapes = ph_arena_take(scratch, 1, sizeof(ph_shape)),
        .rows = ph_arena_take(scratch, shape.stride, sizeof(ph_row)),
        .update = ph_arena_take(scratch, update_size, sizeof(double)),
        .panel = panel,
        .inverse = ph_arena_take(&hierarchy->kept, (int64_t)nodes * nodes, sizeof(float)),
        .findings = hierarchy->findings};
    PH_TRY(ph_hierarchy_memory_status(hierarchy));

    backend->fill(queue, args.update, 0, update_size * (int64_t)sizeof(double));
    backend->coarsen->densify(queue, &args);
    ph_factor_level(backend->factor, queue,
                    (ph_factor_args){.level = {.count = 1,
                                               .pivots = nodes,
                                               .ring = 1,
                                               .stride = shape.stride,
                                               .child_ring = nodes + 1,
                                               .fronts = args.fronts,
                                               .shapes = args.shapes,
                                               .rows = args.rows,
                                               .panels = panel},
                                     .inherited = args.update,
                                     .updates = work,
                                     .dropped = &hierarchy->findings->dropped});
    backend->coarsen->mirror(queue, &args);
    level->inverse = args.inverse;
    return PARHELION_OK;
}
