#include "lsq_trial.h"

#include "krylov.h"

enum { MAX_ITERATIONS = 100 };
/* In any entry of a solution that lies between 0 and 1. */
static const PetscReal largest_error = 1e-7;

typedef struct multigrid_trial {
    KSP krylov;
    Vec known, rhs, found;
} multigrid_trial;

static PetscErrorCode recover_solution(multigrid_trial *trial, Mat gram) {
    PetscCall(VecSetRandom(trial->known, NULL));
    PetscCall(MatMult(gram, trial->known, trial->rhs));
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)gram), &trial->krylov));
    /* Some options, such as -ksp_view, reach every solver that has no prefix. */
    PetscCall(KSPSetOptionsPrefix(trial->krylov, "trial_"));
    PetscCall(KSPSetOperators(trial->krylov, gram, gram));
    PetscCall(krylov_use_multigrid(trial->krylov));
    PetscCall(KSPSetTolerances(trial->krylov, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT,
                               MAX_ITERATIONS));
    return KSPSolve(trial->krylov, trial->rhs, trial->found);
}

static PetscErrorCode run_trial(multigrid_trial *trial, Mat gram, bool *passed) {
    PetscCall(MatCreateVecs(gram, &trial->known, &trial->rhs));
    PetscCall(MatCreateVecs(gram, &trial->found, NULL));
    /* Multigrid divides by the diagonal. */
    PetscReal least_diagonal = 0;
    PetscCall(MatGetDiagonal(gram, trial->rhs));
    PetscCall(VecMin(trial->rhs, NULL, &least_diagonal));
    if (least_diagonal <= 0)
        return 0;
    PetscCall(recover_solution(trial, gram));
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PetscReal error = 0;
    PetscCall(KSPGetConvergedReason(trial->krylov, &reason));
    PetscCall(VecAXPY(trial->found, -1, trial->known));
    PetscCall(VecNorm(trial->found, NORM_INFINITY, &error));
    *passed = reason > 0 && error <= largest_error;
    return 0;
}

PetscErrorCode lsq_try_multigrid(Mat gram, bool *passed) {
    multigrid_trial trial = {0};
    *passed = false;
    PetscErrorCode error = run_trial(&trial, gram, passed);
    (void)KSPDestroy(&trial.krylov);
    (void)VecDestroy(&trial.known);
    (void)VecDestroy(&trial.rhs);
    (void)VecDestroy(&trial.found);
    return error;
}
