set(HDF5_PREFER_PARALLEL TRUE)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(MPI REQUIRED COMPONENTS C)
find_package(PNG REQUIRED)

add_library(parhelion_io STATIC
    failure.c formats.c paths.c pool.c source.c summary.c team.c temporary.c view.c view_read.c
    tensor.c tensor_mask.c matrix.c matrix_read.c sparse_lines.c
    hdf5_common.c hdf5_find.c hdf5_links.c hdf5_read.c hdf5_write.c
    hdf5_sparse_open.c hdf5_sparse_read.c
    market_header.c market_read.c text_lines.c text_numbers.c
    png_common.c png_read.c png_write.c)
target_include_directories(parhelion_io PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(parhelion_io PUBLIC parhelion m MPI::MPI_C PRIVATE HDF5::HDF5 PNG::PNG)
