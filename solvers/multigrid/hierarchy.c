/* Builds the levels. While ranks share a level, they agree on failure before each exchange. */
#include "solvers/multigrid/hierarchy.h"

#include "core/exchange.h"
#include "core/move.h"

#include <math.h>

enum {
    /* Photographs take 60 to 65 bytes for each node of the finest level. */
    KEPT_BYTES_PER_NODE = 68,
    SPARE_BYTES = 32 << 10,
    MOST_DENSE_ON_GPU = 2600,
    MOST_DENSE_ON_CPU = 128,
    /* Smaller levels cost less on one rank than their exchanges would. */
    GATHER_ON_GPU = 100000,
    GATHER_PER_CPU_RANK = 100
};

void ph_hierarchy_reserve(ph_hierarchy *hierarchy, ph_pool *pool, int64_t nodes, int64_t all_nodes,
                          int64_t scratch_bytes) {
    const int64_t dense = (int64_t)fmin(pool->own_memory ? MOST_DENSE_ON_GPU : MOST_DENSE_ON_CPU,
                                        1.8 * sqrt((double)all_nodes));
    const int64_t kept = KEPT_BYTES_PER_NODE * nodes + dense * dense * (int64_t)sizeof(float);
    hierarchy->most_dense_nodes = (int32_t)dense;
    hierarchy->kept = ph_arena_from(pool, PARHELION_DEVICE, kept + SPARE_BYTES);
    hierarchy->scratch = ph_arena_from(pool, PARHELION_DEVICE, scratch_bytes + SPARE_BYTES);
    hierarchy->host = ph_arena_from(pool, PARHELION_HOST, SPARE_BYTES);
    hierarchy->news = ph_pool_take(pool, PARHELION_HOST, 1, sizeof *hierarchy->news);
    hierarchy->findings = ph_pool_take(pool, PARHELION_DEVICE, 1, sizeof *hierarchy->findings);
}

parhelion_status ph_hierarchy_prepare(ph_hierarchy *hierarchy, parhelion_context *context,
                                      bool shared) {
    hierarchy->context = context;
    return ph_partition_create(context, shared, &hierarchy->partition);
}

void ph_hierarchy_release(ph_hierarchy *hierarchy) {
    ph_forget(hierarchy->context, &hierarchy->recording);
    ph_arena_release(&hierarchy->kept);
    ph_arena_release(&hierarchy->scratch);
    ph_arena_release(&hierarchy->host);
    ph_partition_destroy(&hierarchy->partition);
}

/* ---- One level ---- */

typedef struct coarsening {
    ph_hierarchy *hierarchy;
    const ph_backend *backend;
    ph_queue *queue;
    ph_graph_level *fine, *coarse;
    ph_coarsen_args args;
    void *scan_work;
    ph_renumber_args numbers; /* if the coarse level is gathered */
} coarsening;

static int32_t *take_integers(ph_arena *arena, int64_t count) {
    return ph_arena_take(arena, count, sizeof(int32_t));
}

static void scan(const coarsening *c, int32_t *lengths, int count) {
    c->backend->move->scan(c->queue, lengths, count, c->scan_work);
}

static parhelion_status agree(const coarsening *c, parhelion_status status) {
    return c->fine->shared ? ph_partition_agree(&c->hierarchy->partition, status) : status;
}

/* Counts the items of all ranks, and partitions them. */
static parhelion_status deal(const coarsening *c, parhelion_status status, int64_t count,
                             int64_t *total) {
    *total = count;
    if (!c->fine->shared)
        return status;
    PH_TRY(ph_partition_deal(&c->hierarchy->partition, status, count));
    *total = ph_partition_total(&c->hierarchy->partition);
    return status;
}

static parhelion_status fetch_count(const coarsening *c, const int32_t *place, int32_t *count) {
    ph_hierarchy *hierarchy = c->hierarchy;
    PH_TRY(ph_copy_now(hierarchy->context, &hierarchy->news->count, place, sizeof *place));
    *count = hierarchy->news->count;
    return PARHELION_OK;
}

static parhelion_status find_aggregates(coarsening *c) {
    ph_hierarchy *hierarchy = c->hierarchy;
    const ph_graph *graph = &c->fine->graph;
    ph_arena_reset(&hierarchy->scratch);
    int32_t *aggregate = take_integers(&hierarchy->kept, graph->end - graph->lowest);
    c->args.parents = take_integers(&hierarchy->scratch, graph->nodes);
    c->args.numbers = take_integers(&hierarchy->scratch, graph->nodes + 1);
    c->scan_work = ph_arena_take(&hierarchy->scratch, ph_scan_work_bytes(graph->nodes), 1);
    PH_TRY(ph_hierarchy_memory_status(hierarchy));
    c->args.aggregate = c->fine->aggregate = aggregate - graph->lowest;
    c->backend->coarsen->pair(c->queue, &c->args);
    scan(c, c->args.numbers, graph->nodes);
    return fetch_count(c, c->args.numbers + graph->nodes, &c->coarse->made_nodes);
}

