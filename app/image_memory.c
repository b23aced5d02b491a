/* The buffers of the `image` task, and the choices that depend on what fits in memory. */
#include "app/image_work.h"

/* ---- Buffers ---- */

static int slot_count(const division *divided) {
    if (divided->own_frames == 0)
        return 0;
    return divided->shares_frames || divided->rounds == 1 ? 1 : PARHELION_PIPELINE_SLOTS;
}

static int64_t array_bytes(const parhelion_array *array) {
    return element_count(array->axes, array->shape) * parhelion_type_size(array->type);
}

/* 0 if the slot does not need the buffer. Inputs that all frames share are in the first slot. */
static int64_t buffer_bytes(image_work *work, int slot, int buffer) {
    const image_problem *problem = &work->problem;
    parhelion_image_arrays *layout = &work->options.layout;
    if (buffer == BUFFER_X)
        return array_bytes(&layout->x);
    const int input = buffer == BUFFER_ALPHA ? INPUT_DATA : buffer;
    if (!image_reads(work, input) || (slot > 0 && !problem->inputs[input].shape.has[AXIS_T]))
        return 0;
    if (buffer != BUFFER_ALPHA)
        return array_bytes(image_input_array(layout, input));
    return problem->alpha_type
               ? element_count(2, layout->data.shape) * parhelion_type_size(problem->alpha_type)
               : 0;
}

/* All that this rank needs besides the plan. */
static int64_t own_bytes(image_work *work) {
    const int slots = slot_count(&work->divided);
    if (slots == 0)
        return 0;
    int64_t bytes = work->targets.writer_row_bytes * work->divided.share.rows.count;
    for (int input = 0; input < IMAGE_INPUTS; input++)
        if (image_reads(work, input))
            bytes +=
                source_scratch_bytes(&work->problem.inputs[input],
                                     image_input_array(&work->options.layout, input)->shape[0]);
    for (int slot = 0; slot < slots; slot++)
        for (int buffer = 0; buffer < BUFFERS; buffer++)
            bytes += buffer_bytes(work, slot, buffer);
    return bytes;
}

static parhelion_status allocate_slot(image_work *work, int index, failure *why) {
    frame_slot *slot = &work->slots[index];
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        const int64_t bytes = buffer_bytes(work, index, buffer);
        if (bytes > 0)
            TRY_LIBRARY(parhelion_allocate(work->run->context, PARHELION_HOST, bytes,
                                           &slot->buffers[buffer]),
                        work->run, why);
    }
    slot->arrays = work->options.layout;
    for (int input = 0; input < IMAGE_INPUTS; input++)
        image_input_array(&slot->arrays, input)->data =
            slot->buffers[input] ? slot->buffers[input] : work->slots[0].buffers[input];
    if (work->guide_is_data)
        slot->arrays.guide.data = slot->arrays.data.data;
    slot->arrays.x.data = slot->buffers[BUFFER_X];
    return PARHELION_OK;
}

parhelion_status image_allocate(image_work *work, failure *why) {
    for (int slot = 0; slot < slot_count(&work->divided); slot++)
        TRY(allocate_slot(work, slot, why));
    return PARHELION_OK;
}

void image_free(image_work *work) {
    for (int slot = 0; slot < PARHELION_PIPELINE_SLOTS; slot++)
        for (int buffer = 0; buffer < BUFFERS; buffer++)
            if (work->slots[slot].buffers[buffer])
                parhelion_free(work->run->context, PARHELION_HOST,
                               work->slots[slot].buffers[buffer]);
}

/* ---- The method and the division ---- */

/* Also checks the options and shapes. */
static parhelion_status plan_memory(const image_work *work, parhelion_memory *needed,
                                    failure *why) {
    parhelion_context *context = work->run->context;
    const bool on_gpu = parhelion_context_device(context) == PARHELION_DEVICE_CUDA;
    TRY_LIBRARY(parhelion_image_memory(context, &work->options, on_gpu, needed), work->run, why);
    if (work->divided.own_frames == 0)
        *needed = (parhelion_memory){0};
    return PARHELION_OK;
}

/* What this rank would solve whole frames with, while the others on its node do the same. */
static parhelion_status own_method(image_work *work, parhelion_method *method, failure *why) {
    parhelion_memory plan = {0};
    const bool factorable = plan_memory(work, &plan, why) == PARHELION_OK;
    parhelion_memory other = {.host = own_bytes(work)};
    const int64_t mine = other.host + plan.host;
    other.neighbours = team_sum(work->run->ranks->node, mine) - mine;
    /* A fault other than the frame's size shows again when multigrid is planned. */
    *method = factorable ? PARHELION_METHOD_CHOLESKY : PARHELION_METHOD_MULTIGRID;
    if (factorable && work->divided.own_frames > 0)
        TRY_LIBRARY(parhelion_image_method(work->run->context, &work->options, other, method),
                    work->run, why);
    return PARHELION_OK;
}

/* Only multigrid gives several ranks work on one frame. But one rank factors a small frame in less
 * time than they would take to exchange its halos. */
static bool is_one_large_frame(const image_work *work) {
    const int64_t *length = work->problem.shape.length;
    const bool on_gpu = parhelion_context_device(work->run->context) == PARHELION_DEVICE_CUDA;
    return length[AXIS_T] == 1 && length[AXIS_Y] > (on_gpu ? 1 << 22 : 1 << 17) / length[AXIS_X];
}

static parhelion_status choose_method(image_work *work, parhelion_method *method, failure *why) {
    const team all = work->run->ranks->all;
    bool iterates = all.size > 1 && is_one_large_frame(work);
    if (!iterates) {
        TRY_ALL(all, own_method(work, method, why), why);
        iterates = team_any(all, *method == PARHELION_METHOD_MULTIGRID);
    }
    *method = iterates ? PARHELION_METHOD_MULTIGRID : PARHELION_METHOD_CHOLESKY;
    return PARHELION_OK;
}

parhelion_status image_divide(image_work *work, failure *why) {
    const team all = work->run->ranks->all;
    const int64_t height = work->problem.shape.length[AXIS_Y];
    work->divided = divide_frames(&work->targets, all, height);
    work->options = work->problem.options;
    parhelion_method method = work->options.method;
    if (method == PARHELION_METHOD_AUTO)
        TRY(choose_method(work, &method, why));
    work->options.method = method;
    if (method == PARHELION_METHOD_MULTIGRID && all.size > 1) {
        work->divided = divide_rows(&work->targets, all, height);
        TRY_ALL(all, image_keep_rows(&work->problem, work->divided.share.rows, &work->options, why),
                why);
    }
    parhelion_memory needed = {0};
    TRY_ALL(all, plan_memory(work, &needed, why), why);
    needed.host += own_bytes(work);
    return session_require_memory(work->run, needed, why);
}
