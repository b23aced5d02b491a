/* The one file that uses CUB. */
#include "kernels/cuda/queue.h"
#include "kernels/scan.h"

#include <cub/device/device_scan.cuh>

void ph_scan(ph_queue *queue, int32_t *values, int count, void *work) {
    size_t bytes = ph_scan_work_bytes(count);
    ph_cuda_check(queue,
                  cub::DeviceScan::ExclusiveSum(work, bytes, values, count + 1, queue->stream),
                  "to scan");
}