/* Aggregates end at a rank's border. So a level is also gathered when it stops shrinking. */
static bool should_gather(const coarsening *c) {
    const ph_hierarchy *hierarchy = c->hierarchy;
    const int64_t ranks = hierarchy->partition.ranks, nodes = c->coarse->all_nodes;
    const int64_t cheap = c->backend->own_memory ? GATHER_ON_GPU : GATHER_PER_CPU_RANK * ranks;
    const int64_t small = PH_MIN(cheap, hierarchy->levels[0].all_nodes / (4 * ranks));
    return nodes <= PH_MAX(small, hierarchy->most_dense_nodes) ||
           5 * nodes > 3 * c->fine->all_nodes;
}

static void place_level(coarsening *c) {
    const ph_partition *nodes = &c->hierarchy->partition;
    c->coarse->gathered = should_gather(c);
    c->coarse->shared = !c->coarse->gathered;
    if (c->coarse->gathered) {
        c->numbers.first_node = (int32_t)nodes->firsts[nodes->rank];
        c->coarse->inbound = ph_halo_to_first(&c->hierarchy->host, nodes);
        c->coarse->outbound = ph_halo_reversed(&c->hierarchy->host, &c->coarse->inbound);
    }
}

/* What this rank must make room for, when it makes `own` of `all` items of the coarse level. */
static parhelion_status room_for(const coarsening *c, int64_t own, int64_t all, int64_t *room) {
    *room = c->coarse->gathered && c->hierarchy->partition.rank == 0 ? all : own;
    if (*room < INT32_MAX / PH_BATCH)
        return PARHELION_OK;
    return PH_FAIL(&c->hierarchy->context->error, PARHELION_ERROR_MEMORY,
                   "a coarse level is too large to gather on one rank: use fewer ranks");
}

static parhelion_status take_node_arrays(coarsening *c) {
    ph_hierarchy *hierarchy = c->hierarchy;
    ph_graph *graph = &c->coarse->graph;
    const int64_t fine_nodes = c->fine->graph.nodes;
    int64_t room = 0;
    graph->nodes = graph->end = c->coarse->made_nodes;
    PH_TRY(room_for(c, graph->nodes, c->coarse->all_nodes, &room));
    graph->starts = take_integers(&hierarchy->kept, room + 1);
    graph->masses = ph_arena_take(&hierarchy->kept, room, sizeof(float));
    graph->diagonal = ph_arena_take(&hierarchy->kept, room, sizeof(float));
    c->args.members = c->fine->members = take_integers(&hierarchy->kept, fine_nodes);
    c->args.member_starts = c->fine->member_starts =
        take_integers(&hierarchy->kept, graph->nodes + 1);
    c->args.slots = take_integers(&hierarchy->scratch, fine_nodes);
    c->args.room_starts = take_integers(&hierarchy->scratch, graph->nodes + 1);
    c->args.room = ph_arena_take(&hierarchy->scratch, c->fine->batches, sizeof(ph_batch));
    return ph_hierarchy_memory_status(hierarchy);
}

static parhelion_status merge_edges(coarsening *c) {
    ph_hierarchy *hierarchy = c->hierarchy;
    const ph_coarsen_kernels *kernels = c->backend->coarsen;
    const int nodes = c->coarse->graph.nodes;
    c->args.coarse = c->coarse->graph;
    c->backend->fill(c->queue, c->args.member_starts, 0, (nodes + 1) * (int64_t)sizeof(int32_t));
    kernels->number(c->queue, &c->args);
    int32_t *ghost_numbers = NULL;
    if (c->fine->shared)
        PH_TRY(ph_coarsen_ghosts(hierarchy, c->fine, &ghost_numbers));
    c->numbers.ghost_numbers = ghost_numbers;
    scan(c, c->args.member_starts, nodes);
    kernels->collect(c->queue, &c->args);
    scan(c, c->args.room_starts, nodes);
    if (c->coarse->shared)
        c->backend->fill(c->queue, hierarchy->findings->rim, 0, sizeof hierarchy->findings->rim);
    kernels->merge(c->queue, &c->args);
    scan(c, c->args.coarse.starts, nodes);
    if (c->coarse->shared)
        c->backend->copy(c->queue, &hierarchy->news->findings, hierarchy->findings,
                         sizeof *hierarchy->findings);
    PH_TRY(fetch_count(c, c->args.coarse.starts + nodes, &c->coarse->batches));
    for (int end = 0; c->coarse->shared && end < 2; end++)
        c->coarse->rim[end] = (int32_t)hierarchy->news->findings.rim[end];
    return PARHELION_OK;
}

