/* An exchange waits for the device only as it begins. The kernels that are queued next then run
 * while the host is in the communicator. A rank whose device has failed still takes part, so that
 * the others reach their next agreement. */
#include "core/staging.h"

#include "core/exchange.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct pinned {
    void *memory;
    int64_t bytes;
    bool is_pageable;
} pinned;

typedef struct staging {
    parhelion_context *context;
    pinned sums, exchange; /* apart, since a sum may be taken during an exchange */
    /* The receives in flight: where they land on the host, and where they belong on the device. */
    parhelion_transfer *landings, *targets;
    int receive_count;
} staging;

static parhelion_status first_failure(parhelion_status a, parhelion_status b) {
    return a != PARHELION_OK ? a : b;
}

static parhelion_status wait_for_device(const parhelion_context *context) {
    return context->backend->wait(context->queue);
}

static void copy(const parhelion_context *context, void *to, const void *from, int64_t bytes) {
    if (bytes > 0)
        context->backend->copy(context->queue, to, from, bytes);
}

static parhelion_status release(const parhelion_context *context, pinned *buffer) {
    if (!buffer->memory)
        return PARHELION_OK;
    const parhelion_status status = wait_for_device(context); /* a copy may still be reading it */
    if (buffer->is_pageable)
        free(buffer->memory);
    else
        context->backend->release(context->queue, PARHELION_HOST, buffer->memory);
    *buffer = (pinned){0};
    return status;
}

/* Pinning is slow, so there is room to spare. The buffer is NULL only if memory ran out. */
static parhelion_status reserve(parhelion_context *context, pinned *buffer, int64_t bytes) {
    if (bytes <= buffer->bytes)
        return PARHELION_OK;
    const parhelion_status status = release(context, buffer);
    const int64_t room = bytes + bytes / 2;
    buffer->memory = context->backend->allocate(context->queue, PARHELION_HOST, room);
    /* A device that has failed pins nothing, but the peers still wait for this rank. */
    buffer->is_pageable = !buffer->memory;
    if (buffer->is_pageable)
        buffer->memory = calloc((size_t)room, 1);
    if (!buffer->memory)
        return PH_FAIL(&context->error, PARHELION_ERROR_MEMORY,
                       "not enough host memory for a message of %" PRId64 " bytes", bytes);
    buffer->bytes = room;
    return status;
}

static parhelion_status all_reduce(parhelion_communicator *self, double *values, int64_t count,
                                   parhelion_reduction reduction) {
    staging *state = self->state;
    parhelion_context *context = state->context;
    parhelion_communicator *host = context->communicator;
    const int64_t bytes = count * (int64_t)sizeof *values;
    parhelion_status status = reserve(context, &state->sums, bytes);
    double *staged = state->sums.memory;
    if (!staged)
        return status;
    copy(context, staged, values, bytes);
    status = first_failure(status, wait_for_device(context));
    PH_TRY(ph_communicated(context, host->all_reduce(host, staged, count, reduction)));
    copy(context, values, staged, bytes);
    return status;
}

static int64_t total_bytes(const parhelion_transfer *transfers, int count) {
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += transfers[i].bytes;
    return bytes;
}

/* Gives each transfer a twin in host memory, from `room` on. Returns the room that is left. */
static char *mirror(parhelion_transfer *twins, const parhelion_transfer *transfers, int count,
                    char *room) {
    for (int i = 0; i < count; i++) {
        twins[i] = (parhelion_transfer){transfers[i].peer, room, transfers[i].bytes};
        room += transfers[i].bytes;
    }
    return room;
}

/* The buffer holds the three lists, and then the messages. */
static parhelion_status exchange_begin(parhelion_communicator *self,
                                       const parhelion_transfer *sends, int send_count,
                                       const parhelion_transfer *receives, int receive_count) {
    staging *state = self->state;
    parhelion_context *context = state->context;
    parhelion_communicator *host = context->communicator;
    const int64_t list_bytes = (send_count + 2 * (int64_t)receive_count) * (int64_t)sizeof *sends;
    parhelion_status status =
        reserve(context, &state->exchange,
                list_bytes + total_bytes(sends, send_count) + total_bytes(receives, receive_count));
    parhelion_transfer *departures = state->exchange.memory;
    if (!departures)
        return status;
    /* The last exchange's copies may still be reading where the lists go. */
    status = first_failure(status, wait_for_device(context));
    state->landings = departures + send_count;
    state->targets = state->landings + receive_count;
    state->receive_count = receive_count;
    char *room = mirror(departures, sends, send_count, (char *)departures + list_bytes);
    (void)mirror(state->landings, receives, receive_count, room);
    for (int i = 0; i < receive_count; i++)
        state->targets[i] = receives[i];
    for (int i = 0; i < send_count; i++)
        copy(context, departures[i].data, sends[i].data, sends[i].bytes);
    status = first_failure(status, wait_for_device(context));
    PH_TRY(ph_communicated(context, host->exchange_begin(host, departures, send_count,
                                                         state->landings, receive_count)));
    return status;
}

static parhelion_status exchange_end(parhelion_communicator *self) {
    staging *state = self->state;
    parhelion_communicator *host = state->context->communicator;
    const int count = state->receive_count;
    state->receive_count = 0;
    PH_TRY(ph_communicated(state->context, host->exchange_end(host)));
    for (int i = 0; i < count; i++)
        copy(state->context, state->targets[i].data, state->landings[i].data,
             state->targets[i].bytes);
    return PARHELION_OK;
}

static void destroy(parhelion_communicator *self) {
    staging *state = self->state;
    (void)release(state->context, &state->sums);
    (void)release(state->context, &state->exchange);
    free(state);
}

parhelion_status ph_open_staging(parhelion_context *context, parhelion_communicator *carrier) {
    staging *state = NULL;
    PH_TRY(PH_ALLOCATE(&context->error, state, 1));
    state->context = context;
    *carrier = ph_carrier_for(context->communicator, state);
    carrier->all_reduce = all_reduce;
    carrier->exchange_begin = exchange_begin;
    carrier->exchange_end = exchange_end;
    carrier->destroy = destroy;
    return PARHELION_OK;
}
