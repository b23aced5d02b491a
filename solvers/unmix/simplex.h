/* The purest pixels of a cube: the corners of a simplex of locally largest volume. */
#ifndef PH_SIMPLEX_H
#define PH_SIMPLEX_H

#include "solvers/unmix/points.h"

/* Collective. Gives `count` different admitted pixels, in rising order. Where the
 * cube spans too few dimensions for so many corners, the first other candidates make up the number.
 * Zero pixels, even if admitted, count only where the rest are too few.
 * It takes from the workshop's scratch and host arenas. */
parhelion_status ph_find_pure_pixels(ph_tensor *t, ph_admission admission, int count,
                                     int64_t *pixels);

#endif
