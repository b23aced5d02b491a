/* Lays the normal equations out for the grid's direct solver on the first rank, or for multigrid on
 * all. Each rank multiplies the pairs in its own rows, and a route sums them where they belong. */
#include "solvers/lsq/plan.h"

/* Multigrid's set-up takes time with the square of a node's neighbours. */
enum { MOST_NEIGHBOURS = 1024 };

static ph_pool empty_pool(const ph_workshop *w, bool counts_only) {
    return (ph_pool){.context = counts_only ? NULL : w->context,
                     .own_memory = w->backend->own_memory};
}

static void release_system(ph_system *system) {
    ph_pool_release(&system->pool);
    ph_partition_destroy(&system->nodes);
    *system = (ph_system){0};
}

static void release_grid(parhelion_lsq_plan *plan) {
    ph_forget(plan->w.context, &plan->cholesky.factor_and_solve);
    release_system(&plan->grid);
}

static void release_graph(parhelion_lsq_plan *plan) {
    if (plan->multigrid.hierarchy.context)
        ph_multigrid_release(&plan->multigrid);
    plan->multigrid = (ph_multigrid){0};
    release_system(&plan->graph);
}

void ph_release_systems(parhelion_lsq_plan *plan) {
    release_grid(plan);
    release_graph(plan);
}

/* ---- What both have ---- */

static parhelion_status deal_nodes(parhelion_lsq_plan *plan, ph_system *system, int64_t own) {
    system->pool = empty_pool(&plan->w, false);
    system->args = (ph_lane_args){.nodes = (int32_t)own,
                                  .channels = plan->structure.layout.channels,
                                  .signs = &plan->device_findings->signs};
    PH_TRY(ph_partition_create(plan->w.context, plan->options.shared, &system->nodes));
    return ph_partition_deal(&system->nodes, PARHELION_OK, own);
}

static parhelion_status take_vectors(parhelion_lsq_plan *plan, ph_system *system) {
    ph_workshop *w = &plan->w;
    ph_lane_args *args = &system->args;
    ph_pair_args listing = {.layout = plan->structure.layout,
                            .first_node = (int32_t)system->nodes.firsts[w->ranks.rank]};
    args->columns = PH_KEEP(w, listing.node_columns, (int64_t)args->nodes * args->channels);
    PH_TRY(ph_ready(w));
    w->backend->pattern->list_columns(w->queue, &listing, args->nodes, args->channels);
    PH_TRY(ph_localise(w, listing.node_columns, args->nodes * args->channels, &plan->matrix.columns,
                       &system->columns));
    const int64_t held =
        PH_MAX(ph_held_items(&system->columns), ph_held_items(&plan->matrix.ghosts));
    const int64_t width = args->channels > 1 ? 1 : PH_MAX(1, PH_MIN(PH_LANES, plan->sides));
    PH_KEEP(w, system->x, held * width);
    PH_KEEP(w, system->g, held * width);
    if (w->ranks.ranks > 1 && !plan->options.normal)
        PH_KEEP(w, system->lost, held * width);
    args->ties = PH_KEEP(w, system->ties, held);
    if (plan->guess) {
        PH_KEEP(w, system->guess_by_column, held * width);
        PH_KEEP(w, system->guess, args->nodes);
    }
    return ph_ready(w);
}

/* ---- The grid ---- */

static void reserve_factor(const parhelion_lsq_plan *plan, ph_cholesky *solver, ph_pool *pool,
                           ph_lanes **correction) {
    const ph_layout *layout = &plan->structure.layout;
    ph_cholesky_reserve(solver, pool, layout->nodes / layout->width, layout->width,
                        plan->structure.planes);
    *correction = ph_pool_take(pool, PARHELION_DEVICE, layout->nodes, sizeof **correction);
}

