/* A level of multigrid: one rank's nodes of a graph with positive weights and masses, which stands
 * for (A x)_i = mass_i x_i + sum over j of w_ij (x_i - x_j).
 *
 * The rank owns nodes 0 to nodes - 1. Any other index is a ghost: a copy of another rank's node. */
#ifndef PH_GRAPH_H
#define PH_GRAPH_H

#include "kernels/launch.h"

typedef struct __attribute__((aligned(16))) ph_floats {
    float lane[PH_LANES];
} ph_floats;

typedef struct __attribute__((aligned(8))) ph_edge {
    int32_t node;
    float weight;
} ph_edge;

/* Edges come in batches, so that their loads are in flight together and need no test. A batch is
 * filled up with edges of weight zero from the node to itself. A pixel has one batch. */
enum { PH_BATCH = 4 };

typedef struct __attribute__((aligned(16))) ph_batch {
    ph_edge edge[PH_BATCH];
} ph_batch;

typedef struct ph_graph {
    int32_t nodes;
    int32_t lowest, end; /* the range of all indices, ghosts included */

    /* The finest level has its masses and weights in float64. Times `scale` they are at most 1. */
    const double *mass;
    double scale;

    /* A grid, if `width` is not zero. */
    int32_t width;
    const double *east, *south;

    /* Otherwise, each node's batches, by rising neighbour. Every edge is stored at both ends. */
    const double *weights; /* on the finest level: one for each edge of each batch */
    int32_t *starts;
    ph_batch *batches;
    float *masses, *diagonal;
} ph_graph;

/* Where set-up puts a positive weight that would underflow. */
#define PH_FAINTEST 1e-30F

#endif
