/* Copies of other ranks' items, kept after a rank's own, for any list of indices. */
#ifndef PH_SPARSE_GHOSTS_H
#define PH_SPARSE_GHOSTS_H

#include "core/halo.h"
#include "solvers/workshop.h"

/* An item is at most PH_LANES doubles. */
typedef struct ph_ghosts {
    ph_numbering numbering;
    ph_halo halo, back;
    int32_t *arrival_order;
} ph_ghosts;

static inline int32_t ph_held_items(const ph_ghosts *ghosts) {
    return ghosts->numbering.own + ghosts->numbering.ghosts;
}

/* Turns indices among all ranks' items into places among this rank's own items and ghosts. */
parhelion_status ph_localise(ph_workshop *w, int32_t *indices, int32_t count,
                             const ph_partition *owners, ph_ghosts *ghosts);

/* These are collective among neighbours, and only queue their work. */
void ph_update_ghosts(parhelion_context *context, const ph_ghosts *ghosts, double *items,
                      int width);
/* Adds each ghost to its original, in rank order. Unless `adds`, it replaces the original. */
void ph_return_ghosts(parhelion_context *context, const ph_ghosts *ghosts, double *items, int width,
                      bool adds);
/* Adds ghosts that are each the sum of `items` and the much smaller `lost`, with only one rounding.
 */
void ph_return_exactly(parhelion_context *context, const ph_ghosts *ghosts, double *items,
                       double *lost, int width);

#endif
