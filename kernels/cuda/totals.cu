/* The second stage of every reduction. */
#include "shapes.h"

/* One block for each total. */
static __global__ void combine(const double *partial, int blocks, int sums, double *totals) {
    await_earlier_kernels();
    const bool is_sum = (int)blockIdx.x < sums;
    const double *mine = partial + (size_t)blockIdx.x * PH_REDUCE_BLOCKS;
    double total = is_sum ? 0 : -HUGE_VAL;
    for (int block = (int)threadIdx.x; block < blocks; block += MAP_THREADS)
        total = combined(total, mine[block], is_sum);
    block_totals(&total, is_sum, !is_sum, totals + blockIdx.x, 1);
}

void ph_cuda_combine(ph_queue *queue, int blocks, int sums, int maxes, double *totals) {
    void *arguments[] = {(void *)&queue->gpu->partial_totals, &blocks, &sums, (void *)&totals};
    ph_cuda_launch(queue, (const void *)combine, sums + maxes, MAP_THREADS, 0, arguments);
}

int ph_cuda_architecture(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, combine) == cudaSuccess ? attributes.ptxVersion : 0;
}
