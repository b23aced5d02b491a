/* Control messages, which go through the context's communicator in host memory. */
#include "core/exchange.h"

parhelion_status ph_communicated(parhelion_context *context, parhelion_status status) {
    if (status == PARHELION_OK)
        return status;
    return PH_FAIL(&context->error, status, "the %s communicator failed on rank %d",
                   context->communicator->name, context->communicator->rank);
}

/* A sum to which the others add zeros, because a gather would need memory for every rank. */
parhelion_status ph_broadcast(parhelion_context *context, int root, void *data, int bytes) {
    enum { PIECE = 256 };
    parhelion_communicator *ranks = context->communicator;
    for (unsigned char *piece = data; bytes > 0; bytes -= PIECE) {
        const int length = bytes < PIECE ? bytes : PIECE;
        double values[PIECE];
        for (int i = 0; i < length; i++)
            values[i] = ranks->rank == root ? piece[i] : 0;
        PH_TRY(ph_communicated(context, ranks->all_reduce(ranks, values, length, PARHELION_SUM)));
        for (int i = 0; i < length; i++)
            *piece++ = (unsigned char)values[i];
    }
    return PARHELION_OK;
}

parhelion_status ph_lowest_failure(parhelion_context *context, parhelion_status status) {
    parhelion_communicator *ranks = context->communicator;
    double first = status == PARHELION_OK ? ranks->size : ranks->rank;
    PH_TRY(ph_communicated(context, ranks->all_reduce(ranks, &first, 1, PARHELION_MIN)));
    if (first == ranks->size)
        return status;
    PH_TRY(ph_broadcast(context, (int)first, &status, sizeof status));
    PH_TRY(ph_broadcast(context, (int)first, &context->error, sizeof context->error));
    return status;
}
