/* Some lanes of the normal equations while a grid or a graph solver has them. Their residual always
 * comes from A itself. Calls are collective, and those without a status only queue their work. */
#ifndef PH_LSQ_LANES_H
#define PH_LSQ_LANES_H

#include "solvers/lsq/problem.h"
#include "solvers/regions/regions.h"

typedef struct ph_lane_solve {
    const ph_problem *p;
    ph_system *system;
    ph_sides sides;
    ph_lane_args args; /* with the solver's own `x` and `r` */
    bool new_matrix, dominant;

    /* What the direct solver knows about its factor. */
    double magnification; /* from the residual over the diagonal to the error */
    int64_t dropped_pivots;

    ph_iteration iteration;
    ph_misfit misfit;
} ph_lane_solve;

static inline int ph_side_of(const ph_lane_solve *s, int lane) {
    return s->sides.width > 1 ? lane : 0;
}

/* The arguments of the kernels that read A. */
ph_residual_args ph_residual_args_of(const ph_lane_solve *s);
/* Sums `width` numbers for each column over the ranks, and brings them to the system's nodes. */
void ph_share_with_nodes(const ph_lane_solve *s, double *by_column, int width);
/* Moves the system's `g`, which is A'b for these lanes, into `rhs`. Totals `at_zero`. */
void ph_load_lanes(const ph_lane_solve *s, ph_lanes *rhs, bool probes);
/* Puts the lanes in the system's `x`, and their residual in `r`. Totals `squares` and `now`. */
void ph_measure_lanes(const ph_lane_solve *s);
/* Totals the three sums about the probe, and overwrites the system's `g`. */
void ph_measure_probe(const ph_lane_solve *s);
/* Moves the guess into `lanes`, times a factor for each. */
void ph_fetch_guess(const ph_lane_solve *s, ph_lanes *lanes, ph_lanes factors);
/* Gives every rank the totals of all, in the plan's findings. */
parhelion_status ph_total_lanes(ph_lane_solve *s);
/* An error that no solver could avoid, however small the result. */
double ph_negligible_error(const ph_lane_solve *s, int lane);
/* For a solver's floating regions. `work` has 12 bytes for each of the `held` nodes, and 4 more. */
ph_regions ph_regions_of(const ph_lane_solve *s, void *work, int64_t held, const double *largest_x);

/* Each leaves the solution in the system's `x`, and its totals in the plan's findings. */
parhelion_status ph_solve_grid(ph_lane_solve *s);
parhelion_status ph_solve_graph(ph_lane_solve *s);

#endif
