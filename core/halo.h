/* A halo plan: which of a rank's items its neighbours keep as ghosts, and where it keeps theirs. */
#ifndef PH_HALO_H
#define PH_HALO_H

#include "core/arena.h"
#include "core/partition.h"

typedef struct ph_neighbour {
    int rank;
    int32_t send_first, send_count;   /* in the halo's `sent`, or without it among the items */
    int32_t ghost_first, ghost_count; /* among the items; it may be negative */
} ph_neighbour;

/* It borrows all its memory. A zeroed plan exchanges nothing. */
typedef struct ph_halo {
    int count;
    ph_neighbour *neighbours;
    parhelion_transfer *transfers; /* work space: two for each neighbour */
    int32_t sent_count;
    int32_t *sent; /* on the device: indices of items, or NULL if each neighbour gets a run */
    void *packed;  /* on the device: room for that many of the largest item */
} ph_halo;

/* These take host memory from the arena. If it fails, the plan has no neighbours. */
ph_halo ph_halo_of(ph_arena *host, int neighbours);
/* For a partition of rows: the row before a rank's first item, and the row after its last. */
ph_halo ph_halo_of_rows(ph_arena *host, const ph_partition *rows, int32_t width);
/* Rank 0 keeps all items of the others, after its own. */
ph_halo ph_halo_to_first(ph_arena *host, const ph_partition *items);
/* The way back, for a plan without `sent`: ghosts overwrite their originals. */
ph_halo ph_halo_reversed(ph_arena *host, const ph_halo *halo);

/* Brings the ghosts of a device array up to date. Its items' size is a multiple of four bytes.
 * Collective among neighbours; work on owned items may be queued between `begin` and `end`. */
void ph_halo_update(parhelion_context *context, const ph_halo *halo, void *items, int size);
void ph_halo_begin(parhelion_context *context, const ph_halo *halo, void *items, int size);
void ph_halo_end(parhelion_context *context, const ph_halo *halo);
/* An update whose ghosts lie in another array. */
void ph_halo_send(parhelion_context *context, const ph_halo *halo, const void *from, void *to,
                  int size);
/* The same in host memory, from items that are already in the order of `sent`, to an array of
 * only the ghosts. */
parhelion_status ph_halo_send_on_host(parhelion_context *context, const ph_halo *halo,
                                      const void *packed, void *ghosts, int32_t first_ghost,
                                      int size);

#endif
