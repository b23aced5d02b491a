/* What every task needs while it runs: the device, the comparison, progress and the summary. */
#ifndef PARHELION_APP_SESSION_H
#define PARHELION_APP_SESSION_H

#include "app/job.h"
#include "app/monitor.h"
#include "app/ranks.h"
#include "reference.h"

/* Returns from the caller if a call of the library fails, with the context's message. */
#define TRY_LIBRARY(call, run, why)                                                                \
    TRY_ELSE(call, failure_set(why, "%s", parhelion_message((run)->context)))

struct session {
    const job *job;
    job_ranks *ranks;
    parhelion_context *context;
    const reference_table *reference; /* NULL without a comparison */
    monitor progress;
    double seconds_setup;
    const char *shortfall; /* why the result is not what was asked for; NULL if it is */
};

/* The next four are collective, with one status. */
parhelion_status session_open_device(session *run, failure *why);
/* The ranks of a node draw on the same host memory, so their needs count together. */
parhelion_status session_require_memory(session *run, parhelion_memory needed, failure *why);
/* The same for a count that may be beyond any integer. */
parhelion_status session_require_host_bytes(session *run, double bytes, failure *why);
/* Does nothing unless the job asks for a comparison. */
parhelion_status session_open_reference(session *run, failure *why);
/* Collective. Every rank gets the shortfall of the first that has one. */
void session_share_shortfall(session *run);
/* Collective. Follows the task, whatever it has opened. */
void session_end(session *run);

/* What happened to one or more frames. Starts zeroed. Has no pointers, so that it can be sent. */
typedef struct tally {
    int64_t frames, clipped_pixels;
    char missed[24]; /* the first stop reason other than convergence, or empty */
    double seconds_read, seconds_solve, seconds_write;
    double petsc_seconds, petsc_difference;
} tally;

/* Does nothing if a stop reason is there already. */
void tally_miss(tally *counted, const char *stop_reason);
/* Times and counts add up, and of all else the worst stays. */
void tally_add(tally *total, const tally *part);
/* Records a comparison of results of this type. If it failed, returns why. */
const char *tally_compare(tally *frame, const job *loaded, parhelion_type type,
                          const reference_outcome *outcome);

/* The entries that every task has. `output` is the path or the pattern that they are about. */
void session_summarise(const session *run, const tally *counted, const char *output,
                       summary *facts);
void session_summarise_already_done(const session *run, summary *facts);

#endif
