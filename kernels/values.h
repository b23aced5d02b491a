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

/* Each entry of a matrix that should be symmetric has two halves: what was given in its place, and
 * what was given in its mirror image's. */
typedef struct ph_symmetry_args {
    ph_lines rows;
    ph_numbering columns;
    const double *halves;
    double *values;
    const double *triangles; /* the totals of `find_triangles` */
    double tolerance;
    uint64_t *fault; /* the row in the high half, and the entry in the low */
} ph_symmetry_args;

typedef struct ph_values_kernels {
    /* `dense` may be NULL. Totals the largest magnitude in each of PH_LANES columns, unscaled. */
    void (*take)(ph_queue *queue, const ph_table_args *args, double *largest);
    void (*give)(ph_queue *queue, const ph_table_args *args, int rows);
    /* Two totals, above zero if something other than zero was given below and above the diagonal.
     */
    void (*find_triangles)(ph_queue *queue, const ph_symmetry_args *args, int rows, double *totals);
    void (*symmetrise)(ph_queue *queue, const ph_symmetry_args *args, int rows);
} ph_values_kernels;

PH_DECLARE_TABLE ph_values_kernels ph_values_table;

#endif
