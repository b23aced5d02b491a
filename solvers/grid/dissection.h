/* Nested dissection of a grid (George, 1973). All boxes of one depth are cut the same way, so their
 * sides differ by at most one pixel and a depth has few kinds of box. Sizes therefore cost no time
 * or memory to find, however large the grid. */
#ifndef PH_DISSECTION_H
#define PH_DISSECTION_H

#include "kernels/front.h"

/* Two heights, two widths, and three places along each axis. */
enum { PH_MOST_KINDS = 36, PH_MOST_DEPTHS = 50 };

typedef struct ph_rectangle {
    int64_t y, x, height, width;
} ph_rectangle;

typedef struct ph_box {
    int64_t height, width;
    bool above, below, left, right; /* the grid goes on there */
    bool corners;                   /* the stencil reaches diagonally */
} ph_box;

/* Rectangles are measured from the box's first pixel. */
typedef struct ph_kind {
    ph_box box;
    int64_t count;
    ph_rectangle cut; /* the pivots */
    ph_rectangle half[2];
    int child[2]; /* kinds of the next depth */
    int64_t pivots, ring_start, ring, stride;
} ph_kind;

typedef struct ph_depth {
    int kinds;
    ph_kind kind[PH_MOST_KINDS];
    int64_t count;
    int64_t pivots, ring, stride; /* the largest of each */
} ph_depth;

typedef struct ph_dissection {
    int64_t height, width;
    int planes, links_per_pivot;
    int depths;
    ph_depth depth[PH_MOST_DEPTHS]; /* from the root */
    int64_t fronts, shapes, rows, links, panel_doubles;
} ph_dissection;

/* For a stencil with `planes`, on a grid of 1 to 2^48 pixels. */
void ph_dissect(int64_t height, int64_t width, int planes, ph_dissection *tree);

/* A pixel's place in the ring of a box, or -1. */
int64_t ph_ring_place(const ph_box *box, int64_t y, int64_t x);

/* The tables that kernels read, depth by depth from the root. They share a block of memory. */
typedef struct ph_front_tables {
    ph_front *fronts;
    ph_shape *shapes;
    ph_row *rows;
    ph_link *links;
} ph_front_tables;

int64_t ph_table_bytes(const ph_dissection *tree);
ph_front_tables ph_tables_in(const ph_dissection *tree, void *memory);
void ph_tabulate(const ph_dissection *tree, void *host_memory);

#endif
