/* Times PETSc's CG with hypre's BoomerAMG on a grid system, under mpirun. A frame is the set-up of
 * the preconditioner and a solve for each channel. Assembly is apart, and is the report's set-up.
 * $PETSC_OPTIONS overrides the settings. */
#include "grid_problem.h"

#include <petscksp.h>
#include <stdlib.h>

enum { STENCIL_POINTS = 5, POINTS_ON_OTHER_RANKS = 2 };

/* Stops on the residual, as Parhelion does. These were the fastest settings tried on photographs,
 * and unlike Gauss-Seidel, Chebyshev smooths as well on many ranks as on one. */
static const char settings[] =
    "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_error_if_not_converged "
    "-pc_type hypre -pc_hypre_boomeramg_strong_threshold 0.25 "
    "-pc_hypre_boomeramg_coarsen_type PMIS -pc_hypre_boomeramg_interp_type ext+i "
    "-pc_hypre_boomeramg_P_max 4 -pc_hypre_boomeramg_relax_type_all Chebyshev "
    "-pc_hypre_boomeramg_relax_type_coarse Gaussian-elimination -pc_hypre_boomeramg_no_CF";

typedef struct petsc_solver {
    const grid_problem *problem;
    PetscInt origin, first, rows; /* in the whole image: the first held and own pixel; how many */
    Mat matrices[TIMER_FRAMES];
    double *rhs, *x;     /* one channel after another */
    PetscInt iterations; /* of the latest frame's slowest channel */
} petsc_solver;

static void check(PetscErrorCode error) {
    if (error)
        timer_fail("PETSc", "failed or did not converge");
}

static void set_row(const petsc_solver *solver, int frame, PetscInt pixel) {
    const grid_problem *problem = solver->problem;
    PetscInt width = (PetscInt)problem->width, at = pixel - solver->origin;
    const double *wx = problem->weight_x[frame] + at, *wy = problem->weight_y[frame] + at;
    const PetscInt columns[] = {pixel - width, pixel - 1, pixel + 1, pixel + width};
    const double weights[] = {at >= width ? wy[-width] : 0, at > 0 ? wx[-1] : 0, wx[0], wy[0]};
    double diagonal = problem->data_weight[at];
    for (int edge = 0; edge < STENCIL_POINTS - 1; edge++) {
        diagonal += weights[edge];
        if (weights[edge] > 0)
            check(MatSetValue(solver->matrices[frame], pixel, columns[edge], -weights[edge],
                              INSERT_VALUES));
    }
    check(MatSetValue(solver->matrices[frame], pixel, pixel, diagonal, INSERT_VALUES));
}

static void assemble_matrix(petsc_solver *solver, int frame) {
    check(MatCreateAIJ(PETSC_COMM_WORLD, solver->rows, solver->rows, PETSC_DETERMINE,
                       PETSC_DETERMINE, PetscMin(solver->rows, STENCIL_POINTS), NULL,
                       POINTS_ON_OTHER_RANKS, NULL, &solver->matrices[frame]));
    for (PetscInt row = 0; row < solver->rows; row++)
        set_row(solver, frame, solver->first + row);
    check(MatAssemblyBegin(solver->matrices[frame], MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(solver->matrices[frame], MAT_FINAL_ASSEMBLY));
}

static void assemble_rhs(petsc_solver *solver) {
    const grid_problem *problem = solver->problem;
    for (int64_t row = 0; row < solver->rows; row++) {
        int64_t at = solver->first - solver->origin + row;
        for (int64_t c = 0; c < problem->channels; c++)
            solver->rhs[c * solver->rows + row] =
                problem->data_weight[at] * problem->data[at * problem->channels + c];
    }
}

static petsc_solver assemble(const grid_problem *problem) {
    if (problem->pixels > PETSC_MAX_INT / STENCIL_POINTS)
        timer_fail("the problem", "too large for PETSc's indices");
    int64_t rows = problem->own.count * problem->width;
    petsc_solver solver = {.problem = problem,
                           .origin = (PetscInt)(problem->held.first * problem->width),
                           .first = (PetscInt)(problem->own.first * problem->width),
                           .rows = (PetscInt)rows,
                           .rhs =
                               timer_allocate((size_t)(rows * problem->channels), sizeof(double)),
                           .x = timer_allocate((size_t)(rows * problem->channels), sizeof(double))};
    for (int frame = 0; frame < TIMER_FRAMES; frame++)
        assemble_matrix(&solver, frame);
    assemble_rhs(&solver);
    return solver;
}

static Vec view_of(const petsc_solver *solver, const double *planes, int64_t channel) {
    Vec view = NULL;
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, solver->rows,
                                (PetscInt)solver->problem->pixels, planes + channel * solver->rows,
                                &view));
    return view;
}

static void solve_channel(petsc_solver *solver, KSP krylov, int64_t channel) {
    Vec rhs = view_of(solver, solver->rhs, channel), x = view_of(solver, solver->x, channel);
    PetscInt iterations = 0;
    check(KSPSolve(krylov, rhs, x));
    check(KSPGetIterationNumber(krylov, &iterations));
    solver->iterations = PetscMax(solver->iterations, iterations);
    check(VecDestroy(&rhs));
    check(VecDestroy(&x));
}

static void solve_frame(void *user, int frame) {
    petsc_solver *solver = user;
    KSP krylov = NULL;
    check(KSPCreate(PETSC_COMM_WORLD, &krylov));
    check(KSPSetOperators(krylov, solver->matrices[frame], solver->matrices[frame]));
    check(KSPSetFromOptions(krylov));
    solver->iterations = 0;
    for (int64_t channel = 0; channel < solver->problem->channels; channel++)
        solve_channel(solver, krylov, channel);
    check(KSPDestroy(&krylov));
}

static void destroy(petsc_solver *solver) {
    for (int frame = 0; frame < TIMER_FRAMES; frame++)
        check(MatDestroy(&solver->matrices[frame]));
    free(solver->rhs);
    free(solver->x);
}

int main(int argc, char **argv) {
    timer_options options = timer_start(argc, argv);
    grid_problem problem = grid_problem_read(&options);
    /* Options that are set before PETSc starts give way to those of the environment. */
    check(PetscOptionsInsertString(NULL, settings));
    check(PetscInitializeNoArguments());

    double began = timer_now();
    petsc_solver solver = assemble(&problem);
    timer_report report = timer_measure(&options, timer_now() - began, solve_frame, &solver);
    report.iterations = (int)solver.iterations;
    timer_print(&options, report);

    grid_problem_write_planes(&options, &problem, solver.x);
    destroy(&solver);
    check(PetscFinalize());
    grid_problem_free(&problem);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
