/* The comparison for the `image` task. */
#ifndef PARHELION_REFERENCE_IMAGE_H
#define PARHELION_REFERENCE_IMAGE_H

#include "reference.h"

#include <petscsys.h>

PetscErrorCode image_compare(const parhelion_image_options *options,
                             const parhelion_image_arrays *arrays, reference_outcome *outcome);

#endif
