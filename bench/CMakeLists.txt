# The programs that bench/run times. A peer's is built if the peer is found.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_library(bench_timer STATIC timers/cube.c timers/files.c timers/grid_problem.c timers/image_solver.c
                               timers/normal_equations.c timers/resident.c timers/settings.c
                               timers/sparse_problem.c timers/tile.c timers/timer.c)
target_link_libraries(bench_timer PUBLIC parhelion)

function(add_timer name)
    add_executable(time_${name} timers/time_${name}.c timers/ranks_single.c)
    target_link_libraries(time_${name} PRIVATE bench_timer ${ARGN})
endfunction()

function(add_mpi_timer target source)
    add_executable(${target} timers/${source} timers/ranks_mpi.c)
    target_link_libraries(${target} PRIVATE bench_timer parhelion_mpi ${ARGN})
endfunction()

# add_peer_timer(NAME LIBRARIES...) looks for NAME.h and libNAME, first under NAME_ROOT (as in -DCUDSS_ROOT=DIR).
function(add_peer_timer name)
    string(TOUPPER ${name} peer)
    find_path(${peer}_INCLUDE_DIR ${name}.h HINTS ${${peer}_ROOT}/include PATH_SUFFIXES suitesparse)
    find_library(${peer}_LIBRARY ${name} HINTS ${${peer}_ROOT}/lib)
    if(NOT ${peer}_INCLUDE_DIR OR NOT ${peer}_LIBRARY)
        message(STATUS "${peer} was not found: the benchmarks will skip it")
        return()
    endif()
    add_timer(${name} ${${peer}_LIBRARY} ${ARGN})
    target_include_directories(time_${name} SYSTEM PRIVATE ${${peer}_INCLUDE_DIR})
endfunction()

add_timer(image)
add_timer(lsq)
add_timer(photograph)
add_timer(unmix)
add_timer(plain_ntf)
target_compile_options(time_plain_ntf PRIVATE -O3)
if(TARGET parhelion_mpi)
    add_mpi_timer(time_image_mpi time_image.c)
endif()
if(TARGET parhelion_petsc)
    add_mpi_timer(time_petsc time_petsc.c PkgConfig::PETSC)
endif()
add_peer_timer(cholmod)
if(PARHELION_CUDA)
    find_package(CUDAToolkit QUIET)
    if(CUDAToolkit_FOUND)
        add_peer_timer(cudss CUDA::cudart_static)
    endif()
    # cusparseSpMV_preprocess() came with CUDA 12.4.
    if(TARGET CUDA::cusparse AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.4)
        add_timer(cusparse CUDA::cusparse CUDA::cudart_static)
    endif()
endif()