static parhelion_status compact_edges(coarsening *c) {
    int64_t room = 0;
    PH_TRY(room_for(c, c->coarse->batches, c->coarse->all_batches, &room));
    c->args.coarse.batches = c->coarse->graph.batches =
        ph_arena_take(&c->hierarchy->kept, room, sizeof(ph_batch));
    PH_TRY(ph_hierarchy_memory_status(c->hierarchy));
    c->backend->coarsen->compact(c->queue, &c->args);
    return PARHELION_OK;
}

static parhelion_status take_vectors(ph_hierarchy *hierarchy, ph_graph_level *level) {
    const int64_t length = PH_MAX(level->graph.end, level->made_nodes);
    ph_floats **vectors[] = {&level->rhs, &level->directions[0], &level->directions[1],
                             &level->temporary};
    for (unsigned i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = ph_arena_take(&hierarchy->kept, length, sizeof(ph_floats));
    level->steps = ph_arena_take(&hierarchy->kept, 1, sizeof *level->steps);
    return ph_hierarchy_memory_status(hierarchy);
}

/* Adds a level, unless smoothing alone settles every node of the last. */
static parhelion_status coarsen(ph_hierarchy *hierarchy) {
    ph_graph_level *fine = &hierarchy->levels[hierarchy->count - 1], *coarse = fine + 1;
    const ph_partition *partition = &hierarchy->partition;
    coarsening c = {
        .hierarchy = hierarchy,
        .backend = hierarchy->context->backend,
        .queue = hierarchy->context->queue,
        .fine = fine,
        .coarse = coarse,
        .args = {.graph = fine->graph,
                 .salt = (uint32_t)(hierarchy->count + PH_MOST_LEVELS * partition->rank),
                 .findings = hierarchy->findings}};
    *coarse = (ph_graph_level){0};
    parhelion_status status = find_aggregates(&c);
    PH_TRY(deal(&c, status, coarse->made_nodes, &coarse->all_nodes));
    if (coarse->all_nodes == 0)
        return PARHELION_OK;
    if (fine->shared)
        place_level(&c);
    PH_TRY(agree(&c, take_node_arrays(&c)));
    status = merge_edges(&c);
    PH_TRY(deal(&c, status, coarse->batches, &coarse->all_batches));
    PH_TRY(agree(&c, compact_edges(&c)));
    if (coarse->gathered)
        PH_TRY(ph_gather_level(hierarchy, coarse, c.numbers));
    hierarchy->count++;
    return agree(&c, take_vectors(hierarchy, coarse));
}

/* ---- All levels ---- */

static parhelion_status add_levels(ph_hierarchy *hierarchy) {
    for (int count = 0; count < hierarchy->count && hierarchy->count < PH_MOST_LEVELS;) {
        count = hierarchy->count;
        ph_graph_level *last = &hierarchy->levels[count - 1];
        if (last->gathered && last->graph.nodes == 0)
            break;
        if (count > 1 && last->all_nodes <= hierarchy->most_dense_nodes)
            return ph_invert_level(hierarchy, last);
        PH_TRY(coarsen(hierarchy));
    }
    return PARHELION_OK;
}

static parhelion_status build(ph_hierarchy *hierarchy) {
    parhelion_context *context = hierarchy->context;
    context->backend->fill(context->queue, hierarchy->findings, 0, sizeof *hierarchy->findings);
    PH_TRY(add_levels(hierarchy));
    PH_TRY(ph_plan_cycle(hierarchy));
    return ph_copy_now(context, &hierarchy->news->findings, hierarchy->findings,
                       sizeof *hierarchy->findings);
}

parhelion_status ph_hierarchy_build(ph_hierarchy *hierarchy, const ph_graph_level *finest) {
    ph_forget(hierarchy->context, &hierarchy->recording);
    ph_arena_reset(&hierarchy->kept);
    ph_arena_reset(&hierarchy->host);
    hierarchy->levels[0] = *finest;
    hierarchy->count = 1;
    hierarchy->news->findings = (ph_coarsen_findings){0};
    const parhelion_status status = build(hierarchy);
    const ph_coarsen_findings *found = &hierarchy->news->findings;
    const bool ran_out_of_levels = hierarchy->count == PH_MOST_LEVELS;
    double flags[] = {found->isolated || found->dropped || ran_out_of_levels,
                      ran_out_of_levels ? PH_FAINT : (double)found->weakness};
    PH_TRY(ph_partition_total_up(&hierarchy->partition, status, flags, 2, UINT64_MAX));
    hierarchy->may_float = flags[0] > 0;
    hierarchy->weakness = (ph_weakness)flags[1];
    return PARHELION_OK;
}
