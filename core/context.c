#include "core/context.h"

#include "core/machine.h"

#include <stdlib.h>
#include <string.h>

const char *parhelion_version(void) {
    return PH_VERSION;
}

static parhelion_status load_backend(parhelion_context *context, const char *name) {
    const void *table = NULL;
    PH_TRY(parhelion_module_open(context, name, &table));
    const ph_backend *backend = table;
    if (strcmp(backend->version, PH_VERSION) != 0)
        return PH_FAIL(&context->error, PARHELION_ERROR_DEVICE,
                       "the %s module is of version %s, but the library is of version %s", name,
                       backend->version, PH_VERSION);
    context->backend = backend;
    return PARHELION_OK;
}

static parhelion_status open_device(parhelion_context *context,
                                    const parhelion_context_options *options) {
    switch (context->device) {
    case PARHELION_DEVICE_CPU:
        context->backend = &ph_cpu_backend;
        break;
    case PARHELION_DEVICE_CUDA:
        PH_TRY(load_backend(context, "cuda"));
        break;
    case PARHELION_DEVICE_CHECKING:
        PH_TRY(load_backend(context, "checking"));
        break;
    default:
        return PH_FAIL(&context->error, PARHELION_ERROR_ARGUMENT, "there is no device %d",
                       (int)context->device);
    }
    return context->backend->open(options, &context->error, context->hardware, &context->queue);
}

parhelion_status parhelion_context_create(const parhelion_context_options *options,
                                          parhelion_context **result) {
    const parhelion_context_options defaults = {0};
    if (!options)
        options = &defaults;
    parhelion_context *context = *result = calloc(1, sizeof *context);
    if (!context)
        return PARHELION_ERROR_MEMORY;
    context->alone = parhelion_single_communicator();
    context->communicator = options->communicator ? options->communicator : &context->alone;
    context->monitor = options->monitor;
    context->monitor_user = options->monitor_user;
    if (options->threads < 0)
        return PH_FAIL(&context->error, PARHELION_ERROR_ARGUMENT, "threads must not be negative");

    context->device = options->device;
    if (options->device == PARHELION_DEVICE_AUTO)
        context->device = ph_gpu_expected() ? PARHELION_DEVICE_CUDA : PARHELION_DEVICE_CPU;
    const parhelion_status status = open_device(context, options);
    if (context->device != PARHELION_DEVICE_CUDA)
        return status;
    return ph_while(&context->error, status, "cannot use a GPU (device=cpu runs without one)");
}

void parhelion_context_destroy(parhelion_context *context) {
    if (context && context->queue)
        context->backend->close(context->queue);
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
    return context->backend->wait(context->queue);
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
}
