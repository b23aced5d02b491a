/* Each node joins its heaviest neighbour, and the connected pieces are the aggregates. The coarse
 * graph's weights and masses are plain sums. */
#include "kernels/coarsen.h"

#include "kernels/edges.h"
#include "kernels/inherit.h"
#include "kernels/union_find.h"

/* What `aggregate` holds until the aggregates have numbers. Meanwhile `numbers` holds the choices.
 */
enum { STAYS_OUT = -1, UNCHOSEN, CHOSEN };

/* Weights that underflow must not look like cuts. */
BODY ph_batch lasting_batch(const ph_graph *graph, node_kind kind, int index) {
    ph_batch batch = batch_at(graph, kind, index);
    if (kind == SPARSE_NODE)
        return batch;
    EACH_SLOT (side) {
        double weight = 0;
        (void)grid_neighbour(graph, kind, index, side, &weight);
        if (weight > 0)
            batch.edge[side].weight = PH_MAX(batch.edge[side].weight, PH_FAINTEST);
    }
    return batch;
}

BODY float lasting_mass(const ph_graph *graph, node_kind kind, int node) {
    const float mass = mass_of(graph, kind, node);
    return kind != SPARSE_NODE && graph->mass[node] > 0 ? PH_MAX(mass, PH_FAINTEST) : mass;
}

BODY void note_ties(ph_coarsen_findings *findings, float diagonal) {
    if (diagonal == 0)
        atomic_max_u64(&findings->isolated, 1);
    else if (diagonal < 1e-12F)
        atomic_max_u64(&findings->weakness, diagonal < 1e-20F ? PH_FAINT : PH_WEAK);
}

/* Smoothing alone settles a node that is mostly mass. */
BODY void classify(const ph_coarsen_args *args, node_kind kind, int node) {
    const float mass = lasting_mass(&args->graph, kind, node);
    float diagonal = mass;
    EACH_BATCH (index, &args->graph, kind, node) {
        const ph_batch batch = lasting_batch(&args->graph, kind, index);
        EACH_SLOT (slot)
            diagonal += batch.edge[slot].weight;
    }
    note_ties(args->findings, diagonal);
    args->aggregate[node] = mass >= 0.8F * diagonal ? STAYS_OUT : UNCHOSEN;
    args->parents[node] = args->numbers[node] = node;
}

/* A factor from 1 to 1.5, the same at both ends. Smooth weights would otherwise form long chains.
 */
BODY float jitter(uint32_t salt, uint32_t a, uint32_t b) {
    uint32_t hash = PH_MIN(a, b) * 0x9E3779B1U + PH_MAX(a, b) * 0x7FEB352DU + salt;
    hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
    return 1 + (float)(hash >> 8) * 0x1p-25F;
}

BODY bool is_owned(const ph_coarsen_args *args, int node) {
    return node >= 0 && node < args->graph.nodes;
}

BODY bool stays_out(const ph_coarsen_args *args, int node) {
    return atomic_load_i32(&args->aggregate[node]) == STAYS_OUT;
}

/* If its heaviest neighbour stays out, a node takes only one that is nearly as good. If that is a
 * ghost it takes none, or aggregates would grow long beside a rank's border. */
BODY void choose(const ph_coarsen_args *args, node_kind kind, int node) {
    if (stays_out(args, node))
        return;
    ph_edge best = {node, 0};
    float heaviest = 0, best_score = 0;
    EACH_BATCH (index, &args->graph, kind, node) {
        const ph_batch batch = lasting_batch(&args->graph, kind, index);
        EACH_SLOT (slot) {
            const ph_edge edge = batch.edge[slot];
            const float score = edge.weight * jitter(args->salt, node, edge.node);
            heaviest = PH_MAX(heaviest, edge.weight);
            if (!stays_out(args, is_owned(args, edge.node) ? edge.node : node) &&
                score > best_score) {
                best = edge;
                best_score = score;
            }
        }
    }
    if (2 * best.weight < heaviest || !is_owned(args, best.node))
        return;
    args->numbers[node] = best.node;
    atomic_store_i32(&args->aggregate[best.node], CHOSEN);
}

/* The choices form trees, each rooted in two nodes that chose each other. The longest aggregates
 * set the rate of convergence, so deep branches are cut off, unless they are single nodes. */
BODY void join(const ph_coarsen_args *args, int node) {
    enum { CUT_DEPTH = 3, DEEPEST = 64 };
    const int32_t *choices = args->numbers;
    int depth = 0;
    if (args->aggregate[node] == CHOSEN)
        for (int above = node; depth < DEEPEST && choices[choices[above]] != above; depth++)
            above = choices[above];
    if (depth == 0 || depth % CUT_DEPTH != 0)
        unite(args->parents, node, choices[node]);
}

