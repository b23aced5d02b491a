/* The processes of a job. MPI takes 0.4 s to start, so a process that runs alone leaves it out. */
#ifndef PARHELION_APP_RANKS_H
#define PARHELION_APP_RANKS_H

#include "io/team.h"

typedef struct job_ranks {
    team all, node;
    parhelion_communicator communicator; /* of all ranks, for the library */
} job_ranks;

/* Collective. `ranks` is usable, and must be finished, even after a failure. */
parhelion_status ranks_start(job_ranks *ranks, failure *why);
/* Collective. Returns rank 0's exit code on every rank. */
int ranks_finish(job_ranks *ranks, int exit_code);

#endif
