/* A grid system as general sparse solvers take it. They are not charged for this assembly. */
#ifndef PARHELION_BENCH_NORMAL_EQUATIONS_H
#define PARHELION_BENCH_NORMAL_EQUATIONS_H

#include "grid_problem.h"

/* The upper triangle by rows, which is also the lower one by columns. */
typedef struct normal_equations {
    int size, entries;
    int *starts, *indices;
    double *values[TIMER_FRAMES];
    double *rhs; /* one channel after another */
} normal_equations;

normal_equations normal_equations_assemble(const grid_problem *problem);
void normal_equations_free(normal_equations *equations);

#endif
