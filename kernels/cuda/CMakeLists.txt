set_source_files_properties(${kernels} PROPERTIES LANGUAGE CUDA)
set_source_files_properties(${exact_kernels} PROPERTIES COMPILE_OPTIONS --fmad=false)

parhelion_add_module(cuda backend.c contract.cu cub.cu totals.cu ${kernels})
target_include_directories(parhelion_cuda PRIVATE .)
target_link_libraries(parhelion_cuda PRIVATE parhelion_error CUDA::cudart_static)
target_link_options(parhelion_cuda PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(parhelion_cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
