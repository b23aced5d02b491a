#include "core/partition.h"

#include <stdlib.h>
#include <string.h>

parhelion_status ph_partition_create(parhelion_context *context, bool shared,
                                     ph_partition *partition) {
    const size_t ranks = shared ? (size_t)context->communicator->size : 1;
    *partition =
        (ph_partition){.context = context,
                       .rank = shared ? context->communicator->rank : 0,
                       .ranks = (int)ranks,
                       .firsts = calloc(ranks + 1, sizeof(int64_t)),
                       .gathered = calloc(ranks * (PH_MOST_SHARED_TOTALS + 1), sizeof(double))};
    return ph_partition_agree(partition, partition->firsts && partition->gathered
                                             ? PARHELION_OK
                                             : PH_FAIL(&context->error, PARHELION_ERROR_MEMORY,
                                                       "not enough memory for a partition"));
}

void ph_partition_destroy(ph_partition *partition) {
    free(partition->firsts);
    free(partition->gathered);
}

/* Each rank's values arrive followed by its status. */
static parhelion_status gather(const ph_partition *partition, parhelion_status status,
                               const double *values, int count) {
    parhelion_communicator *ranks = ph_partition_communicator(partition);
    double mine[PH_MOST_SHARED_TOTALS + 1];
    memcpy(mine, values, sizeof(double) * (size_t)count);
    mine[count] = status;
    const int64_t bytes = (int64_t)sizeof(double) * (count + 1);
    PH_TRY(ph_communicated(partition->context,
                           ranks->all_gather(ranks, mine, partition->gathered, bytes)));
    for (int rank = 0; rank < partition->ranks; rank++)
        if (partition->gathered[rank * (count + 1) + count] != PARHELION_OK)
            return ph_partition_agree(partition, status);
    return status;
}

parhelion_status ph_partition_deal(ph_partition *partition, parhelion_status status,
                                   int64_t count) {
    const double mine = (double)count;
    PH_TRY(gather(partition, status, &mine, 1));
    for (ptrdiff_t rank = 0; rank < partition->ranks; rank++)
        partition->firsts[rank + 1] =
            partition->firsts[rank] + (int64_t)partition->gathered[2 * rank];
    return PARHELION_OK;
}

parhelion_status ph_partition_total_up(const ph_partition *partition, parhelion_status status,
                                       double *values, int count, uint64_t largest) {
    PH_TRY(gather(partition, status, values, count));
    for (int i = 0; i < count; i++) {
        values[i] = partition->gathered[i];
        for (int rank = 1; rank < partition->ranks; rank++) {
            const double other = partition->gathered[rank * (count + 1) + i];
            if (!(largest >> i & 1))
                values[i] += other;
            else if (other > values[i])
                values[i] = other;
        }
    }
    return PARHELION_OK;
}

parhelion_status ph_partition_same(const ph_partition *partition, const double *values, int count,
                                   const char *message) {
    PH_TRY(gather(partition, PARHELION_OK, values, count));
    for (int rank = 1; rank < partition->ranks; rank++)
        for (int i = 0; i < count; i++)
            if (partition->gathered[rank * (count + 1) + i] != partition->gathered[i])
                return PH_FAIL(&partition->context->error, PARHELION_ERROR_ARGUMENT, "%s", message);
    return PARHELION_OK;
}
