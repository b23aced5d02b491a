/* Kernels between the numbers of the `lsq` task, as the caller has them, and the solvers' own. */
#ifndef PH_VALUES_H
#define PH_VALUES_H

#include "kernels/keys.h"
#include "kernels/lines.h"

/* A caller's array of one or two axes, in device memory. */
typedef struct ph_table {
    void *data;
    bool single;
    int32_t rows;
    int64_t columns, row_stride, column_stride;
} ph_table;

/* `dense` has `width` of the table's columns from `first` on, each times 2^exponent. */
typedef struct ph_table_args {
    ph_table table;
    int64_t first;
    int width, exponents[PH_LANES];
    double *dense;
    uint64_t *fault; /* the first element that is not finite in the table's own type */
} ph_table_args;

/* Each is above zero if some entry shows it. */
typedef struct ph_symmetry_signs {
    double lower, upper; /* a triangle has something other than zero */
    double needs_double; /* a value is no float32 */
    double rounded;      /* a row's sum is negative by no more than float32's rounding */
} ph_symmetry_signs;

/* Of a row's sum in float32, relative to its terms. */
#define PH_SINGLE_ROUNDING 0x1p-22

/* Each entry of a matrix that should be symmetric has two halves: what was given in its place, and
 * what was given in its mirror image's. */
typedef struct ph_symmetry_args {
    ph_lines rows;
    ph_numbering columns;
    const double *halves;
    double *values;
    const ph_symmetry_signs *signs;
    uint64_t *fault; /* the row in the high half, and the entry in the low */
} ph_symmetry_args;

typedef struct ph_values_kernels {
    /* `dense` may be NULL. Totals the largest magnitude in each of PH_LANES columns, unscaled. */
    void (*take)(ph_queue *queue, const ph_table_args *args, double *largest);
    void (*give)(ph_queue *queue, const ph_table_args *args, int rows);
    /* Totals the first three signs, and `symmetrise` the last. */
    void (*find_triangles)(ph_queue *queue, const ph_symmetry_args *args, int rows, double *totals);
    void (*symmetrise)(ph_queue *queue, const ph_symmetry_args *args, int rows, double *total);
} ph_values_kernels;

PH_DECLARE_TABLE ph_values_kernels ph_values_table;

#endif
