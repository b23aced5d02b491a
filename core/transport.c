#include "core/transport.h"

#include "core/exchange.h"
#include "core/staging.h"

static parhelion_status prepare_nccl(parhelion_context *context, void *stream, ph_nccl_id *id) {
    if (context->device != PARHELION_DEVICE_CUDA)
        return PH_FAIL(&context->error, PARHELION_ERROR_ARGUMENT, "it needs device=cuda");
    const void *table = NULL;
    PH_TRY(ph_open_own_module(context, "nccl", &table));
    context->transport.nccl = table;
    return context->transport.nccl->open(context->communicator, stream, &context->error,
                                         &context->transport.own, id);
}

static parhelion_status open_nccl(parhelion_context *context, void *stream) {
    ph_nccl_id id = {0};
    PH_TRY(ph_agree(context, prepare_nccl(context, stream, &id)));
    PH_TRY(ph_broadcast(context, 0, &id, sizeof id));
    return ph_agree(context, context->transport.nccl->connect(&context->transport.own, &id));
}

static parhelion_status choose(parhelion_context *context, bool has_own_gpu,
                               parhelion_transport *choice) {
    parhelion_communicator *ranks = context->communicator;
    double suits = ranks->size > 1 && has_own_gpu && parhelion_module_exists("nccl");
    PH_TRY(ph_communicated(context, ranks->all_reduce(ranks, &suits, 1, PARHELION_MIN)));
    *choice = suits > 0 ? PARHELION_TRANSPORT_NCCL : PARHELION_TRANSPORT_HOST;
    return PARHELION_OK;
}

parhelion_status ph_open_transport(parhelion_context *context,
                                   const parhelion_context_options *options, bool has_own_gpu) {
    ph_transport *transport = &context->transport;
    parhelion_transport choice = options->transport;
    if (choice == PARHELION_TRANSPORT_AUTO)
        PH_TRY(choose(context, has_own_gpu, &choice));
    if (choice == PARHELION_TRANSPORT_NCCL)
        PH_TRY(ph_while(&context->error, open_nccl(context, options->stream),
                        "cannot use NCCL (communicator=mpi runs without it)"));
    else if (context->backend->own_memory)
        PH_TRY(ph_agree(context, ph_open_staging(context, &transport->own)));
    if (transport->own.state)
        transport->carrier = &transport->own;
    return PARHELION_OK;
}

void ph_close_transport(parhelion_context *context) {
    parhelion_communicator *own = &context->transport.own;
    if (own->destroy)
        own->destroy(own);
}

const char *parhelion_context_transport(const parhelion_context *context) {
    return context->transport.carrier->name;
}