static parhelion_status check_fit(parhelion_lsq_plan *plan) {
    /* A term and its place take 12 bytes and 24 more to sort, and a column's vectors at most 88. */
    enum { BYTES_PER_SLOT = 64, BYTES_PER_COLUMN = 88 };
    const ph_layout *layout = &plan->structure.layout;
    const int64_t columns = (int64_t)layout->nodes * layout->channels;
    const int64_t slots = columns * (plan->structure.planes - PH_EAST);
    ph_error *error = &plan->w.context->error;
    if (slots > PARHELION_LSQ_LIMIT)
        return PH_FAIL(error, PARHELION_ERROR_MEMORY,
                       "the grid is too large for cholesky: use the method auto");
    PH_TRY(ph_cholesky_check_limits(error, layout->nodes / layout->width, layout->width));
    ph_pool counted = empty_pool(&plan->w, true);
    ph_lanes *correction = NULL;
    reserve_factor(plan, &plan->cholesky, &counted, &correction);
    (void)ph_pool_take(&counted, PARHELION_DEVICE,
                       slots * BYTES_PER_SLOT + columns * BYTES_PER_COLUMN, 1);
    return ph_require_memory(plan->w.context, counted.bytes);
}

parhelion_status ph_check_grid_fits(parhelion_lsq_plan *plan) {
    return ph_partition_agree(&plan->w.ranks,
                              plan->w.ranks.rank == 0 ? check_fit(plan) : PARHELION_OK);
}

static parhelion_status prepare_factor(parhelion_lsq_plan *plan) {
    ph_cholesky *solver = &plan->cholesky;
    reserve_factor(plan, solver, &plan->grid.pool, &plan->correction);
    PH_TRY(plan->grid.pool.status);
    PH_TRY(ph_cholesky_prepare(solver, plan->w.context, &plan->device_findings->dropped_pivots));
    plan->grid.args.masses = ph_plane(&solver->stencil, PH_MASS);
    plan->grid.args.weights = ph_plane(&solver->stencil, PH_EAST);
    return PARHELION_OK;
}

parhelion_status ph_prepare_grid(parhelion_lsq_plan *plan) {
    ph_workshop *w = &plan->w;
    ph_system *system = &plan->grid;
    ph_pair_args pairs = plan->structure.pairs;
    const bool factors = w->ranks.rank == 0;
    const int planes = plan->structure.planes - PH_EAST,
              node_slots = planes * pairs.layout.channels;
    release_grid(plan);
    PH_TRY(deal_nodes(plan, system, factors ? pairs.layout.nodes : 0));
    system->args.planes = planes;
    PH_TRY(ph_list_pairs(w, &pairs, 1));
    w->backend->pattern->key_for_stencil(w->queue, &pairs, pairs.count);
    PH_TRY(ph_route_create(w, pairs.keys, pairs.count, pairs.count,
                           (ph_key_space){&system->nodes, (uint64_t)node_slots}, &system->terms));
    PH_TRY(ph_route_by_key(w, &system->terms, system->args.nodes * node_slots));
    PH_TRY(take_vectors(plan, system));
    ph_workshop_tidy(w);
    PH_TRY(ph_partition_agree(&w->ranks, factors ? prepare_factor(plan) : PARHELION_OK));
    system->ready = true;
    return PARHELION_OK;
}

/* ---- The graph ---- */

static parhelion_status find_edges(parhelion_lsq_plan *plan, ph_folded *edges) {
    ph_workshop *w = &plan->w;
    ph_system *system = &plan->graph;
    ph_pair_args pairs = plan->structure.pairs;
    const ph_fold_args shape = {.span = (uint64_t)pairs.layout.nodes,
                                .parts = (uint64_t)pairs.layout.channels,
                                .pad = PH_BATCH};
    PH_TRY(deal_nodes(plan, system,
                      parhelion_share(pairs.layout.nodes, w->ranks.rank, w->ranks.ranks).count));
    PH_TRY(ph_list_pairs(w, &pairs, 2));
    w->backend->pattern->key_for_graph(w->queue, &pairs, pairs.count);
    PH_TRY(ph_route_create(w, pairs.keys, 2 * pairs.count, pairs.count,
                           (ph_key_space){&system->nodes, shape.span * shape.parts},
                           &system->terms));
    PH_TRY(ph_route_by_line(w, &system->terms, &system->nodes, shape, edges));
    ph_arena_reset(&w->scratch);
    return PARHELION_OK;
}

