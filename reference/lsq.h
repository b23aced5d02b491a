/* The comparison for the `lsq` task. */
#ifndef PARHELION_REFERENCE_LSQ_H
#define PARHELION_REFERENCE_LSQ_H

#include "reference.h"

#include <petscsys.h>

PetscErrorCode lsq_compare(const parhelion_lsq_options *options, const parhelion_lsq_arrays *arrays,
                           reference_outcome *outcome);

#endif
