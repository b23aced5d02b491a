/* The `image` task: least squares on a pixel grid. */
#ifndef PARHELION_APP_IMAGE_H
#define PARHELION_APP_IMAGE_H

#include "app/targets.h"

/* In the order in which they decide the shape of the result. */
enum {
    INPUT_DATA,
    INPUT_GUESS,
    INPUT_DATA_WEIGHT,
    INPUT_GRADIENT_X,
    INPUT_GRADIENT_Y,
    INPUT_WEIGHT_X,
    INPUT_WEIGHT_Y,
    INPUT_GUIDE,
    IMAGE_INPUTS
};

typedef struct image_settings {
    number_or_array inputs[IMAGE_INPUTS];
    parhelion_image_options options; /* but for the layout and the numbers above */
    bool keep_alpha;
} image_settings;

extern const char *const image_methods[];

typedef struct image_problem {
    source inputs[IMAGE_INPUTS];     /* one without files is not given */
    image_shape shape;               /* of the result */
    parhelion_image_options options; /* for whole frames */
    parhelion_type alpha_type;       /* absent unless the data's alpha is copied */
    task_files files;
} image_problem;

/* Opens the inputs and works out the result's shape. Reads no pixels. */
parhelion_status image_problem_open(const job *loaded, image_problem *problem, failure *why);
const char *image_input_name(int input);
parhelion_array *image_input_array(parhelion_image_arrays *arrays, int input);
/* Turns options for whole frames into those of a rank that has these rows of the result. */
parhelion_status image_keep_rows(const image_problem *problem, parhelion_range rows,
                                 parhelion_image_options *options, failure *why);

parhelion_status image_run(session *run, summary *facts, failure *why);

#endif