/* `*most_batches` is of any node on any rank. */
static parhelion_status make_level(parhelion_lsq_plan *plan, const ph_folded *edges,
                                   ph_graph_level *level, double *most_batches) {
    ph_workshop *w = &plan->w;
    ph_lane_args *args = &plan->graph.args;
    ph_graph *graph = &level->graph;
    double *totals = plan->device_findings->unused, rim[2], batches = edges->groups;
    PH_TRY(ph_localise(w, edges->indices, edges->groups * PH_BATCH, &plan->graph.nodes,
                       &plan->neighbours));
    *level = (ph_graph_level){.graph = {.nodes = args->nodes,
                                        .end = ph_held_items(&plan->neighbours),
                                        .starts = edges->starts},
                              .all_nodes = plan->structure.layout.nodes,
                              .batches = edges->groups,
                              .halo = plan->neighbours.halo};
    args->batch_starts = edges->starts;
    graph->mass = PH_KEEP(w, args->masses, graph->nodes);
    graph->weights = PH_KEEP(w, args->weights, (int64_t)edges->groups * PH_BATCH);
    PH_KEEP(w, graph->batches, edges->groups);
    PH_KEEP(w, graph->masses, graph->nodes);
    PH_KEEP(w, graph->diagonal, graph->nodes);
    PH_TRY(ph_ready(w));
    w->backend->lanes->link(w->queue, &(ph_batch_args){*graph, edges->indices}, graph->nodes,
                            totals);
    PH_TRY(ph_fetch(w, rim, totals, sizeof rim));
    for (int end = 0; end < 2; end++)
        level->rim[end] = (int32_t)fmax(0, rim[end]);
    PH_TRY(ph_partition_total_up(&w->ranks, PARHELION_OK, &batches, 1, 0));
    level->all_batches = (int64_t)batches;
    w->backend->pattern->find_longest(w->queue, &(ph_lines){.starts = edges->starts}, graph->nodes,
                                      totals);
    return ph_fetch_totals(w, most_batches, totals, 1, UINT64_MAX);
}

static parhelion_status reserve_multigrid(parhelion_lsq_plan *plan, const ph_graph_level *level) {
    ph_pool counted = empty_pool(&plan->w, true);
    ph_multigrid_reserve(&plan->multigrid, &counted, level->graph.end, level->all_nodes);
    PH_TRY(ph_require_memory(plan->w.context, counted.bytes));
    ph_multigrid_reserve(&plan->multigrid, &plan->graph.pool, level->graph.end, level->all_nodes);
    return plan->graph.pool.status;
}

parhelion_status ph_prepare_graph(parhelion_lsq_plan *plan) {
    ph_workshop *w = &plan->w;
    ph_folded edges;
    ph_graph_level level;
    double most_batches = 0;
    release_graph(plan);
    PH_TRY(find_edges(plan, &edges));
    PH_TRY(make_level(plan, &edges, &level, &most_batches));
    plan->may_coarsen =
        plan->options.method != PARHELION_METHOD_AUTO || most_batches * PH_BATCH <= MOST_NEIGHBOURS;
    if (plan->may_coarsen)
        PH_TRY(take_vectors(plan, &plan->graph));
    ph_workshop_tidy(w);
    if (!plan->may_coarsen)
        return PARHELION_OK;
    PH_TRY(ph_partition_agree(&w->ranks, reserve_multigrid(plan, &level)));
    PH_TRY(ph_multigrid_prepare(&plan->multigrid, &plan->graph.nodes, &level));
    plan->graph.ready = true;
    return PARHELION_OK;
}
