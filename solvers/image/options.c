#include "solvers/image/options.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

parhelion_image_options parhelion_image_defaults(void) {
    return (parhelion_image_options){.data_weight = 1,
                                     .weight_x = 1,
                                     .weight_y = 1,
                                     .smoothness = 1,
                                     .alpha = 1.2,
                                     .epsilon = 1e-4,
                                     .tolerance = 1e-8,
                                     .max_iterations = 200};
}

const char *ph_image_array_name(int which) {
    static const char *const names[PH_IMAGE_ARRAYS] = {"data",       "data_weight", "weight_x",
                                                       "weight_y",   "guide",       "gradient_x",
                                                       "gradient_y", "guess",       "x"};
    return names[which];
}

const parhelion_array *ph_image_array(const parhelion_image_arrays *arrays, int which) {
    const parhelion_array *const all[PH_IMAGE_ARRAYS] = {
        &arrays->data,       &arrays->data_weight, &arrays->weight_x,
        &arrays->weight_y,   &arrays->guide,       &arrays->gradient_x,
        &arrays->gradient_y, &arrays->guess,       &arrays->x};
    return all[which];
}

static double stand_in(const parhelion_image_options *options, int which) {
    const double numbers[PH_IMAGE_ARRAYS] = {[PH_DATA] = NAN,
                                             [PH_DATA_WEIGHT] = options->data_weight,
                                             [PH_WEIGHT_X] = options->weight_x,
                                             [PH_WEIGHT_Y] = options->weight_y,
                                             [PH_GRADIENT_X] = options->gradient_x,
                                             [PH_GRADIENT_Y] = options->gradient_y};
    return numbers[which];
}

static int is_between_columns(int which) {
    return which == PH_WEIGHT_X || which == PH_GRADIENT_X;
}

static int is_between_rows(int which) {
    return which == PH_WEIGHT_Y || which == PH_GRADIENT_Y;
}

bool ph_image_has_gradient(const parhelion_image_options *options) {
    return ph_given(&options->layout.gradient_x) || ph_given(&options->layout.gradient_y) ||
           options->gradient_x != 0 || options->gradient_y != 0;
}

static parhelion_status check_number(ph_error *error, const char *name, double value,
                                     double least) {
    if (value >= least && value <= PH_LARGEST_INPUT)
        return PARHELION_OK;
    return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s is %g, but must lie between %g and %g",
                   name, value, least, PH_LARGEST_INPUT);
}

static parhelion_status check_numbers(ph_error *error, const parhelion_image_options *options) {
    const double least_positive = 1 / PH_LARGEST_INPUT;
    const double heaviest = ph_given(&options->layout.guide)
                                ? 1 / options->epsilon
                                : fmax(options->weight_x, options->weight_y);
    PH_TRY(check_number(error, "data_weight", options->data_weight, 0));
    PH_TRY(check_number(error, "weight_x", options->weight_x, 0));
    PH_TRY(check_number(error, "weight_y", options->weight_y, 0));
    PH_TRY(check_number(error, "gradient_x", options->gradient_x, -PH_LARGEST_INPUT));
    PH_TRY(check_number(error, "gradient_y", options->gradient_y, -PH_LARGEST_INPUT));
    PH_TRY(check_number(error, "smoothness", options->smoothness, 0));
    PH_TRY(check_number(error, "alpha", options->alpha, 0));
    PH_TRY(check_number(error, "epsilon", options->epsilon, least_positive));
    PH_TRY(check_number(error, "tolerance", options->tolerance, 0));
    PH_TRY(check_number(error, "max_iterations", (double)options->max_iterations, 0));
    return check_number(error, "smoothness times the largest weight",
                        options->smoothness * heaviest, 0);
}

static parhelion_status check_result(ph_error *error, const parhelion_image_options *options) {
    const parhelion_array *x = &options->layout.x;
    if (x->type != PARHELION_FLOAT32 && x->type != PARHELION_FLOAT64)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "x must be a float32 or float64 array");
    PH_TRY(ph_check_descriptor(error, "x", x));
    if (x->axes < 2 || x->axes > 3 || ph_image_height(options) < 1 || x->shape[1] < 1 ||
        ph_channels(x) < 1 || ph_channels(x) > INT_MAX / 2)
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "the image is %s, but must be HxW or HxWxC and not empty",
                       ph_describe_shape(x).text);
    const int64_t height = options->shared_height;
    if (height && (x->offset[0] < 0 || x->offset[0] > height - x->shape[0] ||
                   (double)height * (double)x->shape[1] > 0x1p48))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "x must lie within the shared frame, which has at most 2^48 pixels");
    if (!ph_is_dense(x))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "x must be dense, but has gaps or repeats");
    return PARHELION_OK;
}

/* The rows that kernels read. */
static parhelion_range rows_needed(const parhelion_image_options *options, int which) {
    const ph_band band = ph_image_band(options);
    return (parhelion_range){band.first - band.above,
                             PH_MAX(0, ph_held_rows(band) - is_between_rows(which))};
}

