/* Kernels that take the normal equations and their residual from a matrix A with short lines.
 * Vectors hold `width` right-hand sides side by side. */
#ifndef PH_RESIDUAL_H
#define PH_RESIDUAL_H

#include "kernels/lines.h"

/* A row's sum and diagonal entry in A'A. The sum comes from those of A's rows, so it is exactly
 * zero where they are. */
typedef struct __attribute__((aligned(16))) ph_tie {
    double mass, diagonal;
} ph_tie;

typedef struct ph_residual_args {
    ph_lines rows;
    ph_lines columns;              /* without values */
    const int32_t *column_entries; /* where each entry of a column is among the rows' */
    bool normal;                   /* the rows are those of A'A, and there are no columns */
    double rounding; /* then, what that may have left of a row's sum, relative to its terms */
    int width;

    const double *b, *x; /* either may be NULL for zeros */
    double *r;           /* by row */
    double *g;           /* by column */
    double *lost; /* unless NULL, what rounding took from A'r goes here and not back into `g` */

    ph_tie *ties;
    double *row_sums;
    const int32_t *pair_starts;
    double *weights; /* minus the product of each pair; may be NULL */
} ph_residual_args;

typedef struct ph_residual_kernels {
    /* Fills `weights`, `ties`, and g = A'b. */
    void (*weigh)(ph_queue *queue, const ph_residual_args *args);
    /* r = b - A x, with the totals of r^2 for PH_LANES right-hand sides. If `normal`, this is g. */
    void (*subtract)(ph_queue *queue, const ph_residual_args *args, double *squares);
    void (*gather)(ph_queue *queue, const ph_residual_args *args); /* g = A'r */
} ph_residual_kernels;

PH_DECLARE_TABLE ph_residual_kernels ph_residual_table;

#endif
