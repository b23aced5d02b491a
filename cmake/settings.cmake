# Compiler settings and helpers that every target shares.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wvla;-Wstrict-prototypes>")
if(PARHELION_WERROR)
    add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>
                        $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()
if(PARHELION_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_options("$<$<COMPILE_LANGUAGE:C>:${sanitizers}>")
    add_link_options(${sanitizers})
endif()

# parhelion_add_module(NAME SOURCES...) makes parhelion_NAME.so, for parhelion_module_open().
function(parhelion_add_module name)
    add_library(parhelion_${name} MODULE ${ARGN})
    set_target_properties(parhelion_${name} PROPERTIES PREFIX "")
    target_include_directories(parhelion_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endfunction()
