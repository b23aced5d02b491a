#include "solvers/sparse/matrix.h"

#include "core/move.h"
#include "solvers/sparse/intake.h"

#include <inttypes.h>

static int32_t own_rows(const ph_matrix *matrix) {
    return (int32_t)ph_partition_count(&matrix->rows, matrix->rows.rank);
}

/* ---- The pattern ---- */

static parhelion_status keep_as_given(ph_workshop *w, const ph_intake_args *given,
                                      ph_matrix *matrix, ph_folded *rows) {
    rows->groups = given->entries;
    PH_KEEP(w, rows->starts, given->lines + 1);
    PH_KEEP(w, rows->indices, given->entries);
    matrix->given = PH_KEEP(w, matrix->values, given->entries);
    PH_TRY(ph_ready(w));
    w->backend->copy(w->queue, rows->starts, given->starts,
                     (given->lines + 1) * (int64_t)sizeof(int32_t));
    w->backend->copy(w->queue, rows->indices, given->indices,
                     given->entries * (int64_t)sizeof(int32_t));
    return PARHELION_OK;
}

static parhelion_status rearrange(ph_workshop *w, ph_intake_args *given, ph_matrix *matrix,
                                  ph_folded *rows) {
    const int halves = matrix->symmetric ? 2 : 1;
    const ph_fold_args shape = {.span = given->columns, .parts = (uint64_t)halves, .pad = 1};
    PH_TRY(ph_check_count(w, (int64_t)halves * given->entries, "entries"));
    given->mirrors = matrix->symmetric;
    PH_BORROW(w, given->keys, (int64_t)halves * given->entries);
    PH_TRY(ph_ready(w));
    w->backend->pattern->key_entries(w->queue, given, given->entries);
    PH_TRY(ph_route_create(w, given->keys, halves * given->entries, given->entries,
                           (ph_key_space){&matrix->rows, shape.span * shape.parts},
                           &matrix->route));
    PH_TRY(ph_route_by_line(w, &matrix->route, &matrix->rows, shape, rows));
    matrix->given = matrix->route.items;
    matrix->halves = PH_KEEP(w, matrix->values, rows->groups);
    if (matrix->symmetric) {
        PH_KEEP(w, matrix->halves, 2 * (int64_t)rows->groups);
        PH_KEEP(w, matrix->findings, 1);
    }
    return ph_ready(w);
}

static parhelion_status make_rows(ph_workshop *w, const parhelion_pattern *pattern,
                                  ph_matrix *matrix) {
    ph_intake_args given;
    bool unsorted = false;
    PH_TRY(ph_take_pattern(w, pattern, &matrix->given_entries, &given, &unsorted));
    double moves =
        unsorted || pattern->by_columns || matrix->symmetric || given.lines != own_rows(matrix);
    PH_TRY(ph_partition_total_up(&w->ranks, PARHELION_OK, &moves, 1, 0));
    ph_folded rows = {0};
    PH_TRY(moves > 0 ? rearrange(w, &given, matrix, &rows)
                     : keep_as_given(w, &given, matrix, &rows));
    ph_arena_reset(&w->scratch);
    matrix->entries = rows.groups;
    matrix->by_row = (ph_lines){own_rows(matrix), rows.starts, rows.indices, matrix->values};
    return ph_localise(w, rows.indices, matrix->entries, &matrix->columns, &matrix->ghosts);
}

static parhelion_status make_columns(ph_workshop *w, ph_matrix *matrix) {
    const int32_t entries = matrix->entries, columns = ph_held_items(&matrix->ghosts);
    uint64_t *keys = NULL;
    int32_t *starts = NULL, *rows = NULL;
    ph_intake_args expansion = {.starts = (int32_t *)matrix->by_row.starts};
    PH_BORROW(w, keys, entries);
    PH_KEEP(w, starts, columns + 1);
    PH_KEEP(w, rows, entries);
    PH_KEEP(w, matrix->column_entries, entries);
    PH_TRY(ph_ready(w));
    w->backend->keys->widen(w->queue, keys, matrix->by_row.indices, entries);
    w->backend->keys->enumerate(w->queue, matrix->column_entries, 0, entries, entries);
    PH_TRY(ph_sort_keys(w, keys, matrix->column_entries, entries, (uint64_t)columns));
    PH_TRY(ph_find_starts(
        w, (ph_runs_args){.keys = keys, .count = entries, .unit = 1, .lengths = starts}, columns));
    expansion.line_of = (int32_t *)keys;
    w->backend->pattern->expand(w->queue, &expansion, matrix->by_row.count);
    w->backend->move->pack(w->queue, rows, expansion.line_of, matrix->column_entries, entries,
                           sizeof *rows);
    matrix->by_column = (ph_lines){columns, starts, rows, NULL};
    ph_arena_reset(&w->scratch);
    return PARHELION_OK;
}

