# The module's table, which the program needs whether or not PETSc is found.
add_library(parhelion_reference INTERFACE)
target_include_directories(parhelion_reference INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

option(PARHELION_PETSC "Build the comparison with PETSc if it is found" ON)
if(NOT PARHELION_PETSC)
    return()
endif()

# A PETSc built from source is named by PETSC_DIR and PETSC_ARCH, as its own manual has it.
if(DEFINED ENV{PETSC_DIR})
    list(PREPEND CMAKE_PREFIX_PATH $ENV{PETSC_DIR}/$ENV{PETSC_ARCH} $ENV{PETSC_DIR})
endif()
find_package(MPI COMPONENTS C)
find_package(PkgConfig)
if(PkgConfig_FOUND)
    pkg_search_module(PETSC IMPORTED_TARGET GLOBAL PETSc>=3.17 petsc>=3.17)
endif()
if(NOT PETSC_FOUND OR NOT MPI_C_FOUND)
    message(STATUS "PETSc was not found: `compare: petsc` is left out")
    return()
endif()

parhelion_add_module(petsc agreement.c comparison.c image.c image_equations.c image_regions.c
                     image_terms.c image_unknowns.c krylov.c lsq.c lsq_equations.c lsq_solver.c
                     lsq_trial.c misfit.c module.c options.c pixels.c solver.c spectral.c)
target_link_libraries(parhelion_petsc PRIVATE PkgConfig::PETSC MPI::MPI_C m)
