find_package(MPI REQUIRED COMPONENTS C)

add_library(parhelion_mpi SHARED communicator.c)
target_include_directories(parhelion_mpi PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(parhelion_mpi PUBLIC MPI::MPI_C)
