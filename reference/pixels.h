/* Reads this rank's pixels of a spectral tensor, counted row-major, as values in float64. */
#ifndef PARHELION_REFERENCE_PIXELS_H
#define PARHELION_REFERENCE_PIXELS_H

#include "parhelion.h"

#include <petscsys.h>

typedef struct pixel_source {
    const parhelion_tensor *tensor;
    int64_t count, bands, row_pixels;
    /* Of a tensor that has a reader: the rows that it gave last. */
    parhelion_range held;
    void *buffer;
} pixel_source;

pixel_source pixels_open(const parhelion_tensor *tensor);
/* Gives each band, with NaN for what is missing. Pixels are best read in rising order. */
PetscErrorCode pixels_read(pixel_source *source, int64_t pixel, double *values);
void pixels_close(pixel_source *source);

/* Where a pixel starts in an array whose first `axes` axes hold the pixels. */
int64_t pixel_position(const parhelion_array *array, int axes, int64_t pixel);

#endif
