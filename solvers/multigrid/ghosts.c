/* What the set-up does between ranks. Two neighbours sort the same list of aggregates, so they
 * agree on the order of the coarse ghosts with no further message. */
#include "core/exchange.h"
#include "solvers/multigrid/hierarchy.h"

#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

/* Sorts the different aggregates of a list into `unique`, which may start before it. */
static int32_t sort_unique(const int32_t *list, int32_t count, int32_t *unique) {
    memmove(unique, list, sizeof *list * (size_t)count);
    qsort(unique, (size_t)count, sizeof *unique, compare);
    int32_t length = 0;
    for (int32_t i = 0; i < count; i++)
        if (unique[i] >= 0 && (length == 0 || unique[i] != unique[length - 1]))
            unique[length++] = unique[i];
    return length;
}

/* The aggregates of the nodes that a level sends and of its ghosts, neighbour by neighbour. */
typedef struct border {
    int32_t *sent, *ghosts;
    int32_t *coarse_ghosts;
} border;

static int64_t bytes_of(int32_t count) {
    return count * (int64_t)sizeof(int32_t);
}

static parhelion_status fetch_border(ph_hierarchy *hierarchy, const ph_graph_level *fine,
                                     border *b) {
    parhelion_context *context = hierarchy->context;
    const ph_halo *halo = &fine->halo;
    ph_halo_update(context, halo, fine->aggregate, sizeof(int32_t));
    int64_t sent = 0, ghosts = 0;
    for (int i = 0; i < halo->count; i++) {
        sent += halo->neighbours[i].send_count;
        ghosts += halo->neighbours[i].ghost_count;
    }
    b->sent = ph_arena_take(&hierarchy->host, sent, sizeof(int32_t));
    b->ghosts = ph_arena_take(&hierarchy->host, ghosts, sizeof(int32_t));
    b->coarse_ghosts = ph_arena_take(&hierarchy->host, ghosts, sizeof(int32_t));
    PH_TRY(ph_hierarchy_memory_status(hierarchy));
    const int32_t *source = halo->sent ? halo->packed : fine->aggregate;
    border to = *b;
    for (int i = 0; i < halo->count; i++) {
        const ph_neighbour *n = &halo->neighbours[i];
        context->backend->copy(context->queue, to.sent, source + n->send_first,
                               bytes_of(n->send_count));
        context->backend->copy(context->queue, to.ghosts, fine->aggregate + n->ghost_first,
                               bytes_of(n->ghost_count));
        to.sent += n->send_count;
        to.ghosts += n->ghost_count;
    }
    return ph_wait(context);
}

/* Replaces each aggregate by its place among the coarse level's nodes. */
static void place_ghosts(int32_t *ghosts, int32_t count, const int32_t *unique,
                         const ph_neighbour *coarse) {
    for (int32_t i = 0; i < count; i++) {
        const int32_t *found =
            bsearch(&ghosts[i], unique, (size_t)coarse->ghost_count, sizeof *unique, compare);
        if (found)
            ghosts[i] = coarse->ghost_first + (int32_t)(found - unique);
    }
}

static parhelion_status upload(ph_hierarchy *hierarchy, const int32_t *list, int32_t count,
                               int32_t **copy) {
    *copy = ph_arena_take(&hierarchy->kept, count, sizeof *list);
    PH_TRY(ph_hierarchy_memory_status(hierarchy));
    hierarchy->context->backend->copy(hierarchy->context->queue, *copy, list, bytes_of(count));
    return PARHELION_OK;
}

parhelion_status ph_coarsen_ghosts(ph_hierarchy *hierarchy, ph_graph_level *fine,
                                   int32_t **ghost_numbers) {
    parhelion_context *context = hierarchy->context;
    ph_graph_level *coarse = fine + 1;
    ph_graph *graph = &coarse->graph;
    ph_halo halo = ph_halo_of(&hierarchy->host, fine->halo.count);
    border all;
    PH_TRY(fetch_border(hierarchy, fine, &all));
    border next = all;
    for (int i = 0; i < halo.count; i++) {
        const ph_neighbour *from = &fine->halo.neighbours[i];
        ph_neighbour *to = &halo.neighbours[i];
        *to = (ph_neighbour){from->rank, halo.sent_count,
                             sort_unique(next.sent, from->send_count, all.sent + halo.sent_count),
                             graph->end,
                             sort_unique(next.ghosts, from->ghost_count, next.coarse_ghosts)};
        place_ghosts(next.ghosts, from->ghost_count, next.coarse_ghosts, to);
        context->backend->copy(context->queue, fine->aggregate + from->ghost_first, next.ghosts,
                               bytes_of(from->ghost_count));
        for (int32_t g = 0; coarse->gathered && g < to->ghost_count; g++)
            next.coarse_ghosts[g] += (int32_t)hierarchy->partition.firsts[to->rank];
        halo.sent_count += to->send_count;
        graph->end += to->ghost_count;
        next = (border){next.sent + from->send_count, next.ghosts + from->ghost_count,
                        next.coarse_ghosts + to->ghost_count};
    }
    if (coarse->gathered)
        return upload(hierarchy, all.coarse_ghosts, graph->end - graph->nodes, ghost_numbers);
    halo.packed = ph_arena_take(&hierarchy->kept, halo.sent_count, sizeof(ph_floats));
    PH_TRY(upload(hierarchy, all.sent, halo.sent_count, &halo.sent));
    coarse->halo = halo;
    return PARHELION_OK;
}

parhelion_status ph_gather_level(ph_hierarchy *hierarchy, ph_graph_level *level,
                                 ph_renumber_args numbers) {
    parhelion_context *context = hierarchy->context;
    const ph_partition *batches = &hierarchy->partition;
    const ph_halo batches_inbound = ph_halo_to_first(&hierarchy->host, batches);
    PH_TRY(ph_partition_agree(batches, ph_hierarchy_memory_status(hierarchy)));
    ph_graph *graph = &level->graph;
    numbers.graph = *graph;
    numbers.batches = level->batches;
    numbers.first_batch = (int32_t)batches->firsts[batches->rank];
    context->backend->coarsen->renumber(context->queue, &numbers);
    ph_halo_update(context, &level->inbound, graph->starts + 1, sizeof *graph->starts);
    ph_halo_update(context, &level->inbound, graph->masses, sizeof *graph->masses);
    ph_halo_update(context, &level->inbound, graph->diagonal, sizeof *graph->diagonal);
    ph_halo_update(context, &batches_inbound, graph->batches, sizeof *graph->batches);
    graph->nodes = graph->end = batches->rank == 0 ? (int32_t)level->all_nodes : 0;
    level->batches = batches->rank == 0 ? (int32_t)ph_partition_total(batches) : 0;
    return PARHELION_OK;
}
