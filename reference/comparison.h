/* What the comparisons of all tasks keep track of: failures, and the difference so far. */
#ifndef PARHELION_REFERENCE_COMPARISON_H
#define PARHELION_REFERENCE_COMPARISON_H

#include "reference.h"

#include <petscsys.h>

typedef struct comparison_tally {
    MPI_Comm comm;     /* for PETSc's objects */
    MPI_Comm verdicts; /* the same ranks, for agree() alone */
    PetscErrorCode error;
    double squared_difference, squared_norm; /* over this rank's values */
    reference_outcome *outcome;
} comparison_tally;

/* These four are collective if `shared`. */
comparison_tally comparison_begin(bool shared, reference_outcome *outcome);
/* Ends a step that gave `error` on this rank. Tells every rank alike whether to go on. */
bool comparison_survives(comparison_tally *tally, PetscErrorCode error);
double comparison_over_ranks(const comparison_tally *tally, MPI_Op reduction, double value);
/* Fills in the outcome, and returns the error of the step that failed. */
PetscErrorCode comparison_end(comparison_tally *tally, double seconds);

/* False once the outcome has a message. */
bool comparison_is_possible(const comparison_tally *tally);
void comparison_add(comparison_tally *tally, double ours, double theirs);

#endif
