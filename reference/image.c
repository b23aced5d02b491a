#include "image.h"

#include "image_unknowns.h"
#include "solver.h"

#include <math.h>

enum { STENCIL_POINTS = 5 };

typedef struct image_comparison {
    image_channel channel;
    pixel_state *pixels;
    linear_solver solver;
    double squared_difference, squared_norm;
    reference_outcome *outcome;
} image_comparison;

/* Adds the derivative of weight (x[row] - target)^2 to the normal equations. */
static PetscErrorCode pull_towards(linear_solver *solver, PetscInt row, double weight,
                                   double target) {
    PetscCall(MatSetValue(solver->matrix, row, row, weight, ADD_VALUES));
    return VecSetValue(solver->rhs, row, weight * target, ADD_VALUES);
}

/* Adds the derivative by x[row] of weight (x[row] - x[other] - step)^2. */
static PetscErrorCode add_edge_end(image_comparison *comparison, PetscInt row, PetscInt other,
                                   double weight, double step) {
    const pixel_state *pixels = comparison->pixels;
    linear_solver *solver = &comparison->solver;
    if (pixels[row].fixed)
        return 0;
    if (pixels[other].fixed)
        return pull_towards(solver, row, weight, pixels[other].value + step);
    PetscCall(MatSetValue(solver->matrix, row, other, -weight, ADD_VALUES));
    return pull_towards(solver, row, weight, step);
}

static PetscErrorCode add_data_terms(image_comparison *comparison) {
    for (PetscInt p = 0; p < comparison->channel.pixels; p++) {
        /* A fixed pixel keeps a row that touches no other, so that rows are pixels. */
        data_term data = comparison->pixels[p].fixed ? (data_term){.weight = 1}
                                                     : image_data_term(&comparison->channel, p);
        PetscCall(pull_towards(&comparison->solver, p, data.weight, data.value));
    }
    return 0;
}

static PetscErrorCode add_edge_terms(image_comparison *comparison) {
    for (int64_t e = 0; e < EDGES_PER_PIXEL * comparison->channel.pixels; e++) {
        edge_term edge = image_edge_term(&comparison->channel, e);
        if (edge.weight == 0)
            continue;
        PetscInt from = (PetscInt)edge.from;
        PetscInt to = (PetscInt)edge.to;
        PetscCall(add_edge_end(comparison, to, from, edge.weight, edge.gradient));
        PetscCall(add_edge_end(comparison, from, to, edge.weight, -edge.gradient));
    }
    return 0;
}

static PetscErrorCode assemble(image_comparison *comparison) {
    linear_solver *solver = &comparison->solver;
    PetscInt rows = (PetscInt)comparison->channel.pixels;
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, rows, PetscMin(rows, STENCIL_POINTS), NULL,
                              &solver->matrix));
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, rows, &solver->rhs));
    PetscCall(add_data_terms(comparison));
    PetscCall(add_edge_terms(comparison));
    PetscCall(MatAssemblyBegin(solver->matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(solver->matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatSetOption(solver->matrix, MAT_SPD, PETSC_TRUE));
    PetscCall(VecAssemblyBegin(solver->rhs));
    return VecAssemblyEnd(solver->rhs);
}

static PetscErrorCode take_solution(image_comparison *comparison) {
    const PetscScalar *solution = NULL;
    PetscCall(VecGetArrayRead(comparison->solver.solution, &solution));
    for (int64_t p = 0; p < comparison->channel.pixels; p++)
        if (!comparison->pixels[p].fixed)
            comparison->pixels[p].value = PetscRealPart(solution[p]);
    image_centre_floating_regions(&comparison->channel, comparison->pixels);
    return VecRestoreArrayRead(comparison->solver.solution, &solution);
}

static void add_up_differences(image_comparison *comparison) {
    const image_channel *channel = &comparison->channel;
    int64_t width = channel->arrays->x.shape[1];
    for (int64_t p = 0; p < channel->pixels; p++) {
        double ours = image_result(channel, p);
        double theirs = comparison->pixels[p].value;
        if (!isnan(ours) != !isnan(theirs)) {
            (void)snprintf(comparison->outcome->message, REFERENCE_MESSAGE_SIZE,
                           "the result at [%lld, %lld, %lld] is %g, but PETSc's is %g",
                           (long long)(p / width), (long long)(p % width),
                           (long long)channel->index, ours, theirs);
            return;
        }
        if (!isnan(ours)) {
            comparison->squared_difference += (ours - theirs) * (ours - theirs);
            comparison->squared_norm += theirs * theirs;
        }
    }
}

static bool is_comparable(const image_comparison *comparison) {
    return comparison->outcome->message[0] == '\0';
}

static PetscErrorCode compare_channels(image_comparison *comparison) {
    image_channel *channel = &comparison->channel;
    for (; channel->index < image_channel_count(channel->arrays) && is_comparable(comparison);
         channel->index++) {
        image_fix_pixels(channel, comparison->pixels);
        PetscCall(assemble(comparison));
        PetscCall(linear_solver_solve(&comparison->solver, comparison->outcome->message,
                                      REFERENCE_MESSAGE_SIZE));
        PetscCall(take_solution(comparison));
        if (is_comparable(comparison))
            add_up_differences(comparison);
    }
    return 0;
}

static double relative_difference(const image_comparison *comparison) {
    if (!is_comparable(comparison))
        return INFINITY;
    if (comparison->squared_difference == 0)
        return 0;
    return sqrt(comparison->squared_difference / comparison->squared_norm);
}

PetscErrorCode image_compare(const parhelion_image_options *options,
                             const parhelion_image_arrays *arrays, reference_outcome *outcome) {
    int64_t pixels = arrays->x.shape[0] * arrays->x.shape[1];
    PetscCheck(pixels <= PETSC_MAX_INT / STENCIL_POINTS, PETSC_COMM_SELF, PETSC_ERR_MEM,
               "%lld pixels need a build with 64-bit indices", (long long)pixels);
    image_comparison comparison = {
        .channel = {.options = options, .arrays = arrays, .pixels = pixels}, .outcome = outcome};
    PetscCall(PetscMalloc1(pixels, &comparison.pixels));
    PetscErrorCode error = compare_channels(&comparison);
    outcome->difference = relative_difference(&comparison);
    outcome->seconds = comparison.solver.seconds;
    linear_solver_destroy(&comparison.solver);
    PetscCall(PetscFree(comparison.pixels));
    return error;
}
