#include "image.h"

#include "agreement.h"
#include "image_equations.h"

#include <math.h>

typedef struct image_comparison {
    MPI_Comm comm;
    image_channel channel;
    image_regions regions;
    pixel_state *pixels;
    linear_solver solver;
    double squared_difference, squared_norm; /* over this rank's pixels */
    reference_outcome *outcome;
} image_comparison;

static PetscErrorCode allocate(image_comparison *comparison) {
    image_window window = comparison->channel.window;
    PetscCheck(window.image_pixels <= PETSC_MAX_INT &&
                   window.pixels <= PETSC_MAX_INT / STENCIL_POINTS,
               PETSC_COMM_SELF, PETSC_ERR_MEM, "%lld pixels need a build with 64-bit indices",
               (long long)window.image_pixels);
    PetscCall(PetscMalloc1(window.pixels, &comparison->pixels));
    return image_regions_allocate(&comparison->regions, window);
}

static PetscErrorCode take_solution(image_comparison *comparison) {
    parhelion_range own = comparison->channel.window.own;
    pixel_state *pixels = comparison->pixels + own.first;
    const PetscScalar *solution = NULL;
    PetscCall(VecGetArrayRead(comparison->solver.solution, &solution));
    for (int64_t p = 0; p < own.count; p++)
        if (!pixels[p].fixed)
            pixels[p].value = PetscRealPart(solution[p]);
    PetscCall(VecRestoreArrayRead(comparison->solver.solution, &solution));
    return image_centre_floating_regions(&comparison->regions, comparison->pixels);
}

static void add_up_differences(image_comparison *comparison) {
    const image_channel *channel = &comparison->channel;
    const image_window *window = &channel->window;
    for (int64_t p = window->own.first; image_owns(window, p); p++) {
        double ours = image_result(channel, p);
        double theirs = comparison->pixels[p].value;
        if (!isnan(ours) != !isnan(theirs)) {
            (void)snprintf(comparison->outcome->message, REFERENCE_MESSAGE_SIZE,
                           "the result at [%lld, %lld, %lld] is %g, but PETSc's is %g",
                           (long long)((window->origin + p) / window->width),
                           (long long)(p % window->width), (long long)channel->index, ours, theirs);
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

static PetscErrorCode compare_channel(image_comparison *comparison) {
    const image_channel *channel = &comparison->channel;
    PetscCall(image_regions_find(&comparison->regions, comparison->comm, channel));
    PetscCall(image_fix_pixels(channel, &comparison->regions, comparison->pixels));
    PetscCall(image_assemble(comparison->comm, channel, comparison->pixels, &comparison->solver));
    PetscCall(linear_solver_solve(&comparison->solver, comparison->outcome->message,
                                  REFERENCE_MESSAGE_SIZE));
    PetscCall(take_solution(comparison));
    if (is_comparable(comparison))
        add_up_differences(comparison);
    return 0;
}

static PetscErrorCode compare_channels(image_comparison *comparison) {
    image_channel *channel = &comparison->channel;
    MPI_Comm verdicts = MPI_COMM_NULL;
    MPI_Comm_dup(comparison->comm, &verdicts);
    PetscErrorCode error = agree(verdicts, allocate(comparison), comparison->outcome);
    for (; channel->index < image_channel_count(channel->arrays) && !error &&
           is_comparable(comparison);
         channel->index++)
        error = agree(verdicts, compare_channel(comparison), comparison->outcome);
    MPI_Comm_free(&verdicts);
    return error;
}

static double over_ranks(const image_comparison *comparison, MPI_Op reduction, double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, reduction, comparison->comm);
    return value;
}

static double relative_difference(const image_comparison *comparison) {
    if (!is_comparable(comparison))
        return INFINITY;
    double squared_difference = over_ranks(comparison, MPI_SUM, comparison->squared_difference);
    double squared_norm = over_ranks(comparison, MPI_SUM, comparison->squared_norm);
    return squared_difference == 0 ? 0 : sqrt(squared_difference / squared_norm);
}

PetscErrorCode image_compare(const parhelion_image_options *options,
                             const parhelion_image_arrays *arrays, reference_outcome *outcome) {
    image_comparison comparison = {.comm =
                                       options->shared_height ? PETSC_COMM_WORLD : PETSC_COMM_SELF,
                                   .channel = {.options = options,
                                               .arrays = arrays,
                                               .window = image_window_of(options, &arrays->x)},
                                   .outcome = outcome};
    PetscErrorCode error = compare_channels(&comparison);
    outcome->difference = relative_difference(&comparison);
    outcome->seconds = over_ranks(&comparison, MPI_MAX, comparison.solver.seconds);
    linear_solver_destroy(&comparison.solver);
    image_regions_destroy(&comparison.regions);
    PetscCall(PetscFree(comparison.pixels));
    return error;
}
