/* Reads a matrix as sparse lines or as dense rows, whichever of the two its file stores. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/matrix.h"

enum { BLOCK_VALUES = 1 << 21 };

/* ---- From a dense array ---- */

static int64_t block_rows(const stored_matrix *stored, int64_t rows_left) {
    const int64_t most = 1 + BLOCK_VALUES / stored->columns;
    return rows_left < most ? rows_left : most;
}

static double dense_bytes(const matrix_input *input, int64_t rows) {
    return (double)rows * (double)input->stored.columns * sizeof(double) +
           (double)source_scratch_bytes(&input->origin, rows);
}

static parhelion_status read_dense(matrix_input *input, parhelion_range rows, void *values,
                                   failure *why) {
    const frame_rows wanted = {
        .first_row = rows.first, .rows = rows.count, .type = PARHELION_FLOAT64, .values = values};
    return source_read(&input->origin, wanted, why);
}

static parhelion_status list_block(const matrix_input *input, parhelion_range rows,
                                   const double *values, entry_list *list, failure *why) {
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        for (int64_t column = 0; column < input->stored.columns; column++, values++) {
            if (!isfinite(*values))
                return FAIL_DATA(why, "%s: %s, at row %" PRId64 ", column %" PRId64 ", is %s",
                                 input->path, input->stored.name, row, column,
                                 non_finite_name(*values));
            TRY(entry_list_add(list, row, column, *values, why));
        }
    }
    return PARHELION_OK;
}

static parhelion_status compress_rows(matrix_input *input, sparse_lines *part, double **block,
                                      entry_list *list, failure *why) {
    const stored_matrix *stored = &input->stored;
    const int64_t end = part->lines.first + part->lines.count;
    TRY(allocate_items(block_rows(stored, part->lines.count) * stored->columns, sizeof **block,
                       (void **)block, why));
    for (parhelion_range rows = {part->lines.first, 0}; rows.first < end;
         rows.first += rows.count) {
        rows.count = block_rows(stored, end - rows.first);
        TRY(read_dense(input, rows, *block, why));
        TRY(list_block(input, rows, *block, list, why));
    }
    return sparse_lines_from_list(list, part, why);
}

/* ---- Lines ---- */

static parhelion_status estimate_entries(matrix_input *input, parhelion_range lines,
                                         double *entries, failure *why) {
    const double all = (double)input->stored.entries;
    *entries = all * (double)lines.count / (double)line_count(&input->stored);
    if (!matrix_counts_entries(input))
        return PARHELION_OK;
    int64_t first = 0, end = 0;
    TRY(input->reader->entries_before(input->handle, lines.first, &first, why));
    TRY(input->reader->entries_before(input->handle, lines.first + lines.count, &end, why));
    *entries = fmin(fmax((double)end - (double)first, 0), all);
    return PARHELION_OK;
}

parhelion_status matrix_lines_memory(matrix_input *input, parhelion_range lines, double *bytes,
                                     failure *why) {
    const stored_matrix *stored = &input->stored;
    double entries = 0;
    TRY_IN(estimate_entries(input, lines, &entries, why), why, "%s", input->path);
    *bytes += (double)sparse_lines_bytes(lines.count, (int64_t)entries) +
              entries * (double)stored->entry_bytes;
    *bytes += stored->dense ? dense_bytes(input, block_rows(stored, lines.count))
                            : (double)stored->reader_bytes;
    return PARHELION_OK;
}

parhelion_status matrix_read_lines(matrix_input *input, sparse_lines *part, failure *why) {
    if (!input->stored.dense) {
        TRY_IN(input->reader->read(input->handle, part, why), why, "%s", input->path);
        return PARHELION_OK;
    }
    double *block = NULL;
    entry_list list = {0};
    const parhelion_status status = compress_rows(input, part, &block, &list, why);
    free(block);
    free(list.items);
    return status;
}

/* ---- Rows ---- */

static parhelion_range lines_with_rows(const stored_matrix *stored, parhelion_range rows) {
    return stored->by_columns ? (parhelion_range){0, stored->columns} : rows;
}

static void expand(const stored_matrix *stored, const sparse_lines *part, parhelion_range rows,
                   double *values) {
    memset(values, 0, (size_t)(rows.count * stored->columns) * sizeof *values);
    for (int64_t i = 0; i < part->lines.count; i++) {
        for (int64_t entry = part->starts[i]; entry < part->starts[i + 1]; entry++) {
            const int64_t line = part->lines.first + i, index = part->indices[entry];
            const int64_t row = stored->by_columns ? index : line;
            const int64_t column = stored->by_columns ? line : index;
            if (range_holds(rows, row))
                values[(row - rows.first) * stored->columns + column] += part->values[entry];
        }
    }
}

parhelion_status matrix_rows_memory(matrix_input *input, parhelion_range rows, double *bytes,
                                    failure *why) {
    const stored_matrix *stored = &input->stored;
    if (stored->dense) {
        *bytes += dense_bytes(input, rows.count);
        return PARHELION_OK;
    }
    *bytes += (double)rows.count * (double)stored->columns * sizeof(double);
    return matrix_lines_memory(input, lines_with_rows(stored, rows), bytes, why);
}

parhelion_status matrix_read_rows(matrix_input *input, parhelion_range rows, double *values,
                                  failure *why) {
    if (input->stored.dense)
        return read_dense(input, rows, values, why);
    sparse_lines part = {.lines = lines_with_rows(&input->stored, rows)};
    const parhelion_status status = matrix_read_lines(input, &part, why);
    if (status == PARHELION_OK)
        expand(&input->stored, &part, rows, values);
    sparse_lines_free(&part);
    return status;
}
