#include "parhelion_mpi.h"

#include <stdlib.h>
#include <string.h>

/* MPI counts in `int`, so longer messages go in pieces. The tests make the pieces tiny. */
#ifndef PIECE_BYTES
#define PIECE_BYTES (INT64_C(1) << 30)
#endif

typedef enum direction { SEND, RECEIVE } direction;

/* Transfers in flight. Each list has its own tag, so a collective may run during an exchange. */
typedef struct request_list {
    MPI_Request *requests;
    int count, capacity, tag;
} request_list;

typedef struct mpi_state {
    MPI_Comm comm;
    request_list exchange, collective;
} mpi_state;

static parhelion_status status_of(int error) {
    return error == MPI_SUCCESS ? PARHELION_OK : PARHELION_ERROR_INTERNAL;
}

static int piece_length(int64_t remaining, int64_t limit) {
    return (int)(remaining < limit ? remaining : limit);
}

static MPI_Request *append_request(request_list *list) {
    if (list->count == list->capacity) {
        int capacity = (2 * list->capacity) + 16;
        void *grown = realloc((void *)list->requests, (size_t)capacity * sizeof(MPI_Request));
        if (!grown)
            return NULL;
        list->requests = (MPI_Request *)grown;
        list->capacity = capacity;
    }
    list->requests[list->count] = MPI_REQUEST_NULL;
    return &list->requests[list->count++];
}

static parhelion_status post(MPI_Comm comm, request_list *list, direction way,
                             parhelion_transfer transfer) {
    parhelion_status status = PARHELION_OK;
    for (int64_t done = 0; done < transfer.bytes && !status; done += PIECE_BYTES) {
        MPI_Request *request = append_request(list);
        if (!request)
            return PARHELION_ERROR_MEMORY;
        char *piece = (char *)transfer.data + done;
        int length = piece_length(transfer.bytes - done, PIECE_BYTES);
        status = status_of(
            way == SEND
                ? MPI_Isend(piece, length, MPI_BYTE, transfer.peer, list->tag, comm, request)
                : MPI_Irecv(piece, length, MPI_BYTE, transfer.peer, list->tag, comm, request));
    }
    return status;
}

static parhelion_status wait_for(request_list *list) {
    int count = list->count;
    list->count = 0;
    return status_of(MPI_Waitall(count, list->requests, MPI_STATUSES_IGNORE));
}

static parhelion_status all_reduce(parhelion_communicator *self, double *values, int64_t count,
                                   parhelion_reduction reduction) {
    const mpi_state *state = self->state;
    const MPI_Op operations[] = {
        [PARHELION_SUM] = MPI_SUM, [PARHELION_MIN] = MPI_MIN, [PARHELION_MAX] = MPI_MAX};
    const int64_t limit = PIECE_BYTES / (int64_t)sizeof *values;
    int error = MPI_SUCCESS;
    for (int64_t done = 0; done < count && error == MPI_SUCCESS; done += limit)
        error = MPI_Allreduce(MPI_IN_PLACE, values + done, piece_length(count - done, limit),
                              MPI_DOUBLE, operations[reduction], state->comm);
    return status_of(error);
}

/* Each rank in turn broadcasts its part, which the caller has put in place. */
static parhelion_status broadcast_parts(parhelion_communicator *self, char *all, int64_t bytes) {
    const mpi_state *state = self->state;
    int error = MPI_SUCCESS;
    for (int root = 0; root < self->size; root++)
        for (int64_t done = 0; done < bytes && error == MPI_SUCCESS; done += PIECE_BYTES)
            error = MPI_Bcast(all + (root * bytes) + done, piece_length(bytes - done, PIECE_BYTES),
                              MPI_BYTE, root, state->comm);
    return status_of(error);
}

static parhelion_status all_gather(parhelion_communicator *self, const void *mine, void *all,
                                   int64_t bytes) {
    const mpi_state *state = self->state;
    if (bytes == 0)
        return PARHELION_OK;
    memmove((char *)all + (self->rank * bytes), mine, (size_t)bytes);
    if (bytes > PIECE_BYTES / self->size)
        return broadcast_parts(self, all, bytes);
    return status_of(
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, (int)bytes, MPI_BYTE, state->comm));
}

