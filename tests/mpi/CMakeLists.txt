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
foreach(ranks RANGE 1 4)
    add_test(NAME communicator_mpi_${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
                     $<TARGET_FILE:test_communicator> ${MPIEXEC_POSTFLAGS})
    set_tests_properties(communicator_mpi_${ranks} PROPERTIES
                         ENVIRONMENT "${environment}" PROCESSORS ${ranks} TIMEOUT 120)
endforeach()
