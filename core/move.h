/* Kernels that only move or count items, whatever the task. */
#ifndef PH_MOVE_H
#define PH_MOVE_H

#include "core/backend.h"

static inline int64_t ph_scan_work_bytes(int64_t count) {
    return 4096 + count / 16;
}

typedef struct ph_move_kernels {
    /* packed[i] = values[indices[i]], for items whose size is a multiple of four bytes. */
    void (*pack)(ph_queue *queue, void *packed, const void *values, const int32_t *indices,
                 int count, int size);
    /* Turns `count` lengths into count + 1 starts. */
    void (*scan)(ph_queue *queue, int32_t *values, int count, void *work);
} ph_move_kernels;

#endif
