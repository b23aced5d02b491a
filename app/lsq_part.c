/* What one rank reads of an `lsq` job, and how the library is told of it. */
#include <stdlib.h>

#include "app/lsq.h"

#define TRY_INPUT(call, index, why) TRY_IN(call, why, "%s", lsq_input_names[index])

/* ---- Dividing ---- */

/* The library moves least if a rank has the same rows of the matrix as of `rhs`. */
static parhelion_status choose_runs(lsq_problem *problem, team ranks, lsq_part *part,
                                    failure *why) {
    matrix_input *matrix = &problem->inputs[LSQ_MATRIX];
    if (problem->settings->normal) {
        part->matrix.lines = part->rhs_rows = part->x_rows;
        return PARHELION_OK;
    }
    TRY_INPUT(matrix_share_lines(matrix, ranks, &part->matrix.lines, why), LSQ_MATRIX, why);
    part->rhs_rows = matrix->stored.by_columns
                         ? parhelion_share(matrix->stored.rows, ranks.rank, ranks.size)
                         : part->matrix.lines;
    return PARHELION_OK;
}

static parhelion_status add_memory(lsq_problem *problem, const lsq_part *part, double *bytes,
                                   failure *why) {
    matrix_input *inputs = problem->inputs;
    TRY_INPUT(matrix_lines_memory(&inputs[LSQ_MATRIX], part->matrix.lines, bytes, why), LSQ_MATRIX,
              why);
    TRY_INPUT(matrix_rows_memory(&inputs[LSQ_RHS], part->rhs_rows, bytes, why), LSQ_RHS, why);
    if (inputs[LSQ_GUESS].path)
        TRY_INPUT(matrix_rows_memory(&inputs[LSQ_GUESS], part->x_rows, bytes, why), LSQ_GUESS, why);
    *bytes += (double)(part->x_rows.count * problem->x.shape[1]) *
              (double)parhelion_type_size(problem->x.type);
    return PARHELION_OK;
}

parhelion_status lsq_part_choose(session *run, lsq_problem *problem, parhelion_range x_rows,
                                 lsq_part *part, failure *why) {
    const team all = run->ranks->all;
    double bytes = 0;
    part->x_rows = x_rows;
    TRY_ALL(all, choose_runs(problem, all, part, why), why);
    TRY_ALL(all, add_memory(problem, part, &bytes, why), why);
    return session_require_host_bytes(run, bytes, why);
}

/* ---- Reading ---- */

static parhelion_array host_vector(void *data, parhelion_type type, int64_t length) {
    return parhelion_dense(data, type, PARHELION_HOST, 1, &length);
}

static parhelion_lsq_options make_options(const lsq_problem *problem, const sparse_lines *lines) {
    const lsq_settings *settings = problem->settings;
    const stored_matrix *matrix = &problem->inputs[LSQ_MATRIX].stored;
    parhelion_lsq_options options = parhelion_lsq_defaults();
    options.pattern = (parhelion_pattern){
        .rows = matrix->rows,
        .columns = matrix->columns,
        .by_columns = matrix->by_columns,
        .starts = host_vector(lines->starts, PARHELION_INT32, lines->lines.count + 1),
        .indices = host_vector(lines->indices, PARHELION_INT32, lines->entries),
    };
    options.layout.values = host_vector(lines->values, PARHELION_FLOAT64, lines->entries);
    options.shared = true;
    options.normal = settings->normal;
    options.damping = settings->damping;
    options.method = settings->method;
    options.tolerance = settings->tolerance.given ? settings->tolerance.value : -1;
    options.max_iterations =
        settings->max_iterations.given ? (int64_t)settings->max_iterations.value : -1;
    return options;
}

/* Some rows of an array that has the axes and the columns of `x`. */
static parhelion_status allocate_rows(const array_header *x, parhelion_type type, int64_t rows,
                                      parhelion_array *array, failure *why) {
    const int64_t shape[] = {rows, x->shape[1]};
    *array = parhelion_dense(NULL, type, PARHELION_HOST, x->axes, shape);
    return allocate_items(element_count(2, shape), parhelion_type_size(type), &array->data, why);
}

static parhelion_status read_vectors(lsq_problem *problem, int index, parhelion_range rows,
                                     parhelion_array *array, failure *why) {
    matrix_input *input = &problem->inputs[index];
    if (!input->path)
        return PARHELION_OK;
    TRY(allocate_rows(&problem->x, PARHELION_FLOAT64, rows.count, array, why));
    TRY_INPUT(matrix_read_rows(input, rows, array->data, why), index, why);
    return PARHELION_OK;
}

parhelion_status lsq_part_read(lsq_problem *problem, lsq_part *part, failure *why) {
    TRY_INPUT(matrix_read_lines(&problem->inputs[LSQ_MATRIX], &part->matrix, why), LSQ_MATRIX, why);
    part->options = make_options(problem, &part->matrix);
    parhelion_lsq_arrays *arrays = &part->options.layout;
    TRY(read_vectors(problem, LSQ_RHS, part->rhs_rows, &arrays->rhs, why));
    TRY(read_vectors(problem, LSQ_GUESS, part->x_rows, &arrays->guess, why));
    lsq_problem_close(problem);
    return allocate_rows(&problem->x, problem->x.type, part->x_rows.count, &arrays->x, why);
}

void lsq_part_free(lsq_part *part) {
    sparse_lines_free(&part->matrix);
    free(part->options.layout.rhs.data);
    free(part->options.layout.guess.data);
    free(part->options.layout.x.data);
}
