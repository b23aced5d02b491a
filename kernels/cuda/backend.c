/* The CUDA back end: queues are streams, and recordings are graphs. */
#include "kernels/cuda/queue.h"
#include "kernels/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SCRATCH_BYTES = 48 * 1024 };

/* Keeps the first failure for the next wait. */
static bool succeeded(ph_gpu *gpu, cudaError_t result, const char *doing) {
    if (result == cudaSuccess)
        return true;
    (void)cudaGetLastError();
    if (gpu->status == PARHELION_OK)
        gpu->status = PH_FAIL(gpu->error,
                              result == cudaErrorMemoryAllocation ? PARHELION_ERROR_MEMORY
                                                                  : PARHELION_ERROR_DEVICE,
                              "CUDA failed %s: %s", doing, cudaGetErrorString(result));
    return false;
}

void ph_cuda_check(ph_queue *queue, cudaError_t result, const char *doing) {
    (void)succeeded(queue->gpu, result, doing);
}

static parhelion_status take_status(ph_gpu *gpu) {
    const parhelion_status status = gpu->status;
    gpu->status = PARHELION_OK;
    return status;
}

static void enter(ph_queue *queue) {
    ph_gpu *gpu = queue->gpu;
    if (succeeded(gpu, cudaGetDevice(&gpu->callers_ordinal), "to find the current GPU"))
        (void)succeeded(gpu, cudaSetDevice(gpu->ordinal), "to select the GPU");
}

/* Selecting a GPU starts it. If ranks went back to the default one, all would take memory there. */
static void leave(ph_queue *queue) {
    if (!queue->gpu->chosen_by_rank && queue->gpu->callers_ordinal != queue->gpu->ordinal)
        (void)cudaSetDevice(queue->gpu->callers_ordinal);
}

static void close_queue(ph_queue *queue) {
    if (queue->gpu->partial_totals)
        (void)cudaFree(queue->gpu->partial_totals);
    if (queue->event)
        (void)cudaEventDestroy(queue->event);
    free(queue->gpu);
    free(queue);
}

static bool create_event(ph_queue *queue) {
    return succeeded(queue->gpu, cudaEventCreateWithFlags(&queue->event, cudaEventDisableTiming),
                     "to create an event");
}

/* Where the launcher shows each rank only its own GPU, every rank's turn comes to that one. */
static bool select_gpu(ph_gpu *gpu, int local_rank) {
    if (!gpu->chosen_by_rank)
        return succeeded(gpu, cudaGetDevice(&gpu->ordinal), "to find a GPU");
    int visible = 0;
    if (!succeeded(gpu, cudaGetDeviceCount(&visible), "to find a GPU"))
        return false;
    gpu->ordinal = local_rank % PH_MAX(1, visible);
    return succeeded(gpu, cudaSetDevice(gpu->ordinal), "to select the GPU");
}

static void start_gpu(ph_queue *queue, int local_rank, char hardware[PH_HARDWARE_NAME_SIZE]) {
    ph_gpu *gpu = queue->gpu;
    struct cudaDeviceProp properties;
    if (!select_gpu(gpu, local_rank) ||
        !succeeded(gpu, cudaGetDeviceProperties(&properties, gpu->ordinal), "to query the GPU") ||
        !succeeded(gpu,
                   cudaMalloc((void **)&gpu->partial_totals,
                              sizeof(double) * PH_REDUCE_BLOCKS * PH_MOST_TOTALS),
                   "to start the GPU") ||
        !create_event(queue))
        return;
    (void)snprintf(hardware, PH_HARDWARE_NAME_SIZE, "%s", properties.name);
    memcpy(gpu->id.bytes, properties.uuid.bytes, sizeof gpu->id.bytes);
    gpu->processors = properties.multiProcessorCount;
    gpu->most_scratch = properties.sharedMemPerBlockOptin;
    const int architecture = ph_cuda_architecture();
    if (architecture == 0)
        gpu->status = PH_FAIL(gpu->error, PARHELION_ERROR_DEVICE,
                              "this build has no code for the %s: build again with "
                              "-DCMAKE_CUDA_ARCHITECTURES=%d%d",
                              properties.name, properties.major, properties.minor);
    gpu->launches_early = architecture >= 90;
}

static parhelion_status open_queue(const parhelion_context_options *options, ph_seat seat,
                                   ph_error *error, char hardware[PH_HARDWARE_NAME_SIZE],
                                   ph_queue **result) {
    ph_queue *queue = calloc(1, sizeof *queue);
    ph_gpu *gpu = calloc(1, sizeof *gpu);
    if (!queue || !gpu) {
        free(queue);
        free(gpu);
        return PH_FAIL(error, PARHELION_ERROR_MEMORY, "not enough memory for a CUDA context");
    }
    gpu->error = error;
    gpu->chosen_by_rank = !seat.alone && !options->stream;
    gpu->memory_share = INT64_MAX;
    queue->gpu = gpu;
    queue->stream = options->stream;
    start_gpu(queue, seat.local_rank, hardware);
    const parhelion_status status = take_status(gpu);
    if (status == PARHELION_OK)
        *result = queue;
    else
        close_queue(queue);
    return status;
}

static int64_t device_bytes_free(ph_queue *queue) {
    size_t available = 0, total = 0;
    ph_cuda_check(queue, cudaMemGetInfo(&available, &total), "to query the free memory");
    return PH_MIN((int64_t)available, queue->gpu->memory_share);
}

static ph_gpu_id identify(const ph_queue *queue) {
    return queue->gpu->id;
}

