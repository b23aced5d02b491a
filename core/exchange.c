#include "core/exchange.h"

/* Keeps the first failure for the next wait. Only the library's own carriers explain theirs. */
static void keep(parhelion_context *context, parhelion_status status) {
    ph_transport *transport = &context->transport;
    if (transport->status != PARHELION_OK)
        return;
    transport->status =
        transport->carrier == context->communicator ? ph_communicated(context, status) : status;
}

parhelion_status ph_wait(parhelion_context *context) {
    ph_transport *transport = &context->transport;
    if (transport->nccl)
        keep(context, transport->nccl->finish(&transport->own));
    const parhelion_status waited = context->backend->wait(context->queue);
    const parhelion_status kept = transport->status;
    transport->status = PARHELION_OK;
    return kept != PARHELION_OK ? kept : waited;
}

void ph_all_reduce(parhelion_context *context, double *values, int count,
                   parhelion_reduction reduction) {
    parhelion_communicator *carrier = context->transport.carrier;
    if (carrier->size > 1 && count > 0)
        keep(context, carrier->all_reduce(carrier, values, count, reduction));
}

static bool any_bytes(const parhelion_transfer *transfers, int count) {
    for (int i = 0; i < count; i++)
        if (transfers[i].bytes > 0)
            return true;
    return false;
}

void ph_exchange_begin(parhelion_context *context, const parhelion_transfer *sends, int send_count,
                       const parhelion_transfer *receives, int receive_count) {
    parhelion_communicator *carrier = context->transport.carrier;
    context->transport.exchanging =
        any_bytes(sends, send_count) || any_bytes(receives, receive_count);
    if (context->transport.exchanging)
        keep(context, carrier->exchange_begin(carrier, sends, send_count, receives, receive_count));
}

void ph_exchange_end(parhelion_context *context) {
    parhelion_communicator *carrier = context->transport.carrier;
    if (context->transport.exchanging)
        keep(context, carrier->exchange_end(carrier));
    context->transport.exchanging = false;
}
