#include "image_solver.h"

#include "files.h"

#include <stdlib.h>

static void check(const image_solver *solver, parhelion_status status) {
    if (status != PARHELION_OK)
        timer_fail("Parhelion", parhelion_message(solver->context));
}

image_solver image_solver_create(timer_options *options) {
    image_solver solver = {0};
    parhelion_context_options context_options = {.device = options->on_gpu ? PARHELION_DEVICE_CUDA
                                                                           : PARHELION_DEVICE_CPU,
                                                 .communicator = &options->ranks};
    check(&solver, parhelion_context_create(&context_options, &solver.context));
    return solver;
}

static int64_t row_bytes(const parhelion_array *array) {
    return array->shape[1] * array->shape[2] * parhelion_type_size(array->type);
}

parhelion_array image_solver_array(image_solver *solver, parhelion_type type, parhelion_range rows,
                                   int64_t width, int64_t channels, const void *values) {
    int64_t shape[] = {rows.count, width, channels};
    parhelion_array array = parhelion_dense(NULL, type, PARHELION_DEVICE, 3, shape);
    array.offset[0] = rows.first;
    int64_t bytes = rows.count * row_bytes(&array);
    check(solver, parhelion_allocate(solver->context, array.space, bytes, &array.data));
    solver->allocations[solver->allocation_count++] = array.data;
    if (values)
        check(solver, parhelion_copy(solver->context, array.data, values, bytes));
    return array;
}

static void solve_frame(void *user, int frame) {
    image_solver *solver = user;
    check(solver, parhelion_image_execute(solver->plan, &solver->frames[frame], &solver->report));
    if (solver->report.stop_reason != PARHELION_CONVERGED)
        timer_fail("Parhelion", parhelion_stop_reason_name(solver->report.stop_reason));
}

/* What the plans of all ranks take together. */
static double plan_bytes(const image_solver *solver, timer_options *options,
                         const parhelion_image_options *task) {
    parhelion_memory memory;
    check(solver, parhelion_image_memory(solver->context, task, options->on_gpu, &memory));
    return timer_over_ranks(options, PARHELION_SUM,
                            (double)(options->on_gpu ? memory.device : memory.host));
}

void image_solver_time(image_solver *solver, timer_options *options, int64_t height) {
    parhelion_image_options task = parhelion_image_defaults();
    task.layout = solver->frames[0];
    task.method = options->multigrid ? PARHELION_METHOD_MULTIGRID : PARHELION_METHOD_CHOLESKY;
    task.shared_height = options->ranks.size > 1 ? height : 0;
    double start = timer_now();
    check(solver, parhelion_image_create(solver->context, &task, &solver->plan));
    timer_report report = timer_measure(options, timer_now() - start, solve_frame, solver);
    report.iterations = (int)solver->report.iterations;
    report.bytes_per_pixel =
        plan_bytes(solver, options, &task) / (double)(height * task.layout.x.shape[1]);
    timer_print(options, report);
}

void image_solver_write_rows(const image_solver *solver, const timer_options *options,
                             parhelion_range rows) {
    if (!options->solution)
        return;
    const parhelion_array *x = &solver->frames[0].x;
    const char *on_device = (const char *)x->data + (rows.first - x->offset[0]) * row_bytes(x);
    int64_t bytes = rows.count * row_bytes(x);
    void *on_host = timer_allocate((size_t)bytes, 1);
    check(solver, parhelion_copy(solver->context, on_host, on_device, bytes));
    file_write(options->solution, rows.first * row_bytes(x), on_host, bytes);
    free(on_host);
}

void image_solver_destroy(image_solver *solver) {
    parhelion_image_destroy(solver->plan);
    for (int i = 0; i < solver->allocation_count; i++)
        parhelion_free(solver->context, PARHELION_DEVICE, solver->allocations[i]);
    parhelion_context_destroy(solver->context);
}
