/* Lock-free union-find with path halving. A parent is never above its child, so each set's root is
 * its first node in whatever order the threads run. */
#ifndef PH_UNION_FIND_H
#define PH_UNION_FIND_H

#include "shapes.h"

BODY int32_t root_of(int32_t *parents, int32_t node) {
    for (;;) {
        const int32_t parent = atomic_load_i32(&parents[node]);
        const int32_t grandparent = atomic_load_i32(&parents[parent]);
        if (parent == grandparent)
            return parent;
        atomic_store_i32(&parents[node], grandparent);
        node = grandparent;
    }
}

BODY void unite(int32_t *parents, int32_t a, int32_t b) {
    do {
        a = root_of(parents, a);
        b = root_of(parents, b);
    } while (a != b && !atomic_replace_i32(&parents[PH_MAX(a, b)], PH_MAX(a, b), PH_MIN(a, b)));
}

#endif
