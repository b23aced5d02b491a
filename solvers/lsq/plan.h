#ifndef PH_LSQ_PLAN_H
#define PH_LSQ_PLAN_H

#include "core/array.h"
#include "kernels/lanes.h"
#include "solvers/grid/cholesky.h"
#include "solvers/multigrid/multigrid.h"
#include "solvers/sparse/lsmr.h"
#include "solvers/sparse/structure.h"

enum { PH_LSQ_VALUES, PH_LSQ_RHS, PH_LSQ_GUESS, PH_LSQ_X, PH_LSQ_ARRAYS };

/* The normal equations, on the nodes that a grid or a graph solver gives this rank. */
typedef struct ph_system {
    ph_partition nodes;
    ph_route terms;
    ph_ghosts columns; /* those of its nodes */
    ph_lane_args args;
    /* By column, with room for the ghosts of the matrix or for those of `columns`. */
    double *x, *g, *guess_by_column;
    double *lost; /* only if other ranks add to `g` */
    ph_tie *ties;
    ph_lanes *guess; /* by node; NULL without one */
    ph_pool pool;    /* of the solver */
    bool ready;
} ph_system;

/* All ranks' are combined as one array. */
typedef struct ph_lsq_totals {
    double squares[PH_LANES]; /* of b - A x */
    ph_lane_measures at_zero, now;
    double largest_change[PH_LANES], largest_x[PH_LANES];
    double probe_work, probe_damping, probe_squares[PH_LANES];
    double dropped_pivots, asked_to_stop;
} ph_lsq_totals;

/* All that the host learns from the device, so that one copy fetches it. */
typedef struct ph_lsq_findings {
    uint64_t faults[PH_LSQ_ARRAYS], dropped_pivots, floating_regions;
    ph_matrix_signs signs;
    double unused[PH_LANES];
    ph_lsq_totals totals;
} ph_lsq_findings;

struct parhelion_lsq_plan {
    parhelion_lsq_options options;
    int64_t sides; /* right-hand sides */
    ph_workshop w;
    ph_matrix matrix;
    ph_structure structure;
    ph_stage stages[PH_LSQ_ARRAYS];
    ph_lsq_findings *findings, *device_findings;
    /* The largest magnitudes of the values, of each right-hand side, and of each guess. Each list
     * is padded to a multiple of PH_LANES. */
    double *largest, *device_largest;
    double *b, *r, *guess; /* up to PH_LANES right-hand sides */

    bool may_factor, factors_first, may_coarsen;
    /* Each method gets its memory when it is first needed. */
    ph_system grid, graph;
    ph_cholesky cholesky;
    ph_lanes *correction;
    ph_tie *screened_ties;
    ph_ghosts neighbours;
    ph_multigrid multigrid;
    ph_lsmr lsmr;
};

/* ---- options.c ---- */

const char *ph_lsq_array_name(int which);
const parhelion_array *ph_lsq_array(const parhelion_lsq_arrays *arrays, int which);
/* What one rank can check alone. */
parhelion_status ph_lsq_check_options(ph_error *error, const parhelion_lsq_options *options);
/* Collective. Deals the matrix's rows and columns as the arrays have them. */
parhelion_status ph_lsq_partition(parhelion_lsq_plan *plan);

/* ---- systems.c: all are collective ---- */

/* Fails unless the grid's factor fits on the first rank. */
parhelion_status ph_check_grid_fits(parhelion_lsq_plan *plan);
parhelion_status ph_prepare_grid(parhelion_lsq_plan *plan);
/* Clears `may_coarsen` instead, if the method is free and some node has very many neighbours. */
parhelion_status ph_prepare_graph(parhelion_lsq_plan *plan);
/* Not collective. */
void ph_release_systems(parhelion_lsq_plan *plan);

#endif
