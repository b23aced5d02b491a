#include "krylov.h"

/* This bounds the preconditioned residual, which follows the error far more closely than the true
 * one does when weights span many orders of magnitude. */
static const PetscReal multigrid_tolerance = 1e-10;
/* Without a preconditioner, the error can exceed the residual by the square of A's condition. Much
 * less than this, and rounding would lead into the null space of a singular matrix. */
static const PetscReal plain_tolerance = 1e-13;
enum { MULTIGRID_MAX_ITERATIONS = 10000, PLAIN_MAX_ITERATIONS = 100000 };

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

PetscErrorCode krylov_use_multigrid(KSP krylov) {
    PC preconditioner = NULL;
    PetscCall(KSPSetType(krylov, KSPCG));
    PetscCall(
        KSPSetTolerances(krylov, multigrid_tolerance, 0, PETSC_DEFAULT, MULTIGRID_MAX_ITERATIONS));
    PetscCall(KSPGetPC(krylov, &preconditioner));
    return set_default_preconditioner(preconditioner);
}

PetscErrorCode krylov_use_plain(KSP krylov, KSPType type) {
    PC preconditioner = NULL;
    PetscCall(KSPSetType(krylov, type));
    /* A start far from the solution is no sign of divergence. */
    PetscCall(KSPSetTolerances(krylov, plain_tolerance, 0, PETSC_MAX_REAL, PLAIN_MAX_ITERATIONS));
    PetscCall(KSPGetPC(krylov, &preconditioner));
    return PCSetType(preconditioner, PCNONE);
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

PetscErrorCode krylov_solve(KSP krylov, Vec rhs, Vec solution, double *seconds, char *failure,
                            size_t failure_size) {
    double start = MPI_Wtime();
    PetscCall(KSPSolve(krylov, rhs, solution));
    *seconds += MPI_Wtime() - start;
    return describe_failure(krylov, failure, failure_size);
}
