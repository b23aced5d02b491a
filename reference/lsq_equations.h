/* A problem of the `lsq` task in PETSc's objects, with its damping built in. */
#ifndef PARHELION_REFERENCE_LSQ_EQUATIONS_H
#define PARHELION_REFERENCE_LSQ_EQUATIONS_H

#include "parhelion.h"

#include <petscmat.h>

/* Starts with only the first two set. */
typedef struct lsq_equations {
    const parhelion_lsq_options *options;
    const parhelion_lsq_arrays *arrays;
    /* A over the rows of damping I; or, if `normal`, both triangles of A'A + damping^2 I. */
    Mat matrix;
    Vec rhs;
    Vec x; /* each rank has the rows that it has of the caller's */
} lsq_equations;

/* Fails unless PETSc's integers can count the problem. Only this call is not collective. */
PetscErrorCode lsq_equations_check_size(const lsq_equations *equations);
PetscErrorCode lsq_equations_assemble(lsq_equations *equations, MPI_Comm comm);
/* Sets `rhs` to this column of the caller's, and `x` to the start of its solve. */
PetscErrorCode lsq_equations_load(lsq_equations *equations, int64_t column);
void lsq_equations_destroy(lsq_equations *equations);

#endif
