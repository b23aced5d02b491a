add_subdirectory(library)
if(PARHELION_PROGRAM)
    add_subdirectory(program)
endif()
