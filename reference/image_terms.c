#include "image_terms.h"

#include <math.h>

static bool is_given(const parhelion_array *array) {
    return array->type != PARHELION_ABSENT;
}

static int64_t channels_of(const parhelion_array *array) {
    return array->axes == 3 ? array->shape[2] : 1;
}

static double element(const parhelion_array *array, int64_t width, int64_t pixel, int64_t channel) {
    int64_t at = (pixel / width * array->strides[0]) + (pixel % width * array->strides[1]);
    if (channels_of(array) > 1)
        at += channel * array->strides[2];
    switch (array->type) {
    case PARHELION_UINT8:
        return ((const uint8_t *)array->data)[at];
    case PARHELION_UINT16:
        return ((const uint16_t *)array->data)[at];
    case PARHELION_FLOAT32:
        return ((const float *)array->data)[at];
    default:
        return ((const double *)array->data)[at];
    }
}

static int64_t width_of(const image_channel *channel) {
    return channel->arrays->x.shape[1];
}

static double element_or(const image_channel *channel, const parhelion_array *array, int64_t pixel,
                         double number) {
    return is_given(array) ? element(array, width_of(channel), pixel, channel->index) : number;
}

static double log_luminance(const image_channel *channel, int64_t pixel) {
    const parhelion_array *guide = &channel->arrays->guide;
    int64_t width = width_of(channel);
    double luminance = element(guide, width, pixel, 0);
    if (channels_of(guide) == 3)
        luminance = (0.299 * luminance) + (0.587 * element(guide, width, pixel, 1)) +
                    (0.114 * element(guide, width, pixel, 2));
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

int64_t image_channel_count(const parhelion_image_arrays *arrays) {
    return channels_of(&arrays->x);
}

bool image_has_gradients(const image_channel *channel) {
    return is_given(&channel->arrays->gradient_x) || is_given(&channel->arrays->gradient_y) ||
           channel->options->gradient_x != 0 || channel->options->gradient_y != 0;
}

double image_result(const image_channel *channel, int64_t pixel) {
    return element(&channel->arrays->x, width_of(channel), pixel, channel->index);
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
    bool along_x = edge % EDGES_PER_PIXEL == 0;
    int64_t from = edge / EDGES_PER_PIXEL;
    edge_term term = {.from = from, .to = from + (along_x ? 1 : width_of(channel))};
    if (along_x ? term.to % width_of(channel) == 0 : term.to >= channel->pixels)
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
