#include "core/halo.h"

#include "core/exchange.h"
#include "core/move.h"

ph_halo ph_halo_of(ph_arena *host, int neighbours) {
    ph_halo halo = {.neighbours = ph_arena_take(host, neighbours, sizeof(ph_neighbour)),
                    .transfers = ph_arena_take(host, neighbours, 2 * sizeof(parhelion_transfer))};
    halo.count = halo.neighbours && halo.transfers ? neighbours : 0;
    return halo;
}

ph_halo ph_halo_of_rows(ph_arena *host, const ph_partition *rows, int32_t width) {
    const int32_t items = (int32_t)ph_partition_count(rows, rows->rank) * width;
    ph_halo halo = ph_halo_of(host, items > 0 ? 2 : 0);
    if (halo.count == 0)
        return halo;
    halo.count = 0;
    for (int way = -1; way <= 1; way += 2) {
        int other = rows->rank + way;
        while (other >= 0 && other < rows->ranks && ph_partition_count(rows, other) == 0)
            other += way;
        if (other >= 0 && other < rows->ranks)
            halo.neighbours[halo.count++] = (ph_neighbour){other, way < 0 ? 0 : items - width,
                                                           width, way < 0 ? -width : items, width};
    }
    return halo;
}

ph_halo ph_halo_to_first(ph_arena *host, const ph_partition *items) {
    const ph_halo halo = ph_halo_of(host, items->rank == 0 ? items->ranks - 1 : 1);
    for (int i = 0; i < halo.count; i++)
        halo.neighbours[i] =
            items->rank == 0
                ? (ph_neighbour){.rank = i + 1,
                                 .ghost_first = (int32_t)items->firsts[i + 1],
                                 .ghost_count = (int32_t)ph_partition_count(items, i + 1)}
                : (ph_neighbour){.send_count = (int32_t)ph_partition_count(items, items->rank)};
    return halo;
}

ph_halo ph_halo_reversed(ph_arena *host, const ph_halo *halo) {
    const ph_halo back = ph_halo_of(host, halo->count);
    for (int i = 0; i < back.count; i++) {
        const ph_neighbour n = halo->neighbours[i];
        back.neighbours[i] =
            (ph_neighbour){n.rank, n.ghost_first, n.ghost_count, n.send_first, n.send_count};
    }
    return back;
}

void ph_halo_update(parhelion_context *context, const ph_halo *halo, void *items, int size) {
    ph_halo_send(context, halo, items, items, size);
}

static void list_transfers(const ph_halo *halo, const void *from, void *to, int64_t first,
                           int size) {
    parhelion_transfer *sends = halo->transfers, *receives = sends + halo->count;
    for (int i = 0; i < halo->count; i++) {
        const ph_neighbour *other = &halo->neighbours[i];
        sends[i] =
            (parhelion_transfer){other->rank, (char *)from + (int64_t)other->send_first * size,
                                 (int64_t)other->send_count * size};
        receives[i] =
            (parhelion_transfer){other->rank, (char *)to + (other->ghost_first - first) * size,
                                 (int64_t)other->ghost_count * size};
    }
}

static void begin(parhelion_context *context, const ph_halo *halo, const void *from, void *to,
                  int size) {
    if (halo->count == 0)
        return;
    if (halo->sent)
        context->backend->move->pack(context->queue, halo->packed, from, halo->sent,
                                     halo->sent_count, size);
    list_transfers(halo, halo->sent ? halo->packed : from, to, 0, size);
    ph_exchange_begin(context, halo->transfers, halo->count, halo->transfers + halo->count,
                      halo->count);
}

void ph_halo_send(parhelion_context *context, const ph_halo *halo, const void *from, void *to,
                  int size) {
    begin(context, halo, from, to, size);
    ph_halo_end(context, halo);
}

parhelion_status ph_halo_send_on_host(parhelion_context *context, const ph_halo *halo,
                                      const void *packed, void *ghosts, int32_t first_ghost,
                                      int size) {
    parhelion_communicator *ranks = context->communicator;
    list_transfers(halo, packed, ghosts, first_ghost, size);
    PH_TRY(ph_communicated(context,
                           ranks->exchange_begin(ranks, halo->transfers, halo->count,
                                                 halo->transfers + halo->count, halo->count)));
    return ph_communicated(context, ranks->exchange_end(ranks));
}

void ph_halo_begin(parhelion_context *context, const ph_halo *halo, void *items, int size) {
    begin(context, halo, items, items, size);
}

void ph_halo_end(parhelion_context *context, const ph_halo *halo) {
    if (halo->count > 0)
        ph_exchange_end(context);
}
