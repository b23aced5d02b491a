/* Kernels for floating regions: pieces of a grid or a graph that no weight ties to any mass. */
#ifndef PH_REGION_H
#define PH_REGION_H

#include "kernels/graph.h"
#include "kernels/stencil.h"

/* A region's part within one rank's nodes. The ground is one piece, all zero, for every rank. */
typedef struct ph_piece {
    int32_t rank, node;            /* its root */
    uint64_t size, sums[PH_LANES]; /* its tally; the size is zero only on the ground */
} ph_piece;

typedef struct ph_region_args {
    /* If the graph has `starts`, the stencil is only a row of its own nodes. Its ghosts join the
     * pieces beside them, but add nothing to their tallies. */
    ph_stencil stencil;
    ph_graph graph;
    int32_t rank;
    ph_piece *pieces;
    int32_t *parents; /* a forest: node 0 is the ground, and pixel p is node p + 1 */
    uint64_t *count;  /* of floating regions */
    ph_lanes *x;
    const ph_lanes *guess; /* whose means the regions get; NULL for zeros */
    /* Only for centring, each indexed by a region's first pixel. Sums are in fixed point, so that
     * the order of atomic additions cannot show. */
    uint64_t *sums; /* PH_LANES each */
    uint64_t *sizes;
    double unit[PH_LANES]; /* of the fixed point: a power of two */
} ph_region_args;

typedef void ph_region_kernel(ph_queue *queue, const ph_region_args *args);

typedef struct ph_region_kernels {
    ph_region_kernel *label; /* adds to `count` */
    ph_region_kernel *sum;   /* adds to `sums` and `sizes` */
    /* Writes to `pieces` the piece of each pixel in the first row, and then in the last. */
    ph_region_kernel *list_edges;
    /* For a graph: the piece of each node in `sent`, and then of each ghost. */
    void (*list_border)(ph_queue *queue, const ph_region_args *args, const int32_t *sent,
                        int count);
    /* Gives the nodes in `pieces` their tallies, or grounds them. */
    void (*adopt)(ph_queue *queue, const ph_region_args *args, int count);
    ph_region_kernel *erase;    /* x = NaN in each region */
    ph_region_kernel *subtract; /* x -= its region's mean */
} ph_region_kernels;

PH_DECLARE_TABLE ph_region_kernels ph_region_table;

#endif
