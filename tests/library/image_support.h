/* Short ways to set up and solve an `image` problem through the public API. */
#ifndef TEST_IMAGE_SUPPORT_H
#define TEST_IMAGE_SUPPORT_H

#include "support.h"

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
