#include "solver.h"

#include "krylov.h"

static PetscErrorCode create_krylov(Mat matrix, KSP *krylov) {
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)matrix), krylov));
    PetscCall(KSPSetOperators(*krylov, matrix, matrix));
    PetscCall(krylov_use_multigrid(*krylov));
    return KSPSetFromOptions(*krylov);
}

static PetscErrorCode adopt_matrix(linear_solver *solver) {
    PetscBool same = PETSC_FALSE;
    if (solver->krylov) {
        Mat previous = NULL;
        PetscCall(KSPGetOperators(solver->krylov, &previous, NULL));
        PetscCall(MatEqual(previous, solver->matrix, &same));
    }
    if (!same) {
        PetscCall(KSPDestroy(&solver->krylov));
        PetscCall(create_krylov(solver->matrix, &solver->krylov));
    }
    return MatDestroy(&solver->matrix);
}

PetscErrorCode linear_solver_solve(linear_solver *solver, char *failure, size_t failure_size) {
    if (!solver->solution)
        PetscCall(VecDuplicate(solver->rhs, &solver->solution));
    PetscCall(adopt_matrix(solver));
    PetscCall(krylov_solve(solver->krylov, solver->rhs, solver->solution, &solver->seconds, failure,
                           failure_size));
    return VecDestroy(&solver->rhs);
}

void linear_solver_destroy(linear_solver *solver) {
    (void)KSPDestroy(&solver->krylov);
    (void)MatDestroy(&solver->matrix);
    (void)VecDestroy(&solver->rhs);
    (void)VecDestroy(&solver->solution);
}
