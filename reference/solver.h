/* Solves symmetric positive definite systems with the method that PETSc's options ask for. */
#ifndef PARHELION_REFERENCE_SOLVER_H
#define PARHELION_REFERENCE_SOLVER_H

#include <petscksp.h>

/* Starts zeroed. The caller creates and fills `matrix` and `rhs` before each solve. */
typedef struct linear_solver {
    Mat matrix;
    Vec rhs, solution;
    KSP krylov;
    double seconds; /* of all set-ups and solves so far */
} linear_solver;

/* Keeps the preconditioner if the matrix equals the last one, whose size it must have. If the solve
 * does not converge, `failure` says how; otherwise it is left as it is. */
PetscErrorCode linear_solver_solve(linear_solver *solver, char *failure, size_t failure_size);
void linear_solver_destroy(linear_solver *solver);

#endif
