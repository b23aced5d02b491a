/* The user's PETSc options. PETSc passes over a word that it does not know; here that is an error.
 */
#ifndef PARHELION_REFERENCE_OPTIONS_H
#define PARHELION_REFERENCE_OPTIONS_H

#include <petscsys.h>

/* Sets the options, and tries them on a small system. */
PetscErrorCode options_apply(const char *words);

#endif
