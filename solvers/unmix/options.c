/* The options of the `unmix` task, and the shapes of its arrays. */
#include "solvers/unmix/plan.h"

#include <string.h>

parhelion_unmix_options parhelion_unmix_defaults(void) {
    return (parhelion_unmix_options){.precision = PARHELION_FLOAT32};
}

static bool has_shape(const parhelion_array *array, const parhelion_array *wanted) {
    return array->axes == wanted->axes &&
           memcmp(array->shape, wanted->shape, sizeof(int64_t) * (size_t)array->axes) == 0;
}

/* `other` is a second shape that the array may have. */
static parhelion_status check_reals(ph_error *error, const char *name, const parhelion_array *array,
                                    const parhelion_array *wanted, const parhelion_array *other) {
    if (!ph_is_real(array))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s must be a float32 or float64 array",
                       name);
    PH_TRY(ph_check_descriptor(error, name, array));
    if (!has_shape(array, wanted) && !has_shape(array, other))
        return PH_FAIL(error, PARHELION_ERROR_DATA, "%s has the shape %s, but needs %s", name,
                       ph_describe_shape(array).text, ph_describe_shape(wanted).text);
    return PARHELION_OK;
}

static parhelion_status check_result(ph_error *error, const char *name,
                                     const parhelion_array *array, const parhelion_array *wanted,
                                     const parhelion_array *other) {
    PH_TRY(check_reals(error, name, array, wanted, other));
    if (array->shape[0] > 0 && !ph_is_row_major(array))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s must be dense and row-major", name);
    return PARHELION_OK;
}

parhelion_status ph_unmix_check_options(ph_error *error, const parhelion_unmix_options *options) {
    const parhelion_unmix_arrays *layout = &options->layout;
    if (options->materials < 1 || options->materials > PARHELION_MAX_COMPONENTS)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "materials must be from 1 to %d, not %d",
                       PARHELION_MAX_COMPONENTS, options->materials);
    if (options->tensor_bytes < 0)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "tensor_bytes must not be negative");
    PH_TRY(ph_check_tensor(error, "cube", &layout->cube));
    /* Results over pixels keep the cube's axes, or have one for all. */
    parhelion_array image = layout->cube.array,
                    list = {.axes = 2, .shape = {1, options->materials}};
    const int last = image.axes - 1;
    const parhelion_array spectra = {.axes = 2, .shape = {image.shape[last], options->materials}};
    image.shape[last] = options->materials;
    for (int axis = 0; axis < last; axis++)
        list.shape[0] *= image.shape[axis];
    if (ph_given(&layout->given_spectra))
        PH_TRY(check_reals(error, "given_spectra", &layout->given_spectra, &spectra, &spectra));
    PH_TRY(check_result(error, "spectra", &layout->spectra, &spectra, &spectra));
    PH_TRY(check_result(error, "abundances", &layout->abundances, &image, &list));
    image.axes--;
    list.axes--;
    return ph_given(&layout->residual)
               ? check_result(error, "residual", &layout->residual, &image, &list)
               : PARHELION_OK;
}

parhelion_status ph_unmix_check_arrays(ph_error *error, const parhelion_unmix_arrays *arrays,
                                       const parhelion_unmix_arrays *layout) {
    PH_TRY(ph_check_against_layout(error, "given_spectra", &arrays->given_spectra,
                                   &layout->given_spectra));
    PH_TRY(ph_check_against_layout(error, "spectra", &arrays->spectra, &layout->spectra));
    PH_TRY(ph_check_against_layout(error, "abundances", &arrays->abundances, &layout->abundances));
    return ph_check_against_layout(error, "residual", &arrays->residual, &layout->residual);
}
