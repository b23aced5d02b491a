/* A back end for tests. It finds races and missing transfers without a GPU. */
#include "kernels/checking/checking.h"
#include "kernels/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static parhelion_status open_queue(const parhelion_context_options *options, ph_seat seat,
                                   ph_error *error, char hardware[PH_HARDWARE_NAME_SIZE],
                                   ph_queue **queue) {
    (void)options, (void)seat;
    *queue = calloc(1, sizeof **queue);
    if (!*queue)
        return PH_FAIL(error, PARHELION_ERROR_MEMORY, "not enough memory for the checking device");
    (*queue)->error = error;
    (void)snprintf(hardware, PH_HARDWARE_NAME_SIZE, "the checking back end");
    return PARHELION_OK;
}

static void close_queue(ph_queue *queue) {
    free(queue);
}

static void nothing(ph_queue *queue) {
    (void)queue;
}

static void copy(ph_queue *queue, void *to, const void *from, int64_t bytes) {
    ph_expose_memory(queue, true);
    if (bytes > 0)
        memmove(to, from, (size_t)bytes);
    ph_expose_memory(queue, false);
}

static void fill(ph_queue *queue, void *memory, int byte, int64_t bytes) {
    ph_expose_memory(queue, true);
    memset(memory, byte, (size_t)bytes);
    ph_expose_memory(queue, false);
}

static void order(ph_queue *earlier, ph_queue *later) {
    (void)earlier, (void)later;
}

static parhelion_status wait_for(ph_queue *queue) {
    const parhelion_status status = queue->status;
    queue->status = PARHELION_OK;
    return status;
}

PARHELION_API const ph_backend parhelion_module = {.version = PH_VERSION,
                                                   .own_memory = true,
                                                   .open = open_queue,
                                                   .close = close_queue,
                                                   .enter = nothing,
                                                   .leave = nothing,
                                                   .device_bytes_free = ph_checking_bytes_free,
                                                   .allocate = ph_checking_allocate,
                                                   .release = ph_checking_release,
                                                   .copy = copy,
                                                   .fill = fill,
                                                   .order = order,
                                                   .wait = wait_for,
                                                   PH_KERNEL_TABLES};
