/* A 5-point stencil as the finest level of multigrid. Each rank has a band of its rows. */
#ifndef PH_MULTIGRID_GRID_H
#define PH_MULTIGRID_GRID_H

#include "solvers/multigrid/multigrid.h"

/* A rank counts its edges in 32 bits. */
enum { PH_MULTIGRID_MOST_PIXELS = 500000000 };

typedef struct ph_grid {
    ph_stencil stencil; /* device memory, with the ghost rows, for the caller to fill */
    ph_band band;
    ph_arena halo_memory;
} ph_grid;

/* Takes the buffers from the pool, or only counts them. */
void ph_grid_reserve(ph_grid *grid, ph_pool *pool, ph_band band, int64_t width);
parhelion_status ph_grid_check_limits(ph_error *error, ph_band band, int64_t width);
/* ph_multigrid_prepare(), for this grid. */
parhelion_status ph_grid_prepare(ph_grid *grid, ph_multigrid *solver, const ph_partition *rows);

#endif
