/* The regions of a channel that positive weights connect, across all ranks. */
#ifndef PARHELION_REFERENCE_IMAGE_REGIONS_H
#define PARHELION_REFERENCE_IMAGE_REGIONS_H

#include "image_terms.h"

#include <petscsf.h>

/* Starts zeroed. Arrays have an entry for each pixel of the window. */
typedef struct image_regions {
    image_window window;
    PetscInt *first;  /* the region's first pixel, numbered in the whole image */
    double *values;   /* for image_regions_add_up() */
    PetscInt *piece;  /* the first pixel of the part that is connected within the window */
    double *at_owner; /* only for this rank's own pixels */
    PetscSF to_first;
} image_regions;

/* Unlike the other calls, this is not collective. */
PetscErrorCode image_regions_allocate(image_regions *regions, image_window window);
PetscErrorCode image_regions_find(image_regions *regions, MPI_Comm comm,
                                  const image_channel *channel);
/* Replaces each of `values` with the sum over its region. Only own pixels need have one. */
PetscErrorCode image_regions_add_up(image_regions *regions);
void image_regions_destroy(image_regions *regions);

#endif
