/* The floating regions of a grid or a graph, which may reach over several ranks. */
#ifndef PH_REGIONS_H
#define PH_REGIONS_H

#include "core/halo.h"
#include "kernels/graph.h"
#include "kernels/stencil.h"

/* All memory is the device's, and borrowed. */
typedef struct ph_regions {
    parhelion_context *context;
    bool shared;        /* the grid is spread over the ranks, and the call is collective */
    ph_stencil stencil; /* this rank's rows, perhaps none; the last row's south weights lead to the
                           next rank that has rows, and are zero if there is none */
    /* Instead of the stencil: a finest level of multigrid. Its ghosts count as pixels below. */
    const ph_graph *graph;
    const ph_halo *halo;
    ph_lanes *x;
    const ph_lanes *guess;      /* may be NULL */
    int32_t *parents;           /* work space: pixels + 1 */
    uint64_t *sums;             /* work space: PH_LANES * pixels; NULL to erase */
    uint64_t *sizes;            /* work space: pixels */
    uint64_t *count;            /* work space: one */
    double largest_x[PH_LANES]; /* of x - guess, over all ranks, and finite */
    int64_t all_pixels;         /* of all ranks */
} ph_regions;

/* Gives each floating region the guess's mean or zero, or erases it to NaN. Counts those of all
 * ranks. The last kernel is only queued. A call that is not shared neither communicates nor
 * allocates. */
parhelion_status ph_settle_regions(const ph_regions *regions, int64_t *count);

#endif
