/* What the timing programs share: their command line, their clock and their report.
 *
 *     time_NAME [-d cpu|cuda] [-m METHOD] [-i ITERATIONS] [-r REPEATS] [-o SOLUTION] PROBLEM
 *
 * Each prints its times in seconds as JSON, and exits on any failure. */
#ifndef PARHELION_BENCH_TIMER_H
#define PARHELION_BENCH_TIMER_H

#include "parhelion.h"

#include <stddef.h>

typedef struct timer_options {
    const char *problem;
    const char *solution; /* NULL if it is not wanted */
    bool on_gpu;
    parhelion_method method; /* only Parhelion has a choice */
    int iterations;          /* time_lsq takes this many, whatever the residual; 0 to converge */
    int repeats;             /* 0 for as many as fit in about a second */
    parhelion_communicator ranks;
} timer_options;

/* Frames differ in their values, so that nothing of one solve can serve the next. */
enum { TIMER_FRAMES = 2 };

typedef struct timer_report {
    double setup, first, median, fastest; /* seconds */
    int repeats;
    /* Zero where the solver does not tell. */
    int iterations; /* of frame 0 */
    double bytes_per_pixel;
    const char *method, *structure;
} timer_report;

/* Solves one frame, and returns when the result is complete. */
typedef void timer_step(void *solver, int frame);

timer_options timer_start(int argc, char **argv);
void timer_stop(timer_options *options);
double timer_over_ranks(timer_options *options, parhelion_reduction reduction, double value);
double timer_now(void);
const char *timer_method_name(parhelion_method method);
/* Warms up, repeats `step` over the frames in turn, and ends with frame 0. Each time is the
 * slowest rank's. */
timer_report timer_measure(timer_options *options, double setup_seconds, timer_step *step,
                           void *solver);
void timer_print(const timer_options *options, timer_report report);

_Noreturn void timer_fail(const char *what, const char *why);
void *timer_allocate(size_t count, size_t size);

#endif
