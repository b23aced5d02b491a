/* Keys that order doubles and carry an index, so that one integer maximum picks a winner. */
#ifndef PH_RANKING_H
#define PH_RANKING_H

#include "kernels/launch.h"

#include <string.h>

/* The index replaces the value's last `bits` bits, and the lowest wins a tie. No key is 0. */
PH_ANYWHERE uint64_t ph_ranking_key(double value, int index, int bits) {
    uint64_t key = 0;
    memcpy(&key, &value, sizeof key);
    key ^= (uint64_t)((int64_t)key >> 63) | UINT64_C(1) << 63;
    return (key | ((UINT64_C(1) << bits) - 1)) - (uint64_t)index;
}

PH_ANYWHERE int ph_ranked_index(uint64_t key, int bits) {
    return (int)(~key & ((UINT64_C(1) << bits) - 1));
}

#endif
