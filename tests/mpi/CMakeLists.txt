find_package(MPI REQUIRED COMPONENTS C)

# The communicator is compiled again with tiny pieces, so that splitting needs no gigabytes.
add_executable(test_communicator test_communicator.c ${PROJECT_SOURCE_DIR}/mpi/communicator.c)
target_compile_definitions(test_communicator PRIVATE PIECE_BYTES=64)
target_link_libraries(test_communicator PRIVATE parhelion MPI::MPI_C PkgConfig::CMOCKA)

add_test(NAME communicator_single COMMAND test_communicator --single)

# Open MPI 4 and 5 must run as root, on fewer cores than ranks, and without ssh. They also leak.
set(environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_plm_rsh_agent=false
    ASAN_OPTIONS=detect_leaks=0)

# add_mpi_tests(NAME TARGET ARGUMENTS...) runs the target on 1 to 4 ranks.
function(add_mpi_tests name target)
    foreach(ranks RANGE 1 4)
        add_test(NAME ${name}_${ranks}
                 COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
                         $<TARGET_FILE:${target}> ${MPIEXEC_POSTFLAGS} ${ARGN})
        set_tests_properties(${name}_${ranks} PROPERTIES ENVIRONMENT "${environment}"
                             PROCESSORS ${ranks} TIMEOUT 120 SKIP_RETURN_CODE 77)
    endforeach()
endfunction()

add_mpi_tests(communicator_mpi test_communicator)

# This links the library's objects, and so lies beside the modules, as the library does.
add_executable(test_ranks ranks.c test_contexts.c test_exchanges.c test_regions.c
                          test_shared_image.c)
target_link_libraries(test_ranks PRIVATE test_support parhelion_mpi ${PARHELION_OBJECTS})
add_dependencies(test_ranks parhelion parhelion_checking)
set_target_properties(test_ranks PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_mpi_tests(ranks_cpu test_ranks cpu host)
add_mpi_tests(ranks_checking test_ranks checking host)
add_mpi_tests(ranks_cuda test_ranks cuda host)
add_mpi_tests(ranks_nccl test_ranks cuda nccl)
