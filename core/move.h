/* Kernels that only move or count items, whatever the task. */
#ifndef PH_MOVE_H
#define PH_MOVE_H

#include "core/backend.h"

static inline int64_t ph_scan_work_bytes(int64_t count) {
    return 4096 + count / 16;
}

/* A second copy of the keys and their order comes first. */
static inline int64_t ph_sort_copy_bytes(int64_t count) {
    return (count + 63) / 64 * 64 * (int64_t)(sizeof(uint64_t) + sizeof(int32_t));
}

static inline int64_t ph_sort_work_bytes(int64_t count) {
    return ph_sort_copy_bytes(count) + count + (256 << 10);
}

typedef struct ph_move_kernels {
    /* packed[i] = values[indices[i]], for items whose size is a multiple of four bytes. */
    void (*pack)(ph_queue *queue, void *packed, const void *values, const int32_t *indices,
                 int count, int size);
    /* Turns `count` lengths into count + 1 starts. */
    void (*scan)(ph_queue *queue, int32_t *values, int count, void *work);
    /* Sorts keys below 2^bits, and `order` along with them. Equal keys keep their order. */
    void (*sort)(ph_queue *queue, uint64_t *keys, int32_t *order, int count, int bits, void *work);
} ph_move_kernels;

#endif
