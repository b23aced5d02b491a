/* The purest pixels of a cube: the corners of a simplex of locally largest volume. */
#ifndef PH_SIMPLEX_H
#define PH_SIMPLEX_H

#include "solvers/spectral/tensor.h"

/* Collective. Gives `count` different pixels that have all used bands, in rising order. Where the
 * cube spans too few dimensions for so many corners, the first other candidates make up the number.
 * It takes from the workshop's scratch and host arenas. */
parhelion_status ph_find_pure_pixels(ph_tensor *t, const uint8_t *used, int count, int64_t *pixels);

#endif
