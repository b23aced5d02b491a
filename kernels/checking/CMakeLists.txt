parhelion_add_module(checking backend.c contract.c launch.c memory.c ../host_scan.c ../host_sort.c ${kernels})
target_include_directories(parhelion_checking PRIVATE .)
target_link_libraries(parhelion_checking PRIVATE parhelion_error)
target_compile_options(parhelion_checking PRIVATE -O1 -fopenmp-simd -ffp-contract=off)
