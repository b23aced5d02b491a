/* For the timers of NVIDIA's libraries. Any failure ends the program, and memory lasts as long as
 * the process. */
#ifndef PARHELION_BENCH_GPU_MEMORY_H
#define PARHELION_BENCH_GPU_MEMORY_H

#include "timer.h"

#include <cuda_runtime_api.h>

static inline void check_cuda(cudaError_t error) {
    if (error != cudaSuccess)
        timer_fail("CUDA", cudaGetErrorString(error));
}

static inline void *gpu_allocate(size_t bytes) {
    void *on_gpu = NULL;
    check_cuda(cudaMalloc(&on_gpu, bytes ? bytes : 1));
    return on_gpu;
}

static inline void *gpu_upload(const void *values, size_t bytes) {
    void *on_gpu = gpu_allocate(bytes);
    check_cuda(cudaMemcpy(on_gpu, values, bytes, cudaMemcpyHostToDevice));
    return on_gpu;
}

/* Returns memory to be freed. */
static inline void *gpu_download(const void *on_gpu, size_t bytes) {
    void *values = timer_allocate(bytes, 1);
    check_cuda(cudaMemcpy(values, on_gpu, bytes, cudaMemcpyDeviceToHost));
    return values;
}

#endif
