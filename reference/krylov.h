/* PETSc's iterative solvers, with the settings that make them a reference. */
#ifndef PARHELION_REFERENCE_KRYLOV_H
#define PARHELION_REFERENCE_KRYLOV_H

#include <petscksp.h>

/* Both take `krylov` as it comes from KSPCreate(), and heed none of the user's options. */

/* CG with multigrid, for a positive definite matrix. */
PetscErrorCode krylov_use_multigrid(KSP krylov);
/* Without a preconditioner, KSPCG and KSPLSQR find the solution nearest to their start. */
PetscErrorCode krylov_use_plain(KSP krylov, KSPType type);

/* Adds to `seconds`. If the solve does not converge, `failure` says how; otherwise it is left as it
 * is. */
PetscErrorCode krylov_solve(KSP krylov, Vec rhs, Vec solution, double *seconds, char *failure,
                            size_t failure_size);

#endif
