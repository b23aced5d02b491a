#include "core/memory.h"

#include "core/machine.h"

#include <inttypes.h>

static parhelion_status require(parhelion_context *context, const char *kind, int64_t needed,
                                int64_t available) {
    if (needed <= available)
        return PARHELION_OK;
    return PH_FAIL(&context->error, PARHELION_ERROR_MEMORY,
                   "not enough %s memory: %" PRId64 " bytes (%.3g GB) are needed, and %" PRId64
                   " bytes (%.3g GB) are available",
                   kind, needed, 1e-9 * (double)needed, available, 1e-9 * (double)available);
}

parhelion_status ph_require_memory(parhelion_context *context, parhelion_memory needed) {
    if (context->backend->own_memory)
        PH_TRY(require(context, "GPU", needed.device,
                       context->backend->device_bytes_free(context->queue)));
    else
        needed.host += needed.device;
    PH_TRY(require(context, "host", needed.host + needed.neighbours, ph_shared_bytes_free()));
    return require(context, "host", needed.host, ph_own_bytes_free());
}

int64_t ph_bytes_free(parhelion_context *context, parhelion_space space) {
    if (space == PARHELION_DEVICE && context->backend->own_memory)
        return context->backend->device_bytes_free(context->queue);
    const int64_t shared = ph_shared_bytes_free() / context->communicator->local_size;
    const int64_t own = ph_own_bytes_free();
    return shared < own ? shared : own;
}

static parhelion_status allocate(parhelion_context *context, parhelion_space space, int64_t bytes,
                                 void **memory) {
    *memory = context->backend->allocate(context->queue, space, bytes > 0 ? bytes : 1);
    if (*memory)
        return PARHELION_OK;
    PH_TRY(ph_require_memory(context, space == PARHELION_HOST
                                          ? (parhelion_memory){.host = bytes}
                                          : (parhelion_memory){.device = bytes}));
    return PH_FAIL(&context->error, PARHELION_ERROR_MEMORY,
                   "not enough memory: an allocation of %" PRId64 " bytes failed", bytes);
}

void *ph_pool_take(ph_pool *pool, parhelion_space space, int64_t count, int64_t size) {
    const bool on_device = pool->own_memory && space == PARHELION_DEVICE;
    *(on_device ? &pool->bytes.device : &pool->bytes.host) += count * size;
    if (!pool->context || pool->status != PARHELION_OK)
        return NULL;
    void *memory = NULL;
    pool->status = pool->count < PH_POOL_BUFFERS
                       ? allocate(pool->context, space, count * size, &memory)
                       : PH_FAIL(&pool->context->error, PARHELION_ERROR_INTERNAL,
                                 "a plan has more than %d buffers", PH_POOL_BUFFERS);
    if (memory) {
        pool->buffers[pool->count].memory = memory;
        pool->buffers[pool->count++].space = space;
    }
    return memory;
}

void ph_pool_release(ph_pool *pool) {
    for (; pool->count > 0; pool->count--)
        pool->context->backend->release(pool->context->queue, pool->buffers[pool->count - 1].space,
                                        pool->buffers[pool->count - 1].memory);
}

parhelion_status parhelion_require_memory(parhelion_context *context, parhelion_memory needed) {
    context->backend->enter(context->queue);
    const parhelion_status status = ph_require_memory(context, needed);
    context->backend->leave(context->queue);
    return status;
}

parhelion_status parhelion_allocate(parhelion_context *context, parhelion_space space,
                                    int64_t bytes, void **memory) {
    *memory = NULL;
    if (bytes < 0)
        return PH_FAIL(&context->error, PARHELION_ERROR_ARGUMENT, "a size must not be negative");
    context->backend->enter(context->queue);
    const parhelion_status status = allocate(context, space, bytes, memory);
    context->backend->leave(context->queue);
    return status;
}

void parhelion_free(parhelion_context *context, parhelion_space space, void *memory) {
    if (!memory)
        return;
    context->backend->enter(context->queue);
    context->backend->release(context->queue, space, memory);
    context->backend->leave(context->queue);
}

parhelion_status parhelion_copy(parhelion_context *context, void *to, const void *from,
                                int64_t bytes) {
    if (bytes < 0)
        return PH_FAIL(&context->error, PARHELION_ERROR_ARGUMENT, "a size must not be negative");
    context->backend->enter(context->queue);
    const parhelion_status status = ph_copy_now(context, to, from, bytes);
    context->backend->leave(context->queue);
    return status;
}
