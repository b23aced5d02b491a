/* What the `image` task accepts. */
#ifndef PH_IMAGE_OPTIONS_H
#define PH_IMAGE_OPTIONS_H

#include "core/array.h"
#include "kernels/image.h"

/* The inputs that kernels read come first, in the order of kernels/image.h. */
enum { PH_GUESS = PH_IMAGE_INPUTS, PH_RESULT, PH_IMAGE_ARRAYS };

const char *ph_image_array_name(int which);
const parhelion_array *ph_image_array(const parhelion_image_arrays *arrays, int which);

static inline int64_t ph_channels(const parhelion_array *array) {
    return array->axes == 3 ? array->shape[2] : 1;
}

bool ph_image_has_gradient(const parhelion_image_options *options);
parhelion_status ph_image_check_options(ph_error *error, const parhelion_image_options *options);

/* How kernels see an array, or the number that stands in for it; all but its pointer. */
ph_view ph_image_view(const parhelion_image_options *options, int which);

/* Turns what `inspect` found into an error. */
parhelion_status ph_image_check_values(ph_error *error, const parhelion_image_arrays *layout,
                                       const ph_inspection *inspection);

#endif
