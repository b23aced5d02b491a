#include "image_equations.h"

/* The pixels above and below. */
enum { POINTS_ON_OTHER_RANKS = 2 };

typedef struct assembly {
    const image_channel *channel;
    const pixel_state *pixels;
    linear_solver *solver;
} assembly;

static PetscInt row_of(const assembly *work, int64_t pixel) {
    return (PetscInt)(work->channel->window.origin + pixel);
}

/* Adds the derivative of weight (x[pixel] - target)^2 to the normal equations. */
static PetscErrorCode pull_towards(const assembly *work, int64_t pixel, double weight,
                                   double target) {
    PetscInt row = row_of(work, pixel);
    PetscCall(MatSetValue(work->solver->matrix, row, row, weight, ADD_VALUES));
    return VecSetValue(work->solver->rhs, row, weight * target, ADD_VALUES);
}

/* Adds the derivative by x[pixel] of weight (x[pixel] - x[other] - step)^2. */
static PetscErrorCode add_edge_end(const assembly *work, int64_t pixel, int64_t other,
                                   double weight, double step) {
    const pixel_state *pixels = work->pixels;
    if (pixels[pixel].fixed || !image_owns(&work->channel->window, pixel))
        return 0;
    if (pixels[other].fixed)
        return pull_towards(work, pixel, weight, pixels[other].value + step);
    PetscCall(MatSetValue(work->solver->matrix, row_of(work, pixel), row_of(work, other), -weight,
                          ADD_VALUES));
    return pull_towards(work, pixel, weight, step);
}

static PetscErrorCode add_data_terms(const assembly *work) {
    parhelion_range own = work->channel->window.own;
    for (int64_t p = own.first; p < own.first + own.count; p++) {
        /* A fixed pixel keeps a row that touches no other, so that rows are pixels. */
        data_term data =
            work->pixels[p].fixed ? (data_term){.weight = 1} : image_data_term(work->channel, p);
        PetscCall(pull_towards(work, p, data.weight, data.value));
    }
    return 0;
}

static PetscErrorCode add_edge_terms(const assembly *work) {
    for (int64_t e = 0; e < EDGES_PER_PIXEL * work->channel->window.pixels; e++) {
        edge_term edge = image_edge_term(work->channel, e);
        if (edge.weight == 0)
            continue;
        PetscCall(add_edge_end(work, edge.to, edge.from, edge.weight, edge.gradient));
        PetscCall(add_edge_end(work, edge.from, edge.to, edge.weight, -edge.gradient));
    }
    return 0;
}

PetscErrorCode image_assemble(MPI_Comm comm, const image_channel *channel,
                              const pixel_state *pixels, linear_solver *solver) {
    const assembly work = {channel, pixels, solver};
    PetscInt rows = (PetscInt)channel->window.own.count;
    PetscCall(MatCreateAIJ(comm, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE,
                           PetscMin(rows, STENCIL_POINTS), NULL, POINTS_ON_OTHER_RANKS, NULL,
                           &solver->matrix));
    PetscCall(MatCreateVecs(solver->matrix, NULL, &solver->rhs));
    PetscCall(add_data_terms(&work));
    PetscCall(add_edge_terms(&work));
    PetscCall(MatAssemblyBegin(solver->matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(solver->matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatSetOption(solver->matrix, MAT_SPD, PETSC_TRUE));
    PetscCall(VecAssemblyBegin(solver->rhs));
    return VecAssemblyEnd(solver->rhs);
}
