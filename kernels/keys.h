/* Kernels on lists of keys, from which plans for sparse sums and halos are made. */
#ifndef PH_KEYS_H
#define PH_KEYS_H

#include "kernels/launch.h"

/* Sorted keys fall into runs of one value of key / unit. */
typedef struct ph_runs_args {
    const uint64_t *keys;
    int32_t count;
    uint64_t unit, first; /* `first` is the value of the run that `lengths` starts with */
    const int32_t *ranks; /* if not NULL, a length is the difference of these over its run */
    int32_t *lengths;
} ph_runs_args;

/* Sorted keys of the form (line * span + index) * parts + part become a compressed matrix, with one
 * slot for each different line and index. A line's slots come in groups of `pad`. */
typedef struct ph_fold_args {
    uint64_t *keys; /* become slot * parts + part */
    uint64_t span, parts, first_line;
    int pad;
    const int32_t *ranks;       /* how many different slots come before each key */
    const int32_t *slot_starts; /* of each line, without the padding */
    int32_t *starts;            /* of each line, in groups */
    int32_t *indices;           /* padding points to its own line */
} ph_fold_args;

/* A rank owns the `own` indices from `first` on, and has ghosts of some others. */
typedef struct ph_numbering {
    int32_t first, own, ghosts;
    const int32_t *ghost_indices; /* rising */
} ph_numbering;

typedef struct ph_localise_args {
    ph_numbering numbering;
    int32_t *indices;
    int32_t *ranks;
    uint64_t *keys;
} ph_localise_args;

/* out[slot] is the sum of items[order[k]], for k from starts[slot] to starts[slot + 1]. */
typedef struct ph_keyed_sum {
    const int32_t *starts, *order;
    const double *items;
} ph_keyed_sum;

/* Ghosts that came back to their owner, as `width` numbers each. */
typedef struct ph_return_args {
    const double *arrived;
    const int32_t *order, *targets; /* the arrivals by rising target, and each one's target */
    int32_t count;
    int width;
    bool adds; /* or replaces */
    double *items;
    double *lost; /* unless NULL, gains what rounding takes from each sum */
} ph_return_args;

typedef struct ph_keys_kernels {
    /* numbers[i] = first + i % period */
    void (*enumerate)(ph_queue *queue, int32_t *numbers, int first, int period, int count);
    void (*widen)(ph_queue *queue, uint64_t *keys, const int32_t *indices, int count);
    /* indices[i] = keys[i] - first */
    void (*narrow)(ph_queue *queue, int32_t *indices, const uint64_t *keys, uint64_t first,
                   int count);
    /* Replaces each limit by the number of sorted keys below it. */
    void (*search)(ph_queue *queue, const uint64_t *keys, int count, uint64_t *limits,
                   int limit_count);
    void (*mark_runs)(ph_queue *queue, const ph_runs_args *args); /* lengths[i]: key i starts one */
    void (*measure_runs)(ph_queue *queue,
                         const ph_runs_args *args); /* `lengths` start from zeros */

    void (*count_groups)(ph_queue *queue, const ph_fold_args *args, int lines); /* into `starts` */
    void (*fold)(ph_queue *queue, const ph_fold_args *args, int lines, int keys);

    void (*mark_ghosts)(ph_queue *queue, const ph_localise_args *args, int count); /* in `ranks` */
    void (*list_ghosts)(ph_queue *queue, const ph_localise_args *args, int count); /* in `keys` */
    /* indices[ranks[i]] = keys[i], for the keys that start a run */
    void (*list_runs)(ph_queue *queue, const ph_localise_args *args, int count);
    void (*localise)(ph_queue *queue, const ph_localise_args *args, int count);

    void (*sum)(ph_queue *queue, const ph_keyed_sum *terms, double *out, int slots);
    void (*add)(ph_queue *queue, double *to, const double *from, int count, int width);
    void (*take_back)(ph_queue *queue, const ph_return_args *args);
} ph_keys_kernels;

PH_ANYWHERE int32_t ph_global_index(const ph_numbering *numbering, int32_t local) {
    return local < numbering->own ? numbering->first + local
                                  : numbering->ghost_indices[local - numbering->own];
}

PH_ANYWHERE double ph_slot_sum(const ph_keyed_sum *terms, int64_t slot) {
    double sum = 0;
    for (int k = terms->starts[slot], end = terms->starts[slot + 1]; k < end; k++)
        sum += terms->items[terms->order[k]];
    return sum;
}

PH_DECLARE_TABLE ph_keys_kernels ph_keys_table;

#endif
