/* A rank's part of a sparse matrix, by rows or by columns. */
#ifndef PH_LINES_H
#define PH_LINES_H

#include "kernels/launch.h"

typedef struct ph_lines {
    int32_t count;
    const int32_t *starts, *indices;
    const double *values;
} ph_lines;

/* Kernels note the first position of a fault as the largest complement. Zero means none. */
static inline int64_t ph_fault_position(uint64_t noted) {
    return (int64_t)~noted;
}

#endif
