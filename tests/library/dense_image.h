/* An oracle for small `image` problems, which shares nothing with the library. */
#ifndef TEST_DENSE_IMAGE_H
#define TEST_DENSE_IMAGE_H

#include "parhelion.h"

/* Solves `options->layout`, whose inputs are float64 on the host, by Gauss-Jordan elimination.
 * Fills the dense `x`, and returns the most floating regions of any channel. */
int solve_densely(const parhelion_image_options *options, double *x);

#endif
