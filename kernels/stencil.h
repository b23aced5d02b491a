/* A symmetric matrix on a pixel grid, as (A x)_p = mass_p x_p + sum over q of w_pq (x_p - x_q).
 *
 * Its diagonal is never formed, because rounding it would lose the weak edges. An off-diagonal
 * entry is -w, and the mass is the row's sum; both may have either sign. */
#ifndef PH_STENCIL_H
#define PH_STENCIL_H

#include "kernels/launch.h"

/* The planes after the first hold the weight of each pixel's edge in that direction. */
enum { PH_MASS, PH_EAST, PH_SOUTH, PH_SOUTH_EAST, PH_SOUTH_WEST };
enum { PH_FIVE_POINT_PLANES = 3, PH_NINE_POINT_PLANES = 5 };

typedef struct ph_stencil {
    int height, width, planes;
    double *weights; /* each plane is height x width */
    int64_t plane_stride;
} ph_stencil;

/* How good a solution is, for each lane. `rounding` is |A| |x|. */
typedef struct ph_measures {
    double residual_squared[PH_LANES], rounding_squared[PH_LANES];
    double highest_x[PH_LANES], minus_lowest_x[PH_LANES];
} ph_measures;

PH_ANYWHERE double ph_largest_x(const ph_measures *measures, int lane) {
    return PH_MAX(measures->highest_x[lane], measures->minus_lowest_x[lane]);
}

PH_ANYWHERE int ph_plane_dy(int plane) {
    return plane >= PH_SOUTH;
}

PH_ANYWHERE int ph_plane_dx(int plane) {
    return (plane == PH_EAST || plane == PH_SOUTH_EAST) - (plane == PH_SOUTH_WEST);
}

PH_ANYWHERE double *ph_plane(const ph_stencil *stencil, int plane) {
    return stencil->weights + plane * stencil->plane_stride;
}

#endif
