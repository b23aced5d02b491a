/* Queues sums and exchanges, and waits for them. */
#include "nccl/carrier.h"

#include <sched.h>
#include <time.h>

/* Ranks agree before each phase, so none that is alive lags this far behind. */
enum { PATIENCE_SECONDS = 600 };

parhelion_status ph_nccl_result(const ph_nccl_state *state, ncclResult_t result,
                                const char *doing) {
    if (result == ncclSuccess)
        return PARHELION_OK;
    const char *detail = ncclGetLastError(NULL);
    return PH_FAIL(state->error, PARHELION_ERROR_DEVICE, "NCCL failed %s: %s%s%s", doing,
                   ncclGetErrorString(result), *detail ? ": " : "", detail);
}

parhelion_status ph_cuda_result(const ph_nccl_state *state, cudaError_t result, const char *doing) {
    if (result == cudaSuccess)
        return PARHELION_OK;
    (void)cudaGetLastError();
    return PH_FAIL(state->error, PARHELION_ERROR_DEVICE, "CUDA failed %s: %s", doing,
                   cudaGetErrorString(result));
}

void ph_nccl_cancel(ph_nccl_state *state) {
    if (state->comm)
        (void)ncclCommAbort(state->comm);
    state->comm = NULL;
    state->busy = false;
}

/* After a failure the ranks are out of step, and what is queued may never find its peer. */
static parhelion_status cancel_if_failed(ph_nccl_state *state, parhelion_status status) {
    if (status != PARHELION_OK)
        ph_nccl_cancel(state);
    return status;
}

/* Once cancelled, leaves the message alone: it tells why. */
static parhelion_status start_call(ph_nccl_state *state) {
    state->busy = state->comm != NULL;
    return state->busy ? PARHELION_OK : PARHELION_ERROR_DEVICE;
}

parhelion_status ph_nccl_all_reduce(parhelion_communicator *self, double *values, int64_t count,
                                    parhelion_reduction reduction) {
    const ncclRedOp_t operations[] = {
        [PARHELION_SUM] = ncclSum, [PARHELION_MIN] = ncclMin, [PARHELION_MAX] = ncclMax};
    ph_nccl_state *state = self->state;
    PH_TRY(start_call(state));
    const ncclResult_t result = ncclAllReduce(values, values, (size_t)count, ncclDouble,
                                              operations[reduction], state->comm, state->stream);
    return cancel_if_failed(state, ph_nccl_result(state, result, "to queue a sum"));
}

static parhelion_status order(const ph_nccl_state *state, cudaStream_t earlier,
                              cudaStream_t later) {
    PH_TRY(ph_cuda_result(state, cudaEventRecord(state->event, earlier), "to mark a stream"));
    return ph_cuda_result(state, cudaStreamWaitEvent(later, state->event, 0),
                          "to order two streams");
}

typedef enum direction { SEND, RECEIVE } direction;

/* Both sides skip an empty transfer, so the others still pair up. */
static ncclResult_t post(const ph_nccl_state *state, direction way,
                         const parhelion_transfer *transfers, int count) {
    ncclResult_t result = ncclSuccess;
    for (int i = 0; i < count && result == ncclSuccess; i++) {
        const parhelion_transfer t = transfers[i];
        if (t.bytes > 0)
            result = way == SEND ? ncclSend(t.data, (size_t)t.bytes, ncclUint8, t.peer, state->comm,
                                            state->side)
                                 : ncclRecv(t.data, (size_t)t.bytes, ncclUint8, t.peer, state->comm,
                                            state->side);
    }
    return result;
}

/* Outside a group, two ranks that both send first would wait for each other. */
static ncclResult_t post_group(const ph_nccl_state *state, const parhelion_transfer *sends,
                               int send_count, const parhelion_transfer *receives,
                               int receive_count) {
    ncclResult_t result = ncclGroupStart();
    if (result != ncclSuccess)
        return result;
    result = post(state, SEND, sends, send_count);
    if (result == ncclSuccess)
        result = post(state, RECEIVE, receives, receive_count);
    const ncclResult_t ended = ncclGroupEnd();
    return result != ncclSuccess ? result : ended;
}

parhelion_status ph_nccl_exchange_begin(parhelion_communicator *self,
                                        const parhelion_transfer *sends, int send_count,
                                        const parhelion_transfer *receives, int receive_count) {
    ph_nccl_state *state = self->state;
    PH_TRY(start_call(state));
    PH_TRY(cancel_if_failed(state, order(state, state->stream, state->side)));
    const ncclResult_t result = post_group(state, sends, send_count, receives, receive_count);
    return cancel_if_failed(state, ph_nccl_result(state, result, "to queue an exchange"));
}

parhelion_status ph_nccl_exchange_end(parhelion_communicator *self) {
    ph_nccl_state *state = self->state;
    PH_TRY(start_call(state));
    return cancel_if_failed(state, order(state, state->side, state->stream));
}

static time_t seconds_now(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* Synchronising the stream would wait for ever on a peer that has died. */
static parhelion_status poll_stream(const ph_nccl_state *state) {
    const time_t deadline = seconds_now() + PATIENCE_SECONDS;
    for (;; (void)sched_yield()) {
        const cudaError_t progress = cudaStreamQuery(state->stream);
        ncclResult_t health = ncclSuccess;
        PH_TRY(ph_nccl_result(state, ncclCommGetAsyncError(state->comm, &health), "to report"));
        PH_TRY(ph_nccl_result(state, health, "while working"));
        if (progress != cudaErrorNotReady)
            return ph_cuda_result(state, progress, "while working");
        if (seconds_now() > deadline)
            return PH_FAIL(state->error, PARHELION_ERROR_DEVICE,
                           "NCCL waited %d s for another rank, which may have died",
                           PATIENCE_SECONDS);
    }
}

parhelion_status ph_nccl_finish(parhelion_communicator *self) {
    ph_nccl_state *state = self->state;
    if (!state->busy)
        return PARHELION_OK;
    state->busy = false;
    return cancel_if_failed(state, poll_stream(state));
}
