#include "lsq_support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

lsq_form any_form(void) {
    const int bits = pick(0, 7);
    return (lsq_form){bits & 1, bits & 2, bits & 4};
}

/* Some ranks get nothing. */
static parhelion_range random_share(int total) {
    const int size = test_ranks ? test_ranks->size : 1, rank = test_ranks ? test_ranks->rank : 0;
    const int dice = pick(0, 1 << 20);
    parhelion_range share = {0, 0};
    for (int other = 0; other <= rank; other++) {
        share.first += share.count;
        const int64_t left = total - share.first;
        share.count = other == size - 1 ? left : left * (dice >> 2 * other & 3) / 4;
    }
    return share;
}

static int by_place(const void *a, const void *b) {
    const entry *p = a, *q = b;
    return p->row != q->row ? p->row - q->row : p->column - q->column;
}

static parhelion_array index_array(const int64_t *values, int64_t count, bool wide) {
    int32_t *narrow = temporary(count * (int64_t)sizeof *narrow);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (int32_t)values[i];
    return parhelion_dense(wide ? (void *)values : narrow, wide ? PARHELION_INT64 : PARHELION_INT32,
                           PARHELION_HOST, 1, &count);
}

static void compress(const sparse_problem *problem, lsq_form form, parhelion_range lines,
                     parhelion_lsq_options *options) {
    entry *own = temporary(problem->count * (int64_t)sizeof *own);
    int64_t count = 0, *starts = temporary((lines.count + 2) * (int64_t)sizeof *starts);
    for (int i = 0; i < problem->count; i++) {
        const entry e = problem->entries[i];
        const int line = (form.by_columns ? e.column : e.row) - (int)lines.first;
        if (line < 0 || line >= lines.count)
            continue;
        own[count++] = (entry){line, form.by_columns ? e.row : e.column, e.value};
        starts[line + 2]++;
    }
    if (form.sorted)
        qsort(own, (size_t)count, sizeof *own, by_place);
    for (int64_t line = 1; line <= lines.count; line++)
        starts[line + 1] += starts[line];
    int64_t *indices = temporary(count * (int64_t)sizeof *indices);
    double *values = doubles(count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = starts[own[i].row + 1]++;
        indices[place] = own[i].column;
        values[place] = own[i].value;
    }
    options->pattern = (parhelion_pattern){problem->rows, problem->columns, form.by_columns,
                                           index_array(starts, lines.count + 1, form.wide_indices),
                                           index_array(indices, count, form.wide_indices)};
    options->layout.values = parhelion_dense(values, PARHELION_FLOAT64, PARHELION_HOST, 1, &count);
}

static parhelion_array rows_of(double *values, parhelion_range rows, int sides) {
    parhelion_array array =
        parhelion_dense(values + rows.first * sides, PARHELION_FLOAT64, PARHELION_HOST,
                        sides == 1 ? 1 : 2, (int64_t[]){rows.count, sides});
    array.offset[0] = rows.first;
    return array;
}

parhelion_lsq_options lsq_options_of(const sparse_problem *problem, lsq_form form) {
    parhelion_lsq_options options = parhelion_lsq_defaults();
    const parhelion_range rows = random_share(problem->rows),
                          any_rows = random_share(problem->rows);
    const parhelion_range columns = problem->normal ? rows : random_share(problem->columns);
    compress(problem, form,
             form.by_columns ? random_share(problem->columns)
             : chance(0.8)   ? rows
                             : any_rows,
             &options);
    options.shared = true;
    options.normal = problem->normal;
    options.damping = problem->damping;
    options.layout.rhs = rows_of(problem->rhs, rows, problem->sides);
    options.layout.x =
        rows_of(doubles((int64_t)problem->columns * problem->sides), columns, problem->sides);
    if (problem->guess)
        options.layout.guess = rows_of(problem->guess, columns, problem->sides);
    return options;
}

lsq_result execute_lsq(parhelion_lsq_plan *plan, const parhelion_lsq_options *options) {
    const parhelion_array *x = &options->layout.x;
    const int64_t sides = x->axes == 2 ? x->shape[1] : 1, count = options->pattern.columns * sides;
    lsq_result result = {.x = doubles(count)};
    result.status = parhelion_lsq_execute(plan, &options->layout, &result.report);
    memcpy(result.x + x->offset[0] * sides, x->data,
           sizeof(double) * (size_t)(x->shape[0] * sides));
    if (test_ranks)
        assert_ok(test_ranks->all_reduce(test_ranks, result.x, count, PARHELION_SUM));
    return result;
}

lsq_result try_lsq(const parhelion_lsq_options *options) {
    parhelion_lsq_plan *plan = NULL;
    lsq_result result = {.status = parhelion_lsq_create(context, options, &plan)};
    if (result.status == PARHELION_OK)
        result = execute_lsq(plan, options);
    parhelion_lsq_destroy(plan);
    return result;
}

void assert_solved(const sparse_problem *problem, lsq_result result, const double *expected,
                   double tolerance) {
    const int64_t count = (int64_t)problem->columns * problem->sides;
    assert_ok(result.status);
    assert_string_equal(parhelion_stop_reason_name(result.report.stop_reason), "converged");
    double largest = 1e-3;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(expected[i]));
    assert_near(result.x, expected, count, tolerance * largest);
    const double norm = residual_norm_of(problem, result.x);
    if (!problem->normal)
        assert_near(&result.report.residual_norm, &norm, 1, 1e-8 * (norm + largest));
}
