/* Short ways to set up and solve an `image` problem through the public API. */
#ifndef TEST_IMAGE_SUPPORT_H
#define TEST_IMAGE_SUPPORT_H

#include "support.h"

#include <math.h>

static inline parhelion_array host_array(double *values, int height, int width, int channels) {
    const int64_t shape[] = {height, width, channels};
    return parhelion_dense(values, PARHELION_FLOAT64, PARHELION_HOST, 3, shape);
}

static inline int64_t elements(const parhelion_array *array) {
    return array->shape[0] * array->shape[1] * array->shape[2];
}

static inline parhelion_array random_array(int height, int width, int channels, double low,
                                           double high) {
    return host_array(random_doubles((int64_t)height * width * channels, low, high), height, width,
                      channels);
}

static inline parhelion_array speckled(parhelion_array array, double share, double speck) {
    for (int64_t i = 0; i < elements(&array); i++)
        if (chance(share))
            ((double *)array.data)[i] = speck;
    return array;
}

static inline parhelion_array weights_down_to(double exponent, int height, int width) {
    const parhelion_array weights = random_array(height, width, 1, exponent, 0);
    double *values = weights.data;
    for (int64_t i = 0; i < elements(&weights); i++)
        values[i] = chance(0.5) ? 1 : pow(10, values[i]);
    return weights;
}

/* Asks for the gradients of a random image with mean zero, which it returns. */
static inline const double *plant(parhelion_image_options *options, double weakest) {
    const int height = (int)options->layout.x.shape[0], width = (int)options->layout.x.shape[1];
    const int pixels = height * width;
    double *image = random_doubles(pixels, 0, 1), *gx = doubles(pixels), *gy = doubles(pixels);
    double mean = 0;
    for (int p = 0; p < pixels; p++)
        mean += image[p] / pixels;
    for (int p = 0; p < pixels; p++) {
        gx[p] = p + 1 < pixels ? image[p + 1] - image[p] : 0;
        gy[p] = p + width < pixels ? image[p + width] - image[p] : 0;
        image[p] -= mean;
    }
    options->layout.gradient_x = host_array(gx, height, width, 1);
    options->layout.gradient_y = host_array(gy, height, width, 1);
    options->layout.weight_x = weights_down_to(weakest, height, width);
    options->layout.weight_y = weights_down_to(weakest, height, width);
    return image;
}

/* The layout also holds the pointers. */
static inline parhelion_image_options image_of(int height, int width, int channels) {
    parhelion_image_options options = parhelion_image_defaults();
    options.layout.x = random_array(height, width, channels, 7, 7);
    return options;
}

static inline parhelion_status try_image(const parhelion_image_options *options,
                                         parhelion_image_report *report) {
    parhelion_image_plan *plan = NULL;
    parhelion_status status = parhelion_image_create(context, options, &plan);
    if (status == PARHELION_OK)
        status = parhelion_image_execute(plan, &options->layout, report);
    parhelion_image_destroy(plan);
    return status;
}

static inline parhelion_image_report solve_image(const parhelion_image_options *options) {
    parhelion_image_report report = {0};
    assert_ok(try_image(options, &report));
    assert_int_equal(report.stop_reason, PARHELION_CONVERGED);
    return report;
}

#endif
