#include "grid_problem.h"

#include "files.h"

#include <stdlib.h>

enum { VALUE_BYTES = sizeof(double) };

static parhelion_range with_neighbours(parhelion_range rows, int64_t height) {
    int before = rows.count > 0 && rows.first > 0;
    int after = rows.count > 0 && rows.first + rows.count < height;
    return (parhelion_range){rows.first - before, before + rows.count + after};
}

/* The array at `position` in the file. Only the last has more than one channel. */
static double *read_rows(const char *path, const grid_problem *problem, int position,
                         int64_t channels) {
    int64_t row_bytes = problem->width * channels * VALUE_BYTES;
    return file_read(path,
                     position * problem->pixels * VALUE_BYTES + problem->held.first * row_bytes,
                     problem->held.count * row_bytes);
}

static double *weights_of_frame(const grid_problem *problem, const double *first, int frame) {
    int64_t origin = problem->held.first * problem->width;
    int64_t count = problem->held.count * problem->width;
    double *weights = timer_allocate((size_t)count, sizeof *weights);
    for (int64_t i = 0; i < count; i++)
        weights[i] = first[i] * (1 + frame * (double)((origin + i) % 7) / 7);
    return weights;
}

grid_problem grid_problem_read(const timer_options *options) {
    const char *path = options->problem;
    image_shape shape = file_read_shape(path);
    parhelion_range own = parhelion_share(shape.height, options->ranks.rank, options->ranks.size);
    grid_problem problem = {.height = shape.height,
                            .width = shape.width,
                            .channels = shape.channels,
                            .pixels = shape.height * shape.width,
                            .own = own,
                            .held = with_neighbours(own, shape.height)};
    problem.weight_x[0] = read_rows(path, &problem, 0, 1);
    problem.weight_y[0] = read_rows(path, &problem, 1, 1);
    problem.data_weight = read_rows(path, &problem, 2, 1);
    problem.data = read_rows(path, &problem, 3, problem.channels);
    for (int frame = 1; frame < TIMER_FRAMES; frame++) {
        problem.weight_x[frame] = weights_of_frame(&problem, problem.weight_x[0], frame);
        problem.weight_y[frame] = weights_of_frame(&problem, problem.weight_y[0], frame);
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
    int64_t row_bytes = problem->width * problem->channels * VALUE_BYTES;
    if (options->solution)
        file_write(options->solution, problem->own.first * row_bytes, x,
                   problem->own.count * row_bytes);
}

void grid_problem_write_planes(const timer_options *options, const grid_problem *problem,
                               const double *x) {
    int64_t pixels = problem->own.count * problem->width;
    double *image = timer_allocate((size_t)(pixels * problem->channels), sizeof *image);
    for (int64_t p = 0; p < pixels; p++)
        for (int64_t c = 0; c < problem->channels; c++)
            image[p * problem->channels + c] = x[c * pixels + p];
    grid_problem_write_solution(options, problem, image);
    free(image);
}
