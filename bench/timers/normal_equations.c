#include "normal_equations.h"

#include <limits.h>
#include <stdlib.h>

enum { ENTRIES_PER_ROW = 3 };

static void append_edge(normal_equations *equations, double *const *weights, int from, int to) {
    for (int frame = 0; frame < TIMER_FRAMES; frame++)
        equations->values[frame][equations->entries] = -weights[frame][from];
    equations->indices[equations->entries++] = to;
}

static void append_row(normal_equations *equations, const grid_problem *problem, int pixel) {
    int width = (int)problem->width;
    for (int frame = 0; frame < TIMER_FRAMES; frame++) {
        const double *wx = problem->weight_x[frame];
        const double *wy = problem->weight_y[frame];
        equations->values[frame][equations->entries] = problem->data_weight[pixel] + wx[pixel] +
                                                       wy[pixel] + (pixel > 0 ? wx[pixel - 1] : 0) +
                                                       (pixel >= width ? wy[pixel - width] : 0);
    }
    equations->indices[equations->entries++] = pixel;
    if ((pixel + 1) % width != 0)
        append_edge(equations, problem->weight_x, pixel, pixel + 1);
    if (pixel + width < equations->size)
        append_edge(equations, problem->weight_y, pixel, pixel + width);
    equations->starts[pixel + 1] = equations->entries;
}

normal_equations normal_equations_assemble(const grid_problem *problem) {
    if (problem->pixels > INT_MAX / ENTRIES_PER_ROW)
        timer_fail("the problem", "too large for 32-bit indices");
    size_t pixels = (size_t)problem->pixels;
    size_t channels = (size_t)problem->channels;
    normal_equations equations = {.size = (int)pixels,
                                  .starts = timer_allocate(pixels + 1, sizeof(int)),
                                  .indices = timer_allocate(ENTRIES_PER_ROW * pixels, sizeof(int)),
                                  .rhs = timer_allocate(channels * pixels, sizeof(double))};
    for (int frame = 0; frame < TIMER_FRAMES; frame++)
        equations.values[frame] = timer_allocate(ENTRIES_PER_ROW * pixels, sizeof(double));
    for (size_t p = 0; p < pixels; p++) {
        append_row(&equations, problem, (int)p);
        for (size_t c = 0; c < channels; c++)
            equations.rhs[c * pixels + p] =
                problem->data_weight[p] * problem->data[p * channels + c];
    }
    return equations;
}

void normal_equations_free(normal_equations *equations) {
    for (int frame = 0; frame < TIMER_FRAMES; frame++)
        free(equations->values[frame]);
    free(equations->starts);
    free(equations->indices);
    free(equations->rhs);
}
