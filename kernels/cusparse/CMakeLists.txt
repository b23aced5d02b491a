# Apart from the CUDA back end, because loading cuSPARSE would slow every start.
parhelion_add_module(cusparse module.c)
target_link_libraries(parhelion_cusparse PRIVATE parhelion_error CUDA::cusparse CUDA::cudart_static)
target_link_options(parhelion_cusparse PRIVATE LINKER:--exclude-libs,ALL)
