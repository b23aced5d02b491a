/* A plan's buffers. The same code sizes a plan and allocates it, so the two cannot disagree. */
#ifndef PH_MEMORY_H
#define PH_MEMORY_H

#include "core/context.h"

enum { PH_POOL_BUFFERS = 32 };

typedef struct ph_pool {
    parhelion_context *context; /* NULL only counts bytes */
    bool own_memory;            /* as the back end's */
    parhelion_memory bytes;
    parhelion_status status; /* of the first failure, after which nothing more is allocated */
    int count;
    struct {
        void *memory;
        parhelion_space space;
    } buffers[PH_POOL_BUFFERS];
} ph_pool;

/* NULL when only counting, or after a failure. The contents are undefined. */
void *ph_pool_take(ph_pool *pool, parhelion_space space, int64_t count, int64_t size);
void ph_pool_release(ph_pool *pool);

/* What a new allocation could take now. */
int64_t ph_bytes_free(parhelion_context *context, parhelion_space space);

/* parhelion_require_memory(), for a thread that has entered the back end. */
parhelion_status ph_require_memory(parhelion_context *context, parhelion_memory needed);

#endif
