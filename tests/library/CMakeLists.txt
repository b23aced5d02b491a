add_library(test_support OBJECT support.c dense_image.c lsq_cases.c lsq_support.c
                                ntf_cases.c ntf_support.c sparse_problems.c unmix_cases.c
                                unmix_support.c)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA m)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/include)

# add_library_test(NAME DEVICES ... [INTERNAL]): an internal test links the library's objects, and
# so lies beside the modules, as the library does.
function(add_library_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test INTERNAL "" DEVICES)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE test_support)
    add_dependencies(test_${name} parhelion parhelion_checking)
    if(test_INTERNAL)
        target_link_libraries(test_${name} PRIVATE ${PARHELION_OBJECTS})
        set_target_properties(test_${name} PROPERTIES
                              RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
    else()
        target_link_libraries(test_${name} PRIVATE parhelion Threads::Threads)
    endif()
    foreach(device IN LISTS test_DEVICES)
        add_test(NAME library.${name}.${device} COMMAND test_${name} ${device})
        set_tests_properties(library.${name}.${device} PROPERTIES SKIP_RETURN_CODE 77)
    endforeach()
endfunction()

add_library_test(core DEVICES cpu)
add_library_test(checking DEVICES checking)
target_sources(test_checking PRIVATE ${PROJECT_SOURCE_DIR}/kernels/checking/launch.c
                                     ${PROJECT_SOURCE_DIR}/kernels/checking/memory.c)
target_include_directories(test_checking PRIVATE ${PROJECT_SOURCE_DIR}/kernels/checking)
target_link_libraries(test_checking PRIVATE parhelion_error)
target_compile_options(test_checking PRIVATE -fopenmp-simd)
add_library_test(cholesky DEVICES cpu checking cuda INTERNAL)
add_library_test(hierarchy DEVICES cpu checking cuda INTERNAL)
add_library_test(multigrid DEVICES cpu checking cuda)
add_library_test(image DEVICES cpu checking cuda)
add_library_test(image_contract DEVICES cpu checking cuda)
add_library_test(lsq DEVICES cpu checking cuda)
add_library_test(ntf DEVICES cpu checking cuda INTERNAL)
add_library_test(unmix DEVICES cpu checking cuda INTERNAL)
