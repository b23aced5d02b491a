/* Each back end's own `scan`, for the table of core/move.h. */
#ifndef PH_SCAN_H
#define PH_SCAN_H

#include "core/move.h"

#ifdef __cplusplus
extern "C" {
#endif

void ph_scan(ph_queue *queue, int32_t *values, int count, void *work);
extern const ph_move_kernels ph_move_table;

#ifdef __cplusplus
}
#endif
#endif