static parhelion_status measure(ph_workshop *w, ph_matrix *matrix) {
    double *totals = NULL, longest[2], entries = matrix->entries;
    PH_BORROW(w, totals, 2);
    PH_TRY(ph_ready(w));
    w->backend->pattern->find_longest(w->queue, &matrix->by_row, matrix->by_row.count, totals);
    w->backend->pattern->find_longest(w->queue, &matrix->by_column, matrix->by_column.count,
                                      totals + 1);
    PH_TRY(ph_fetch_totals(w, longest, totals, 2, UINT64_MAX));
    PH_TRY(ph_partition_total_up(&w->ranks, PARHELION_OK, &entries, 1, 0));
    matrix->longest_row = (int32_t)fmax(0, longest[0]);
    matrix->longest_column = (int32_t)fmax(0, longest[1]);
    matrix->all_entries = (int64_t)entries;
    return PARHELION_OK;
}

parhelion_status ph_matrix_create(ph_workshop *w, const parhelion_pattern *pattern,
                                  ph_matrix *matrix) {
    PH_TRY(ph_partition_create(w->context, w->ranks.ranks > 1, &matrix->given_entries));
    PH_TRY(ph_partition_deal(&matrix->given_entries, PARHELION_OK, pattern->indices.shape[0]));
    PH_TRY(make_rows(w, pattern, matrix));
    if (!matrix->symmetric)
        PH_TRY(make_columns(w, matrix));
    return measure(w, matrix);
}

void ph_matrix_destroy(ph_matrix *matrix) {
    ph_partition_destroy(&matrix->rows);
    ph_partition_destroy(&matrix->columns);
    ph_partition_destroy(&matrix->given_entries);
}

/* ---- Values ---- */

static parhelion_status explain_asymmetry(parhelion_context *context, const ph_matrix *matrix,
                                          int64_t position, int exponent) {
    const ph_numbering *numbering = &matrix->ghosts.numbering;
    const int64_t row = numbering->first + (position >> 32), entry = position & UINT32_MAX;
    int32_t column = 0;
    double halves[2];
    PH_TRY(ph_copy_now(context, halves, matrix->halves + 2 * entry, sizeof halves));
    PH_TRY(ph_copy_now(context, &column, matrix->by_row.indices + entry, sizeof column));
    if (column < numbering->own)
        column += numbering->first;
    else
        PH_TRY(ph_copy_now(context, &column, numbering->ghost_indices + column - numbering->own,
                           sizeof column));
    if (column == row)
        return PH_FAIL(&context->error, PARHELION_ERROR_DATA,
                       "the matrix cannot be A'A: entry (%d, %d), counted from 0, is %g", column,
                       column, ldexp(halves[0], -exponent));
    return PH_FAIL(&context->error, PARHELION_ERROR_DATA,
                   "the matrix cannot be A'A, as its triangles disagree: entry (%" PRId64
                   ", %d), counted from 0, is %.15g, but entry (%d, %" PRId64 ") is %.15g",
                   row, column, ldexp(halves[0], -exponent), column, row,
                   ldexp(halves[1], -exponent));
}

static parhelion_status symmetrise(ph_workshop *w, ph_matrix *matrix, int exponent) {
    ph_symmetry_findings *on_device = matrix->findings, found;
    const ph_symmetry_args args = {.rows = matrix->by_row,
                                   .columns = matrix->ghosts.numbering,
                                   .halves = matrix->halves,
                                   .values = matrix->values,
                                   .signs = &on_device->signs,
                                   .fault = &on_device->fault};
    w->backend->fill(w->queue, on_device, 0, sizeof found);
    w->backend->values->find_triangles(w->queue, &args, args.rows.count,
                                       (double *)&on_device->signs);
    ph_workshop_reduce(w, (double *)&on_device->signs, 3, PARHELION_MAX);
    w->backend->values->symmetrise(w->queue, &args, args.rows.count, &on_device->signs.rounded);
    PH_TRY(ph_fetch(w, &found, on_device, sizeof found));
    const parhelion_status status =
        found.fault
            ? explain_asymmetry(w->context, matrix, ph_fault_position(found.fault), exponent)
            : PARHELION_OK;
    PH_TRY(ph_partition_total_up(&w->ranks, status, &found.signs.rounded, 1, UINT64_MAX));
    matrix->is_rounded = found.signs.rounded > 0 && !(found.signs.needs_double > 0);
    return PARHELION_OK;
}

parhelion_status ph_matrix_update(ph_workshop *w, ph_matrix *matrix, int exponent) {
    if (!matrix->route.starts)
        return PARHELION_OK;
    const ph_keyed_sum terms = ph_route_deliver(w->context, &matrix->route);
    w->backend->keys->sum(w->queue, &terms, matrix->halves, matrix->entries << matrix->symmetric);
    return matrix->symmetric ? symmetrise(w, matrix, exponent) : PARHELION_OK;
}
