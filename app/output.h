/* Writes the targets, one at a time and in order, each under a temporary name until it is whole. */
#ifndef PARHELION_APP_OUTPUT_H
#define PARHELION_APP_OUTPUT_H

#include "app/targets.h"

/* Starts zeroed, but for `targets`. */
typedef struct output {
    const target_list *targets;
    const target *file;
    void *handle;
} output;

/* `values` has an entry for each array. The first frame of a file creates it. */
parhelion_status output_write(output *out, const target *file, int64_t frame,
                              const void *const *values, failure *why);
/* Follows the last frame of a file. */
parhelion_status output_flush(output *out, int64_t *clipped_pixels, failure *why);
/* Follows the flush: stores the summary and the job, and gives the file its name. */
parhelion_status output_commit(output *out, const summary *facts, const char *resolved_job,
                               failure *why);
/* Removes a file that is not committed. */
void output_close(output *out);

#endif
