/* Some lines of a sparse matrix in memory, as the library takes them. */
#ifndef PARHELION_IO_SPARSE_LINES_H
#define PARHELION_IO_SPARSE_LINES_H

#include <math.h>

#include "io/failure.h"

/* Starts zeroed, but for `lines`, and must be freed even after a failure. Once it is read, every
 * index is in range, and every value is finite and not zero. */
typedef struct sparse_lines {
    parhelion_range lines;
    int64_t entries;
    int32_t *starts; /* lines.count + 1, from 0 */
    int32_t *indices;
    double *values;
} sparse_lines;

static inline bool range_holds(parhelion_range range, int64_t item) {
    return item >= range.first && item < range.first + range.count;
}

static inline const char *non_finite_name(double value) {
    return isnan(value) ? "NaN" : "infinite";
}

/* Fails unless a matrix of this size can be solved. */
parhelion_status check_matrix_size(double rows, double columns, failure *why);
/* For arrays as large as a matrix, which go back with free(). */
parhelion_status allocate_items(int64_t count, int64_t item_bytes, void **items, failure *why);

int64_t sparse_lines_bytes(int64_t lines, int64_t entries);
parhelion_status sparse_lines_allocate_starts(sparse_lines *part, failure *why);
parhelion_status sparse_lines_allocate_entries(sparse_lines *part, int64_t entries, failure *why);
/* The line of the whole matrix that holds this entry of the part. */
int64_t sparse_lines_line_of(const sparse_lines *part, int64_t entry);
void sparse_lines_drop_zeros(sparse_lines *part);
/* Keeps the values. */
void sparse_lines_free_pattern(sparse_lines *part);
void sparse_lines_free(sparse_lines *part);

/* ---- Entries that arrive in any order ---- */

typedef struct loose_entry {
    int32_t line, index;
    double value;
} loose_entry;

/* Starts zeroed. Its items go back with free(). */
typedef struct entry_list {
    int64_t count, capacity;
    loose_entry *items;
} entry_list;

/* Leaves out a zero. */
parhelion_status entry_list_add(entry_list *list, int64_t line, int64_t index, double value,
                                failure *why);
/* All entries lie in the part's lines. Those of one line keep their order. */
parhelion_status sparse_lines_from_list(const entry_list *list, sparse_lines *part, failure *why);

#endif
