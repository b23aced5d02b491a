#include "image_unknowns.h"

#include <math.h>

PetscErrorCode image_fix_pixels(const image_channel *channel, image_regions *regions,
                                pixel_state *pixels) {
    const image_window *window = &channel->window;
    for (int64_t p = 0; p < window->pixels; p++) {
        data_term data = image_data_term(channel, p);
        pixels[p] = (pixel_state){.value = data.value, .fixed = data.held};
        regions->values[p] = data.held || data.weight > 0;
    }
    PetscCall(image_regions_add_up(regions));

    bool has_gradients = image_has_gradients(channel);
    for (int64_t p = 0; p < window->pixels; p++)
        if (regions->values[p] == 0)
            pixels[p] =
                (pixel_state){.value = has_gradients ? 0 : NAN,
                              .fixed = !has_gradients || regions->first[p] == window->origin + p,
                              .floating = true};
    return 0;
}

PetscErrorCode image_centre_floating_regions(image_regions *regions, pixel_state *pixels) {
    int64_t count = regions->window.pixels;
    double *values = regions->values;
    for (int64_t p = 0; p < count; p++)
        values[p] = 1;
    PetscCall(image_regions_add_up(regions));
    for (int64_t p = 0; p < count; p++)
        values[p] = pixels[p].value / values[p];
    PetscCall(image_regions_add_up(regions));
    for (int64_t p = 0; p < count; p++)
        if (pixels[p].floating)
            pixels[p].value -= values[p];
    return 0;
}
