#include "core/arena.h"

enum { ALIGNMENT = 128, SMALLEST_EXTRA = 1 << 20 };

ph_arena ph_arena_from(ph_pool *pool, parhelion_space space, int64_t bytes) {
    return (ph_arena){.extra = {.context = pool->context},
                      .space = space,
                      .count = 1,
                      .blocks = {{ph_pool_take(pool, space, bytes, 1), bytes}}};
}

/* Each new block is a quarter of all before it, or more, so that few are ever needed. */
static bool grow(ph_arena *arena, int64_t bytes) {
    int64_t least = SMALLEST_EXTRA;
    for (int i = 0; i < arena->count; i++)
        least += arena->blocks[i].bytes / 4;
    bytes = bytes > least ? bytes : least;
    /* The host would grant memory that it lacks, and kill the process on its first use. */
    if (!arena->extra.context->backend->own_memory)
        arena->extra.status =
            ph_require_memory(arena->extra.context, (parhelion_memory){.host = bytes});
    char *memory = ph_pool_take(&arena->extra, arena->space, bytes, 1);
    if (memory)
        arena->blocks[arena->count++] = (ph_block){memory, bytes};
    return memory;
}

void *ph_arena_take(ph_arena *arena, int64_t count, int64_t size) {
    const int64_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    while (arena->extra.status == PARHELION_OK &&
           arena->used + bytes > arena->blocks[arena->current].bytes)
        if (arena->current + 1 < arena->count || grow(arena, bytes)) {
            arena->current++;
            arena->used = 0;
        }
    if (arena->extra.status != PARHELION_OK)
        return NULL;
    arena->used += bytes;
    return arena->blocks[arena->current].memory + arena->used - bytes;
}

void ph_arena_reset(ph_arena *arena) {
    arena->current = 0;
    arena->used = 0;
    arena->extra.status = PARHELION_OK;
}

void ph_arena_release(ph_arena *arena) {
    ph_pool_release(&arena->extra);
    arena->count = 1;
    ph_arena_reset(arena);
}
