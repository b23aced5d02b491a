/* One thread scans about as fast as memory delivers. */
#include "kernels/scan.h"
#include "shapes.h"

typedef struct lengths {
    int32_t *values;
    int count;
} lengths;

BODY void scan_all(const lengths *args, int item) {
    int32_t sum = 0;
    for (; item < args->count; item++) {
        const int32_t length = args->values[item];
        args->values[item] = sum;
        sum += length;
    }
    args->values[args->count] = sum;
}

LINE_KERNEL(scan_all, lengths)

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes
void ph_scan(ph_queue *queue, int32_t *values, int count, void *work) {
    (void)work;
    launch_scan_all(queue, &(lengths){values, count}, 1);
}