BODY void mark_root(const ph_coarsen_args *args, int node) {
    args->numbers[node] = args->aggregate[node] != STAYS_OUT && args->parents[node] == node;
}

BODY void number_node(const ph_coarsen_args *args, int node) {
    if (args->aggregate[node] == STAYS_OUT)
        return;
    const int aggregate = args->numbers[root_of(args->parents, node)];
    args->aggregate[node] = aggregate;
    args->slots[node] = atomic_add_i32(&args->member_starts[aggregate], 1);
}

BODY void place_member(const ph_coarsen_args *args, int node) {
    const int aggregate = args->aggregate[node];
    if (aggregate != STAYS_OUT)
        args->members[args->member_starts[aggregate] + args->slots[node]] = node;
}

/* Shell's sort, since a few aggregates are large. */
BODY void sort(int32_t *values, int count) {
    for (int gap = count; gap > 1;) {
        gap = gap < 12 ? 1 : gap / 3;
        for (int i = gap; i < count; i++) {
            const int32_t value = values[i];
            int j = i;
            for (; j >= gap && values[j - gap] > value; j -= gap)
                values[j] = values[j - gap];
            if (j < i)
                values[j] = value;
        }
    }
}

/* Sorted members make every later sum repeat. The edges that joined them need no room. */
BODY void size_room(const ph_coarsen_args *args, node_kind kind, int aggregate) {
    int32_t *members = args->members + args->member_starts[aggregate];
    const int count = args->member_starts[aggregate + 1] - args->member_starts[aggregate];
    sort(members, count);
    int room = 2 - 2 * count;
    for (int m = 0; m < count; m++)
        room += PH_BATCH * (first_batch(&args->graph, kind, members[m] + 1) -
                            first_batch(&args->graph, kind, members[m]));
    args->room_starts[aggregate] = room;
}

/* Neighbours arrive roughly in order, so the search from the end is short. Returns the length. */
BODY int add_edge(ph_edge *edges, int length, ph_edge edge) {
    int place = length;
    while (place > 0 && edges[place - 1].node > edge.node)
        place--;
    if (place > 0 && edges[place - 1].node == edge.node) {
        edges[place - 1].weight += edge.weight;
        return length;
    }
    for (int i = length; i > place; i--)
        edges[i] = edges[i - 1];
    edges[place] = edge;
    return length + 1;
}

BODY void merge_edges(const ph_coarsen_args *args, node_kind kind, int aggregate) {
    const ph_graph *coarse = &args->coarse;
    ph_edge *edges = args->room + args->room_starts[aggregate];
    int length = 0;
    float mass = 0, weights = 0;
    for (int m = args->member_starts[aggregate]; m < args->member_starts[aggregate + 1]; m++) {
        const int node = args->members[m];
        mass += lasting_mass(&args->graph, kind, node);
        EACH_BATCH (index, &args->graph, kind, node) {
            ph_batch batch = lasting_batch(&args->graph, kind, index);
            EACH_SLOT (slot)
                batch.edge[slot].node = args->aggregate[batch.edge[slot].node];
            EACH_SLOT (slot) {
                const ph_edge edge = batch.edge[slot];
                if (edge.node == STAYS_OUT) {
                    mass += edge.weight;
                } else if (edge.node != aggregate && edge.weight > 0) {
                    weights += edge.weight;
                    length = add_edge(edges, length, edge);
                }
            }
        }
    }
    args->numbers[aggregate] = length;
    coarse->starts[aggregate] = PH_CEIL_DIVIDE(length, PH_BATCH);
    coarse->masses[aggregate] = mass;
    coarse->diagonal[aggregate] = mass + weights;
    const bool is_late = aggregate >= coarse->nodes / 2;
    if (length > 0 && edges[length - 1].node >= coarse->nodes)
        atomic_max_u64(&args->findings->rim[is_late],
                       is_late ? coarse->nodes - aggregate : aggregate + 1);
}

BODY void compact_edges(const ph_coarsen_args *args, int aggregate) {
    const ph_edge *edges = args->room + args->room_starts[aggregate], filler = {aggregate, 0};
    const int length = args->numbers[aggregate];
    ph_batch *batches = args->coarse.batches + args->coarse.starts[aggregate];
    for (int first = 0; first < length; first += PH_BATCH) {
        ph_batch batch;
        EACH_SLOT (slot)
            batch.edge[slot] = first + slot < length ? edges[first + slot] : filler;
        *batches++ = batch;
    }
}

