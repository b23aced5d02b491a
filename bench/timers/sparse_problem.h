/* A sparse least-squares problem. The driver writes the shape, then the arrays in this order. */
#ifndef PARHELION_BENCH_SPARSE_PROBLEM_H
#define PARHELION_BENCH_SPARSE_PROBLEM_H

#include <stdint.h>

typedef struct sparse_shape {
    int64_t rows, columns, entries;
    int64_t by_columns, normal; /* 0 or 1, as in parhelion.h */
} sparse_shape;

typedef struct sparse_problem {
    sparse_shape shape;
    int64_t lines;
    int32_t *starts, *indices;
    double *values, *rhs;
} sparse_problem;

sparse_problem sparse_problem_read(const char *path);
void sparse_problem_free(sparse_problem *problem);

#endif