/* The share is fixed now, so that it does not depend on which rank allocates first. */
static void divide_memory(ph_queue *queue, int ranks) {
    if (ranks > 1)
        queue->gpu->memory_share = device_bytes_free(queue) / ranks;
}

static void *allocate(ph_queue *queue, parhelion_space space, int64_t bytes) {
    (void)queue;
    void *memory = NULL;
    const cudaError_t result = space == PARHELION_HOST ? cudaMallocHost(&memory, (size_t)bytes)
                                                       : cudaMalloc(&memory, (size_t)bytes);
    (void)cudaGetLastError();
    return result == cudaSuccess ? memory : NULL;
}

static void release(ph_queue *queue, parhelion_space space, void *memory) {
    ph_cuda_check(queue, space == PARHELION_HOST ? cudaFreeHost(memory) : cudaFree(memory),
                  "to free memory");
}

static void copy(ph_queue *queue, void *to, const void *from, int64_t bytes) {
    ph_cuda_check(queue, cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDefault, queue->stream),
                  "to copy");
}

static void fill(ph_queue *queue, void *memory, int byte, int64_t bytes) {
    ph_cuda_check(queue, cudaMemsetAsync(memory, byte, (size_t)bytes, queue->stream),
                  "to fill memory");
}

static void order(ph_queue *earlier, ph_queue *later) {
    if (succeeded(earlier->gpu, cudaEventRecord(earlier->event, earlier->stream),
                  "to mark a stream"))
        (void)succeeded(later->gpu, cudaStreamWaitEvent(later->stream, earlier->event, 0),
                        "to order two streams");
}

static parhelion_status wait_for(ph_queue *queue) {
    ph_cuda_check(queue, cudaStreamSynchronize(queue->stream), "while working");
    return take_status(queue->gpu);
}

void ph_cuda_launch(ph_queue *queue, const void *kernel, unsigned blocks, unsigned threads,
                    size_t scratch_bytes, void **arguments) {
    ph_gpu *gpu = queue->gpu;
    if (scratch_bytes > DEFAULT_SCRATCH_BYTES)
        (void)succeeded(gpu,
                        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                             (int)gpu->most_scratch),
                        "to reserve shared memory");
    cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                 .val.programmaticStreamSerializationAllowed = 1};
    const cudaLaunchConfig_t launch = {.gridDim = {blocks, 1, 1},
                                       .blockDim = {threads, 1, 1},
                                       .dynamicSmemBytes = scratch_bytes,
                                       .stream = queue->stream,
                                       .attrs = &early,
                                       .numAttrs = gpu->launches_early};
    (void)succeeded(gpu, cudaLaunchKernelExC(&launch, kernel, arguments), "to launch a kernel");
}

static bool create_queue(ph_queue *queue, int priority) {
    return succeeded(queue->gpu,
                     cudaStreamCreateWithPriority(&queue->stream, cudaStreamNonBlocking, priority),
                     "to create a stream") &&
           create_event(queue);
}

static void destroy_queue(ph_queue *queue) {
    if (queue->stream)
        (void)cudaStreamDestroy(queue->stream);
    if (queue->event)
        (void)cudaEventDestroy(queue->event);
}

static void capture(ph_queue *queue, ph_queue *side, ph_recording *recording) {
    ph_gpu *gpu = queue->gpu;
    if (!succeeded(gpu, cudaStreamBeginCapture(queue->stream, cudaStreamCaptureModeThreadLocal),
                   "to start a graph"))
        return;
    recording->sequence(recording->user, queue, side);
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    if (!succeeded(gpu, cudaStreamEndCapture(queue->stream, &graph), "to record a graph"))
        return;
    if (succeeded(gpu, cudaGraphInstantiate(&ready, graph, cudaGraphInstantiateFlagUseNodePriority),
                  "to build a graph"))
        recording->graph = ready;
    (void)cudaGraphDestroy(graph);
}

/* The caller's stream may be the default one, which cannot be captured. */
static parhelion_status record(ph_queue *queue, ph_recording *recording) {
    ph_gpu *gpu = queue->gpu;
    ph_queue urgent = {.gpu = gpu}, side = {.gpu = gpu};
    int lowest = 0, highest = 0;
    if (succeeded(gpu, cudaDeviceGetStreamPriorityRange(&lowest, &highest), "to query the GPU") &&
        create_queue(&urgent, highest) && create_queue(&side, lowest))
        capture(&urgent, &side, recording);
    destroy_queue(&urgent);
    destroy_queue(&side);
    return take_status(gpu);
}

static void replay(ph_queue *queue, const ph_recording *recording) {
    ph_cuda_check(queue, cudaGraphLaunch(recording->graph, queue->stream), "to run a graph");
}

static void forget(ph_recording *recording) {
    (void)cudaGraphExecDestroy(recording->graph);
}

PARHELION_API const ph_backend parhelion_module = {.version = PH_VERSION,
                                                   .own_memory = true,
                                                   .sparse_module = "cusparse",
                                                   .open = open_queue,
                                                   .close = close_queue,
                                                   .enter = enter,
                                                   .leave = leave,
                                                   .identify = identify,
                                                   .divide_memory = divide_memory,
                                                   .device_bytes_free = device_bytes_free,
                                                   .allocate = allocate,
                                                   .release = release,
                                                   .copy = copy,
                                                   .fill = fill,
                                                   .order = order,
                                                   .wait = wait_for,
                                                   .record = record,
                                                   .replay = replay,
                                                   .forget = forget,
                                                   PH_KERNEL_TABLES};
