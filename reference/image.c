#include "image.h"

#include "comparison.h"
#include "image_equations.h"

#include <math.h>

typedef struct image_comparison {
    comparison_tally tally;
    image_channel channel;
    image_regions regions;
    pixel_state *pixels;
    linear_solver solver;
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
            (void)snprintf(comparison->tally.outcome->message, REFERENCE_MESSAGE_SIZE,
                           "the result at [%lld, %lld, %lld] is %g, but PETSc's is %g",
                           (long long)((window->origin + p) / window->width),
                           (long long)(p % window->width), (long long)channel->index, ours, theirs);
            return;
        }
        if (!isnan(ours))
            comparison_add(&comparison->tally, ours, theirs);
    }
}

static PetscErrorCode compare_channel(image_comparison *comparison) {
    const image_channel *channel = &comparison->channel;
    PetscCall(image_regions_find(&comparison->regions, comparison->tally.comm, channel));
    PetscCall(image_fix_pixels(channel, &comparison->regions, comparison->pixels));
    PetscCall(
        image_assemble(comparison->tally.comm, channel, comparison->pixels, &comparison->solver));
    PetscCall(linear_solver_solve(&comparison->solver, comparison->tally.outcome->message,
                                  REFERENCE_MESSAGE_SIZE));
    PetscCall(take_solution(comparison));
    if (comparison_is_possible(&comparison->tally))
        add_up_differences(comparison);
    return 0;
}

PetscErrorCode image_compare(const parhelion_image_options *options,
                             const parhelion_image_arrays *arrays, reference_outcome *outcome) {
    image_comparison comparison = {.tally = comparison_begin(options->shared_height != 0, outcome),
                                   .channel = {.options = options,
                                               .arrays = arrays,
                                               .window = image_window_of(options, &arrays->x)}};
    bool going_on = comparison_survives(&comparison.tally, allocate(&comparison));
    for (; going_on && comparison.channel.index < image_channel_count(arrays);
         comparison.channel.index++)
        going_on = comparison_survives(&comparison.tally, compare_channel(&comparison));
    PetscErrorCode error = comparison_end(&comparison.tally, comparison.solver.seconds);
    linear_solver_destroy(&comparison.solver);
    image_regions_destroy(&comparison.regions);
    PetscCall(PetscFree(comparison.pixels));
    return error;
}
