/* The processes of a job. MPI takes 0.4 s to start, so a process that runs alone leaves it out. */
#ifndef PARHELION_APP_RANKS_H
#define PARHELION_APP_RANKS_H

#include "io/failure.h"

/* Collective. `ranks` is usable, and must be finished, even after a failure. */
parhelion_status ranks_start(parhelion_communicator *ranks, failure *why);
/* Collective. Returns the same exit code on every rank: the highest. */
int ranks_finish(parhelion_communicator *ranks, int exit_code);

#endif
