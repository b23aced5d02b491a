#include "core/sharing.h"

#include "core/exchange.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Room for the largest mask that Linux has. */
enum { CORE_SETS = 8192 / CPU_SETSIZE };

typedef struct claim {
    int node;
    union {
        cpu_set_t cores[CORE_SETS];
        ph_gpu_id gpu;
    };
} claim;

typedef bool overlap(const claim *a, const claim *b);

static parhelion_status count_overlaps(parhelion_context *context, claim *mine, overlap *overlaps,
                                       int *count) {
    parhelion_communicator *ranks = context->communicator;
    mine->node = ranks->node;
    claim *all = NULL;
    parhelion_status status = ph_agree(context, PH_ALLOCATE(&context->error, all, ranks->size));
    if (status == PARHELION_OK)
        status = ph_communicated(context, ranks->all_gather(ranks, mine, all, sizeof *mine));
    *count = 1;
    for (int rank = 0; status == PARHELION_OK && rank < ranks->size; rank++)
        *count += rank != ranks->rank && all[rank].node == mine->node && overlaps(&all[rank], mine);
    free(all);
    return status;
}

static bool share_a_core(const claim *a, const claim *b) {
    cpu_set_t both[CORE_SETS];
    CPU_AND_S(sizeof both, both, a->cores, b->cores);
    return CPU_COUNT_S(sizeof both, both) > 0;
}

parhelion_status ph_count_core_sharers(parhelion_context *context, int *count) {
    claim mine = {0};
    if (sched_getaffinity(0, sizeof mine.cores, mine.cores) != 0)
        memset(mine.cores, 0xFF, sizeof mine.cores);
    return count_overlaps(context, &mine, share_a_core, count);
}

static bool share_a_gpu(const claim *a, const claim *b) {
    return memcmp(a->gpu.bytes, b->gpu.bytes, sizeof a->gpu.bytes) == 0;
}

parhelion_status ph_count_gpu_sharers(parhelion_context *context, ph_gpu_id gpu, int *count) {
    claim mine = {0};
    mine.gpu = gpu;
    return count_overlaps(context, &mine, share_a_gpu, count);
}
