#include "core/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Far above any memory, and low enough that a plan's byte counts cannot overflow. */
static const double most_elements = 0x1p48;

int64_t parhelion_type_size(parhelion_type type) {
    switch (type) {
    case PARHELION_UINT8:
        return 1;
    case PARHELION_UINT16:
    case PARHELION_INT16:
        return 2;
    case PARHELION_FLOAT32:
    case PARHELION_INT32:
        return 4;
    case PARHELION_FLOAT64:
    case PARHELION_INT64:
        return 8;
    default:
        return 0;
    }
}

parhelion_array parhelion_dense(void *data, parhelion_type type, parhelion_space space, int axes,
                                const int64_t *shape) {
    parhelion_array array = {.data = data, .type = type, .space = space, .axes = axes};
    uint64_t stride = 1; /* wraps for shapes that every call then refuses */
    for (int axis = axes - 1; axis >= 0 && axis < PARHELION_MAX_AXES; axis--) {
        array.shape[axis] = shape[axis];
        array.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
    return array;
}

static bool is_empty(const parhelion_array *array) {
    for (int axis = 0; axis < array->axes; axis++)
        if (array->shape[axis] == 0)
            return true;
    return false;
}

ph_shape_text ph_describe_shape(const parhelion_array *array) {
    ph_shape_text shape = {"a single number"};
    size_t length = 0;
    for (int axis = 0; axis < array->axes; axis++)
        length += (size_t)snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64,
                                   axis ? "x" : "", array->shape[axis]);
    return shape;
}

parhelion_status ph_check_descriptor(ph_error *error, const char *name,
                                     const parhelion_array *array) {
    if (parhelion_type_size(array->type) == 0 || array->axes < 0 ||
        array->axes > PARHELION_MAX_AXES ||
        (array->space != PARHELION_HOST && array->space != PARHELION_DEVICE))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "%s has an invalid type, memory space or number of axes", name);
    double elements = 1, span = 0;
    for (int axis = 0; axis < array->axes; axis++) {
        if (array->shape[axis] < 0)
            return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s has a negative length", name);
        elements *= fmax(1, (double)array->shape[axis]);
        span += fabs((double)array->strides[axis]) * fmax(0, (double)array->shape[axis] - 1);
    }
    if (elements > most_elements || span > most_elements)
        return PH_FAIL(error, PARHELION_ERROR_MEMORY,
                       "%s is %s: it spans %.3g bytes, and the limit is 2^48 elements", name,
                       ph_describe_shape(array).text,
                       fmax(elements, span) * (double)parhelion_type_size(array->type));
    return PARHELION_OK;
}

static bool same_layout(const parhelion_array *a, const parhelion_array *b) {
    if (a->type != b->type || !ph_given(a))
        return a->type == b->type;
    bool same = a->space == b->space && a->axes == b->axes;
    for (int axis = 0; same && axis < a->axes; axis++)
        same = a->shape[axis] == b->shape[axis] &&
               (a->shape[axis] <= 1 || a->strides[axis] == b->strides[axis]);
    return same;
}

parhelion_status ph_check_against_layout(ph_error *error, const char *name,
                                         const parhelion_array *array,
                                         const parhelion_array *layout) {
    if (!same_layout(array, layout))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "%s differs from the plan's layout in type, space, shape or strides", name);
    if (ph_given(array) && !array->data && !is_empty(array))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s has a null pointer", name);
    return PARHELION_OK;
}

bool ph_is_dense(const parhelion_array *array) {
    int64_t elements = 1;
    for (int axis = 0; axis < array->axes; axis++)
        elements *= array->shape[axis];
    for (int64_t covered = 1; covered < elements;) {
        int axis = 0;
        while (axis < array->axes &&
               (array->shape[axis] == 1 || llabs(array->strides[axis]) != covered))
            axis++;
        if (axis == array->axes)
            return false;
        covered *= array->shape[axis];
    }
    return true;
}

ph_stage ph_stage_for(ph_pool *pool, const parhelion_array *layout) {
    ph_stage stage = {0};
    if (!pool->own_memory || !ph_given(layout) || layout->space != PARHELION_HOST ||
        is_empty(layout))
        return stage;
    const int64_t size = parhelion_type_size(layout->type);
    stage.bytes = size;
    for (int axis = 0; axis < layout->axes; axis++) {
        const int64_t reach = (layout->shape[axis] - 1) * layout->strides[axis] * size;
        stage.bytes += llabs(reach);
        stage.first_element += reach < 0 ? -reach : 0;
    }
    stage.buffer = ph_pool_take(pool, PARHELION_DEVICE, stage.bytes, 1);
    return stage;
}

void *ph_staged_data(const ph_stage *stage, const parhelion_array *array) {
    return stage->buffer ? stage->buffer + stage->first_element : array->data;
}

void ph_stage_in(parhelion_context *context, const ph_stage *stage, const parhelion_array *array) {
    if (stage->buffer)
        context->backend->copy(context->queue, stage->buffer,
                               (char *)array->data - stage->first_element, stage->bytes);
}

void ph_stage_out(parhelion_context *context, const ph_stage *stage, const parhelion_array *array) {
    if (stage->buffer)
        context->backend->copy(context->queue, (char *)array->data - stage->first_element,
                               stage->buffer, stage->bytes);
}
