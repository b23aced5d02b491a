/* Makes and destroys the NCCL carrier. */
#include "nccl/carrier.h"

#include <string.h>
#include <strings.h>

_Static_assert(sizeof(ncclUniqueId) == sizeof(ph_nccl_id), "ids are copied between the two");

/* NCCL logs to stdout, which is the caller's, and only its environment can change that. It heeds
 * the file only above the level VERSION, so that becomes the next, which prints the version too. */
static void divert_log(void) {
    const char *level = getenv("NCCL_DEBUG");
    if (level && strcasecmp(level, "VERSION") == 0)
        (void)setenv("NCCL_DEBUG", "WARN", 1);
    (void)setenv("NCCL_DEBUG_FILE", "/dev/stderr", 0);
}

static void destroy(parhelion_communicator *self) {
    ph_nccl_state *state = self->state;
    /* Work is left only if this rank gave up half-way, and then its peers may never answer. */
    if (state->busy && (cudaStreamQuery(state->stream) != cudaSuccess ||
                        cudaStreamQuery(state->side) != cudaSuccess))
        ph_nccl_cancel(state);
    if (state->comm)
        (void)ncclCommDestroy(state->comm);
    if (state->side)
        (void)cudaStreamDestroy(state->side);
    if (state->event)
        (void)cudaEventDestroy(state->event);
    free(state);
}

/* At the highest priority, an exchange need not wait for a long kernel's last block. */
static parhelion_status create_side_stream(ph_nccl_state *state) {
    int lowest = 0, highest = 0;
    PH_TRY(ph_cuda_result(state, cudaDeviceGetStreamPriorityRange(&lowest, &highest),
                          "to query the GPU"));
    PH_TRY(ph_cuda_result(
        state, cudaStreamCreateWithPriority(&state->side, cudaStreamNonBlocking, highest),
        "to create a stream"));
    return ph_cuda_result(state, cudaEventCreateWithFlags(&state->event, cudaEventDisableTiming),
                          "to create an event");
}

static parhelion_status make_id(const ph_nccl_state *state, ph_nccl_id *id) {
    ncclUniqueId made;
    PH_TRY(ph_nccl_result(state, ncclGetUniqueId(&made), "to start"));
    memcpy(id, &made, sizeof made);
    return PARHELION_OK;
}

static parhelion_status open_carrier(const parhelion_communicator *host, void *stream,
                                     ph_error *error, parhelion_communicator *carrier,
                                     ph_nccl_id *id) {
    ph_nccl_state *state = NULL;
    PH_TRY(PH_ALLOCATE(error, state, 1));
    state->error = error;
    state->stream = stream;
    *carrier = ph_carrier_for(host, state);
    carrier->name = "nccl";
    carrier->all_reduce = ph_nccl_all_reduce;
    carrier->exchange_begin = ph_nccl_exchange_begin;
    carrier->exchange_end = ph_nccl_exchange_end;
    carrier->destroy = destroy;
    divert_log();
    if (host->rank == 0)
        PH_TRY(make_id(state, id));
    return create_side_stream(state);
}

static parhelion_status connect_ranks(parhelion_communicator *carrier, const ph_nccl_id *id) {
    ph_nccl_state *state = carrier->state;
    ncclUniqueId shared;
    memcpy(&shared, id, sizeof shared);
    ncclComm_t comm = NULL;
    PH_TRY(ph_nccl_result(state, ncclCommInitRank(&comm, carrier->size, shared, carrier->rank),
                          "to connect the ranks"));
    state->comm = comm;
    return PARHELION_OK;
}

PARHELION_API const ph_nccl parhelion_module = {.version = PH_VERSION,
                                                .open = open_carrier,
                                                .connect = connect_ranks,
                                                .finish = ph_nccl_finish};
