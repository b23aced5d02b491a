#include "agreement.h"

#include <stdlib.h>

static const double patience_seconds = 10;

/* A rank that fails alone inside PETSc leaves the others waiting there for ever, and nothing but
 * an abort reaches them. */
static void abort_unless_joined(MPI_Request *request, const char *message) {
    double deadline = MPI_Wtime() + patience_seconds;
    int joined = 0;
    while (!joined && MPI_Wtime() < deadline)
        MPI_Request_get_status(*request, &joined, MPI_STATUS_IGNORE);
    if (!joined) {
        fprintf(stderr, "parhelion: %s\n", message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static int rank_with_worst_news(MPI_Comm comm, PetscErrorCode error, const char *message) {
    struct {
        int gravity, rank;
    } news = {.gravity = error ? 2 : message[0] != '\0'};
    MPI_Comm_rank(comm, &news.rank);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &news, 1, MPI_2INT, MPI_MAXLOC, comm, &request);
    if (error)
        abort_unless_joined(&request, message);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return news.rank;
}

PetscErrorCode agree(MPI_Comm comm, PetscErrorCode error, reference_outcome *outcome) {
    int speaker = rank_with_worst_news(comm, error, outcome->message);
    int code = (int)error;
    MPI_Bcast(&code, 1, MPI_INT, speaker, comm);
    MPI_Bcast(outcome->message, REFERENCE_MESSAGE_SIZE, MPI_CHAR, speaker, comm);
    return (PetscErrorCode)code;
}
