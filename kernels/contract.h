/* The product of a tensor along one axis with a matrix of few columns. It is all that reads the
 * tensor in a sweep, so each back end has its own. */
#ifndef PH_CONTRACT_H
#define PH_CONTRACT_H

#include "kernels/reals.h"

/* Rows of the matrix and of the result are a multiple of this long. */
enum { PH_COLUMN_GROUP = 8 };

/* out[part][o][i][r] = sum over the part's k of tensor[o][k][i] * matrix[k][r]
 *
 * The k are cut into `parts` runs, to give a device enough to do and to keep each sum short. Every
 * array is dense and holds no NaN. A float32 product is good to about 20 bits, with no bias. */
typedef struct ph_contract_args {
    const void *tensor, *matrix;
    void *out;
    bool single, adds; /* to what `out` holds */
    int64_t outer, inner;
    int64_t part_rows; /* from one part of `out` to the next; at least outer * inner */
    int32_t length, columns, parts;
} ph_contract_args;

PH_ANYWHERE int32_t ph_part_length(const ph_contract_args *args) {
    enum { ALIGNMENT = 32 };
    return PH_ROUND_UP(PH_CEIL_DIVIDE(args->length, args->parts), ALIGNMENT);
}

/* How many parts suit a product with this many rows in its result. */
static inline int32_t ph_contract_parts(int64_t rows, int64_t length) {
    enum { BUSY_ROWS = 1 << 18, SHORTEST_PART = 256, LONGEST_PART = 1 << 14 };
    const int64_t busy = PH_MIN(BUSY_ROWS / PH_MAX(1, rows), length / SHORTEST_PART);
    return (int32_t)PH_MAX(PH_MAX(1, busy), PH_CEIL_DIVIDE(length, LONGEST_PART));
}

typedef struct ph_contract_kernels {
    void (*contract)(ph_queue *queue, const ph_contract_args *args);
} ph_contract_kernels;

PH_DECLARE_TABLE ph_contract_kernels ph_contract_table;

#endif
