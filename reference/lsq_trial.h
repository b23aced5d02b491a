/* Finds out whether CG with multigrid can be trusted on a matrix A'A. */
#ifndef PARHELION_REFERENCE_LSQ_TRIAL_H
#define PARHELION_REFERENCE_LSQ_TRIAL_H

#include <petscmat.h>
#include <stdbool.h>

/* Collective. It passes if it soon recovers a random solution, which no solver can do where the
 * matrix is singular. */
PetscErrorCode lsq_try_multigrid(Mat gram, bool *passed);

#endif
