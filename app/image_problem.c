/* From the keys of an `image` job to the library's options. The library checks the frame's shapes.
 */
#include <inttypes.h>

#include "app/image.h"

#define INPUT(name, axis) {#name, offsetof(parhelion_image_arrays, name), axis}

static const struct {
    const char *name;
    size_t offset;
    int short_axis; /* the axis that may be one short of the result's; AXIS_T stands for none */
} inputs[IMAGE_INPUTS] = {
    [INPUT_DATA] = INPUT(data, AXIS_T),
    [INPUT_GUESS] = INPUT(guess, AXIS_T),
    [INPUT_DATA_WEIGHT] = INPUT(data_weight, AXIS_T),
    [INPUT_GRADIENT_X] = INPUT(gradient_x, AXIS_X),
    [INPUT_GRADIENT_Y] = INPUT(gradient_y, AXIS_Y),
    [INPUT_WEIGHT_X] = INPUT(weight_x, AXIS_X),
    [INPUT_WEIGHT_Y] = INPUT(weight_y, AXIS_Y),
    [INPUT_GUIDE] = INPUT(guide, AXIS_T),
};

const char *image_input_name(int input) {
    return inputs[input].name;
}

parhelion_array *image_input_array(parhelion_image_arrays *arrays, int input) {
    return (parhelion_array *)((char *)arrays + inputs[input].offset);
}

static parhelion_status open_inputs(const image_settings *settings, image_problem *problem,
                                    failure *why) {
    const number_or_array *weight = &settings->inputs[INPUT_DATA_WEIGHT];
    const bool has_data = settings->inputs[INPUT_DATA].array.files.count > 0;
    if (!has_data && (weight->array.files.count || weight->number.value != 0))
        return FAIL_JOB(why, "data_weight needs data");
    for (int i = 0; i < IMAGE_INPUTS; i++) {
        const array_spec *spec = &settings->inputs[i].array;
        const array_role role = {
            .is_guide = i == INPUT_GUIDE,
            .like = has_data && i != INPUT_DATA ? &problem->inputs[INPUT_DATA].shape : NULL};
        if (spec->files.count)
            TRY_IN(source_open(spec, role, &problem->inputs[i], why), why, "%s", inputs[i].name);
    }
    return PARHELION_OK;
}

/* Finds the first input with frames, or else the first of all. */
static parhelion_status find_leading(image_problem *problem, failure *why) {
    const source *leading = NULL;
    for (int i = 0; i < IMAGE_INPUTS; i++) {
        const source *input = &problem->inputs[i];
        const bool has_frames = input->shape.has[AXIS_T];
        if (input->file_count && (!leading || (has_frames && !leading->shape.has[AXIS_T])))
            leading = input;
        if (leading && has_frames && input->shape.length[AXIS_T] != leading->shape.length[AXIS_T])
            return FAIL_DATA(why, "%s has %" PRId64 " frames, but %s has %" PRId64, inputs[i].name,
                             input->shape.length[AXIS_T], inputs[leading - problem->inputs].name,
                             leading->shape.length[AXIS_T]);
    }
    if (!leading)
        return FAIL_JOB(why,
                        "nothing gives the image's shape: give data, or an array of gradients");
    problem->files.leading = leading;
    return PARHELION_OK;
}

/* The result's length along y or x. */
static int64_t grid_length(const image_problem *problem, int axis) {
    int64_t from_edges = INT64_MAX;
    for (int i = 0; i < IMAGE_INPUTS; i++) {
        const int64_t length = problem->inputs[i].shape.length[axis];
        if (!problem->inputs[i].file_count)
            continue;
        if (inputs[i].short_axis != axis)
            return length;
        from_edges = length + 1 < from_edges ? length + 1 : from_edges;
    }
    return from_edges;
}

static image_shape result_shape(const image_problem *problem) {
    const image_shape *stack = &problem->files.leading->shape;
    image_shape shape = {
        .length = {stack->length[AXIS_T], grid_length(problem, AXIS_Y),
                   grid_length(problem, AXIS_X), 1},
        .has = {stack->has[AXIS_T], true, true, false},
    };
    const int deciding = problem->inputs[INPUT_DATA].file_count ? 1 : INPUT_GUIDE;
    for (const source *input = problem->inputs; input < problem->inputs + deciding; input++) {
        shape.has[AXIS_C] |= input->shape.has[AXIS_C];
        if (input->shape.length[AXIS_C] > shape.length[AXIS_C])
            shape.length[AXIS_C] = input->shape.length[AXIS_C];
    }
    return shape;
}

