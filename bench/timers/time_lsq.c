/* Times Parhelion's `lsq` task on a sparse problem that is already on the device. Set-up is the
 * making of the plan. */
#include "resident.h"
#include "sparse_problem.h"

#include <stdlib.h>

/* Scaling changes every value, and keeps whatever structure the values have. */
static const double scale_between_frames = 1.3;

typedef struct lsq_solver {
    resident_arrays resident;
    parhelion_pattern pattern;
    parhelion_lsq_arrays frames[TIMER_FRAMES];
    parhelion_lsq_plan *plan;
    parhelion_lsq_report report; /* of the latest frame */
    bool must_converge;
} lsq_solver;

static parhelion_array upload(lsq_solver *solver, parhelion_type type, int64_t length,
                              const void *values) {
    return resident_array(&solver->resident, type, 1, &length, values);
}

static void upload_problem(lsq_solver *solver, sparse_problem *problem) {
    sparse_shape shape = problem->shape;
    solver->pattern = (parhelion_pattern){
        .rows = shape.rows, .columns = shape.columns, .by_columns = shape.by_columns};
    solver->pattern.starts = upload(solver, PARHELION_INT32, problem->lines + 1, problem->starts);
    solver->pattern.indices = upload(solver, PARHELION_INT32, shape.entries, problem->indices);
    parhelion_lsq_arrays arrays = {0};
    arrays.rhs = upload(solver, PARHELION_FLOAT64, shape.rows, problem->rhs);
    arrays.x = upload(solver, PARHELION_FLOAT64, shape.columns, NULL);
    for (int frame = 0; frame < TIMER_FRAMES; frame++) {
        for (int64_t i = 0; frame > 0 && i < shape.entries; i++)
            problem->values[i] *= scale_between_frames;
        arrays.values = upload(solver, PARHELION_FLOAT64, shape.entries, problem->values);
        solver->frames[frame] = arrays;
    }
}

static void create_plan(lsq_solver *solver, const timer_options *options, bool normal) {
    parhelion_lsq_options task = parhelion_lsq_defaults();
    task.pattern = solver->pattern;
    task.layout = solver->frames[0];
    task.normal = normal;
    task.method = options->method;
    if (!solver->must_converge) {
        task.tolerance = 0;
        task.max_iterations = options->iterations;
    }
    resident_check(&solver->resident,
                   parhelion_lsq_create(solver->resident.context, &task, &solver->plan));
}

static void solve_frame(void *user, int frame) {
    lsq_solver *solver = user;
    resident_check(&solver->resident,
                   parhelion_lsq_execute(solver->plan, &solver->frames[frame], &solver->report));
    if (solver->must_converge && solver->report.stop_reason != PARHELION_CONVERGED)
        timer_fail("Parhelion", parhelion_stop_reason_name(solver->report.stop_reason));
}

int main(int argc, char **argv) {
    timer_options options = timer_start(argc, argv);
    sparse_problem problem = sparse_problem_read(options.problem);
    lsq_solver solver = {.resident = resident_create(&options),
                         .must_converge = options.iterations == 0};
    upload_problem(&solver, &problem);

    double start = timer_now();
    create_plan(&solver, &options, problem.shape.normal);
    timer_report report = timer_measure(&options, timer_now() - start, solve_frame, &solver);
    report.iterations = (int)solver.report.iterations;
    report.method = timer_method_name(solver.report.method);
    report.structure = solver.report.description;
    timer_print(&options, report);

    resident_write_solution(&solver.resident, &options, 0, solver.frames[0].x.data,
                            problem.shape.columns * (int64_t)sizeof(double));
    parhelion_lsq_destroy(solver.plan);
    resident_destroy(&solver.resident);
    sparse_problem_free(&problem);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
