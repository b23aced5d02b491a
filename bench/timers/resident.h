/* A context of Parhelion's, and the arrays that stay on its device while they are timed. */
#ifndef PARHELION_BENCH_RESIDENT_H
#define PARHELION_BENCH_RESIDENT_H

#include "timer.h"

enum { RESIDENT_MAX_ARRAYS = 4 + 2 * TIMER_FRAMES };

typedef struct resident_arrays {
    parhelion_context *context;
    void *allocations[RESIDENT_MAX_ARRAYS];
    int count;
} resident_arrays;

resident_arrays resident_create(timer_options *options);
/* Ends the program with the context's message, unless all is well. */
void resident_check(const resident_arrays *resident, parhelion_status status);
/* A dense array that lasts until resident_destroy(). `values` may be NULL. */
parhelion_array resident_array(resident_arrays *resident, parhelion_type type, int axes,
                               const int64_t *shape, const void *values);
/* Writes bytes from the device at `offset` in the solution's file, if there is one. */
void resident_write_solution(const resident_arrays *resident, const timer_options *options,
                             int64_t offset, const void *on_device, int64_t bytes);
/* Frees all arrays but the first `kept`. */
void resident_release(resident_arrays *resident, int kept);
void resident_destroy(resident_arrays *resident);

#endif
