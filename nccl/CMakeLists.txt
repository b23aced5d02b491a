find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${NCCL_ROOT} ENV NCCL_ROOT ${CUDAToolkit_LIBRARY_ROOT}
          ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_library(NCCL_LIBRARY NAMES libnccl.so libnccl.so.2 HINTS ${NCCL_ROOT} ENV NCCL_ROOT
             ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib)
if(NOT NCCL_INCLUDE_DIR OR NOT NCCL_LIBRARY)
    message(STATUS "NCCL was not found (set NCCL_ROOT), so GPUs will talk through the host")
    return()
endif()

parhelion_add_module(nccl calls.c module.c)
target_include_directories(parhelion_nccl SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
target_link_libraries(parhelion_nccl PRIVATE parhelion_error ${NCCL_LIBRARY} CUDA::cudart_static)
target_link_options(parhelion_nccl PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(parhelion parhelion_nccl)
