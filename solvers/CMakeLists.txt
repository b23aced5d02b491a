add_library(parhelion_solvers OBJECT
    iterate.c
    grid/cholesky.c grid/dissection.c grid/tabulate.c
    image/direct.c image/execute.c image/iterative.c image/options.c image/plan.c image/regions.c
    image/seams.c
    multigrid/coarsest.c multigrid/cycle.c multigrid/ghosts.c multigrid/hierarchy.c
    multigrid/multigrid.c)
target_link_libraries(parhelion_solvers PUBLIC parhelion_internals)
