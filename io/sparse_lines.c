#include "io/sparse_lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20, FIRST_CAPACITY = 1024 };

parhelion_status check_matrix_size(double rows, double columns, failure *why) {
    if (rows >= 1 && columns >= 1 && rows <= PARHELION_LSQ_LIMIT && columns <= PARHELION_LSQ_LIMIT)
        return PARHELION_OK;
    return FAIL_DATA(why,
                     "it claims to be %.15g x %.15g, and a matrix has 1 to %d rows and columns",
                     rows, columns, PARHELION_LSQ_LIMIT);
}

static parhelion_status check_entry_count(int64_t entries, failure *why) {
    if (entries > PARHELION_LSQ_LIMIT)
        return FAIL_DATA(why, "a rank holds at most %d entries; use more ranks",
                         PARHELION_LSQ_LIMIT);
    return PARHELION_OK;
}

/* Faulting small pages in takes longer than reading a cached file into them. */
parhelion_status allocate_items(int64_t count, int64_t item_bytes, void **items, failure *why) {
    const size_t bytes = (size_t)(count > 0 ? count : 1) * (size_t)item_bytes;
    const bool is_huge = bytes >= HUGE_PAGE_BYTES;
    if (posix_memalign(items, is_huge ? HUGE_PAGE_BYTES : sizeof(double), bytes) != 0)
        return FAIL_MEMORY(why, "no memory for an array of %zu bytes", bytes);
    if (is_huge)
        madvise(*items, bytes, MADV_HUGEPAGE);
    return PARHELION_OK;
}

int64_t sparse_lines_bytes(int64_t lines, int64_t entries) {
    return (lines + 1 + entries) * (int64_t)sizeof(int32_t) + entries * (int64_t)sizeof(double);
}

parhelion_status sparse_lines_allocate_starts(sparse_lines *part, failure *why) {
    return allocate_items(part->lines.count + 1, sizeof *part->starts, (void **)&part->starts, why);
}

parhelion_status sparse_lines_allocate_entries(sparse_lines *part, int64_t entries, failure *why) {
    TRY(check_entry_count(entries, why));
    part->entries = entries;
    TRY(allocate_items(entries, sizeof *part->indices, (void **)&part->indices, why));
    return allocate_items(entries, sizeof *part->values, (void **)&part->values, why);
}

int64_t sparse_lines_line_of(const sparse_lines *part, int64_t entry) {
    int64_t line = 0;
    while (part->starts[line + 1] <= entry)
        line++;
    return part->lines.first + line;
}

void sparse_lines_drop_zeros(sparse_lines *part) {
    int32_t kept = 0, entry = 0;
    for (int64_t line = 1; line <= part->lines.count; line++) {
        for (; entry < part->starts[line]; entry++) {
            const double value = part->values[entry];
            part->indices[kept] = part->indices[entry];
            part->values[kept] = value;
            kept += value != 0;
        }
        part->starts[line] = kept;
    }
    part->entries = kept;
}

void sparse_lines_free_pattern(sparse_lines *part) {
    free(part->starts);
    free(part->indices);
    part->starts = part->indices = NULL;
}

void sparse_lines_free(sparse_lines *part) {
    sparse_lines_free_pattern(part);
    free(part->values);
    part->values = NULL;
}

static parhelion_status grow(entry_list *list, failure *why) {
    TRY(check_entry_count(list->count, why));
    const int64_t capacity = FIRST_CAPACITY + list->capacity + list->capacity / 2;
    loose_entry *items = realloc(list->items, (size_t)capacity * sizeof *items);
    if (!items)
        return FAIL_MEMORY(why, "no memory for %" PRId64 " entries", capacity);
    list->items = items;
    list->capacity = capacity;
    return PARHELION_OK;
}

parhelion_status entry_list_add(entry_list *list, int64_t line, int64_t index, double value,
                                failure *why) {
    if (value == 0)
        return PARHELION_OK;
    if (list->count == list->capacity)
        TRY(grow(list, why));
    list->items[list->count++] = (loose_entry){(int32_t)line, (int32_t)index, value};
    return PARHELION_OK;
}

/* A counting sort. Each line fills from its end, which leaves its start behind. */
parhelion_status sparse_lines_from_list(const entry_list *list, sparse_lines *part, failure *why) {
    TRY(sparse_lines_allocate_starts(part, why));
    TRY(sparse_lines_allocate_entries(part, list->count, why));
    int32_t *starts = part->starts;
    memset(starts, 0, (size_t)(part->lines.count + 1) * sizeof *starts);
    for (int64_t i = 0; i < list->count; i++)
        starts[list->items[i].line - part->lines.first]++;
    for (int64_t line = 0; line < part->lines.count; line++)
        starts[line + 1] += starts[line];
    for (int64_t i = list->count - 1; i >= 0; i--) {
        const loose_entry entry = list->items[i];
        const int32_t place = --starts[entry.line - part->lines.first];
        part->indices[place] = entry.index;
        part->values[place] = entry.value;
    }
    return PARHELION_OK;
}
