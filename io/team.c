#include "io/team.h"

enum { PIECE_BYTES = 1 << 30 }; /* MPI counts in `int` */

static int piece(int64_t bytes_left) {
    return bytes_left < PIECE_BYTES ? (int)bytes_left : PIECE_BYTES;
}

int team_first(team ranks, bool holds) {
    int first = holds ? ranks.rank : ranks.size;
    if (ranks.size > 1)
        MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, ranks.comm);
    return first;
}

int64_t team_sum(team ranks, int64_t value) {
    if (ranks.size > 1)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, ranks.comm);
    return value;
}

void team_broadcast(team ranks, int root, void *data, int64_t bytes) {
    for (int64_t at = 0; ranks.size > 1 && at < bytes; at += PIECE_BYTES)
        MPI_Bcast((char *)data + at, piece(bytes - at), MPI_BYTE, root, ranks.comm);
}

void team_send(team ranks, int to, const void *data, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += PIECE_BYTES)
        MPI_Ssend((const char *)data + at, piece(bytes - at), MPI_BYTE, to, 0, ranks.comm);
}

void team_receive(team ranks, int from, void *data, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += PIECE_BYTES)
        MPI_Recv((char *)data + at, piece(bytes - at), MPI_BYTE, from, 0, ranks.comm,
                 MPI_STATUS_IGNORE);
}

parhelion_status team_agree(team ranks, parhelion_status status, failure *why) {
    const int first = team_first(ranks, status != PARHELION_OK);
    if (first == ranks.size)
        return status;
    team_broadcast(ranks, first, &status, sizeof status);
    team_broadcast(ranks, first, why, sizeof *why);
    if (first > 0) /* so it is not a failure that all have, and the place may matter */
        failure_prefix(why, "rank %d", first);
    return status;
}
