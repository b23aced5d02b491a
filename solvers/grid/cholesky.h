/* A direct solver for any positive definite 5- or 9-point stencil on a grid.
 *
 * It also takes a singular M-matrix. The last pivot of each floating region is then exactly zero;
 * it is dropped, and its unknown comes out as zero. */
#ifndef PH_CHOLESKY_H
#define PH_CHOLESKY_H

#include "core/memory.h"
#include "kernels/factor.h"
#include "kernels/stencil.h"
#include "solvers/grid/dissection.h"

/* Pixels are numbered in 32 bits, and the nodes of a ring in 16. */
enum { PH_CHOLESKY_MOST_PIXELS = 2000000000, PH_CHOLESKY_SHORTER_SIDE = 32000 };

/* It must not move between prepare and forget. */
typedef struct ph_cholesky {
    /* Device memory: the caller fills the matrix, and `x` with right-hand sides. */
    ph_stencil stencil;
    ph_lanes *x;

    parhelion_context *context;
    uint64_t *dropped;
    ph_dissection tree;
    void *tables;
    double *panels, *updates[2];
    ph_lanes *y, *passed[2];
    ph_recording factor_and_solve;
} ph_cholesky;

/* Takes the buffers from the pool, or only counts them, for a grid of 1 to 2^48 pixels. */
void ph_cholesky_reserve(ph_cholesky *solver, ph_pool *pool, int64_t height, int64_t width,
                         int planes);
parhelion_status ph_cholesky_check_limits(ph_error *error, int64_t height, int64_t width);
/* Each factorisation sets `*dropped`, in device memory, to its number of pivots not above zero. */
parhelion_status ph_cholesky_prepare(ph_cholesky *solver, parhelion_context *context,
                                     uint64_t *dropped);
void ph_cholesky_forget(ph_cholesky *solver);

/* These two only queue their work. Each replaces the right-hand sides by the solutions. */
void ph_cholesky_factor_and_solve(const ph_cholesky *solver);
void ph_cholesky_solve(const ph_cholesky *solver, ph_lanes *x);

/* Queues the factorisation of any level of fronts. */
void ph_factor_level(const ph_factor_kernels *kernels, ph_queue *queue, ph_factor_args args);

#endif