static parhelion_status post_packed(parhelion_communicator *self, direction way, char *buffer,
                                    const int64_t *bytes) {
    mpi_state *state = self->state;
    parhelion_status status = PARHELION_OK;
    for (int peer = 0; peer < self->size && !status; peer++) {
        if (bytes[peer] == 0)
            continue;
        parhelion_transfer transfer = {.peer = peer, .data = buffer, .bytes = bytes[peer]};
        status = post(state->comm, &state->collective, way, transfer);
        buffer += bytes[peer];
    }
    return status;
}

/* MPI_Alltoallv() has `int` offsets, and no rank knows whether another's would overflow. */
static parhelion_status all_to_all(parhelion_communicator *self, const void *send,
                                   const int64_t *send_bytes, void *receive,
                                   const int64_t *receive_bytes) {
    mpi_state *state = self->state;
    parhelion_status status = post_packed(self, RECEIVE, receive, receive_bytes);
    if (!status)
        status = post_packed(self, SEND, (char *)send, send_bytes);
    return status ? status : wait_for(&state->collective);
}

static parhelion_status exchange_begin(parhelion_communicator *self,
                                       const parhelion_transfer *sends, int send_count,
                                       const parhelion_transfer *receives, int receive_count) {
    mpi_state *state = self->state;
    parhelion_status status = PARHELION_OK;
    for (int i = 0; i < receive_count && !status; i++)
        status = post(state->comm, &state->exchange, RECEIVE, receives[i]);
    for (int i = 0; i < send_count && !status; i++)
        status = post(state->comm, &state->exchange, SEND, sends[i]);
    return status;
}

static parhelion_status exchange_end(parhelion_communicator *self) {
    mpi_state *state = self->state;
    return wait_for(&state->exchange);
}

static parhelion_status split(parhelion_communicator *self, int colour,
                              parhelion_communicator *part) {
    const mpi_state *state = self->state;
    if (colour < 0)
        return PARHELION_ERROR_ARGUMENT;
    MPI_Comm comm = MPI_COMM_NULL;
    if (MPI_Comm_split(state->comm, colour, self->rank, &comm) != MPI_SUCCESS)
        return PARHELION_ERROR_INTERNAL;
    parhelion_status status = parhelion_mpi_communicator(comm, part);
    MPI_Comm_free(&comm);
    return status;
}

static void destroy(parhelion_communicator *self) {
    mpi_state *state = self->state;
    if (!state)
        return;
    if (state->comm != MPI_COMM_NULL)
        MPI_Comm_free(&state->comm);
    free((void *)state->exchange.requests);
    free((void *)state->collective.requests);
    free(state);
    self->state = NULL;
}

static int find_ranks(MPI_Comm comm, parhelion_communicator *communicator) {
    MPI_Comm node = MPI_COMM_NULL;
    int error = MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (error != MPI_SUCCESS)
        return error;
    MPI_Comm_rank(comm, &communicator->rank);
    MPI_Comm_size(comm, &communicator->size);
    MPI_Comm_rank(node, &communicator->local_rank);
    MPI_Comm_size(node, &communicator->local_size);
    communicator->node = communicator->rank;
    error = MPI_Bcast(&communicator->node, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return error;
}

static bool mpi_is_running(void) {
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started && !finished;
}

parhelion_status parhelion_mpi_communicator(MPI_Comm comm, parhelion_communicator *communicator) {
    if (!communicator || !mpi_is_running() || comm == MPI_COMM_NULL)
        return PARHELION_ERROR_ARGUMENT;
    mpi_state *state = malloc(sizeof *state);
    if (!state)
        return PARHELION_ERROR_MEMORY;
    *state = (mpi_state){.comm = MPI_COMM_NULL, .exchange.tag = 0, .collective.tag = 1};
    *communicator = (parhelion_communicator){.name = "mpi",
                                             .state = state,
                                             .all_reduce = all_reduce,
                                             .all_gather = all_gather,
                                             .all_to_all = all_to_all,
                                             .exchange_begin = exchange_begin,
                                             .exchange_end = exchange_end,
                                             .split = split,
                                             .destroy = destroy};
    int error = MPI_Comm_dup(comm, &state->comm);
    if (error == MPI_SUCCESS)
        error = MPI_Comm_set_errhandler(state->comm, MPI_ERRORS_RETURN);
    if (error == MPI_SUCCESS)
        error = find_ranks(state->comm, communicator);
    if (error != MPI_SUCCESS)
        destroy(communicator);
    return status_of(error);
}
