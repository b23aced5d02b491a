/* Times Parhelion's `image` task on arrays that are already on the device. Set-up is the making of
 * the process's first plan, once the context exists. */
#ifndef PARHELION_BENCH_IMAGE_SOLVER_H
#define PARHELION_BENCH_IMAGE_SOLVER_H

#include "resident.h"

typedef struct image_solver {
    resident_arrays resident;
    parhelion_image_arrays frames[TIMER_FRAMES]; /* for the caller to fill */
    parhelion_image_plan *plan;
    parhelion_image_report report; /* of the latest frame */
} image_solver;

image_solver image_solver_create(timer_options *options);
/* These rows of an image, on the device until the solver is destroyed. `values` may be NULL. */
parhelion_array image_solver_array(image_solver *solver, parhelion_type type, parhelion_range rows,
                                   int64_t width, int64_t channels, const void *values);
/* Solves frames of `height` rows, shared among the ranks, and prints the report. */
void image_solver_time(image_solver *solver, timer_options *options, int64_t height);
/* Writes these rows of the result to their place in the solution's file, if there is one. */
void image_solver_write_rows(const image_solver *solver, const timer_options *options,
                             parhelion_range rows);
void image_solver_destroy(image_solver *solver);

#endif
