add_library(parhelion_solvers OBJECT
    iterate.c workshop.c
    grid/cholesky.c grid/dissection.c grid/tabulate.c
    image/direct.c image/execute.c image/iterative.c image/options.c image/plan.c
    lsq/direct.c lsq/execute.c lsq/iterative.c lsq/lanes.c lsq/numbers.c lsq/options.c lsq/plan.c
    lsq/structured.c lsq/systems.c
    multigrid/coarsest.c multigrid/cycle.c multigrid/ghosts.c multigrid/grid.c
    multigrid/hierarchy.c multigrid/multigrid.c
    ntf/compress.c ntf/execute.c ntf/factors.c ntf/fit.c ntf/holes.c ntf/plan.c ntf/sweep.c
    regions/regions.c regions/seams.c
    spectral/coordinates.c spectral/eigen.c spectral/principal.c spectral/spectra.c
    spectral/tensor.c spectral/tensor_source.c
    sparse/ghosts.c sparse/intake.c sparse/lsmr.c sparse/lsmr_steps.c sparse/matrix.c
    sparse/route.c sparse/structure.c sparse/trade.c
    unmix/materials.c unmix/options.c unmix/plan.c unmix/points.c unmix/simplex.c)
target_link_libraries(parhelion_solvers PUBLIC parhelion_internals)
