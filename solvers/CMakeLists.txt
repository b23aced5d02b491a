add_library(parhelion_solvers OBJECT
    iterate.c
    grid/cholesky.c grid/dissection.c grid/tabulate.c
    image/execute.c image/options.c image/plan.c image/regions.c image/seams.c)
target_link_libraries(parhelion_solvers PUBLIC parhelion_internals)
