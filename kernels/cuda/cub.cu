/* The one file that uses CUB. */
#include "kernels/cuda/queue.h"
#include "kernels/scan.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

void ph_scan(ph_queue *queue, int32_t *values, int count, void *work) {
    size_t bytes = ph_scan_work_bytes(count);
    ph_cuda_check(queue,
                  cub::DeviceScan::ExclusiveSum(work, bytes, values, count + 1, queue->stream),
                  "to scan");
}

template <typename item>
static void copy_back(ph_queue *queue, cub::DoubleBuffer<item> *buffers, int count) {
    if (buffers->selector != 0)
        ph_cuda_check(queue,
                      cudaMemcpyAsync(buffers->d_buffers[0], buffers->d_buffers[1],
                                      sizeof(item) * count, cudaMemcpyDeviceToDevice,
                                      queue->stream),
                      "to copy");
}

void ph_sort(ph_queue *queue, uint64_t *keys, int32_t *order, int count, int bits, void *work) {
    const int64_t copy_bytes = ph_sort_copy_bytes(count);
    cub::DoubleBuffer<uint64_t> both_keys(keys, (uint64_t *)work);
    cub::DoubleBuffer<int32_t> both_orders(order, (int32_t *)((char *)work + copy_bytes / 3 * 2));
    size_t bytes = ph_sort_work_bytes(count) - copy_bytes;
    ph_cuda_check(queue,
                  cub::DeviceRadixSort::SortPairs((char *)work + copy_bytes, bytes, both_keys,
                                                  both_orders, count, 0, bits, queue->stream),
                  "to sort");
    copy_back(queue, &both_keys, count);
    copy_back(queue, &both_orders, count);
}
