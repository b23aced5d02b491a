#include "solvers/sparse/intake.h"

#include "core/array.h"

#include <inttypes.h>

static parhelion_status check_indices(ph_error *error, const char *name,
                                      const parhelion_array *array) {
    if (!ph_is_index(array) || array->axes != 1)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "the pattern's %s must be an int32 or int64 array with one axis", name);
    PH_TRY(ph_check_descriptor(error, name, array));
    if (array->shape[0] > PARHELION_LSQ_LIMIT)
        return PH_FAIL(error, PARHELION_ERROR_MEMORY,
                       "a rank has %" PRId64
                       " of the matrix's %s, and the limit is %d: use more ranks",
                       array->shape[0], name, PARHELION_LSQ_LIMIT);
    return ph_check_against_layout(error, name, array, array);
}

parhelion_status ph_check_pattern(ph_error *error, const parhelion_pattern *pattern) {
    if (PH_MIN(pattern->rows, pattern->columns) < 0 ||
        PH_MAX(pattern->rows, pattern->columns) > PARHELION_LSQ_LIMIT)
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "the matrix is %" PRId64 "x%" PRId64 ", but each side must be from 0 to %d",
                       pattern->rows, pattern->columns, PARHELION_LSQ_LIMIT);
    PH_TRY(check_indices(error, "starts", &pattern->starts));
    PH_TRY(check_indices(error, "indices", &pattern->indices));
    if (pattern->starts.shape[0] == 0)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "the pattern's starts must have one number more than it has lines");
    return PARHELION_OK;
}

typedef struct intake {
    ph_workshop *w;
    const parhelion_pattern *pattern;
    ph_intake_args *args;
    ph_pool stages;
    ph_partition lines;
    ph_pattern_findings found;
} intake;

static const char *line_name(bool is_column) {
    return is_column ? "column" : "row";
}

static ph_given_indices stage(intake *in, const parhelion_array *array) {
    const ph_stage staged = ph_stage_for(&in->stages, array);
    ph_stage_in(in->w->context, &staged, array);
    return (ph_given_indices){ph_staged_data(&staged, array), array->strides[0],
                              array->type == PARHELION_INT64};
}

/* Only for messages, so a failure to read shows as zero. */
static int64_t peek(const intake *in, const ph_given_indices *array, int64_t i) {
    int64_t wide = 0;
    int32_t narrow = 0;
    const int64_t size = array->wide ? sizeof wide : sizeof narrow;
    (void)ph_copy_now(in->w->context, array->wide ? (void *)&wide : &narrow,
                      (const char *)array->data + i * array->stride * size, size);
    return wide + narrow;
}

static parhelion_status judge_starts(const intake *in) {
    if (!in->found.bad_start)
        return PARHELION_OK;
    const ph_intake_args *args = in->args;
    const int64_t line = ph_fault_position(in->found.bad_start);
    const int64_t start = peek(in, &args->given_starts, line);
    const char *name = line_name(in->pattern->by_columns);
    ph_error *error = &in->w->context->error;
    if (line > 0 && start < peek(in, &args->given_starts, line - 1))
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "the matrix's starts go backwards: %s %" PRId64 " starts at %" PRId64
                       " and ends at %" PRId64,
                       name, args->first_line + line - 1, peek(in, &args->given_starts, line - 1),
                       start);
    return PH_FAIL(error, PARHELION_ERROR_DATA,
                   "the matrix's starts must run from 0 to its %d entries, but %s %" PRId64
                   " %s at %" PRId64,
                   args->entries, name, args->first_line + PH_MAX(0, line - 1),
                   line > 0 ? "ends" : "starts", start);
}

static parhelion_status judge_indices(const intake *in, int64_t first_entry) {
    if (!in->found.bad_index)
        return PARHELION_OK;
    const ph_intake_args *args = in->args;
    const int64_t entry = ph_fault_position(in->found.bad_index);
    const int64_t line =
        args->first_line + peek(in, &(ph_given_indices){args->line_of, 1, false}, entry);
    const bool by_columns = in->pattern->by_columns;
    return PH_FAIL(&in->w->context->error, PARHELION_ERROR_DATA,
                   "entry %" PRId64 " of the matrix, in %s %" PRId64 ", has the index %" PRId64
                   ", but there are %d %ss",
                   first_entry + entry, line_name(by_columns), line,
                   peek(in, &args->given_indices, entry), args->span, line_name(!by_columns));
}

static parhelion_status count_lines(intake *in) {
    const parhelion_pattern *pattern = in->pattern;
    const int64_t expected = pattern->by_columns ? pattern->columns : pattern->rows;
    PH_TRY(ph_partition_create(in->w->context, in->w->ranks.ranks > 1, &in->lines));
    PH_TRY(ph_partition_deal(&in->lines, PARHELION_OK, pattern->starts.shape[0] - 1));
    if (ph_partition_total(&in->lines) == expected)
        return PARHELION_OK;
    return PH_FAIL(&in->w->context->error, PARHELION_ERROR_DATA,
                   "the matrix has %" PRId64 " %ss, but starts for %" PRId64, expected,
                   line_name(pattern->by_columns), ph_partition_total(&in->lines));
}

static parhelion_status take(intake *in, const ph_partition *entries) {
    ph_workshop *w = in->w;
    const parhelion_pattern *pattern = in->pattern;
    ph_intake_args *args = in->args;
    PH_TRY(count_lines(in));
    *args =
        (ph_intake_args){.given_starts = stage(in, &pattern->starts),
                         .given_indices = stage(in, &pattern->indices),
                         .lines = (int32_t)pattern->starts.shape[0] - 1,
                         .entries = (int32_t)pattern->indices.shape[0],
                         .first_line = (int32_t)in->lines.firsts[in->lines.rank],
                         .span = (int32_t)(pattern->by_columns ? pattern->rows : pattern->columns),
                         .columns = (uint64_t)pattern->columns,
                         .by_columns = pattern->by_columns};
    PH_TRY(ph_partition_agree(&w->ranks, in->stages.status));
    PH_BORROW(w, args->starts, args->lines + 1);
    PH_BORROW(w, args->indices, args->entries);
    PH_BORROW(w, args->line_of, args->entries);
    PH_BORROW(w, args->findings, 1);
    PH_TRY(ph_ready(w));
    w->backend->fill(w->queue, args->findings, 0, sizeof *args->findings);
    w->backend->pattern->take_starts(w->queue, args, args->lines + 1);
    PH_TRY(ph_fetch(w, &in->found, args->findings, sizeof in->found));
    PH_TRY(ph_partition_agree(&w->ranks, judge_starts(in)));
    w->backend->pattern->expand(w->queue, args, args->lines);
    w->backend->pattern->take_indices(w->queue, args, args->entries);
    PH_TRY(ph_fetch(w, &in->found, args->findings, sizeof in->found));
    return ph_partition_agree(&w->ranks, judge_indices(in, entries->firsts[entries->rank]));
}

parhelion_status ph_take_pattern(ph_workshop *w, const parhelion_pattern *pattern,
                                 const ph_partition *entries, ph_intake_args *args,
                                 bool *unsorted) {
    intake in = {.w = w,
                 .pattern = pattern,
                 .args = args,
                 .stages = {.context = w->context, .own_memory = w->backend->own_memory}};
    const parhelion_status status = take(&in, entries);
    *unsorted = in.found.unsorted;
    ph_pool_release(&in.stages);
    ph_partition_destroy(&in.lines);
    return status;
}
