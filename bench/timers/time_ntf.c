/* Times Parhelion's `ntf` task on a cube that is already in memory.
 *
 *     time_ntf [-d cpu|cuda] [-m hals|mu] [-r REPEATS] [-o SOLUTION] TILE [KEY=VALUE...]
 *
 * The keys are those of cube.h, and rank, sweeps, target (an error), seeds (how many), tolerance,
 * compress, features and history. The first three take lists, and every combination is fitted from
 * each seed. A fit prints a line of JSON, and adds its weights and factors to the solution. */
#include "cube.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct ntf_solver {
    timer_options options;
    timed_cube cube;
    parhelion_ntf_options task;
    parhelion_ntf_plan *plan;
    parhelion_ntf_report report;
    setting_list sweeps, targets;
    int seeds;
    bool wants_features, wants_history;
    int64_t bytes_written;
} ntf_solver;

static void allocate_results(ntf_solver *solver) {
    parhelion_ntf_arrays *arrays = &solver->task.layout;
    resident_arrays *resident = &solver->cube.resident;
    const parhelion_array *tensor = &arrays->tensor.array;
    int64_t rank = solver->task.rank;
    arrays->weights = resident_array(resident, tensor->type, 1, &rank, NULL);
    for (int axis = 0; axis < tensor->axes; axis++)
        arrays->factors[axis] =
            resident_array(resident, tensor->type, 2, (int64_t[]){tensor->shape[axis], rank}, NULL);
    if (solver->wants_features)
        arrays->features = cube_pixel_array(&solver->cube, rank);
}

static void append_result(ntf_solver *solver, const parhelion_array *array) {
    int64_t bytes = array->shape[0] * array->strides[0] * parhelion_type_size(array->type);
    resident_write_solution(&solver->cube.resident, &solver->options, solver->bytes_written,
                            array->data, bytes);
    solver->bytes_written += bytes;
}

static void print_fit(const ntf_solver *solver, timer_report times) {
    const parhelion_ntf_report *report = &solver->report;
    printf("{\"rank\": %d, \"target\": %g, \"seed\": %d, \"seconds\": %.6g, \"iterations\": %d, "
           "\"error\": %.9g, \"stop\": \"%s\", \"setup\": %.3g, \"first\": %.3g, \"load\": %.3g, "
           "\"fit\": %.6g, \"features\": %.3g, \"compressed_bands\": %d, \"streamed_bytes\": %.0f, "
           "\"memory\": %.3f",
           solver->task.rank, solver->task.target_error, (int)solver->task.seed, times.median,
           (int)report->iterations, report->error, parhelion_stop_reason_name(report->stop_reason),
           times.setup, times.first, report->seconds_load, report->seconds_fit,
           report->seconds_features, report->compressed_bands, (double)report->streamed_bytes,
           cube_memory_ratio(&solver->cube));
    if (solver->wants_history) {
        printf(", \"history\": [");
        for (int64_t sweep = 0; sweep < report->iterations; sweep++)
            printf("%s%.6g", sweep > 0 ? ", " : "", report->history[sweep]);
        printf("]");
    }
    printf("}\n");
    fflush(stdout);
}

static void fit(void *user, int frame) {
    (void)frame;
    ntf_solver *solver = user;
    resident_check(&solver->cube.resident,
                   parhelion_ntf_execute(solver->plan, &solver->task.layout, &solver->report));
}

static void time_seeds(ntf_solver *solver) {
    resident_arrays *resident = &solver->cube.resident;
    const parhelion_ntf_arrays *arrays = &solver->task.layout;
    for (int seed = 0; seed < solver->seeds; seed++) {
        solver->task.seed = (uint64_t)seed;
        double start = timer_now();
        resident_check(resident,
                       parhelion_ntf_create(resident->context, &solver->task, &solver->plan));
        print_fit(solver, timer_measure(&solver->options, timer_now() - start, fit, solver));
        append_result(solver, &arrays->weights);
        for (int axis = 0; axis < arrays->tensor.array.axes; axis++)
            append_result(solver, &arrays->factors[axis]);
        parhelion_ntf_destroy(solver->plan);
    }
}

static void time_rank(ntf_solver *solver) {
    int arrays_before = solver->cube.resident.count;
    allocate_results(solver);
    for (int i = 0; i < solver->sweeps.count; i++)
        for (int j = 0; j < solver->targets.count; j++) {
            solver->task.max_iterations = (int64_t)solver->sweeps.values[i];
            solver->task.target_error = solver->targets.values[j];
            time_seeds(solver);
        }
    resident_release(&solver->cube.resident, arrays_before);
}

int main(int argc, char **argv) {
    ntf_solver solver = {.task = parhelion_ntf_defaults()};
    parhelion_ntf_options *task = &solver.task;
    timer_settings settings = settings_start(argc, argv, &solver.options);
    setting_list ranks = settings_list(&settings, "rank", 32);
    solver.sweeps = settings_list(&settings, "sweeps", (double)task->max_iterations);
    solver.targets = settings_list(&settings, "target", task->target_error);
    task->tolerance = settings_number(&settings, "tolerance", task->tolerance);
    task->compress = settings_number(&settings, "compress", task->compress) != 0;
    solver.seeds = (int)settings_number(&settings, "seeds", 1);
    solver.wants_features = settings_number(&settings, "features", 0) != 0;
    solver.wants_history = settings_number(&settings, "history", 0) != 0;
    solver.cube = cube_create(&solver.options, &settings);

    task->method = solver.options.method;
    task->layout.tensor = solver.cube.tensor;
    task->precision = solver.cube.tensor.array.type;
    task->tensor_bytes = solver.cube.tensor_bytes;
    for (int i = 0; i < ranks.count; i++) {
        task->rank = (int)ranks.values[i];
        time_rank(&solver);
    }
    cube_destroy(&solver.cube);
    timer_stop(&solver.options);
    return EXIT_SUCCESS;
}
