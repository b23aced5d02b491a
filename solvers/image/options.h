/* What the `image` task accepts. */
#ifndef PH_IMAGE_OPTIONS_H
#define PH_IMAGE_OPTIONS_H

#include "core/array.h"
#include "core/partition.h"
#include "kernels/image.h"

/* The inputs that kernels read come first, in the order of kernels/image.h. */
enum { PH_RESULT = PH_IMAGE_INPUTS, PH_IMAGE_ARRAYS };

const char *ph_image_array_name(int which);
const parhelion_array *ph_image_array(const parhelion_image_arrays *arrays, int which);

static inline int64_t ph_channels(const parhelion_array *array) {
    return array->axes == 3 ? array->shape[2] : 1;
}

static inline int64_t ph_image_height(const parhelion_image_options *options) {
    return options->shared_height ? options->shared_height : options->layout.x.shape[0];
}

static inline ph_band ph_image_band(const parhelion_image_options *options) {
    const parhelion_array *x = &options->layout.x;
    return ph_band_of(options->shared_height ? x->offset[0] : 0, x->shape[0],
                      ph_image_height(options));
}

bool ph_image_has_gradient(const parhelion_image_options *options);
parhelion_status ph_image_check_options(ph_error *error, const parhelion_image_options *options);

/* How kernels see an array, or the number that stands in for it; all but its pointer. */
ph_view ph_image_view(const parhelion_image_options *options, int which);
/* The bytes from an input's first row to the first that kernels see. */
int64_t ph_image_skip(const parhelion_image_options *options, int which);

/* Turns what `inspect` found into an error. */
parhelion_status ph_image_check_values(ph_error *error, const parhelion_image_options *options,
                                       const ph_inspection *inspection);

#endif
