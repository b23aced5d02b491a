/* Reads and checks some lines of a sparse group, straight into the arrays that the library gets. */
#include <inttypes.h>
#include <math.h>

#include "io/hdf5_sparse.h"

/* A block is checked while it is still in the cache. */
enum { STARTS_BLOCK = 1 << 13, ENTRIES_BLOCK = 1 << 16 };

static int64_t block_length(int64_t left, int64_t most) {
    return left < most ? left : most;
}

static parhelion_status read_run(const sparse_member *member, int64_t first, int64_t count,
                                 parhelion_type type, void *values, failure *why) {
    const slab box = {.start = {first}, .count = {count}};
    TRY_IN(hdf5_read_slab(member->dataset, &box, type, values, why), why, "%s", member->name);
    return PARHELION_OK;
}

parhelion_status sparse_group_entries_before(void *file, int64_t line, int64_t *entries,
                                             failure *why) {
    const sparse_group *group = file;
    return read_run(&group->starts, line, 1, PARHELION_INT64, entries, why);
}

/* ---- The starts of the lines ---- */

static parhelion_status refuse_start(const sparse_group *group, int64_t line, int64_t start,
                                     int64_t previous, failure *why) {
    const char *fault = start < previous ? pool_format("goes backwards from %" PRId64, previous)
                                         : pool_format("lies beyond the %" PRId64 " entries",
                                                       group->matrix.entries);
    return FAIL_DATA(why, "%s[%" PRId64 "] is %" PRId64 ", so the end of %s %" PRId64 " %s",
                     group->starts.name, line, start, line_word(group->matrix.by_columns), line - 1,
                     fault);
}

/* Also finds which of the file's entries the lines have. */
static parhelion_status read_starts(const sparse_group *group, sparse_lines *part,
                                    parhelion_range *entries, failure *why) {
    int64_t block[STARTS_BLOCK], first = 0, previous = 0;
    for (int64_t done = 0; done <= part->lines.count; done += STARTS_BLOCK) {
        const int64_t line = part->lines.first + done;
        const int64_t count = block_length(part->lines.count + 1 - done, STARTS_BLOCK);
        TRY(read_run(&group->starts, line, count, PARHELION_INT64, block, why));
        first = done == 0 ? block[0] : first;
        for (int64_t i = 0; i < count; i++) {
            if (block[i] < previous || block[i] > group->matrix.entries)
                return refuse_start(group, line + i, block[i], previous, why);
            previous = block[i];
            part->starts[done + i] = (int32_t)(previous - first);
        }
    }
    *entries = (parhelion_range){first, previous - first};
    return PARHELION_OK;
}

/* ---- The entries ---- */

typedef struct entry_run {
    const sparse_group *group;
    sparse_lines *part;
    int64_t first; /* in the file, of the part's first entry */
    int64_t span;  /* the length of a line */
    bool has_zeros;
} entry_run;

static parhelion_status refuse_index(const entry_run *run, int64_t entry, failure *why) {
    const sparse_group *group = run->group;
    const bool by_columns = group->matrix.by_columns;
    int64_t index = 0; /* which 32 bits may not have held */
    TRY(read_run(&group->indices, run->first + entry, 1, PARHELION_INT64, &index, why));
    return FAIL_DATA(
        why,
        "%s[%" PRId64 "], in %s %" PRId64 ", is %" PRId64 ", but the %ss run from 0 to %" PRId64,
        group->indices.name, run->first + entry, line_word(by_columns),
        sparse_lines_line_of(run->part, entry), index, line_word(!by_columns), run->span - 1);
}

static parhelion_status refuse_value(const entry_run *run, int64_t entry, failure *why) {
    const bool by_columns = run->group->matrix.by_columns;
    const int64_t line = sparse_lines_line_of(run->part, entry), index = run->part->indices[entry];
    return FAIL_DATA(why, "%s[%" PRId64 "], at row %" PRId64 ", column %" PRId64 ", is %s",
                     run->group->values.name, run->first + entry, by_columns ? index : line,
                     by_columns ? line : index, non_finite_name(run->part->values[entry]));
}

static parhelion_status read_block(entry_run *run, int64_t done, int64_t count, failure *why) {
    const sparse_group *group = run->group;
    int32_t *indices = run->part->indices + done;
    double *values = run->part->values + done;
    TRY(read_run(&group->indices, run->first + done, count, PARHELION_INT32, indices, why));
    TRY(read_run(&group->values, run->first + done, count, PARHELION_FLOAT64, values, why));
    for (int64_t i = 0; i < count; i++) {
        if ((uint32_t)indices[i] >= run->span)
            return refuse_index(run, done + i, why);
        if (!isfinite(values[i]))
            return refuse_value(run, done + i, why);
        if (values[i] == 0)
            run->has_zeros = true;
    }
    return PARHELION_OK;
}

parhelion_status sparse_group_read(void *file, sparse_lines *part, failure *why) {
    const sparse_group *group = file;
    const stored_matrix *matrix = &group->matrix;
    parhelion_range entries = {0};
    TRY(sparse_lines_allocate_starts(part, why));
    TRY(read_starts(group, part, &entries, why));
    TRY(sparse_lines_allocate_entries(part, entries.count, why));
    entry_run run = {.group = group,
                     .part = part,
                     .first = entries.first,
                     .span = matrix->by_columns ? matrix->rows : matrix->columns};
    for (int64_t done = 0; done < entries.count; done += ENTRIES_BLOCK)
        TRY(read_block(&run, done, block_length(entries.count - done, ENTRIES_BLOCK), why));
    if (run.has_zeros)
        sparse_lines_drop_zeros(part);
    return PARHELION_OK;
}
