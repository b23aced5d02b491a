# Modules cannot reach the library's hidden symbols, so each links its own copy of this.
add_library(parhelion_error OBJECT error.c)
target_link_libraries(parhelion_error PUBLIC parhelion_internals)

add_library(parhelion_core OBJECT
    agreement.c arena.c array.c context.c exchange.c halo.c machine.c memory.c module.c partition.c
    pipeline.c share.c sharing.c single_communicator.c staging.c transport.c)
target_link_libraries(parhelion_core PUBLIC parhelion_internals Threads::Threads ${CMAKE_DL_LIBS})
