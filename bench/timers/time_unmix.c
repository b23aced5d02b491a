/* Times Parhelion's `unmix` task on a cube that is already in memory.
 *
 *     time_unmix [-d cpu|cuda] [-r REPEATS] [-o SOLUTION] TILE [KEY=VALUE...]
 *
 * The keys are those of cube.h, and materials (a list), sum_to_one and sample. Each number of
 * materials prints a line of JSON, and adds to the solution its spectra and the abundances of the
 * last `sample` pixels. */
#include "cube.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct unmix_solver {
    timer_options options;
    timed_cube cube;
    parhelion_unmix_options task;
    parhelion_unmix_plan *plan;
    parhelion_unmix_report report;
    int64_t sample, bytes_written;
} unmix_solver;

/* The array has a row of materials for each of `rows` bands or pixels. */
static void append_last_rows(unmix_solver *solver, const parhelion_array *array, int64_t rows,
                             int64_t wanted) {
    int64_t row_bytes = solver->task.materials * parhelion_type_size(array->type);
    int64_t first = wanted < rows ? rows - wanted : 0;
    int64_t bytes = (rows - first) * row_bytes;
    resident_write_solution(&solver->cube.resident, &solver->options, solver->bytes_written,
                            (char *)array->data + first * row_bytes, bytes);
    solver->bytes_written += bytes;
}

static void print_result(const unmix_solver *solver, timer_report times) {
    const parhelion_unmix_report *report = &solver->report;
    printf("{\"materials\": %d, \"seconds\": %.6g, \"error\": %.9g, \"setup\": %.3g, "
           "\"first\": %.3g, \"load\": %.3g, \"find\": %.3g, \"abundances\": %.3g, "
           "\"streamed_bytes\": %.0f, \"memory\": %.3f}\n",
           solver->task.materials, times.median, report->error, times.setup, times.first,
           report->seconds_load, report->seconds_find, report->seconds_abundances,
           (double)report->streamed_bytes, cube_memory_ratio(&solver->cube));
    fflush(stdout);
}

static void unmix(void *user, int frame) {
    (void)frame;
    unmix_solver *solver = user;
    resident_check(&solver->cube.resident,
                   parhelion_unmix_execute(solver->plan, &solver->task.layout, &solver->report));
}

static void time_materials(unmix_solver *solver) {
    timed_cube *cube = &solver->cube;
    parhelion_unmix_arrays *arrays = &solver->task.layout;
    int arrays_before = cube->resident.count;
    arrays->spectra = resident_array(&cube->resident, solver->task.precision, 2,
                                     (int64_t[]){cube->bands, solver->task.materials}, NULL);
    arrays->abundances = cube_pixel_array(cube, solver->task.materials);
    double start = timer_now();
    resident_check(&cube->resident,
                   parhelion_unmix_create(cube->resident.context, &solver->task, &solver->plan));
    print_result(solver, timer_measure(&solver->options, timer_now() - start, unmix, solver));
    append_last_rows(solver, &arrays->spectra, cube->bands, cube->bands);
    append_last_rows(solver, &arrays->abundances, cube->pixels, solver->sample);
    parhelion_unmix_destroy(solver->plan);
    resident_release(&cube->resident, arrays_before);
}

int main(int argc, char **argv) {
    unmix_solver solver = {.task = parhelion_unmix_defaults()};
    timer_settings settings = settings_start(argc, argv, &solver.options);
    setting_list materials = settings_list(&settings, "materials", 5);
    solver.task.sum_to_one = settings_number(&settings, "sum_to_one", 0) != 0;
    solver.sample = (int64_t)settings_number(&settings, "sample", 0);
    solver.cube = cube_create(&solver.options, &settings);

    solver.task.layout.cube = solver.cube.tensor;
    solver.task.precision = solver.cube.tensor.array.type;
    solver.task.tensor_bytes = solver.cube.tensor_bytes;
    for (int i = 0; i < materials.count; i++) {
        solver.task.materials = (int)materials.values[i];
        time_materials(&solver);
    }
    cube_destroy(&solver.cube);
    timer_stop(&solver.options);
    return EXIT_SUCCESS;
}
