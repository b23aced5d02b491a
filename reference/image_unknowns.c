#include "image_unknowns.h"

#include <math.h>

static int64_t find_region(pixel_state *pixels, int64_t pixel) {
    while (pixels[pixel].region != pixel) {
        pixels[pixel].region = pixels[pixels[pixel].region].region;
        pixel = pixels[pixel].region;
    }
    return pixel;
}

static void join_regions(pixel_state *pixels, int64_t one, int64_t other) {
    int64_t a = find_region(pixels, one);
    int64_t b = find_region(pixels, other);
    pixels[a].region = pixels[b].region = a < b ? a : b;
}

static void label_regions(const image_channel *channel, pixel_state *pixels) {
    for (int64_t p = 0; p < channel->pixels; p++)
        pixels[p] = (pixel_state){.region = p};
    for (int64_t e = 0; e < EDGES_PER_PIXEL * channel->pixels; e++) {
        edge_term edge = image_edge_term(channel, e);
        if (edge.weight > 0)
            join_regions(pixels, edge.from, edge.to);
    }
    for (int64_t p = 0; p < channel->pixels; p++)
        pixels[p].region = find_region(pixels, p);
}

static bool is_floating(const pixel_state *pixels, int64_t pixel) {
    return !pixels[pixels[pixel].region].has_data;
}

void image_fix_pixels(const image_channel *channel, pixel_state *pixels) {
    label_regions(channel, pixels);
    for (int64_t p = 0; p < channel->pixels; p++) {
        data_term data = image_data_term(channel, p);
        pixels[p].fixed = data.held;
        pixels[p].value = data.value;
        if (data.held || data.weight > 0)
            pixels[pixels[p].region].has_data = true;
    }

    bool has_gradients = image_has_gradients(channel);
    for (int64_t p = 0; p < channel->pixels; p++) {
        if (is_floating(pixels, p)) {
            pixels[p].fixed = !has_gradients || pixels[p].region == p;
            pixels[p].value = has_gradients ? 0 : NAN;
        }
    }
}

void image_centre_floating_regions(const image_channel *channel, pixel_state *pixels) {
    for (int64_t p = 0; p < channel->pixels; p++) {
        pixel_state *region = &pixels[pixels[p].region];
        region->region_size++;
        region->region_sum += pixels[p].value;
    }
    for (int64_t p = 0; p < channel->pixels; p++) {
        const pixel_state *region = &pixels[pixels[p].region];
        if (is_floating(pixels, p))
            pixels[p].value -= region->region_sum / (double)region->region_size;
    }
}
