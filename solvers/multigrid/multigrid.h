/* Solves a graph with weights and masses that are not negative, whose nodes may lie on several
 * ranks: flexible CG, with a cycle of aggregation multigrid as its preconditioner. */
#ifndef PH_MULTIGRID_H
#define PH_MULTIGRID_H

#include "kernels/conjugate.h"
#include "kernels/stencil.h"
#include "solvers/iterate.h"
#include "solvers/multigrid/hierarchy.h"

/* All that a step learns from the device. The ranks then combine it as one array. */
typedef struct ph_step_totals {
    ph_projection projection;
    ph_residual_size residual;
    ph_measures measures;
    double asked_to_stop;
} ph_step_totals;

typedef struct ph_multigrid_totals {
    ph_survey survey;
    ph_step_totals step;
} ph_multigrid_totals;

/* It must not move between prepare and release. */
typedef struct ph_multigrid {
    /* Device memory, from the lowest ghost on. The caller fills `x` with a start. */
    ph_lanes *x, *r;

    parhelion_context *context;
    const ph_partition *ranks;
    int64_t held_nodes; /* with the ghosts */
    ph_graph_level finest;
    ph_hierarchy hierarchy;
    ph_multigrid_totals *totals, *device_totals;
} ph_multigrid;

typedef struct ph_multigrid_problem {
    bool new_matrix;
    /* Queues the true residual of `x` into `r`, and this rank's measures of `unit` times the
     * equations into device memory. Only the caller can find it without cancellation. */
    void (*measure)(const void *user, ph_measures *measures);
    /* Collective; called if some region may float. Gives those their constants, and says whether
     * that has moved `x` to values that must be tested again. `r` and the work space are free. */
    parhelion_status (*settle)(const void *user, const ph_measures *measures, bool *moved);
    const void *user;
    double unit;
    double rhs_squared[PH_LANES]; /* over all ranks, in that unit */
    double negligible[PH_LANES];  /* an error that is allowed however small the result is */
} ph_multigrid_problem;

/* Takes the buffers from the pool, or only counts them. */
void ph_multigrid_reserve(ph_multigrid *solver, ph_pool *pool, int64_t held_nodes,
                          int64_t all_nodes);
/* Collective over `ranks`, which must outlive the solver, as solving then is. `finest` brings its
 * graph, counts, halo and rim. */
parhelion_status ph_multigrid_prepare(ph_multigrid *solver, const ph_partition *ranks,
                                      const ph_graph_level *finest);
void ph_multigrid_release(ph_multigrid *solver);

/* `iteration` brings the limits. `measures` gets those of the result, over all ranks. */
parhelion_status ph_multigrid_solve(ph_multigrid *solver, const ph_multigrid_problem *problem,
                                    ph_iteration *iteration, ph_measures *measures);

/* Device memory that is free between solves: 64 bytes for each node that the rank holds. */
static inline void *ph_multigrid_work_space(const ph_multigrid *solver) {
    return solver->hierarchy.scratch.blocks[0].memory;
}

#endif
