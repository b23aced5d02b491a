/* Where plans are made that depend on their data: memory that grows, sorting and
 * counting. Calls that return a status are collective, and give every rank the same. So all ranks
 * take the same steps, even those that have no items. */
#ifndef PH_WORKSHOP_H
#define PH_WORKSHOP_H

#include "core/arena.h"
#include "core/partition.h"
#include "kernels/keys.h"

typedef struct ph_workshop {
    parhelion_context *context;
    const ph_backend *backend;
    ph_queue *queue;
    ph_partition ranks; /* only to agree and to total up */
    ph_pool pool;
    ph_arena kept, host, scratch; /* scratch lasts until the workshop is tidied */
} ph_workshop;

/* A workshop that failed to open must be closed too. */
parhelion_status ph_workshop_open(ph_workshop *w, parhelion_context *context, bool shared);
void ph_workshop_tidy(ph_workshop *w);
void ph_workshop_close(ph_workshop *w);

/* Point `pointer` at device memory. Nothing may use it before ph_ready(). */
#define PH_KEEP(w, pointer, count) ((pointer) = ph_arena_take(&(w)->kept, count, sizeof *(pointer)))
#define PH_BORROW(w, pointer, count)                                                               \
    ((pointer) = ph_arena_take(&(w)->scratch, count, sizeof *(pointer)))

/* Fails unless every rank got all the memory that it took. */
parhelion_status ph_ready(ph_workshop *w);
/* Fails if some rank has more than PARHELION_LSQ_LIMIT of something. */
parhelion_status ph_check_count(ph_workshop *w, int64_t count, const char *things);
/* Copies from the device, and waits. */
parhelion_status ph_fetch(ph_workshop *w, void *to, const void *from, int64_t bytes);
/* Fetches `count` totals, and combines those of all ranks as ph_partition_total_up() does. */
parhelion_status ph_fetch_totals(ph_workshop *w, double *totals, const double *from, int count,
                                 uint64_t largest);

/* Queues a reduction over the ranks, in device memory. */
static inline void ph_workshop_reduce(const ph_workshop *w, double *values, int count,
                                      parhelion_reduction reduction) {
    if (w->ranks.ranks > 1)
        ph_all_reduce(w->context, values, count, reduction);
}

/* Turns `count` lengths into count + 1 starts. `total`, unless NULL, gets the last. */
parhelion_status ph_scan_lengths(ph_workshop *w, int32_t *lengths, int32_t count, int32_t *total);
/* Sorts keys of at most `highest`, and `order` with them. */
parhelion_status ph_sort_keys(ph_workshop *w, uint64_t *keys, int32_t *order, int32_t count,
                              uint64_t highest);
/* Puts in `runs.lengths` where each of `run_count` runs starts, and where the last ends. */
parhelion_status ph_find_starts(ph_workshop *w, ph_runs_args runs, int32_t run_count);

#endif
