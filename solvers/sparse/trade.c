#include "solvers/sparse/trade.h"

/* For each rank, in host memory. */
typedef struct ledger {
    uint64_t *bounds; /* ranks + 1: where its keys start */
    int64_t *sends, *receives, *sizes;
} ledger;

static parhelion_status count_keys(ph_workshop *w, const uint64_t *keys, int32_t count,
                                   const ph_partition *owners, uint64_t unit, ledger *book) {
    const int ranks = owners->ranks;
    const int64_t bound_bytes = (ranks + 1) * (int64_t)sizeof(uint64_t);
    uint64_t *bounds = NULL;
    PH_BORROW(w, bounds, ranks + 1);
    book->bounds = ph_arena_take(&w->host, bound_bytes, 1);
    book->sends = ph_arena_take(&w->host, ranks, 3 * sizeof(int64_t));
    PH_TRY(ph_ready(w));
    book->receives = book->sends + ranks;
    book->sizes = book->receives + ranks;
    for (int rank = 0; rank <= ranks; rank++)
        book->bounds[rank] = (uint64_t)owners->firsts[rank] * unit;
    w->backend->copy(w->queue, bounds, book->bounds, bound_bytes);
    w->backend->keys->search(w->queue, keys, count, bounds, ranks + 1);
    PH_TRY(ph_fetch(w, book->bounds, bounds, bound_bytes));
    for (int rank = 0; rank < ranks; rank++) {
        book->sends[rank] = (int64_t)(book->bounds[rank + 1] - book->bounds[rank]);
        book->sizes[rank] = sizeof(int64_t);
    }
    parhelion_communicator *all = ranks > 1 ? w->context->communicator : &w->context->alone;
    return ph_communicated(
        w->context, all->all_to_all(all, book->sends, book->sizes, book->receives, book->sizes));
}

static parhelion_status list_neighbours(ph_workshop *w, const ledger *book, ph_trade *trade) {
    const int self = w->ranks.rank;
    int64_t held = 0;
    int count = 0;
    for (int rank = 0; rank < w->ranks.ranks; rank++) {
        held += book->receives[rank];
        count += rank != self && book->sends[rank] + book->receives[rank] > 0;
    }
    PH_TRY(ph_check_count(w, held + (int64_t)book->bounds[w->ranks.ranks] - book->sends[self],
                          "terms"));
    *trade = (ph_trade){.halo = ph_halo_of(&w->host, count),
                        .first_staying = (int32_t)book->bounds[self],
                        .staying = (int32_t)book->sends[self]};
    PH_TRY(ph_ready(w));
    ph_neighbour *next = trade->halo.neighbours;
    for (int rank = 0; rank < w->ranks.ranks; rank++) {
        if (rank == self || book->sends[rank] + book->receives[rank] == 0)
            continue;
        *next = (ph_neighbour){rank, trade->leaving, (int32_t)book->sends[rank], trade->arriving,
                               (int32_t)book->receives[rank]};
        trade->leaving += next->send_count;
        trade->arriving += next++->ghost_count;
    }
    return PARHELION_OK;
}

static void shift_later_sends(const ph_halo *halo, int self, int32_t shift) {
    for (int i = 0; i < halo->count; i++)
        halo->neighbours[i].send_first += halo->neighbours[i].rank > self ? shift : 0;
}

parhelion_status ph_trade_keys(ph_workshop *w, uint64_t *keys, int32_t count,
                               const ph_partition *owners, uint64_t unit, ph_trade *trade) {
    ledger book;
    PH_TRY(count_keys(w, keys, count, owners, unit, &book));
    PH_TRY(list_neighbours(w, &book, trade));
    trade->held = keys + trade->first_staying;
    if (trade->arriving > 0)
        PH_BORROW(w, trade->held, trade->staying + trade->arriving);
    PH_TRY(ph_ready(w));
    if (trade->arriving > 0)
        w->backend->copy(w->queue, trade->held, keys + trade->first_staying,
                         trade->staying * (int64_t)sizeof *keys);
    shift_later_sends(&trade->halo, w->ranks.rank, trade->staying);
    ph_halo_send(w->context, &trade->halo, keys, trade->held + trade->staying, sizeof *keys);
    shift_later_sends(&trade->halo, w->ranks.rank, -trade->staying);
    return PARHELION_OK;
}
