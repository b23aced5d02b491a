# The module's table, which the program needs whether or not PETSc is found.
add_library(parhelion_reference INTERFACE)
target_include_directories(parhelion_reference INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
