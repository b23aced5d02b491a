# Each back end compiles these against its own shapes.h. Exact kernels round every product.
set(exact_kernels image.c residual.c)
set(kernels coarsen.c conjugate.c cycle.c factor.c keys.c krylov.c lanes.c move.c pattern.c region.c
            nonnegative.c substitute.c model.c ntf.c tensor.c unmix.c values.c ${exact_kernels})
list(TRANSFORM exact_kernels PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(TRANSFORM kernels PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

add_subdirectory(cpu)
if(PARHELION_TESTS)
    add_subdirectory(checking)
endif()
if(CMAKE_CUDA_COMPILER AND PARHELION_CUDA)
    add_subdirectory(cuda)
    add_subdirectory(cusparse)
endif()
