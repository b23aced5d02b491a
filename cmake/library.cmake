# libparhelion and its back ends. No target here sees MPI or HDF5, and only modules see CUDA.

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(BLAS REQUIRED)
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)

if(PARHELION_CUDA)
    include(CheckLanguage)
    check_language(CUDA)
endif()
if(PARHELION_CUDA AND CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
        set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    endif()
    enable_language(CUDA)
    find_package(CUDAToolkit 12 REQUIRED)
endif()

add_library(parhelion_internals INTERFACE)
target_include_directories(parhelion_internals
                           INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(parhelion_internals INTERFACE PH_VERSION="${PROJECT_VERSION}")
target_link_libraries(parhelion_internals INTERFACE m)

add_subdirectory(core)
add_subdirectory(kernels)
add_subdirectory(solvers)

set(PARHELION_OBJECTS parhelion_error parhelion_core parhelion_cpu parhelion_solvers)
add_library(parhelion SHARED)
target_link_libraries(parhelion PRIVATE ${PARHELION_OBJECTS})
target_include_directories(parhelion PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_target_properties(parhelion PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
if(TARGET parhelion_cuda)
    add_dependencies(parhelion parhelion_cuda parhelion_cusparse)
    add_subdirectory(nccl)
endif()
