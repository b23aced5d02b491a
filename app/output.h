/* Writes a rank's targets, one at a time and in order, each under a temporary name until it is
 * whole. Every call is collective among the file's writers, and gives them one status. */
#ifndef PARHELION_APP_OUTPUT_H
#define PARHELION_APP_OUTPUT_H

#include "app/division.h"

/* Starts zeroed, but for `divided`. */
typedef struct output {
    const division *divided;
    const target *file;
    void *handle;
} output;

/* Some elements of an array of a file, which follow each other in row-major order. */
typedef struct array_run {
    parhelion_range elements;
    const void *values;
} array_run;

/* `runs` has this rank's part of each array. The first call for a file creates it. */
parhelion_status output_write_runs(output *out, const target *file, const array_run *runs,
                                   failure *why);
/* `values` has this rank's rows of each array, if the turn has a frame. */
parhelion_status output_write(output *out, const turn *now, const void *const *values,
                              failure *why);
/* Follows the last frame of a file. The pixels are this rank's. */
parhelion_status output_flush(output *out, int64_t *clipped_pixels, failure *why);
/* Follows the flush: stores the first writer's summary, the identity and the job, and gives the
 * file its name. */
parhelion_status output_commit(output *out, summary facts, const char *resolved_job, failure *why);
/* Removes a file that is not committed. */
void output_close(output *out);

#endif
