/* The fronts of a nested dissection, as the kernels see them.
 *
 * A front eliminates its pivots: the line of pixels that halves a box, or all of a small box. Its
 * rows are the pivots, perhaps some padding, and the ring: the pixels round the box, then the
 * ground, a node to which each pixel is tied by its mass. With the ground, every row sums to zero,
 * so a pivot is the sum of its column and no diagonal is stored. Entries are edge weights, that is
 * minus the matrix's, so for an M-matrix nothing is ever subtracted.
 *
 * A front leaves two things. Its panel, rows x pivots and column-major, holds the transposed
 * inverse of the pivots' Cholesky factor, with zeros below the diagonal within each block of
 * pivots, and under that minus the factor's ring rows. Its update holds the new weights between
 * the nodes of its ring: the strict lower triangle, packed by columns. */
#ifndef PH_FRONT_H
#define PH_FRONT_H

#include "kernels/launch.h"

/* Panels with more pivots than this are padded to suit team_product(). */
enum { PH_FEW_PIVOTS = 16 };
enum { PH_NOT_INHERITED = 0xFFFF };

typedef struct __attribute__((aligned(8))) ph_row {
    int32_t pixel;    /* from the box's first pixel */
    uint16_t from[2]; /* its place in each child's ring, or PH_NOT_INHERITED */
} ph_row;

/* One of the stencil's weights that enters a pivot's column. */
typedef struct __attribute__((aligned(16))) ph_link {
    int64_t weight; /* its place in the stencil, from the box's first pixel */
    int32_t row;    /* negative if it went into an earlier column, or leaves the grid */
    int32_t column;
} ph_link;

/* What all boxes of one size, with the same sides on the image's border, have in common. */
typedef struct __attribute__((aligned(16))) ph_shape {
    int32_t pivots, ring_start, ring, stride;
    int32_t child_ring[2];
    int32_t first_row, first_link;
} ph_shape;

typedef struct ph_front {
    int64_t panel;
    int32_t origin; /* the box's first pixel */
    int32_t shape;
    int32_t first_pivot; /* in the order of elimination */
} ph_front;

/* One depth of the tree. The children of front f are fronts 2f and 2f + 1 of the next. */
typedef struct ph_level {
    int count;
    int pivots, ring, stride, child_ring; /* the largest of each; leaves have no child ring */
    int links_per_pivot;
    const ph_front *fronts;
    const ph_shape *shapes;
    const ph_row *rows;
    const ph_link *links;
    double *panels;
} ph_level;

/* The doubles that hold the update of a ring: an even number. */
PH_ANYWHERE int64_t ph_update_size(int64_t ring) {
    return PH_ROUND_UP(ring * (ring - 1) / 2, 2);
}

PH_ANYWHERE int64_t ph_panel_size(int64_t stride, int64_t pivots) {
    return PH_ROUND_UP(stride * pivots, 2);
}

#endif
