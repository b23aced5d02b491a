/* Memory for arrays whose sizes depend on the data. It starts with a block that is enough for
 * ordinary data; more is allocated only when that runs out, and then kept. */
#ifndef PH_ARENA_H
#define PH_ARENA_H

#include "core/memory.h"

typedef struct ph_block {
    char *memory;
    int64_t bytes;
} ph_block;

typedef struct ph_arena {
    ph_pool extra;
    parhelion_space space;
    int count, current;
    int64_t used; /* of the current block */
    ph_block blocks[1 + PH_POOL_BUFFERS];
} ph_arena;

/* Takes the first block from the pool, or only counts it. */
ph_arena ph_arena_from(ph_pool *pool, parhelion_space space, int64_t bytes);
/* NULL once `extra.status` is a failure. */
void *ph_arena_take(ph_arena *arena, int64_t count, int64_t size);
/* All that is taken after a mark is free again after rewinding to it. */
typedef struct ph_arena_mark {
    int current;
    int64_t used;
} ph_arena_mark;

static inline ph_arena_mark ph_arena_here(const ph_arena *arena) {
    return (ph_arena_mark){arena->current, arena->used};
}

static inline void ph_arena_rewind(ph_arena *arena, ph_arena_mark mark) {
    arena->current = mark.current;
    arena->used = mark.used;
}

/* Makes all memory free again, and forgets a failure. */
void ph_arena_reset(ph_arena *arena);
/* The same, and gives all but the first block back. */
void ph_arena_release(ph_arena *arena);

#endif
