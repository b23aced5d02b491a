/* How the items of one problem lie over the ranks that solve it, and what those ranks decide
 * together on the host. A problem that one rank solves alone never touches the communicator. */
#ifndef PH_PARTITION_H
#define PH_PARTITION_H

#include "core/exchange.h"

enum { PH_MOST_SHARED_TOTALS = 63 };

/* The bits of a field, where a struct of doubles is totalled up. */
#define PH_BITS_OF(type, field)                                                                    \
    (((UINT64_C(1) << sizeof((type *)0)->field / sizeof(double)) - 1)                              \
     << offsetof(type, field) / sizeof(double))

typedef struct ph_partition {
    parhelion_context *context;
    int rank, ranks;
    int64_t *firsts;  /* ranks + 1: each rank's first item, then the total */
    double *gathered; /* work space */
} ph_partition;

static inline int64_t ph_partition_total(const ph_partition *partition) {
    return partition->firsts[partition->ranks];
}

static inline int64_t ph_partition_count(const ph_partition *partition, int rank) {
    return partition->firsts[rank + 1] - partition->firsts[rank];
}

/* For host memory, among the ranks of the partition. */
static inline parhelion_communicator *ph_partition_communicator(const ph_partition *partition) {
    return partition->ranks > 1 ? partition->context->communicator : &partition->context->alone;
}

/* A rank's rows of an image, and whether it also holds a ghost row above and below them. */
typedef struct ph_band {
    int64_t first, count;
    int above, below;
} ph_band;

static inline ph_band ph_band_of(int64_t first, int64_t count, int64_t height) {
    const ph_band band = {first, count, count > 0 && first > 0,
                          count > 0 && first + count < height};
    return band;
}

static inline int64_t ph_held_rows(ph_band band) {
    return band.above + band.count + band.below;
}

/* With no items yet. Collective if `shared`, as the next three calls then are. */
parhelion_status ph_partition_create(parhelion_context *context, bool shared,
                                     ph_partition *partition);
/* If `status` is a failure on any rank, these return it on all. */
static inline parhelion_status ph_partition_agree(const ph_partition *partition,
                                                  parhelion_status status) {
    return partition->ranks > 1 ? ph_agree(partition->context, status) : status;
}
/* Lays each rank's `count` items out in rank order. */
parhelion_status ph_partition_deal(ph_partition *partition, parhelion_status status, int64_t count);
/* Sums `values` over the ranks, in one message, but takes the largest of those whose bit is set. */
parhelion_status ph_partition_total_up(const ph_partition *partition, parhelion_status status,
                                       double *values, int count, uint64_t largest);
/* Fails with `message` unless all ranks have the same values. */
parhelion_status ph_partition_same(const ph_partition *partition, const double *values, int count,
                                   const char *message);
void ph_partition_destroy(ph_partition *partition);

#endif
