#include "grid_problem.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        timer_fail(path, strerror(errno));
    return file;
}

static double *read_array(FILE *file, const char *path, int64_t count) {
    double *values = timer_allocate((size_t)count, sizeof *values);
    if (fread(values, sizeof *values, (size_t)count, file) != (size_t)count)
        timer_fail(path, "the file is truncated");
    return values;
}

static double *weights_of_frame(const double *first, int64_t count, int frame) {
    double *weights = timer_allocate((size_t)count, sizeof *weights);
    for (int64_t i = 0; i < count; i++)
        weights[i] = first[i] * (1 + frame * (double)(i % 7) / 7);
    return weights;
}

grid_problem grid_problem_read(const char *path) {
    FILE *file = open_file(path, "rb");
    int64_t shape[3];
    bool valid = fread(shape, sizeof shape, 1, file) == 1;
    for (int axis = 0; valid && axis < 3; axis++)
        valid = shape[axis] > 0 && shape[axis] <= 1 << 20;
    if (!valid)
        timer_fail(path, "not a problem that `bench/run --keep` wrote");

    int64_t pixels = shape[0] * shape[1];
    grid_problem problem = {
        .height = shape[0], .width = shape[1], .channels = shape[2], .pixels = pixels};
    problem.weight_x[0] = read_array(file, path, pixels);
    problem.weight_y[0] = read_array(file, path, pixels);
    problem.data_weight = read_array(file, path, pixels);
    problem.data = read_array(file, path, pixels * problem.channels);
    fclose(file);
    for (int frame = 1; frame < TIMER_FRAMES; frame++) {
        problem.weight_x[frame] = weights_of_frame(problem.weight_x[0], pixels, frame);
        problem.weight_y[frame] = weights_of_frame(problem.weight_y[0], pixels, frame);
    }
    return problem;
}

void grid_problem_free(grid_problem *problem) {
    for (int frame = 0; frame < TIMER_FRAMES; frame++) {
        free(problem->weight_x[frame]);
        free(problem->weight_y[frame]);
    }
    free(problem->data_weight);
    free(problem->data);
}

void grid_problem_write_solution(const timer_options *options, const grid_problem *problem,
                                 const double *x) {
    if (!options->solution)
        return;
    FILE *file = open_file(options->solution, "wb");
    size_t count = (size_t)(problem->pixels * problem->channels);
    if (fwrite(x, sizeof *x, count, file) != count || fclose(file) != 0)
        timer_fail(options->solution, strerror(errno));
}
