find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_subdirectory(library)
if(PARHELION_PROGRAM)
    add_subdirectory(mpi)
    add_subdirectory(program)
endif()
