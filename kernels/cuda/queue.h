/* The parts of the CUDA back end that its launchers call. */
#ifndef PH_CUDA_QUEUE_H
#define PH_CUDA_QUEUE_H

#include "kernels/launch.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A reduction has at most this many blocks on any GPU, so that its sums do not depend on which. */
enum { PH_REDUCE_BLOCKS = 4096 };

typedef struct ph_gpu {
    int ordinal, callers_ordinal;
    bool chosen_by_rank; /* and not by the caller */
    ph_gpu_id id;
    int64_t memory_share; /* bytes */
    int processors;
    size_t most_scratch; /* bytes */
    bool launches_early; /* a kernel may start while the one before it drains */
    double *partial_totals;
    ph_error *error;
    parhelion_status status; /* of the first failure since the last wait */
} ph_gpu;

struct ph_queue {
    ph_gpu *gpu;
    cudaStream_t stream;
    cudaEvent_t event;
};

/* Keeps a failure for the next wait. */
void ph_cuda_check(ph_queue *queue, cudaError_t result, const char *doing);

/* Each kernel must begin with await_earlier_kernels(). */
void ph_cuda_launch(ph_queue *queue, const void *kernel, unsigned blocks, unsigned threads,
                    size_t scratch_bytes, void **arguments);

/* What the code that this GPU runs was compiled for: 90 for sm_90, or 0 if there is none. */
int ph_cuda_architecture(void);

/* Combines the totals that each block of a reduction left in `partial_totals`. */
void ph_cuda_combine(ph_queue *queue, int blocks, int sums, int maxes, double *totals);

#ifdef __cplusplus
}
#endif
#endif
