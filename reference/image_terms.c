#include "image_terms.h"

#include "elements.h"

#include <math.h>

static int64_t channels_of(const parhelion_array *array) {
    return array->axes == 3 ? array->shape[2] : 1;
}

static int64_t first_row(const parhelion_image_options *options, const parhelion_array *array) {
    return options->shared_height ? array->offset[0] : 0;
}

static double element(const image_channel *channel, const parhelion_array *array, int64_t pixel,
                      int64_t plane) {
    int64_t width = channel->window.width;
    int64_t row = ((channel->window.origin + pixel) / width) - first_row(channel->options, array);
    int64_t at = (row * array->strides[0]) + (pixel % width * array->strides[1]);
    if (channels_of(array) > 1)
        at += plane * array->strides[2];
    return element_at(array, at);
}

static double element_or(const image_channel *channel, const parhelion_array *array, int64_t pixel,
                         double number) {
    return is_given(array) ? element(channel, array, pixel, channel->index) : number;
}

static double log_luminance(const image_channel *channel, int64_t pixel) {
    const parhelion_array *guide = &channel->arrays->guide;
    double luminance = element(channel, guide, pixel, 0);
    if (channels_of(guide) == 3)
        luminance = (0.299 * luminance) + (0.587 * element(channel, guide, pixel, 1)) +
                    (0.114 * element(channel, guide, pixel, 2));
    if (guide->type == PARHELION_UINT8)
        luminance /= UINT8_MAX;
    if (guide->type == PARHELION_UINT16)
        luminance /= UINT16_MAX;
    return log(luminance + 1e-4);
}

static double guide_weight(const image_channel *channel, int64_t from, int64_t to) {
    double step = fabs(log_luminance(channel, to) - log_luminance(channel, from));
    return 1 / (pow(step, channel->options->alpha) + channel->options->epsilon);
}

image_window image_window_of(const parhelion_image_options *options, const parhelion_array *x) {
    int64_t rows = x->shape[0], width = x->shape[1], first = first_row(options, x);
    int64_t height = options->shared_height ? options->shared_height : rows;
    int before = rows > 0 && first > 0;
    int after = rows > 0 && first + rows < height;
    return (image_window){.width = width,
                          .pixels = (before + rows + after) * width,
                          .origin = (first - before) * width,
                          .image_pixels = height * width,
                          .own = {before * width, rows * width}};
}

bool image_owns(const image_window *window, int64_t pixel) {
    return pixel >= window->own.first && pixel < window->own.first + window->own.count;
}

int64_t image_channel_count(const parhelion_image_arrays *arrays) {
    return channels_of(&arrays->x);
}

bool image_has_gradients(const image_channel *channel) {
    return is_given(&channel->arrays->gradient_x) || is_given(&channel->arrays->gradient_y) ||
           channel->options->gradient_x != 0 || channel->options->gradient_y != 0;
}

double image_result(const image_channel *channel, int64_t pixel) {
    return element(channel, &channel->arrays->x, pixel, channel->index);
}

data_term image_data_term(const image_channel *channel, int64_t pixel) {
    const parhelion_image_options *options = channel->options;
    double value = element_or(channel, &channel->arrays->data, pixel, NAN);
    if (isnan(value))
        return (data_term){0};
    double weight = element_or(channel, &channel->arrays->data_weight, pixel, options->data_weight);
    bool masked = is_given(&channel->arrays->data_weight) && weight == 0;
    return (data_term){.weight = weight, .value = value, .held = options->keep_data && !masked};
}

edge_term image_edge_term(const image_channel *channel, int64_t edge) {
    const parhelion_image_options *options = channel->options;
    const parhelion_image_arrays *arrays = channel->arrays;
    const image_window *window = &channel->window;
    bool along_x = edge % EDGES_PER_PIXEL == 0;
    int64_t from = edge / EDGES_PER_PIXEL;
    edge_term term = {.from = from, .to = from + (along_x ? 1 : window->width)};
    if (along_x ? term.to % window->width == 0 : term.to >= window->pixels)
        return term;
    if (!image_owns(window, from) && !image_owns(window, term.to))
        return term;

    if (along_x) {
        term.weight = element_or(channel, &arrays->weight_x, from, options->weight_x);
        term.gradient = element_or(channel, &arrays->gradient_x, from, options->gradient_x);
    } else {
        term.weight = element_or(channel, &arrays->weight_y, from, options->weight_y);
        term.gradient = element_or(channel, &arrays->gradient_y, from, options->gradient_y);
    }
    if (is_given(&arrays->guide))
        term.weight = guide_weight(channel, from, term.to);
    term.weight *= options->smoothness;
    return term;
}
