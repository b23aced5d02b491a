/* Kernels between vectors over the columns of A and the nodes of a grid or a graph. A node's lanes
 * are some of its channels, or with one channel some right-hand sides. */
#ifndef PH_LANES_H
#define PH_LANES_H

#include "kernels/graph.h"
#include "kernels/keys.h"
#include "kernels/residual.h"
#include "kernels/stencil.h"

/* A direct solver keeps a lane for a probe: the diagonal, times random numbers from 1 to 2. */
enum { PH_PROBE_LANE = PH_LANES - 1 };

/* Start from zeros. */
typedef struct ph_matrix_signs {
    int32_t channels_differ, not_dominant;
} ph_matrix_signs;

typedef struct ph_lane_measures {
    ph_measures measures;
    double largest_step[PH_LANES]; /* of the residual over the diagonal */
} ph_lane_measures;

typedef struct ph_lane_args {
    int32_t nodes, channels;
    const int32_t *columns; /* of each channel of each node */
    const ph_tie *ties;     /* by column */
    double damping_squared;
    int first_channel, lanes;
    int width; /* of the vectors by column */

    /* The matrix. Each weight has a slot of terms for each channel. A node's weights are those of
     * its batches, or without `batch_starts` one in each of `planes` planes. */
    ph_keyed_sum terms;
    const int32_t *batch_starts;
    int planes;
    double *masses, *weights;
    ph_matrix_signs *signs;

    double *by_column;
    ph_lanes *x, *r;
    ph_lanes factors;
    bool probes;
} ph_lane_args;

typedef struct ph_batch_args {
    ph_graph graph;
    const int32_t *indices;
} ph_batch_args;

typedef void ph_lane_map(ph_queue *queue, const ph_lane_args *args, int nodes);
typedef void ph_lane_reduce(ph_queue *queue, const ph_lane_args *args, int nodes, double *totals);

typedef struct ph_lanes_kernels {
    /* Gives the batches their neighbours. Totals a level's `rim`. */
    void (*link)(ph_queue *queue, const ph_batch_args *args, int nodes, double *rim);
    ph_lane_map *screen;   /* sets `not_dominant` if `ties` alone show it; a node is a column */
    ph_lane_map *assemble; /* the matrix of the first channel, and the signs of all */
    ph_lane_map *fetch;    /* x = factors * by_column */
    ph_lane_map *put;      /* by_column = x */
    /* r = by_column - damping^2 x, where x may be NULL for zeros. Totals ph_lane_measures, for
     * which `factors` are the sizes of the right-hand sides. */
    ph_lane_reduce *measure;
    ph_lane_reduce *correct; /* x += r; totals the largest of r and then of x, for PH_LANES each */
    /* Puts the probe's solution u in `by_column`, one wide. Totals u'probe and damping^2 u'u. */
    ph_lane_reduce *put_probe;
} ph_lanes_kernels;

PH_DECLARE_TABLE ph_lanes_kernels ph_lanes_table;

#endif
