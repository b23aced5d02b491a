#include "solvers/multigrid/grid.h"

#include <inttypes.h>

void ph_grid_reserve(ph_grid *grid, ph_pool *pool, ph_band band, int64_t width) {
    const int64_t pixels = ph_held_rows(band) * width;
    grid->band = band;
    grid->stencil =
        (ph_stencil){.height = (int)ph_held_rows(band),
                     .width = (int)width,
                     .planes = PH_FIVE_POINT_PLANES,
                     .weights = ph_pool_take(pool, PARHELION_DEVICE, PH_FIVE_POINT_PLANES * pixels,
                                             sizeof(double)),
                     .plane_stride = pixels};
    grid->halo_memory = ph_arena_from(pool, PARHELION_HOST, 512);
}

parhelion_status ph_grid_check_limits(ph_error *error, ph_band band, int64_t width) {
    if (PH_MAX(1, ph_held_rows(band)) * width <= PH_MULTIGRID_MOST_PIXELS)
        return PARHELION_OK;
    return PH_FAIL(error, PARHELION_ERROR_DATA,
                   "a rank would hold %" PRId64 "x%" PRId64
                   " pixels, but multigrid takes at most %d on each: use more ranks",
                   ph_held_rows(band), width, PH_MULTIGRID_MOST_PIXELS);
}

parhelion_status ph_grid_prepare(ph_grid *grid, ph_multigrid *solver, const ph_partition *rows) {
    const ph_band band = grid->band;
    const int32_t width = grid->stencil.width, nodes = (int32_t)band.count * width;
    const int32_t first = band.above * width;
    const ph_graph_level finest = {.graph = {.nodes = nodes,
                                             .lowest = -first,
                                             .end = nodes + band.below * width,
                                             .mass = ph_plane(&grid->stencil, PH_MASS) + first,
                                             .width = width,
                                             .east = ph_plane(&grid->stencil, PH_EAST) + first,
                                             .south = ph_plane(&grid->stencil, PH_SOUTH) + first},
                                   .all_nodes = ph_partition_total(rows) * width,
                                   .batches = nodes,
                                   .halo = ph_halo_of_rows(&grid->halo_memory, rows, width),
                                   .rim = {first, band.below * width}};
    return ph_multigrid_prepare(solver, rows, &finest);
}
