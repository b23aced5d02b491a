/* A plan that adds up numbers by their keys, on the ranks that own the keys, in a fixed order. */
#ifndef PH_ROUTE_H
#define PH_ROUTE_H

#include "core/halo.h"
#include "solvers/workshop.h"

typedef struct ph_route {
    double *items; /* for the caller to fill; those of other ranks arrive after them */
    ph_halo halo;
    int32_t *order, *starts;

    /* Until the slots are made: the keys that this rank owns, sorted, in scratch memory. */
    uint64_t *keys;
    int32_t count;
} ph_route;

/* Key k belongs to the owner of item k / unit. */
typedef struct ph_key_space {
    const ph_partition *owners;
    uint64_t unit;
} ph_key_space;

/* Item i has the keys i, i + items, and so on. The keys are overwritten. */
parhelion_status ph_route_create(ph_workshop *w, uint64_t *keys, int32_t count, int32_t items,
                                 ph_key_space space, ph_route *route);

/* One of these two makes the slots. Here each key from 0 to slots - 1 is one. */
parhelion_status ph_route_by_key(ph_workshop *w, ph_route *route, int32_t slots);

/* A compressed matrix whose lines have their slots in groups. */
typedef struct ph_folded {
    int32_t groups, *starts, *indices;
} ph_folded;

/* For keys (line * span + index) * parts + part, where `lines` says who owns which. Each different
 * line and index gets `parts` slots in a row. Lines are padded to groups of `pad`. */
parhelion_status ph_route_by_line(ph_workshop *w, ph_route *route, const ph_partition *lines,
                                  ph_fold_args shape, ph_folded *folded);

/* Collective among neighbours, and only queues its work. The slots can then be summed. */
static inline ph_keyed_sum ph_route_deliver(parhelion_context *context, const ph_route *route) {
    ph_halo_update(context, &route->halo, route->items, sizeof *route->items);
    return (ph_keyed_sum){route->starts, route->order, route->items};
}

#endif
