#include "image_solver.h"

image_solver image_solver_create(timer_options *options) {
    return (image_solver){.resident = resident_create(options)};
}

static int64_t row_bytes(const parhelion_array *array) {
    return array->shape[1] * array->shape[2] * parhelion_type_size(array->type);
}

parhelion_array image_solver_array(image_solver *solver, parhelion_type type, parhelion_range rows,
                                   int64_t width, int64_t channels, const void *values) {
    int64_t shape[] = {rows.count, width, channels};
    parhelion_array array = resident_array(&solver->resident, type, 3, shape, values);
    array.offset[0] = rows.first;
    return array;
}

static void solve_frame(void *user, int frame) {
    image_solver *solver = user;
    resident_check(&solver->resident,
                   parhelion_image_execute(solver->plan, &solver->frames[frame], &solver->report));
    if (solver->report.stop_reason != PARHELION_CONVERGED)
        timer_fail("Parhelion", parhelion_stop_reason_name(solver->report.stop_reason));
}

/* What the plans of all ranks take together. */
static double plan_bytes(const image_solver *solver, timer_options *options,
                         const parhelion_image_options *task) {
    parhelion_memory memory;
    resident_check(&solver->resident, parhelion_image_memory(solver->resident.context, task,
                                                             options->on_gpu, &memory));
    return timer_over_ranks(options, PARHELION_SUM,
                            (double)(options->on_gpu ? memory.device : memory.host));
}

void image_solver_time(image_solver *solver, timer_options *options, int64_t height) {
    parhelion_image_options task = parhelion_image_defaults();
    task.layout = solver->frames[0];
    task.method =
        options->method == PARHELION_METHOD_AUTO ? PARHELION_METHOD_CHOLESKY : options->method;
    task.shared_height = options->ranks.size > 1 ? height : 0;
    double start = timer_now();
    resident_check(&solver->resident,
                   parhelion_image_create(solver->resident.context, &task, &solver->plan));
    timer_report report = timer_measure(options, timer_now() - start, solve_frame, solver);
    report.iterations = (int)solver->report.iterations;
    report.bytes_per_pixel =
        plan_bytes(solver, options, &task) / (double)(height * task.layout.x.shape[1]);
    timer_print(options, report);
}

void image_solver_write_rows(const image_solver *solver, const timer_options *options,
                             parhelion_range rows) {
    const parhelion_array *x = &solver->frames[0].x;
    const char *on_device = (const char *)x->data + (rows.first - x->offset[0]) * row_bytes(x);
    resident_write_solution(&solver->resident, options, rows.first * row_bytes(x), on_device,
                            rows.count * row_bytes(x));
}

void image_solver_destroy(image_solver *solver) {
    parhelion_image_destroy(solver->plan);
    resident_destroy(&solver->resident);
}
