/* Ranks that do something together. Every call is collective unless it says otherwise, and is for
 * the main thread. A team of one needs no MPI. An error of MPI itself ends the whole job. */
#ifndef PARHELION_IO_TEAM_H
#define PARHELION_IO_TEAM_H

#include <mpi.h>

#include "io/failure.h"

typedef struct team {
    int rank, size;
    MPI_Comm comm;
} team;

#define TEAM_OF_ONE ((team){.size = 1, .comm = MPI_COMM_SELF})

/* Gives every rank the status and the message of the first rank that has failed, if any has. */
parhelion_status team_agree(team ranks, parhelion_status status, failure *why);
/* Returns from the caller on every rank if `call` fails on any. */
#define TRY_ALL(ranks, call, why) TRY(team_agree(ranks, call, why))

/* The first rank on which `holds` is true, or the team's size. */
int team_first(team ranks, bool holds);
static inline bool team_any(team ranks, bool holds) {
    return team_first(ranks, holds) < ranks.size;
}
int64_t team_sum(team ranks, int64_t value);
void team_broadcast(team ranks, int root, void *data, int64_t bytes);

/* Between two ranks. A send waits for its receive, so that messages never pile up. */
void team_send(team ranks, int to, const void *data, int64_t bytes);
void team_receive(team ranks, int from, void *data, int64_t bytes);

#endif
