/* Joins the pieces of regions that meet at the seams between ranks. All memory is the host's. */
#ifndef PH_SEAMS_H
#define PH_SEAMS_H

#include "core/halo.h"
#include "kernels/region.h"

/* A rank's edge rows, or with a `halo` the border of its part of a graph. */
typedef struct ph_seams {
    int width;        /* zero on a rank with no rows */
    int planes;       /* of `weights`: those of the stencil from PH_SOUTH on */
    double *weights;  /* planes x width, of the last row */
    ph_piece *pieces; /* of each pixel in the first row, in the last, and room for a third */
    /* A graph's `pieces` are those of the nodes it sends and of its ghosts, with room for those of
     * the ghosts' originals. */
    const ph_halo *halo;
    int32_t own, ghosts;
} ph_seams;

/* Collective. Overwrites `pieces` with the `*joined` pieces of this rank that meet another rank's,
 * each with the tally of its whole region. Turns `*count` from this rank's floating pieces into all
 * ranks' floating regions. */
parhelion_status ph_join_seams(parhelion_context *context, const ph_seams *seams, int *joined,
                               int64_t *count);

#endif
