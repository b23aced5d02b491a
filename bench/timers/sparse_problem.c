#include "sparse_problem.h"

#include "files.h"
#include "timer.h"

#include <stdlib.h>

static bool is_count(int64_t count) {
    return count > 0 && count <= PARHELION_LSQ_LIMIT;
}

static bool is_flag(int64_t flag) {
    return flag == 0 || flag == 1;
}

static void *read_next(const char *path, int64_t *offset, int64_t count, size_t size) {
    void *values = timer_allocate((size_t)count, size);
    file_read_into(path, *offset, values, (size_t)count * size);
    *offset += count * (int64_t)size;
    return values;
}

sparse_problem sparse_problem_read(const char *path) {
    sparse_shape shape;
    file_read_into(path, 0, &shape, sizeof shape);
    if (!is_count(shape.rows) || !is_count(shape.columns) || !is_count(shape.entries) ||
        !is_flag(shape.by_columns) || !is_flag(shape.normal))
        timer_fail(path, "not a sparse problem that `bench/run --keep` wrote");
    sparse_problem problem = {.shape = shape,
                              .lines = shape.by_columns ? shape.columns : shape.rows};
    int64_t offset = sizeof shape;
    problem.starts = read_next(path, &offset, problem.lines + 1, sizeof *problem.starts);
    problem.indices = read_next(path, &offset, shape.entries, sizeof *problem.indices);
    problem.values = read_next(path, &offset, shape.entries, sizeof *problem.values);
    problem.rhs = read_next(path, &offset, shape.rows, sizeof *problem.rhs);
    return problem;
}

void sparse_problem_free(sparse_problem *problem) {
    free(problem->starts);
    free(problem->indices);
    free(problem->values);
    free(problem->rhs);
}
