#include "core/context.h"

#include "core/exchange.h"
#include "core/machine.h"
#include "core/sharing.h"

#include <stdlib.h>

const char *parhelion_version(void) {
    return PH_VERSION;
}

static parhelion_status check_options(ph_error *error, const parhelion_context_options *options) {
    if ((unsigned)options->device > PARHELION_DEVICE_CHECKING)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "there is no device %d",
                       (int)options->device);
    if ((unsigned)options->transport > PARHELION_TRANSPORT_HOST)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "there is no transport %d",
                       (int)options->transport);
    if (options->threads < 0)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "threads must not be negative");
    return PARHELION_OK;
}

/* If any rank expects a GPU, one that has none is an error, not a straggler on the CPU. */
static parhelion_status choose_device(parhelion_context *context,
                                      const parhelion_context_options *options) {
    parhelion_communicator *ranks = context->communicator;
    const bool automatic = options->device == PARHELION_DEVICE_AUTO;
    const double device = options->device, transport = options->transport;
    double most[] = {automatic && ph_gpu_expected(), device, -device, transport, -transport};
    PH_TRY(ph_communicated(context, ranks->all_reduce(ranks, most, 5, PARHELION_MAX)));
    if (most[1] != -most[2] || most[3] != -most[4])
        return PH_FAIL(&context->error, PARHELION_ERROR_ARGUMENT,
                       "all ranks must ask for the same device and transport");
    context->device = !automatic    ? options->device
                      : most[0] > 0 ? PARHELION_DEVICE_CUDA
                                    : PARHELION_DEVICE_CPU;
    return PARHELION_OK;
}

static parhelion_status open_backend(parhelion_context *context,
                                     const parhelion_context_options *options, ph_seat seat) {
    const void *table = &ph_cpu_backend;
    if (context->device != PARHELION_DEVICE_CPU)
        PH_TRY(ph_open_own_module(
            context, context->device == PARHELION_DEVICE_CUDA ? "cuda" : "checking", &table));
    context->backend = table;
    return context->backend->open(options, seat, &context->error, context->hardware,
                                  &context->queue);
}

static parhelion_status open_device(parhelion_context *context,
                                    const parhelion_context_options *options) {
    const parhelion_communicator *ranks = context->communicator;
    ph_seat seat = {.alone = ranks->size == 1, .local_rank = ranks->local_rank};
    PH_TRY(ph_count_core_sharers(context, &seat.core_sharers));
    const parhelion_status status = ph_agree(context, open_backend(context, options, seat));
    if (context->device != PARHELION_DEVICE_CUDA)
        return status;
    return ph_while(&context->error, status, "cannot use a GPU (device=cpu runs without one)");
}

static parhelion_status join_devices(parhelion_context *context,
                                     const parhelion_context_options *options) {
    int gpu_sharers = 0;
    if (context->backend->identify) {
        PH_TRY(ph_count_gpu_sharers(context, context->backend->identify(context->queue),
                                    &gpu_sharers));
        context->backend->divide_memory(context->queue, gpu_sharers);
    }
    return ph_open_transport(context, options, gpu_sharers == 1);
}

/* A rank that has no memory for a context must still tell the others. */
static parhelion_status give_up(parhelion_communicator *ranks) {
    parhelion_context stand_in = {.communicator = ranks};
    if (ranks)
        (void)ph_agree(&stand_in, PH_FAIL(&stand_in.error, PARHELION_ERROR_MEMORY, "%s",
                                          parhelion_message(NULL)));
    return PARHELION_ERROR_MEMORY;
}

parhelion_status parhelion_context_create(const parhelion_context_options *options,
                                          parhelion_context **result) {
    const parhelion_context_options defaults = {0};
    if (!options)
        options = &defaults;
    parhelion_context *context = *result = calloc(1, sizeof *context);
    if (!context)
        return give_up(options->communicator);
    context->alone = parhelion_single_communicator();
    context->communicator = options->communicator ? options->communicator : &context->alone;
    context->transport.carrier = context->communicator;
    context->monitor = options->monitor;
    context->monitor_user = options->monitor_user;

    PH_TRY(ph_agree(context, check_options(&context->error, options)));
    PH_TRY(choose_device(context, options));
    PH_TRY(open_device(context, options));
    context->backend->enter(context->queue);
    const parhelion_status status = join_devices(context, options);
    context->backend->leave(context->queue);
    return status;
}

void parhelion_context_destroy(parhelion_context *context) {
    if (context && context->queue) {
        context->backend->enter(context->queue);
        ph_close_transport(context);
        context->backend->leave(context->queue);
        context->backend->close(context->queue);
    }
    free(context);
}

const char *parhelion_message(const parhelion_context *context) {
    return context ? context->error.message : "not enough memory for a context";
}

parhelion_device parhelion_context_device(const parhelion_context *context) {
    return context->device;
}

const char *parhelion_context_hardware(const parhelion_context *context) {
    return context->hardware;
}

parhelion_status ph_copy_now(parhelion_context *context, void *to, const void *from,
                             int64_t bytes) {
    context->backend->copy(context->queue, to, from, bytes);
    return ph_wait(context);
}

parhelion_status ph_record(parhelion_context *context, ph_sequence *sequence, const void *user,
                           ph_recording *recording) {
    *recording = (ph_recording){.sequence = sequence, .user = user};
    if (!context->backend->record)
        return PARHELION_OK;
    return context->backend->record(context->queue, recording);
}

void ph_replay(parhelion_context *context, const ph_recording *recording) {
    if (recording->graph)
        context->backend->replay(context->queue, recording);
    else
        recording->sequence(recording->user, context->queue, context->queue);
}

void ph_forget(parhelion_context *context, ph_recording *recording) {
    if (recording->graph)
        context->backend->forget(recording);
    recording->graph = NULL;
}
