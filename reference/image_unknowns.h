/* Which pixels of a channel must be solved for, and what the others are. */
#ifndef PARHELION_REFERENCE_IMAGE_UNKNOWNS_H
#define PARHELION_REFERENCE_IMAGE_UNKNOWNS_H

#include "image_terms.h"

typedef struct pixel_state {
    double value;
    int64_t region; /* the first pixel that positive weights connect this one to */
    bool fixed;     /* `value` is known without solving */
    /* These describe the whole region, at its first pixel. */
    bool has_data;
    int64_t region_size;
    double region_sum;
} pixel_state;

/* Fixes the held pixels, and enough of each region without data to make the rest unique. */
void image_fix_pixels(const image_channel *channel, pixel_state *pixels);
/* Once every value is known, shifts each region without data to mean zero. */
void image_centre_floating_regions(const image_channel *channel, pixel_state *pixels);

#endif