static parhelion_status check_shared_rows(ph_error *error, const parhelion_image_options *options,
                                          int which) {
    const parhelion_array *array = ph_image_array(&options->layout, which);
    const parhelion_range needed = rows_needed(options, which);
    if (needed.count == 0 || (array->offset[0] <= needed.first &&
                              array->offset[0] >= needed.first + needed.count - array->shape[0]))
        return PARHELION_OK;
    return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                   "%s has %" PRId64 " rows from row %" PRId64 " on, but must hold %" PRId64
                   " from row %" PRId64 " on",
                   ph_image_array_name(which), array->shape[0], array->offset[0], needed.count,
                   needed.first);
}

static parhelion_status check_shape(ph_error *error, const parhelion_image_options *options,
                                    int which) {
    const parhelion_image_arrays *layout = &options->layout;
    const parhelion_array *array = ph_image_array(layout, which);
    const char *name = ph_image_array_name(which);
    PH_TRY(ph_check_descriptor(error, name, array));
    if (ph_is_index(array) || array->type == PARHELION_INT16)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "%s must be a uint8, uint16, float32 or float64 array", name);
    const int64_t height = ph_image_height(options), width = layout->x.shape[1];
    const int64_t rows = height - is_between_rows(which);
    const int64_t columns = width - is_between_columns(which);
    const int64_t channels = which == PH_GUIDE ? 3 : ph_channels(&layout->x);
    if (array->axes >= 2 && array->axes <= 3 &&
        (options->shared_height || array->shape[0] == height || array->shape[0] == rows) &&
        (array->shape[1] == width || array->shape[1] == columns) &&
        (ph_channels(array) == 1 || ph_channels(array) == channels))
        return options->shared_height ? check_shared_rows(error, options, which) : PARHELION_OK;
    char edges[64] = "", channel_choice[48] = "one channel";
    if (rows != height || columns != width)
        (void)snprintf(edges, sizeof edges, "%" PRId64 "x%" PRId64 " or ", rows, columns);
    if (channels > 1)
        (void)snprintf(channel_choice, sizeof channel_choice, "1 or %" PRId64 " channels",
                       channels);
    return PH_FAIL(error, PARHELION_ERROR_DATA,
                   "%s has the shape %s, but must be %s%" PRId64 "x%" PRId64 " with %s", name,
                   ph_describe_shape(array).text, edges, height, width, channel_choice);
}

parhelion_status ph_image_check_options(ph_error *error, const parhelion_image_options *options) {
    const parhelion_image_arrays *layout = &options->layout;
    if ((unsigned)options->method > PARHELION_METHOD_MULTIGRID)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "image has no method %d",
                       (int)options->method);
    if (ph_given(&layout->guide) && (ph_given(&layout->weight_x) || ph_given(&layout->weight_y) ||
                                     options->weight_x != 1 || options->weight_y != 1))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "a guide replaces weight_x and weight_y: give one or the other");
    PH_TRY(check_numbers(error, options));
    PH_TRY(check_result(error, options));
    for (int which = 0; which < PH_RESULT; which++)
        if (ph_given(ph_image_array(layout, which)))
            PH_TRY(check_shape(error, options, which));
    return PARHELION_OK;
}

ph_view ph_image_view(const parhelion_image_options *options, int which) {
    const parhelion_array *array = ph_image_array(&options->layout, which);
    const int channels = ph_given(array) ? (int)ph_channels(array) : 1;
    return (ph_view){
        .type = array->type,
        .height = (int)rows_needed(options, which).count,
        .width = (int)options->layout.x.shape[1] - is_between_columns(which),
        .channels = channels,
        .strides = {array->strides[0], array->strides[1], channels > 1 ? array->strides[2] : 0},
        .number = stand_in(options, which)};
}

int64_t ph_image_skip(const parhelion_image_options *options, int which) {
    const parhelion_array *array = ph_image_array(&options->layout, which);
    const parhelion_range needed = rows_needed(options, which);
    if (!options->shared_height || needed.count == 0)
        return 0;
    return (needed.first - array->offset[0]) * array->strides[0] * parhelion_type_size(array->type);
}

parhelion_status ph_image_check_values(ph_error *error, const parhelion_image_options *options,
                                       const ph_inspection *inspection) {
    const parhelion_image_arrays *layout = &options->layout;
    static const char *const faults[PH_FAULTS] = {
        [PH_NAN] = "NaN",
        [PH_INFINITE] = "infinite",
        [PH_NEGATIVE] = "negative",
        [PH_TOO_LARGE] = "beyond the limit of 1e70, which for an edge includes the smoothness,"};
    for (int which = 0; which < PH_IMAGE_INPUTS; which++) {
        if (!inspection->faults[which])
            continue;
        const parhelion_array *array = ph_image_array(layout, which);
        const int64_t finding = (int64_t)~inspection->faults[which], element = finding / PH_FAULTS;
        const int64_t pixel = element / ph_channels(array), width = layout->x.shape[1];
        char channel[40] = "";
        if (array->axes == 3)
            (void)snprintf(channel, sizeof channel, ", channel %" PRId64,
                           element % ph_channels(array));
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "%s is %s at row %" PRId64 ", column %" PRId64 "%s",
                       ph_image_array_name(which), faults[finding % PH_FAULTS],
                       rows_needed(options, which).first + pixel / width, pixel % width, channel);
    }
    return PARHELION_OK;
}
