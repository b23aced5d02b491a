/* A grid system as the driver writes it: height, width and channels as int64, then the arrays
 * below in that order, as float64. */
#ifndef PARHELION_BENCH_GRID_PROBLEM_H
#define PARHELION_BENCH_GRID_PROBLEM_H

#include "timer.h"

#include <stdint.h>

typedef struct grid_problem {
    int64_t height, width, channels, pixels;
    /* H x W, with zeros in the last column or row. Frame 0 is the file's. */
    double *weight_x[TIMER_FRAMES], *weight_y[TIMER_FRAMES];
    double *data_weight; /* H x W */
    double *data;        /* H x W x C */
} grid_problem;

grid_problem grid_problem_read(const char *path);
void grid_problem_free(grid_problem *problem);
/* Writes the H x W x C array `x` if the command line asks for it. */
void grid_problem_write_solution(const timer_options *options, const grid_problem *problem,
                                 const double *x);

#endif
