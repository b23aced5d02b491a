#include "lsq_solver.h"

#include "krylov.h"
#include "lsq_trial.h"

#include <string.h>

enum { NAME_SIZE = 64 };
/* Stencils stay below this. With more entries in a column, A'A and its multigrid cost too much. */
enum { MOST_GRAM_ENTRIES = 64 };

/* A name is empty unless the user's options give it. */
typedef struct solver_choice {
    char method[NAME_SIZE], preconditioner[NAME_SIZE];
    bool passed_trial;
} solver_choice;

static bool names_preconditioner(const solver_choice *choice) {
    return choice->preconditioner[0] && strcmp(choice->preconditioner, PCNONE) != 0;
}

static bool takes_lsqr(const solver_choice *choice, bool normal) {
    if (choice->method[0])
        return strcmp(choice->method, KSPLSQR) == 0;
    return !normal && !choice->passed_trial && !names_preconditioner(choice);
}

/* A row of A with k entries gives A'A at most k^2. */
static PetscErrorCode bound_gram_entries(const lsq_equations *equations, double *bound) {
    PetscInt row = 0;
    PetscInt end = 0;
    PetscCall(MatGetOwnershipRange(equations->matrix, &row, &end));
    for (*bound = 0; row < end; row++) {
        PetscInt length = 0;
        PetscCall(MatGetRow(equations->matrix, row, &length, NULL, NULL));
        *bound += equations->options->normal ? length : (double)length * length;
        PetscCall(MatRestoreRow(equations->matrix, row, &length, NULL, NULL));
    }
    MPI_Allreduce(MPI_IN_PLACE, bound, 1, MPI_DOUBLE, MPI_SUM,
                  PetscObjectComm((PetscObject)equations->matrix));
    return 0;
}

static PetscErrorCode need_gram(lsq_solver *solver, const lsq_equations *equations) {
    Mat matrix = equations->matrix;
    if (solver->gram)
        return 0;
    if (equations->options->normal) {
        PetscCall(PetscObjectReference((PetscObject)matrix));
        solver->gram = matrix;
    } else {
        PetscCall(
            MatTransposeMatMult(matrix, matrix, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &solver->gram));
    }
    return MatSetOption(solver->gram, MAT_SPD, PETSC_TRUE);
}

static PetscErrorCode choose(lsq_solver *solver, const lsq_equations *equations,
                             solver_choice *choice) {
    PetscCall(PetscOptionsGetString(NULL, NULL, "-ksp_type", choice->method, NAME_SIZE, NULL));
    PetscCall(
        PetscOptionsGetString(NULL, NULL, "-pc_type", choice->preconditioner, NAME_SIZE, NULL));
    if (choice->preconditioner[0] || strcmp(choice->method, KSPLSQR) == 0)
        return 0;
    double entries = 0;
    PetscCall(bound_gram_entries(equations, &entries));
    if (entries > MOST_GRAM_ENTRIES * (double)equations->options->pattern.columns)
        return 0;
    PetscCall(need_gram(solver, equations));
    return lsq_try_multigrid(solver->gram, &choice->passed_trial);
}

static PetscErrorCode create_krylov(lsq_solver *solver, const lsq_equations *equations,
                                    bool preconditioned) {
    Mat matrix = equations->matrix;
    if (preconditioned || !solver->lsqr)
        PetscCall(need_gram(solver, equations));
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)matrix), &solver->krylov));
    PetscCall(KSPSetOperators(solver->krylov, solver->lsqr ? matrix : solver->gram,
                              solver->lsqr && !preconditioned ? matrix : solver->gram));
    PetscCall(preconditioned && !solver->lsqr
                  ? krylov_use_multigrid(solver->krylov)
                  : krylov_use_plain(solver->krylov, solver->lsqr ? KSPLSQR : KSPCG));
    /* No preconditioner heeds the nearness to a guess, and direct solvers refuse one. */
    PetscCall(KSPSetInitialGuessNonzero(solver->krylov, preconditioned ? PETSC_FALSE : PETSC_TRUE));
    return KSPSetFromOptions(solver->krylov);
}

PetscErrorCode lsq_solver_choose(lsq_solver *solver, const lsq_equations *equations) {
    solver_choice choice = {0};
    PetscCall(choose(solver, equations, &choice));
    solver->lsqr = takes_lsqr(&choice, equations->options->normal);
    PetscCall(
        create_krylov(solver, equations, choice.passed_trial || names_preconditioner(&choice)));
    PetscCall(KSPGetTolerances(solver->krylov, NULL, &solver->absolute_tolerance, NULL, NULL));
    return MatCreateVecs(equations->matrix, &solver->column_work, &solver->row_work);
}

/* PETSc's LSQR divides by |A'(b - Ax)| without looking at it. */
static PetscErrorCode starts_at_solution(lsq_solver *solver, const lsq_equations *equations,
                                         bool *solved) {
    PetscReal gradient = 0;
    PetscCall(MatResidual(equations->matrix, equations->rhs, equations->x, solver->row_work));
    PetscCall(MatMultTranspose(equations->matrix, solver->row_work, solver->column_work));
    PetscCall(VecNorm(solver->column_work, NORM_INFINITY, &gradient));
    *solved = gradient == 0;
    return 0;
}

/* PETSc's tolerance is relative to A'b alone. A large guess brings more rounding than that allows,
 * and CG breaks down on it if the matrix is singular. */
static PetscErrorCode allow_for_guess(lsq_solver *solver, const lsq_equations *equations) {
    PetscBool takes_guess = PETSC_FALSE;
    PetscCall(KSPGetInitialGuessNonzero(solver->krylov, &takes_guess));
    if (!takes_guess)
        return 0;
    PetscReal size = 0;
    PetscReal relative = 0;
    PetscCall(MatMult(solver->gram, equations->x, solver->column_work));
    PetscCall(VecNorm(solver->column_work, NORM_2, &size));
    PetscCall(KSPGetTolerances(solver->krylov, &relative, NULL, NULL, NULL));
    return KSPSetTolerances(solver->krylov, relative,
                            PetscMax(solver->absolute_tolerance, relative * size), PETSC_DEFAULT,
                            PETSC_DEFAULT);
}

PetscErrorCode lsq_solver_solve(lsq_solver *solver, const lsq_equations *equations, char *failure,
                                size_t failure_size) {
    bool solved = false;
    PetscCall(solver->lsqr ? starts_at_solution(solver, equations, &solved)
                           : allow_for_guess(solver, equations));
    if (solved)
        return 0;
    Vec rhs = equations->rhs;
    if (!solver->lsqr && !equations->options->normal) {
        rhs = solver->column_work;
        PetscCall(MatMultTranspose(equations->matrix, equations->rhs, rhs));
    }
    return krylov_solve(solver->krylov, rhs, equations->x, &solver->seconds, failure, failure_size);
}

void lsq_solver_destroy(lsq_solver *solver) {
    (void)KSPDestroy(&solver->krylov);
    (void)MatDestroy(&solver->gram);
    (void)VecDestroy(&solver->row_work);
    (void)VecDestroy(&solver->column_work);
}
