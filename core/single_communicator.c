/* The communicator of one rank, which can only talk to itself. */
#include "parhelion.h"

#include <string.h>

static parhelion_status deliver(void *to, int64_t capacity, const void *from, int64_t bytes) {
    if (bytes < 0 || bytes != capacity)
        return PARHELION_ERROR_ARGUMENT;
    if (bytes > 0)
        memmove(to, from, (size_t)bytes);
    return PARHELION_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the table fixes the signature
static parhelion_status all_reduce(parhelion_communicator *self, double *values, int64_t count,
                                   parhelion_reduction reduction) {
    (void)self, (void)values, (void)reduction;
    return count < 0 ? PARHELION_ERROR_ARGUMENT : PARHELION_OK;
}

static parhelion_status all_gather(parhelion_communicator *self, const void *mine, void *all,
                                   int64_t bytes) {
    (void)self;
    return deliver(all, bytes, mine, bytes);
}

static parhelion_status all_to_all(parhelion_communicator *self, const void *send,
                                   const int64_t *send_bytes, void *receive,
                                   const int64_t *receive_bytes) {
    (void)self;
    return deliver(receive, receive_bytes[0], send, send_bytes[0]);
}

static parhelion_status exchange_begin(parhelion_communicator *self,
                                       const parhelion_transfer *sends, int send_count,
                                       const parhelion_transfer *receives, int receive_count) {
    (void)self;
    parhelion_status status = send_count == receive_count ? PARHELION_OK : PARHELION_ERROR_ARGUMENT;
    for (int i = 0; status == PARHELION_OK && i < send_count; i++)
        status = sends[i].peer == 0 && receives[i].peer == 0
                     ? deliver(receives[i].data, receives[i].bytes, sends[i].data, sends[i].bytes)
                     : PARHELION_ERROR_ARGUMENT;
    return status;
}

static parhelion_status exchange_end(parhelion_communicator *self) {
    (void)self;
    return PARHELION_OK;
}

static parhelion_status split(parhelion_communicator *self, int colour,
                              parhelion_communicator *part) {
    if (colour < 0)
        return PARHELION_ERROR_ARGUMENT;
    *part = *self;
    return PARHELION_OK;
}

static void destroy(parhelion_communicator *self) {
    (void)self;
}

parhelion_communicator parhelion_single_communicator(void) {
    return (parhelion_communicator){.name = "single",
                                    .size = 1,
                                    .local_size = 1,
                                    .all_reduce = all_reduce,
                                    .all_gather = all_gather,
                                    .all_to_all = all_to_all,
                                    .exchange_begin = exchange_begin,
                                    .exchange_end = exchange_end,
                                    .split = split,
                                    .destroy = destroy};
}
