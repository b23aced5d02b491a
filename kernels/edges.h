/* Walks a node's edges the same way in both forms of a graph. `is_grid` is always a constant. */
#ifndef PH_EDGES_H
#define PH_EDGES_H

#include "kernels/graph.h"
#include "kernels/line.h"

#define EACH_LANE(l)                                                                               \
    LANE_LOOP                                                                                      \
    for (int l = 0; l < PH_LANES; l++)
#define EACH_SLOT(slot)                                                                            \
    UNROLL                                                                                         \
    for (int slot = 0; slot < PH_BATCH; slot++)
#define EACH_BATCH(index, graph, is_grid, node)                                                    \
    for (int index = first_batch(graph, is_grid, node),                                            \
             index##_end = first_batch(graph, is_grid, (node) + 1);                                \
         index < index##_end; index++)

BODY int first_batch(const ph_graph *graph, bool is_grid, int node) {
    return is_grid ? node : graph->starts[node];
}

/* North, west, east or south. A missing neighbour is the node itself, with weight zero. The east
 * weight of a row's last pixel is zero, so rows need no other test. */
BODY int grid_neighbour(const ph_graph *graph, int node, int side, double *weight) {
    const bool is_vertical = side == 0 || side == 3;
    const int step = is_vertical ? graph->width : 1, other = side < 2 ? node - step : node + step;
    const bool exists = side < 2 ? other >= graph->lowest : other < graph->end;
    const double stored =
        (is_vertical ? graph->south : graph->east)[side < 2 && exists ? other : node];
    *weight = exists ? stored : 0;
    return exists ? other : node;
}

BODY ph_batch batch_at(const ph_graph *graph, bool is_grid, int index) {
    if (!is_grid)
        return graph->batches[index];
    ph_batch batch;
    EACH_SLOT (side) {
        double weight = 0;
        batch.edge[side].node = grid_neighbour(graph, index, side, &weight);
        batch.edge[side].weight = (float)(weight * graph->scale);
    }
    return batch;
}

BODY float mass_of(const ph_graph *graph, bool is_grid, int node) {
    return is_grid ? (float)(graph->mass[node] * graph->scale) : graph->masses[node];
}

BODY float inverse_or_zero(float diagonal) {
    return diagonal > PH_FAINTEST ? 1 / diagonal : 0;
}

/* Makes launch_BODY(queue, args, count) from body(args, is_grid, item). */
#define GRAPH_KERNEL(body, type)                                                                   \
    BODY void body##_grid(const type *args, int item) {                                            \
        body(args, true, item);                                                                    \
    }                                                                                              \
    BODY void body##_sparse(const type *args, int item) {                                          \
        body(args, false, item);                                                                   \
    }                                                                                              \
    LINE_KERNEL(body##_grid, type)                                                                 \
    LINE_KERNEL(body##_sparse, type)                                                               \
    static void launch_##body(ph_queue *queue, const type *args, int count) {                      \
        (args->graph.width ? launch_##body##_grid : launch_##body##_sparse)(queue, args, count);   \
    }

#endif
