/* The comparisons for the `ntf` and `unmix` tasks. */
#ifndef PARHELION_REFERENCE_SPECTRAL_H
#define PARHELION_REFERENCE_SPECTRAL_H

#include "reference.h"

#include <petscsys.h>

PetscErrorCode ntf_compare(const parhelion_ntf_options *options, const parhelion_ntf_arrays *arrays,
                           double our_error, reference_outcome *outcome);
PetscErrorCode unmix_compare(const parhelion_unmix_options *options,
                             const parhelion_unmix_arrays *arrays, double our_error,
                             reference_outcome *outcome);

#endif
