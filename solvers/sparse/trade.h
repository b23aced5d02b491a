/* Sends sorted keys to the ranks that own them, and so finds who must talk to whom. */
#ifndef PH_TRADE_H
#define PH_TRADE_H

#include "core/halo.h"
#include "solvers/workshop.h"

typedef struct ph_trade {
    /* It sends runs of the keys that leave, counted without those that stay. Arrivals lie in rank
     * order, from 0. */
    ph_halo halo;
    int32_t first_staying, staying, leaving, arriving;
    uint64_t *held; /* scratch: the keys that stay, then those that arrive */
} ph_trade;

/* Key k belongs to the owner of item k / unit. Keys beyond the last item go nowhere. */
parhelion_status ph_trade_keys(ph_workshop *w, uint64_t *keys, int32_t count,
                               const ph_partition *owners, uint64_t unit, ph_trade *trade);

#endif
