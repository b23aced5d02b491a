/* Least squares problems as lists of entries, and their solutions by a dense SVD. */
#ifndef TEST_SPARSE_PROBLEMS_H
#define TEST_SPARSE_PROBLEMS_H

#include "support.h"

typedef struct entry {
    int row, column;
    double value;
} entry;

typedef struct sparse_problem {
    int rows, columns, count, sides;
    entry *entries;
    double *rhs, *guess; /* row-major; the guess may be NULL */
    double damping;
    bool normal;
} sparse_problem;

sparse_problem empty_problem(int rows, int columns, int most_entries);
void add_entry(sparse_problem *problem, int row, int column, double value);
/* Adds the row weight * (x[a] - x[b]). */
void add_difference(sparse_problem *problem, int a, int b, double weight);
void give_sides(sparse_problem *problem, int sides, bool with_guess);

/* `length` entries a row, at most. */
sparse_problem random_problem(int rows, int columns, int length);

typedef struct grid_recipe {
    int height, width, channels;
    bool interleaved, diagonals, channels_differ;
    double data_share, edge_share; /* of the pixels and edges that have a row */
    double decades;                /* over which the entries spread */
} grid_recipe;

sparse_problem grid_problem(grid_recipe recipe);
void shuffle_rows(sparse_problem *problem);
void shuffle_columns(sparse_problem *problem);
/* A'A and A'b, with the lower triangle, the upper or both. */
sparse_problem normal_equations(const sparse_problem *problem, bool lower, bool upper);

/* The solution nearest the guess. Singular values below 1e-13 of the largest count as zero. */
double *dense_solution(const sparse_problem *problem);
double residual_norm_of(const sparse_problem *problem, const double *x);

#endif
