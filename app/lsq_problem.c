/* Opens the inputs of an `lsq` job, and checks that they fit together. */
#include <inttypes.h>

#include "app/lsq.h"

static parhelion_status check_output_format(const char *path, failure *why) {
    const slab_writer *writer = NULL;
    if (writer_for(path, &writer, why) != PARHELION_OK || writer->clips)
        return FAIL_JOB(
            why, "output %s: the result of lsq is no picture, so the name must end in .h5", path);
    return PARHELION_OK;
}

static const char *size_text(const matrix_input *input) {
    const stored_matrix *stored = &input->stored;
    if (input->has_one_axis)
        return pool_format("has length %" PRId64, stored->rows);
    return pool_format("is %" PRId64 " x %" PRId64, stored->rows, stored->columns);
}

static parhelion_status open_matrix(lsq_problem *problem, failure *why) {
    matrix_input *matrix = &problem->inputs[LSQ_MATRIX];
    TRY(matrix_open(&problem->settings->inputs[LSQ_MATRIX], false, matrix, why));
    if (matrix->has_one_axis)
        return FAIL_DATA(why, "%s: %s has one axis, and a matrix has two", matrix->path,
                         matrix->stored.name);
    if (problem->settings->normal && matrix->stored.rows != matrix->stored.columns)
        return FAIL_DATA(why, "%s %s, but with `normal` it is A'A, which is square", matrix->path,
                         size_text(matrix));
    return PARHELION_OK;
}

/* Opens `rhs` or `guess`, whose columns have a value for each row or each column of the matrix. */
static parhelion_status open_vectors(lsq_problem *problem, int index, failure *why) {
    const matrix_input *matrix = &problem->inputs[LSQ_MATRIX];
    const int64_t length = index == LSQ_RHS ? matrix->stored.rows : matrix->stored.columns;
    matrix_input *input = &problem->inputs[index];
    TRY(matrix_open(&problem->settings->inputs[index], true, input, why));
    if (input->stored.rows == 1 && input->stored.columns == length && length > 1)
        matrix_transpose(input);
    if (input->stored.rows != length)
        return FAIL_DATA(why, "%s %s, but the matrix %s, so it needs %" PRId64 " %s", input->path,
                         size_text(input), size_text(matrix), length,
                         input->has_one_axis ? "values" : "rows");
    const int64_t sides = problem->inputs[LSQ_RHS].stored.columns;
    if (input->stored.columns != sides)
        return FAIL_DATA(why, "%s %s, but needs a column for each of the %" PRId64 " in rhs",
                         input->path, size_text(input), sides);
    return PARHELION_OK;
}

static array_header result_header(const job *loaded, const lsq_problem *problem) {
    const matrix_input *rhs = &problem->inputs[LSQ_RHS];
    const bool is_vector =
        rhs->has_one_axis || (rhs->stored.lacks_vectors && rhs->stored.columns == 1);
    return (array_header){
        .name = "x",
        .type = job_stored_type(loaded),
        .axes = is_vector ? 1 : 2,
        .shape = {problem->inputs[LSQ_MATRIX].stored.columns, rhs->stored.columns}};
}

parhelion_status lsq_problem_open(const job *loaded, lsq_problem *problem, failure *why) {
    problem->settings = loaded->settings;
    TRY(check_output_format(loaded->output, why));
    for (int i = 0; i < LSQ_INPUTS; i++) {
        if (problem->settings->inputs[i].files.count)
            TRY_IN(i == LSQ_MATRIX ? open_matrix(problem, why) : open_vectors(problem, i, why), why,
                   "%s", lsq_input_names[i]);
        problem->origins[i] = problem->inputs[i].origin;
    }
    problem->x = result_header(loaded, problem);
    problem->files = (task_files){.inputs = problem->origins,
                                  .input_count = LSQ_INPUTS,
                                  .leading = &problem->origins[LSQ_MATRIX],
                                  .frame = {.count = 1, .arrays = {problem->x}}};
    return PARHELION_OK;
}

void lsq_problem_close(lsq_problem *problem) {
    for (int i = 0; i < LSQ_INPUTS; i++)
        matrix_close(&problem->inputs[i]);
}
