#include "solver.h"

/* This bounds the preconditioned residual, which follows the error far more closely than the true
 * one does when weights span many orders of magnitude. */
static const PetscReal default_tolerance = 1e-10;
enum { DEFAULT_MAX_ITERATIONS = 10000 };

static PetscErrorCode set_default_preconditioner(PC preconditioner) {
#ifdef PETSC_HAVE_HYPRE
    return PCSetType(preconditioner, PCHYPRE);
#else
    /* PETSc's own multigrid needs hundreds of iterations on a photograph's weights, but its own
     * Cholesky works on one rank only. */
    int ranks = 1;
    MPI_Comm_size(PetscObjectComm((PetscObject)preconditioner), &ranks);
    if (ranks > 1)
        return PCSetType(preconditioner, PCGAMG);
    PetscCall(PCSetType(preconditioner, PCCHOLESKY));
    return PCFactorSetMatOrderingType(preconditioner, MATORDERINGND);
#endif
}

static PetscErrorCode create_krylov(Mat matrix, KSP *krylov) {
    PC preconditioner = NULL;
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)matrix), krylov));
    PetscCall(KSPSetOperators(*krylov, matrix, matrix));
    PetscCall(KSPSetType(*krylov, KSPCG));
    PetscCall(
        KSPSetTolerances(*krylov, default_tolerance, 0, PETSC_DEFAULT, DEFAULT_MAX_ITERATIONS));
    PetscCall(KSPGetPC(*krylov, &preconditioner));
    PetscCall(set_default_preconditioner(preconditioner));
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

static PetscErrorCode describe_failure(KSP krylov, char *failure, size_t failure_size) {
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PetscInt iterations = 0;
    PetscCall(KSPGetConvergedReason(krylov, &reason));
    PetscCall(KSPGetIterationNumber(krylov, &iterations));
    if (reason < 0)
        (void)snprintf(failure, failure_size,
                       "PETSc did not converge (%s after %lld iterations), so nothing was compared",
                       KSPConvergedReasons[reason], (long long)iterations);
    return 0;
}

PetscErrorCode linear_solver_solve(linear_solver *solver, char *failure, size_t failure_size) {
    if (!solver->solution)
        PetscCall(VecDuplicate(solver->rhs, &solver->solution));
    PetscCall(adopt_matrix(solver));
    double start = MPI_Wtime();
    PetscCall(KSPSolve(solver->krylov, solver->rhs, solver->solution));
    solver->seconds += MPI_Wtime() - start;
    PetscCall(VecDestroy(&solver->rhs));
    return describe_failure(solver->krylov, failure, failure_size);
}

void linear_solver_destroy(linear_solver *solver) {
    (void)KSPDestroy(&solver->krylov);
    (void)MatDestroy(&solver->matrix);
    (void)VecDestroy(&solver->rhs);
    (void)VecDestroy(&solver->solution);
}