static array_header frame_header(const char *name, parhelion_type type, image_shape shape) {
    shape.has[AXIS_T] = false;
    return image_header(name, type, &shape);
}

static parhelion_array frame_array(parhelion_type type, image_shape shape) {
    const array_header header = frame_header(NULL, type, shape);
    return parhelion_dense(NULL, type, PARHELION_HOST, header.axes, header.shape);
}

/* Beside a guide, the library wants the weights at their default. */
static double edge_weight(const image_settings *settings, int input) {
    const optional_number *number = &settings->inputs[input].number;
    return number->given ? number->value : 1;
}

static parhelion_image_options make_options(const image_settings *settings,
                                            const image_problem *problem, parhelion_type type) {
    parhelion_image_options options = settings->options;
    options.data_weight = settings->inputs[INPUT_DATA_WEIGHT].number.value;
    options.weight_x = edge_weight(settings, INPUT_WEIGHT_X);
    options.weight_y = edge_weight(settings, INPUT_WEIGHT_Y);
    options.gradient_x = settings->inputs[INPUT_GRADIENT_X].number.value;
    options.gradient_y = settings->inputs[INPUT_GRADIENT_Y].number.value;
    for (int i = 0; i < IMAGE_INPUTS; i++) {
        const source *input = &problem->inputs[i];
        if (input->file_count)
            *image_input_array(&options.layout, i) = frame_array(input->type, input->shape);
    }
    options.layout.x = frame_array(type, problem->shape);
    return options;
}

/* Keeps the rows from `first` to before `end`, as far as the array has them. */
static void cut_rows(parhelion_array *array, int64_t first, int64_t end) {
    end = end < array->shape[0] ? end : array->shape[0];
    first = first < end ? first : end;
    array->offset[0] = first > 0 ? first : 0;
    array->shape[0] = end - array->offset[0];
}

/* The library, which sees only some rows, cannot tell. */
static parhelion_status check_height(const image_problem *problem, int input, failure *why) {
    const int64_t rows = problem->inputs[input].shape.length[AXIS_Y];
    const int64_t height = problem->shape.length[AXIS_Y];
    if (rows == height || (rows == height - 1 && inputs[input].short_axis == AXIS_Y))
        return PARHELION_OK;
    return FAIL_DATA(why, "%s has %" PRId64 " rows, but the image has %" PRId64, inputs[input].name,
                     rows, height);
}

parhelion_status image_keep_rows(const image_problem *problem, parhelion_range rows,
                                 parhelion_image_options *options, failure *why) {
    const int64_t end = rows.first + rows.count, neighbours = rows.count > 0;
    options->shared_height = problem->shape.length[AXIS_Y];
    cut_rows(&options->layout.x, rows.first, end);
    for (int i = 0; i < IMAGE_INPUTS; i++) {
        if (!problem->inputs[i].file_count)
            continue;
        TRY(check_height(problem, i, why));
        cut_rows(image_input_array(&options->layout, i), rows.first - neighbours, end + neighbours);
    }
    return PARHELION_OK;
}

static void describe_files(image_problem *problem) {
    const source *data = &problem->inputs[INPUT_DATA];
    task_files *files = &problem->files;
    files->inputs = problem->inputs;
    files->input_count = IMAGE_INPUTS;
    files->units = data->file_count ? data : NULL;
    files->frame.arrays[files->frame.count++] =
        frame_header("x", problem->options.layout.x.type, problem->shape);
    image_shape plane = problem->shape;
    plane.has[AXIS_C] = false;
    if (problem->alpha_type)
        files->frame.arrays[files->frame.count++] =
            frame_header(RESULT_ALPHA, problem->alpha_type, plane);
}

parhelion_status image_problem_open(const job *loaded, image_problem *problem, failure *why) {
    const image_settings *settings = loaded->settings;
    *problem = (image_problem){0};
    TRY(open_inputs(settings, problem, why));
    TRY(find_leading(problem, why));
    problem->shape = result_shape(problem);
    problem->options = make_options(settings, problem, job_stored_type(loaded));
    const source *data = &problem->inputs[INPUT_DATA];
    if (data->has_alpha && settings->keep_alpha)
        problem->alpha_type = data->files[0].seen.stored.header.type;
    describe_files(problem);
    return PARHELION_OK;
}
