/* What carries a context's halos and sums. A carrier is a communicator whose buffers are in device
 * memory, and whose calls are ordered on the context's queue. It has only the entries that
 * core/exchange.h needs. On the CPU, the context's own communicator is the carrier. */
#ifndef PH_TRANSPORT_H
#define PH_TRANSPORT_H

#include "core/error.h"

/* A carrier with the name and the ranks of `host`, and no entries yet. */
static inline parhelion_communicator ph_carrier_for(const parhelion_communicator *host,
                                                    void *state) {
    return (parhelion_communicator){.name = host->name,
                                    .rank = host->rank,
                                    .size = host->size,
                                    .local_rank = host->local_rank,
                                    .local_size = host->local_size,
                                    .node = host->node,
                                    .state = state};
}

/* What the ranks meet by. */
typedef struct ph_nccl_id {
    char bytes[128];
} ph_nccl_id;

/* The table of the NCCL module. The context's GPU is the current one in every call. */
typedef struct ph_nccl {
    const char *version; /* of the library that it was built with */
    /* Does all that can fail on one rank alone. Rank 0 also makes the id. `error` outlives the
     * carrier, which must be destroyed if it has a `destroy`, even after a failure. */
    parhelion_status (*open)(const parhelion_communicator *host, void *stream, ph_error *error,
                             parhelion_communicator *carrier, ph_nccl_id *id);
    parhelion_status (*connect)(parhelion_communicator *carrier, const ph_nccl_id *id);
    /* Waits for all that NCCL has queued, or cancels it and fails. */
    parhelion_status (*finish)(parhelion_communicator *carrier);
} ph_nccl;

typedef struct ph_transport {
    parhelion_communicator *carrier;
    parhelion_communicator own; /* the carrier, unless that is the context's communicator */
    const ph_nccl *nccl;        /* if NCCL is the carrier */
    bool exchanging;
    parhelion_status status; /* of the first failure since the last wait */
} ph_transport;

/* Collective, with the back end entered. `has_own_gpu` speaks for this rank alone. */
parhelion_status ph_open_transport(parhelion_context *context,
                                   const parhelion_context_options *options, bool has_own_gpu);
void ph_close_transport(parhelion_context *context);

#endif
