/* Times Parhelion on a grid system whose arrays are already on the device. Set-up is the making of
 * the process's first plan, once the context exists. */
#include "grid_problem.h"
#include "parhelion.h"

#include <stdlib.h>

typedef struct image_solver {
    parhelion_context *context;
    parhelion_image_plan *plan;
    parhelion_image_arrays frames[TIMER_FRAMES];
    parhelion_image_report report; /* of the latest frame */
} image_solver;

static void check(const image_solver *solver, parhelion_status status) {
    if (status != PARHELION_OK)
        timer_fail("Parhelion", parhelion_message(solver->context));
}

static int64_t bytes_of(const parhelion_array *array) {
    return array->shape[0] * array->strides[0] * (int64_t)sizeof(double);
}

/* An H x W array, or with three axes H x W x C. */
static parhelion_array upload(const image_solver *solver, const grid_problem *problem, int axes,
                              const double *values) {
    int64_t shape[] = {problem->height, problem->width, problem->channels};
    parhelion_array array = parhelion_dense(NULL, PARHELION_FLOAT64, PARHELION_DEVICE, axes, shape);
    check(solver, parhelion_allocate(solver->context, array.space, bytes_of(&array), &array.data));
    check(solver, parhelion_copy(solver->context, array.data, values, bytes_of(&array)));
    return array;
}

static void upload_frames(image_solver *solver, const grid_problem *problem) {
    parhelion_image_arrays arrays = {.data = upload(solver, problem, 3, problem->data),
                                     .data_weight =
                                         upload(solver, problem, 2, problem->data_weight),
                                     .x = upload(solver, problem, 3, problem->data)};
    for (int frame = 0; frame < TIMER_FRAMES; frame++) {
        arrays.weight_x = upload(solver, problem, 2, problem->weight_x[frame]);
        arrays.weight_y = upload(solver, problem, 2, problem->weight_y[frame]);
        solver->frames[frame] = arrays;
    }
}

static void solve_frame(void *user, int frame) {
    image_solver *solver = user;
    check(solver, parhelion_image_execute(solver->plan, &solver->frames[frame], &solver->report));
    if (solver->report.stop_reason != PARHELION_CONVERGED)
        timer_fail("Parhelion", parhelion_stop_reason_name(solver->report.stop_reason));
}

static double bytes_per_pixel(const image_solver *solver, const parhelion_image_options *options,
                              bool on_gpu) {
    parhelion_memory memory;
    check(solver, parhelion_image_memory(solver->context, options, on_gpu, &memory));
    const int64_t *shape = options->layout.x.shape;
    return (double)(on_gpu ? memory.device : memory.host) / (double)(shape[0] * shape[1]);
}

static void write_solution(const image_solver *solver, const timer_options *options,
                           const grid_problem *problem) {
    const parhelion_array *x = &solver->frames[0].x;
    double *on_host = timer_allocate(1, (size_t)bytes_of(x));
    check(solver, parhelion_copy(solver->context, on_host, x->data, bytes_of(x)));
    grid_problem_write_solution(options, problem, on_host);
    free(on_host);
}

static void destroy(image_solver *solver) {
    parhelion_image_destroy(solver->plan);
    for (int frame = 0; frame < TIMER_FRAMES; frame++) {
        parhelion_free(solver->context, PARHELION_DEVICE, solver->frames[frame].weight_x.data);
        parhelion_free(solver->context, PARHELION_DEVICE, solver->frames[frame].weight_y.data);
    }
    parhelion_free(solver->context, PARHELION_DEVICE, solver->frames[0].data.data);
    parhelion_free(solver->context, PARHELION_DEVICE, solver->frames[0].data_weight.data);
    parhelion_free(solver->context, PARHELION_DEVICE, solver->frames[0].x.data);
    parhelion_context_destroy(solver->context);
}

int main(int argc, char **argv) {
    timer_options options = timer_parse(argc, argv);
    grid_problem problem = grid_problem_read(options.problem);
    image_solver solver = {0};
    parhelion_context_options context_options = {.device = options.on_gpu ? PARHELION_DEVICE_CUDA
                                                                          : PARHELION_DEVICE_CPU};
    check(&solver, parhelion_context_create(&context_options, &solver.context));
    upload_frames(&solver, &problem);

    parhelion_image_options image_options = parhelion_image_defaults();
    image_options.layout = solver.frames[0];
    image_options.method =
        options.multigrid ? PARHELION_METHOD_MULTIGRID : PARHELION_METHOD_CHOLESKY;
    double start = timer_now();
    check(&solver, parhelion_image_create(solver.context, &image_options, &solver.plan));
    timer_report report = timer_measure(&options, timer_now() - start, solve_frame, &solver);
    report.iterations = (int)solver.report.iterations;
    report.bytes_per_pixel = bytes_per_pixel(&solver, &image_options, options.on_gpu);
    timer_print(report);

    write_solution(&solver, &options, &problem);
    destroy(&solver);
    grid_problem_free(&problem);
    return EXIT_SUCCESS;
}
