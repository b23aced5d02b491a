/* Each back end's own `scan` and `sort`, for the table of core/move.h. */
#ifndef PH_SCAN_H
#define PH_SCAN_H

#include "core/move.h"

#ifdef __cplusplus
extern "C" {
#endif

void ph_scan(ph_queue *queue, int32_t *values, int count, void *work);
void ph_sort(ph_queue *queue, uint64_t *keys, int32_t *order, int count, int bits, void *work);
extern const ph_move_kernels ph_move_table;

#ifdef __cplusplus
}
#endif
#endif
