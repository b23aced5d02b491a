/* Which pixels of a channel must be solved for, and what the others are. Calls are collective. */
#ifndef PARHELION_REFERENCE_IMAGE_UNKNOWNS_H
#define PARHELION_REFERENCE_IMAGE_UNKNOWNS_H

#include "image_regions.h"

typedef struct pixel_state {
    double value;
    bool fixed;    /* `value` is known without solving */
    bool floating; /* its region has no data */
} pixel_state;

/* Fixes the held pixels, and enough of each region without data to make the rest unique. */
PetscErrorCode image_fix_pixels(const image_channel *channel, image_regions *regions,
                                pixel_state *pixels);
/* Once each own pixel's value is known, shifts each region without data to mean zero. */
PetscErrorCode image_centre_floating_regions(image_regions *regions, pixel_state *pixels);

#endif
