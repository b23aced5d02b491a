# The programs that bench/run times. A peer's is built if the peer is found.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_library(bench_timer STATIC timers/grid_problem.c timers/normal_equations.c timers/timer.c)

function(add_timer name)
    add_executable(time_${name} timers/time_${name}.c)
    target_link_libraries(time_${name} PRIVATE bench_timer ${ARGN})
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

add_timer(image parhelion)
add_peer_timer(cholmod)
if(PARHELION_CUDA)
    find_package(CUDAToolkit QUIET)
    if(CUDAToolkit_FOUND)
        add_peer_timer(cudss CUDA::cudart_static)
    endif()
endif()
