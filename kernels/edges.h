/* Walks a node's edges the same way in both forms of a graph. */
#ifndef PH_EDGES_H
#define PH_EDGES_H

#include "kernels/graph.h"
#include "shapes.h"

/* Always a constant. An inner pixel is in neither the first nor the last row that the rank holds.
 */
typedef enum node_kind { SPARSE_NODE, OUTER_PIXEL, INNER_PIXEL } node_kind;

#define EACH_LANE(l)                                                                               \
    LANE_LOOP                                                                                      \
    for (int l = 0; l < PH_LANES; l++)
#define EACH_SLOT(slot)                                                                            \
    UNROLL                                                                                         \
    for (int slot = 0; slot < PH_BATCH; slot++)
#define EACH_BATCH(index, graph, kind, node)                                                       \
    for (int index = first_batch(graph, kind, node),                                               \
             index##_end = first_batch(graph, kind, (node) + 1);                                   \
         index < index##_end; index++)

BODY int first_batch(const ph_graph *graph, node_kind kind, int node) {
    return kind != SPARSE_NODE ? node : graph->starts[node];
}

/* North, west, east or south. A missing neighbour is the node itself, with weight zero. The east
 * weight of a row's last pixel is zero, so rows need no other test. */
BODY int grid_neighbour(const ph_graph *graph, node_kind kind, int node, int side, double *weight) {
    const bool is_vertical = side == 0 || side == 3;
    const int step = is_vertical ? graph->width : 1, other = side < 2 ? node - step : node + step;
    const bool exists =
        kind == INNER_PIXEL || (side < 2 ? other >= graph->lowest : other < graph->end);
    const double stored =
        (is_vertical ? graph->south : graph->east)[side < 2 && exists ? other : node];
    *weight = exists ? stored : 0;
    return exists ? other : node;
}

/* The same for either form of the finest level. */
BODY int exact_neighbour(const ph_graph *graph, node_kind kind, int index, int slot,
                         double *weight) {
    if (kind != SPARSE_NODE)
        return grid_neighbour(graph, kind, index, slot, weight);
    *weight = graph->weights[(int64_t)index * PH_BATCH + slot];
    return graph->batches[index].edge[slot].node;
}

BODY ph_batch batch_at(const ph_graph *graph, node_kind kind, int index) {
    if (kind == SPARSE_NODE)
        return graph->batches[index];
    ph_batch batch;
    EACH_SLOT (side) {
        double weight = 0;
        batch.edge[side].node = grid_neighbour(graph, kind, index, side, &weight);
        batch.edge[side].weight = (float)(weight * graph->scale);
    }
    return batch;
}

BODY float mass_of(const ph_graph *graph, node_kind kind, int node) {
    return kind != SPARSE_NODE ? (float)(graph->mass[node] * graph->scale) : graph->masses[node];
}

BODY float inverse_or_zero(float diagonal) {
    return diagonal > PH_FAINTEST ? 1 / diagonal : 0;
}

/* Calls body(args, kind, node, ...) for a pixel. A CPU gains from not testing its neighbours. */
#define AT_PIXEL(body, args, node, ...)                                                            \
    if (!TEAMS_SHARE_WORK && (node) - (args)->graph.width >= (args)->graph.lowest &&               \
        (node) + (args)->graph.width < (args)->graph.end)                                          \
        body(args, INNER_PIXEL, __VA_ARGS__);                                                      \
    else                                                                                           \
        body(args, OUTER_PIXEL, __VA_ARGS__)

/* Makes launch_BODY(queue, args, count) from body(args, kind, item). */
#define GRAPH_KERNEL(body, type)                                                                   \
    BODY void body##_grid(const type *args, int item) {                                            \
        body(args, OUTER_PIXEL, item);                                                             \
    }                                                                                              \
    GRAPH_LAUNCHER(body, type, item)

/* The same for the nodes from args->first on. */
#define SWEEP_KERNEL(body, type)                                                                   \
    BODY void body##_grid(const type *args, int item) {                                            \
        AT_PIXEL(body, args, args->first + item, args->first + item);                              \
    }                                                                                              \
    GRAPH_LAUNCHER(body, type, args->first + item)

#define GRAPH_LAUNCHER(body, type, node)                                                           \
    BODY void body##_sparse(const type *args, int item) {                                          \
        body(args, SPARSE_NODE, node);                                                             \
    }                                                                                              \
    LINE_KERNEL(body##_grid, type)                                                                 \
    LINE_KERNEL(body##_sparse, type)                                                               \
    static void launch_##body(ph_queue *queue, const type *args, int count) {                      \
        (args->graph.width ? launch_##body##_grid : launch_##body##_sparse)(queue, args, count);   \
    }

#endif
