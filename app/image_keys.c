#include "app/image.h"

#define INPUT(index) offsetof(image_settings, inputs[index])
#define ARRAY(index) offsetof(image_settings, inputs[index].array)
#define OPTION(name) offsetof(image_settings, options.name)

const char *const image_methods[] = {[PARHELION_METHOD_AUTO] = "auto",
                                     [PARHELION_METHOD_CHOLESKY] = "cholesky",
                                     [PARHELION_METHOD_MULTIGRID] = "multigrid",
                                     NULL};

static const key keys[] = {
    {"data", &array_value, ARRAY(INPUT_DATA),
     .meaning = "H x W, H x W x C, or frames of either. NaN and transparent pixels are unknown, "
                "and d is 0 there. Without `data`, the other arrays give the shape."},
    {"data_weight", &weight_value, INPUT(INPUT_DATA_WEIGHT), "1", .default_needs = "data",
     .default_note = "1; 0 without data", .meaning = "d, which is H x W."},
    {"keep_data", &flag_value, OPTION(keep_data), "false",
     .meaning = "Known pixels stay exactly as they are, except where a `data_weight` array is 0."},
    {"keep_alpha", &flag_value, offsetof(image_settings, keep_alpha), "true",
     .meaning = "Copy the alpha of `data` to the output. Turn it off to see filled holes."},
    {"weight_x", &weight_value, INPUT(INPUT_WEIGHT_X), "1", .excludes = "guide",
     .meaning = "wx, which is H x (W-1), or H x W with the last column unused."},
    {"weight_y", &weight_value, INPUT(INPUT_WEIGHT_Y), "1", .excludes = "guide",
     .meaning = "wy, which is (H-1) x W, or H x W with the last row unused."},
    {"guide", &array_value, ARRAY(INPUT_GUIDE),
     .meaning = "A grey or RGB picture that gives the weights instead: "
                "`w = 1 / (|step in log(L + 1e-4)|^alpha + epsilon)`, with "
                "`L = 0.299 R + 0.587 G + 0.114 B`. Integers are divided by their type's maximum."},
    {"alpha", &non_negative_value, OPTION(alpha), "1.2",
     .meaning = "The exponent of the guide's weights. A larger one keeps edges sharper."},
    {"epsilon", &positive_value, OPTION(epsilon), "1e-4",
     .meaning = "Bounds the guide's weights where it is flat."},
    {"smoothness", &non_negative_value, OPTION(smoothness), "1",
     .meaning = "Multiplies wx and wy."},
    {"gradient_x", &number_or_array_value, INPUT(INPUT_GRADIENT_X), "0",
     .meaning = "gx, shaped like `weight_x`, in the units of the data."},
    {"gradient_y", &number_or_array_value, INPUT(INPUT_GRADIENT_Y), "0",
     .meaning = "gy, shaped like `weight_y`, in the units of the data."},
    {"method", &choice_value, OPTION(method), "auto", .choices = image_methods,
     .meaning = "`cholesky` is an exact factorisation by nested dissection. `multigrid` is an "
                "iteration that needs less memory, and that ranks can share. `auto` takes the "
                "faster one that fits, and `multigrid` for one large frame on several ranks."},
    {"tolerance", &non_negative_value, OPTION(tolerance), "1e-8",
     .meaning = "The relative residual to reach, as far as rounding allows."},
    {"max_iterations", &count_value, OPTION(max_iterations), "200",
     .meaning = "The most steps of `multigrid`, or of refinement after `cholesky`."},
    {"guess", &array_value, ARRAY(INPUT_GUESS),
     .meaning = "Where `multigrid` starts. The result of `cholesky` does not depend on it."},
    {0},
};

const task image_task = {
    .name = "image",
    .purpose = "least squares on a pixel grid",
    .details = "Smooths along edges, fills holes, completes depth, colourises and edits gradients. "
               "In each channel, the result `/x` minimises the sum of `d (x - data)^2`, "
               "`wx (x[i,j+1] - x[i,j] - gx)^2` and `wy (x[i+1,j] - x[i,j] - gy)^2`. An array "
               "without a channel or frame axis is shared by all channels or frames. A connected "
               "region without data gets mean zero if a gradient is given, and NaN otherwise.",
    .example = "task: image\n"
               "data: photo.png\n"
               "guide: photo.png\n"
               "smoothness: 1.0\n"
               "output: smooth.png\n",
    .keys = keys,
    .settings_bytes = sizeof(image_settings),
    .run = image_run,
};
