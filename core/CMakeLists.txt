# Modules cannot reach the library's hidden symbols, so each links its own copy of this.
add_library(parhelion_error OBJECT error.c)
target_link_libraries(parhelion_error PUBLIC parhelion_internals)

add_library(parhelion_core OBJECT
    agreement.c exchange.c share.c sharing.c staging.c transport.c
    array.c context.c machine.c memory.c module.c pipeline.c single_communicator.c)
target_link_libraries(parhelion_core PUBLIC parhelion_internals Threads::Threads ${CMAKE_DL_LIBS})
