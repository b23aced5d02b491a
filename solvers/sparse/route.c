#include "solvers/sparse/route.h"

#include "solvers/sparse/trade.h"

static void copy_indices(const ph_workshop *w, int32_t *to, const int32_t *from, int32_t count) {
    w->backend->copy(w->queue, to, from, count * (int64_t)sizeof *to);
}

/* `order` has the item of each sorted key. */
static parhelion_status split_order(ph_workshop *w, const int32_t *order, int32_t items,
                                    const ph_trade *trade, ph_route *route) {
    ph_halo *halo = &route->halo;
    halo->sent_count = trade->leaving;
    halo->packed = ph_arena_take(&w->kept, trade->leaving, sizeof *route->items);
    PH_KEEP(w, halo->sent, trade->leaving);
    PH_KEEP(w, route->order, route->count);
    PH_KEEP(w, route->items, (int64_t)items + trade->arriving);
    PH_TRY(ph_ready(w));
    const int32_t early = trade->first_staying;
    copy_indices(w, halo->sent, order, early);
    copy_indices(w, route->order, order + early, trade->staying);
    copy_indices(w, halo->sent + early, order + early + trade->staying, trade->leaving - early);
    w->backend->keys->enumerate(w->queue, route->order + trade->staying, items, trade->arriving,
                                trade->arriving);
    for (int i = 0; i < halo->count; i++)
        halo->neighbours[i].ghost_first += items;
    return PARHELION_OK;
}

parhelion_status ph_route_create(ph_workshop *w, uint64_t *keys, int32_t count, int32_t items,
                                 ph_key_space space, ph_route *route) {
    const uint64_t highest = (uint64_t)ph_partition_total(space.owners) * space.unit;
    int32_t *order = NULL;
    PH_BORROW(w, order, count);
    PH_TRY(ph_ready(w));
    w->backend->keys->enumerate(w->queue, order, 0, items, count);
    PH_TRY(ph_sort_keys(w, keys, order, count, highest));
    ph_trade trade;
    PH_TRY(ph_trade_keys(w, keys, count, space.owners, space.unit, &trade));
    *route =
        (ph_route){.halo = trade.halo, .keys = trade.held, .count = trade.staying + trade.arriving};
    PH_TRY(split_order(w, order, items, &trade, route));
    return ph_sort_keys(w, route->keys, route->order, trade.arriving ? route->count : 0, highest);
}

parhelion_status ph_route_by_key(ph_workshop *w, ph_route *route, int32_t slots) {
    PH_KEEP(w, route->starts, slots + 1);
    PH_TRY(ph_ready(w));
    return ph_find_starts(
        w,
        (ph_runs_args){
            .keys = route->keys, .count = route->count, .unit = 1, .lengths = route->starts},
        slots);
}

parhelion_status ph_route_by_line(ph_workshop *w, ph_route *route, const ph_partition *lines,
                                  ph_fold_args shape, ph_folded *folded) {
    const ph_keys_kernels *kernels = w->backend->keys;
    const int32_t own_lines = (int32_t)ph_partition_count(lines, lines->rank);
    int32_t *ranks = NULL, *slot_starts = NULL;
    shape.keys = route->keys;
    shape.first_line = (uint64_t)lines->firsts[lines->rank];
    shape.ranks = PH_BORROW(w, ranks, route->count + 1);
    shape.slot_starts = PH_BORROW(w, slot_starts, own_lines + 1);
    shape.starts = PH_KEEP(w, folded->starts, own_lines + 1);
    PH_TRY(ph_ready(w));
    kernels->mark_runs(w->queue,
                       &(ph_runs_args){route->keys, route->count, shape.parts, 0, NULL, ranks});
    PH_TRY(ph_scan_lengths(w, ranks, route->count, NULL));
    PH_TRY(ph_find_starts(w,
                          (ph_runs_args){route->keys, route->count, shape.span * shape.parts,
                                         shape.first_line, ranks, slot_starts},
                          own_lines));
    kernels->count_groups(w->queue, &shape, own_lines);
    PH_TRY(ph_scan_lengths(w, folded->starts, own_lines, &folded->groups));
    const int64_t slots = (int64_t)folded->groups * shape.pad;
    PH_TRY(ph_check_count(w, slots * (int64_t)shape.parts, "entries"));
    shape.indices = PH_KEEP(w, folded->indices, slots);
    PH_TRY(ph_ready(w));
    kernels->fold(w->queue, &shape, own_lines, route->count);
    return ph_route_by_key(w, route, (int32_t)(slots * (int64_t)shape.parts));
}
