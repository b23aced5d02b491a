/* How solvers talk to other ranks. Buffers are in device memory, and calls are ordered on the
 * context's queue: with NCCL they only queue work, and otherwise they go through the host. Control
 * messages in host memory go straight to the context's communicator. */
#ifndef PH_EXCHANGE_H
#define PH_EXCHANGE_H

#include "core/context.h"

parhelion_status ph_lowest_failure(parhelion_context *context, parhelion_status status);

/* Collective. If any rank failed, all return the status and the message of the lowest that did.
 * It is inline to show static analysis that a failure never comes back as a success. */
static inline parhelion_status ph_agree(parhelion_context *context, parhelion_status status) {
    const parhelion_status agreed = ph_lowest_failure(context, status);
    return agreed != PARHELION_OK ? agreed : status;
}

/* Collective. Gives all ranks the root's copy of a few bytes of host memory. */
parhelion_status ph_broadcast(parhelion_context *context, int root, void *data, int bytes);

/* Passes on the status of a call to the context's communicator, with a message if it failed. */
parhelion_status ph_communicated(parhelion_context *context, parhelion_status status);

/* Waits for the context's queue, and fails instead of hanging if a peer has died. A failure of the
 * three calls below is reported here. */
parhelion_status ph_wait(parhelion_context *context);

/* Collective. Every rank gets the same bits. */
void ph_all_reduce(parhelion_context *context, double *values, int count,
                   parhelion_reduction reduction);

/* Collective among the ranks that name each other. Kernels queued between the two calls run beside
 * the transfers, and must leave their buffers alone. The lists are not needed after `begin`. */
void ph_exchange_begin(parhelion_context *context, const parhelion_transfer *sends, int send_count,
                       const parhelion_transfer *receives, int receive_count);
void ph_exchange_end(parhelion_context *context);

#endif
