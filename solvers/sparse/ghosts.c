#include "solvers/sparse/ghosts.h"

#include "solvers/sparse/trade.h"

/* Leaves the different indices of other ranks in the numbering, and as keys. */
static parhelion_status list_ghosts(ph_workshop *w, ph_localise_args *args, int32_t count,
                                    uint64_t highest) {
    const ph_keys_kernels *kernels = w->backend->keys;
    int32_t uses = 0, *ghost_indices = NULL;
    PH_BORROW(w, args->ranks, count + 1);
    PH_TRY(ph_ready(w));
    kernels->mark_ghosts(w->queue, args, count);
    PH_TRY(ph_scan_lengths(w, args->ranks, count, &uses));
    PH_BORROW(w, args->keys, uses);
    PH_TRY(ph_ready(w));
    kernels->list_ghosts(w->queue, args, count);
    PH_TRY(ph_sort_keys(w, args->keys, args->ranks, uses, highest));
    kernels->mark_runs(
        w->queue,
        &(ph_runs_args){.keys = args->keys, .count = uses, .unit = 1, .lengths = args->ranks});
    PH_TRY(ph_scan_lengths(w, args->ranks, uses, &args->numbering.ghosts));
    args->numbering.ghost_indices = PH_KEEP(w, ghost_indices, args->numbering.ghosts);
    PH_TRY(ph_ready(w));
    kernels->list_runs(
        w->queue,
        &(ph_localise_args){.indices = ghost_indices, .ranks = args->ranks, .keys = args->keys},
        uses);
    kernels->widen(w->queue, args->keys, ghost_indices, args->numbering.ghosts);
    return PARHELION_OK;
}

/* Ghosts return to their owners along the way that the requests for them took. */
static parhelion_status plan_halos(ph_workshop *w, uint64_t *keys, const ph_partition *owners,
                                   ph_ghosts *ghosts) {
    const ph_numbering *numbering = &ghosts->numbering;
    ph_trade requests;
    PH_TRY(ph_trade_keys(w, keys, numbering->ghosts, owners, 1, &requests));
    ghosts->back = requests.halo;
    for (int i = 0; i < ghosts->back.count; i++)
        ghosts->back.neighbours[i].send_first += numbering->own;
    ph_halo *halo = &ghosts->halo;
    *halo = ph_halo_reversed(&w->host, &ghosts->back);
    halo->sent_count = requests.arriving;
    halo->packed = ph_arena_take(&w->kept, halo->sent_count, sizeof(ph_lanes));
    PH_KEEP(w, halo->sent, halo->sent_count);
    PH_KEEP(w, ghosts->arrival_order, halo->sent_count);
    PH_TRY(ph_ready(w));
    w->backend->keys->narrow(w->queue, halo->sent, requests.held, (uint64_t)numbering->first,
                             halo->sent_count);
    w->backend->keys->enumerate(w->queue, ghosts->arrival_order, 0, halo->sent_count,
                                halo->sent_count);
    return ph_sort_keys(w, requests.held, ghosts->arrival_order, halo->sent_count,
                        (uint64_t)ph_partition_total(owners));
}

// NOLINTNEXTLINE(readability-non-const-parameter): a kernel writes
parhelion_status ph_localise(ph_workshop *w, int32_t *indices, int32_t count,
                             const ph_partition *owners, ph_ghosts *ghosts) {
    ph_localise_args args = {
        .numbering = {.first = (int32_t)owners->firsts[owners->rank],
                      .own = (int32_t)ph_partition_count(owners, owners->rank)},
        .indices = indices};
    *ghosts = (ph_ghosts){.numbering = args.numbering};
    if (owners->ranks == 1)
        return PARHELION_OK;
    const ph_arena_mark mark = ph_arena_here(&w->scratch);
    PH_TRY(list_ghosts(w, &args, count, (uint64_t)ph_partition_total(owners)));
    ghosts->numbering = args.numbering;
    w->backend->keys->localise(w->queue, &args, count);
    PH_TRY(plan_halos(w, args.keys, owners, ghosts));
    ph_arena_rewind(&w->scratch, mark);
    return PARHELION_OK;
}

void ph_update_ghosts(parhelion_context *context, const ph_ghosts *ghosts, double *items,
                      int width) {
    ph_halo_update(context, &ghosts->halo, items, width * (int)sizeof *items);
}

static void send_back(parhelion_context *context, const ph_ghosts *ghosts, ph_return_args args) {
    const ph_halo *halo = &ghosts->halo;
    args.arrived = halo->packed;
    args.order = ghosts->arrival_order;
    args.targets = halo->sent;
    args.count = halo->sent_count;
    ph_halo_send(context, &ghosts->back, args.items, halo->packed,
                 args.width * (int)sizeof(double));
    if (args.count > 0)
        context->backend->keys->take_back(context->queue, &args);
}

// NOLINTNEXTLINE(readability-non-const-parameter): a kernel writes
void ph_return_ghosts(parhelion_context *context, const ph_ghosts *ghosts, double *items, int width,
                      bool adds) {
    send_back(context, ghosts, (ph_return_args){.width = width, .adds = adds, .items = items});
}

void ph_return_exactly(parhelion_context *context, const ph_ghosts *ghosts, double *items,
                       double *lost, int width) {
    ph_return_ghosts(context, ghosts, lost, width, true);
    send_back(context, ghosts,
              (ph_return_args){.width = width, .adds = true, .items = items, .lost = lost});
    context->backend->keys->add(context->queue, items, lost, ghosts->numbering.own, width);
}
