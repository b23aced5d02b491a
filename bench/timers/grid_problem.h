/* A rank's part of a grid system. The driver writes the shape, then the arrays below in that order,
 * as float64. */
#ifndef PARHELION_BENCH_GRID_PROBLEM_H
#define PARHELION_BENCH_GRID_PROBLEM_H

#include "timer.h"

typedef struct grid_problem {
    int64_t height, width, channels, pixels; /* of the whole image */
    /* Rows. The arrays hold the rank's own, and the one before and after them. */
    parhelion_range own, held;
    /* H x W, with zeros in the last column or row. Frame 0 is the file's. */
    double *weight_x[TIMER_FRAMES], *weight_y[TIMER_FRAMES];
    double *data_weight; /* H x W */
    double *data;        /* H x W x C */
} grid_problem;

grid_problem grid_problem_read(const timer_options *options);
void grid_problem_free(grid_problem *problem);
/* Writes the rank's own rows of the H x W x C array `x` if the command line asks for it. */
void grid_problem_write_solution(const timer_options *options, const grid_problem *problem,
                                 const double *x);
/* The same for an `x` that holds one channel after another. */
void grid_problem_write_planes(const timer_options *options, const grid_problem *problem,
                               const double *x);

#endif
