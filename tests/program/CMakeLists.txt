# Each test_*.py here is one CTest test.

find_package(Python3 COMPONENTS Interpreter)
set(python_lacks_modules TRUE)
if(Python3_Interpreter_FOUND)
    execute_process(COMMAND ${Python3_EXECUTABLE} -c "import pytest"
                    RESULT_VARIABLE python_lacks_modules OUTPUT_QUIET ERROR_QUIET)
endif()

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(test_file IN LISTS test_files)
    get_filename_component(name ${test_file} NAME_WE)
    string(REGEX REPLACE "^test_" "program_" name ${name})
    if(python_lacks_modules)
        add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo
                                      "No pytest in Python3_EXECUTABLE (${Python3_EXECUTABLE})")
        set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "No pytest")
    else()
        add_test(NAME ${name}
                 COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${test_file})
        set_tests_properties(${name} PROPERTIES
                             ENVIRONMENT PARHELION_PROGRAM=$<TARGET_FILE:parhelion_program>)
    endif()
endforeach()
