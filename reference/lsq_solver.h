/* Chooses how PETSc solves a least-squares problem.
 *
 * A preconditioner changes which of several solutions is found, and the normal equations can lose
 * the answer to rounding. So CG with multigrid is used only where it recovers a known solution.
 * Otherwise LSQR works on A itself, or CG on a `normal` matrix, without a preconditioner.
 *
 * The user's options then apply to that choice. One that names a preconditioner, or a method other
 * than LSQR, gets the normal equations. */
#ifndef PARHELION_REFERENCE_LSQ_SOLVER_H
#define PARHELION_REFERENCE_LSQ_SOLVER_H

#include "lsq_equations.h"

#include <petscksp.h>

/* Starts zeroed. All calls are collective. */
typedef struct lsq_solver {
    KSP krylov;
    Mat gram;  /* A'A, if it has been needed */
    bool lsqr; /* otherwise `krylov` solves the normal equations */
    Vec row_work, column_work;
    PetscReal absolute_tolerance; /* the user's */
    double seconds;               /* of all set-ups and solves so far, without the trial */
} lsq_solver;

PetscErrorCode lsq_solver_choose(lsq_solver *solver, const lsq_equations *equations);
/* Takes `equations->x` to the solution. If it does not converge, `failure` says how. */
PetscErrorCode lsq_solver_solve(lsq_solver *solver, const lsq_equations *equations, char *failure,
                                size_t failure_size);
void lsq_solver_destroy(lsq_solver *solver);

#endif