GRAPH_KERNEL(classify, ph_coarsen_args)
GRAPH_KERNEL(choose, ph_coarsen_args)
LINE_KERNEL(join, ph_coarsen_args)
LINE_KERNEL(mark_root, ph_coarsen_args)
LINE_KERNEL(number_node, ph_coarsen_args)
LINE_KERNEL(place_member, ph_coarsen_args)
GRAPH_KERNEL(size_room, ph_coarsen_args)
GRAPH_KERNEL(merge_edges, ph_coarsen_args)
LINE_KERNEL(compact_edges, ph_coarsen_args)

static void pair(ph_queue *queue, const ph_coarsen_args *args) {
    launch_classify(queue, args, args->graph.nodes);
    launch_choose(queue, args, args->graph.nodes);
    launch_join(queue, args, args->graph.nodes);
    launch_mark_root(queue, args, args->graph.nodes);
}

static void number(ph_queue *queue, const ph_coarsen_args *args) {
    launch_number_node(queue, args, args->graph.nodes);
}

static void collect(ph_queue *queue, const ph_coarsen_args *args) {
    launch_place_member(queue, args, args->graph.nodes);
    launch_size_room(queue, args, args->coarse.nodes);
}

static void merge(ph_queue *queue, const ph_coarsen_args *args) {
    launch_merge_edges(queue, args, args->coarse.nodes);
}

static void compact(ph_queue *queue, const ph_coarsen_args *args) {
    launch_compact_edges(queue, args, args->coarse.nodes);
}

/* ---- Gathering ---- */

BODY void renumber_batch(const ph_renumber_args *args, int index) {
    EACH_SLOT (slot) {
        int32_t *node = &args->graph.batches[index].edge[slot].node;
        const int ghost = *node - args->graph.nodes;
        *node = ghost < 0 ? *node + args->first_node : args->ghost_numbers[ghost];
    }
}

BODY void renumber_end(const ph_renumber_args *args, int node) {
    args->graph.starts[node + 1] += args->first_batch;
}

LINE_KERNEL(renumber_batch, ph_renumber_args)
LINE_KERNEL(renumber_end, ph_renumber_args)

static void renumber(ph_queue *queue, const ph_renumber_args *args) {
    launch_renumber_batch(queue, args, args->batches);
    launch_renumber_end(queue, args, args->graph.nodes);
}

/* ---- The coarsest level ---- */

BODY void densify_row(const ph_densify_args *args, int row) {
    const int nodes = args->graph.nodes, from = row == args->shape.ring_start ? nodes : row;
    const bool is_padding = row >= nodes && row != args->shape.ring_start;
    const ph_row place = {0, {(uint16_t)(is_padding ? PH_NOT_INHERITED : from), PH_NOT_INHERITED}};
    args->rows[row] = place;
    if (row == 0) {
        const ph_front lone = {0, 0, 0, 0};
        *args->fronts = lone;
        *args->shapes = args->shape;
    }
    if (row >= nodes)
        return;
    args->update[packed(nodes + 1, nodes, row)] = args->graph.masses[row];
    EACH_BATCH (index, &args->graph, SPARSE_NODE, row)
        EACH_SLOT (slot) {
            const ph_edge edge = args->graph.batches[index].edge[slot];
            if (edge.node > row)
                args->update[packed(nodes + 1, edge.node, row)] = edge.weight;
        }
}

BODY void mirror_entry(const ph_densify_args *args, int y, int x) {
    const float entry = (float)args->panel[PH_MIN(y, x) + PH_MAX(y, x) * args->shape.stride];
    args->inverse[x + y * args->graph.nodes] = entry;
    if (y == x && entry > 0)
        note_ties(args->findings, 1 / entry / entry);
}

LINE_KERNEL(densify_row, ph_densify_args)
MAP_KERNEL(mirror_entry, ph_densify_args)

static void densify(ph_queue *queue, const ph_densify_args *args) {
    launch_densify_row(queue, args, args->shape.stride);
}

static void mirror(ph_queue *queue, const ph_densify_args *args) {
    launch_mirror_entry(queue, args, args->graph.nodes, args->graph.nodes);
}

PH_TABLE ph_coarsen_kernels ph_coarsen_table = {.pair = pair,
                                                .number = number,
                                                .collect = collect,
                                                .merge = merge,
                                                .compact = compact,
                                                .renumber = renumber,
                                                .densify = densify,
                                                .mirror = mirror};
