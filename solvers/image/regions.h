/* The floating regions of a grid, which may reach over the rows of several ranks. */
#ifndef PH_REGIONS_H
#define PH_REGIONS_H

#include "core/context.h"
#include "kernels/stencil.h"

/* All memory is the device's, and borrowed. */
typedef struct ph_regions {
    parhelion_context *context;
    bool shared;        /* the grid is spread over the ranks, and the call is collective */
    ph_stencil stencil; /* this rank's rows, perhaps none; the last row's south weights lead to the
                           next rank that has rows, and are zero if there is none */
    ph_lanes *x;
    int32_t *parents;           /* work space: pixels + 1 */
    uint64_t *sums;             /* work space: PH_LANES * pixels; NULL to erase */
    uint64_t *sizes;            /* work space: pixels */
    uint64_t *count;            /* work space: one */
    double largest_x[PH_LANES]; /* over all ranks, and finite */
    int64_t all_pixels;         /* of all ranks */
} ph_regions;

/* Subtracts from each floating region its mean, or erases it to NaN. Counts those of all ranks.
 * The last kernel is only queued. A call that is not shared neither communicates nor allocates. */
parhelion_status ph_settle_regions(const ph_regions *regions, int64_t *count);

#endif
