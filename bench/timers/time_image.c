/* Times Parhelion on a grid system: alone as time_image, and under mpirun as time_image_mpi. */
#include "grid_problem.h"
#include "image_solver.h"

#include <stdlib.h>

static parhelion_array upload(image_solver *solver, const grid_problem *problem, int64_t channels,
                              const double *values) {
    return image_solver_array(solver, PARHELION_FLOAT64, problem->held, problem->width, channels,
                              values);
}

static void upload_frames(image_solver *solver, const grid_problem *problem) {
    parhelion_image_arrays arrays = {0};
    arrays.data = upload(solver, problem, problem->channels, problem->data);
    arrays.data_weight = upload(solver, problem, 1, problem->data_weight);
    arrays.x = image_solver_array(solver, PARHELION_FLOAT64, problem->own, problem->width,
                                  problem->channels, NULL);
    for (int frame = 0; frame < TIMER_FRAMES; frame++) {
        arrays.weight_x = upload(solver, problem, 1, problem->weight_x[frame]);
        arrays.weight_y = upload(solver, problem, 1, problem->weight_y[frame]);
        solver->frames[frame] = arrays;
    }
}

int main(int argc, char **argv) {
    timer_options options = timer_start(argc, argv);
    grid_problem problem = grid_problem_read(&options);
    image_solver solver = image_solver_create(&options);
    upload_frames(&solver, &problem);
    image_solver_time(&solver, &options, problem.height);
    image_solver_write_rows(&solver, &options, problem.own);
    image_solver_destroy(&solver);
    grid_problem_free(&problem);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
