/* The carrier that moves device buffers with NCCL. See core/transport.h. */
#ifndef PH_NCCL_CARRIER_H
#define PH_NCCL_CARRIER_H

#include "core/transport.h"

#include <nccl.h>

typedef struct ph_nccl_state {
    ph_error *error;
    ncclComm_t comm;     /* NULL until connected, and once cancelled */
    cudaStream_t stream; /* the context's, which also takes the sums */
    cudaStream_t side;   /* for exchanges, so that they run beside the context's kernels */
    cudaEvent_t event;
    bool busy; /* something was queued since the last finish */
} ph_nccl_state;

/* Pass on a result as a status, with a message if it is a failure. */
parhelion_status ph_nccl_result(const ph_nccl_state *state, ncclResult_t result, const char *doing);
parhelion_status ph_cuda_result(const ph_nccl_state *state, cudaError_t result, const char *doing);

/* Stops all that is queued. Later calls fail. */
void ph_nccl_cancel(ph_nccl_state *state);

parhelion_status ph_nccl_all_reduce(parhelion_communicator *self, double *values, int64_t count,
                                    parhelion_reduction reduction);
parhelion_status ph_nccl_exchange_begin(parhelion_communicator *self,
                                        const parhelion_transfer *sends, int send_count,
                                        const parhelion_transfer *receives, int receive_count);
parhelion_status ph_nccl_exchange_end(parhelion_communicator *self);
parhelion_status ph_nccl_finish(parhelion_communicator *self);

#endif
