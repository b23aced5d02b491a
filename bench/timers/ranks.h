/* The ranks that share a problem. Each timer links either ranks_single.c or ranks_mpi.c. */
#ifndef PARHELION_BENCH_RANKS_H
#define PARHELION_BENCH_RANKS_H

#include "parhelion.h"

parhelion_communicator ranks_start(void);
void ranks_stop(parhelion_communicator *ranks);

#endif
