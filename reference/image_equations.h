/* Assembles the normal equations of a channel: each rank the rows of its own pixels. */
#ifndef PARHELION_REFERENCE_IMAGE_EQUATIONS_H
#define PARHELION_REFERENCE_IMAGE_EQUATIONS_H

#include "image_unknowns.h"
#include "solver.h"

enum { STENCIL_POINTS = 5 };

/* Collective. Creates the solver's `matrix` and `rhs`. */
PetscErrorCode image_assemble(MPI_Comm comm, const image_channel *channel,
                              const pixel_state *pixels, linear_solver *solver);

#endif
