/* Gives all ranks one verdict on a step that they took together. */
#ifndef PARHELION_REFERENCE_AGREEMENT_H
#define PARHELION_REFERENCE_AGREEMENT_H

#include "reference.h"

#include <petscsys.h>

/* Collective over `comm`, which nothing else may use. Every rank takes the error and the message
 * of the first rank that has an error or, failing that, a message. */
PetscErrorCode agree(MPI_Comm comm, PetscErrorCode error, reference_outcome *outcome);

#endif
