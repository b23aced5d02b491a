/* A tensor as the caller has it. */
#include "solvers/spectral/tensor.h"

#include <inttypes.h>
#include <string.h>

static parhelion_status check_mask(ph_error *error, const parhelion_tensor *layout) {
    const parhelion_array *mask = &layout->mask;
    PH_TRY(ph_check_descriptor(error, "mask", mask));
    if (mask->type != PARHELION_UINT8)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "mask must be a uint8 array");
    parhelion_array pixels = layout->array;
    pixels.axes--;
    if (mask->axes != pixels.axes ||
        memcmp(mask->shape, pixels.shape, sizeof(int64_t) * (size_t)pixels.axes) != 0)
        return PH_FAIL(error, PARHELION_ERROR_DATA, "mask has the shape %s, but the pixels have %s",
                       ph_describe_shape(mask).text, ph_describe_shape(&pixels).text);
    return PARHELION_OK;
}

parhelion_status ph_check_tensor(ph_error *error, const char *name,
                                 const parhelion_tensor *layout) {
    const parhelion_array *array = &layout->array;
    PH_TRY(ph_check_descriptor(error, name, array));
    if (ph_is_index(array))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "%s must hold reals, or integers of 8 or 16 bits", name);
    double row = 1;
    for (int axis = 1; axis < array->axes; axis++)
        row *= (double)array->shape[axis];
    if (array->axes < 2 || row == 0)
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "%s has the shape %s, but needs two or more axes, and none empty", name,
                       ph_describe_shape(array).text);
    if (row > PARHELION_LSQ_LIMIT ||
        row / (double)array->shape[array->axes - 1] * (double)array->shape[0] > PARHELION_LSQ_LIMIT)
        return PH_FAIL(
            error, PARHELION_ERROR_MEMORY,
            "a rank has %s of %s, but takes at most %d pixels, and as many entries in a row",
            ph_describe_shape(array).text, name, PARHELION_LSQ_LIMIT);
    return ph_given(&layout->mask) ? check_mask(error, layout) : PARHELION_OK;
}

bool ph_is_row_major(const parhelion_array *array) {
    int64_t stride = 1;
    for (int axis = array->axes - 1; axis >= 0; stride *= array->shape[axis--])
        if (array->shape[axis] > 1 && array->strides[axis] != stride)
            return false;
    return true;
}

bool ph_tensor_is_near(const ph_tensor *t) {
    return !t->source.read &&
           (t->source.array.space == PARHELION_DEVICE || !t->w->backend->own_memory);
}

static char *gather(const parhelion_array *array, int axis, const char *from, int64_t count,
                    char *to) {
    const int64_t size = parhelion_type_size(array->type);
    for (int64_t i = 0; i < count; i++, from += array->strides[axis] * size)
        to = axis + 1 < array->axes ? gather(array, axis + 1, from, array->shape[axis + 1], to)
                                    : mempcpy(to, from, (size_t)size);
    return to;
}

parhelion_status ph_read_rows(const ph_tensor *t, parhelion_range rows, void *values) {
    const parhelion_array *array = &t->source.array;
    const int64_t size = parhelion_type_size(array->type);
    if (t->source.read) {
        const parhelion_status status = t->source.read(t->source.user, rows, values);
        return status == PARHELION_OK ? status
                                      : PH_FAIL(&t->w->context->error, status,
                                                "the reader of %s failed at row %" PRId64, t->name,
                                                t->rows.firsts[t->rows.rank] + rows.first);
    }
    const char *first = (const char *)array->data + rows.first * array->strides[0] * size;
    if (ph_is_row_major(array))
        memcpy(values, first, (size_t)(rows.count * t->row_pixels * t->bands * size));
    else
        (void)gather(array, 0, first, rows.count, values);
    return PARHELION_OK;
}

static ph_strided strided(const parhelion_array *array, const void *data, int64_t first_row) {
    ph_strided view = {.data = (const char *)data +
                               first_row * array->strides[0] * parhelion_type_size(array->type),
                       .is_dense = ph_is_row_major(array),
                       .band_stride = array->axes > 0 ? array->strides[array->axes - 1] : 0};
    memcpy(view.strides, array->strides, sizeof view.strides);
    return view;
}

void ph_convert_rows(const ph_tensor *t, parhelion_range rows, const void *stored, void *out) {
    const parhelion_tensor *source = &t->source;
    const bool is_float = source->array.type == PARHELION_FLOAT32;
    ph_convert_args args = {
        .pixel_axes = t->axes - 1,
        .bands = t->bands,
        .stored = stored ? (ph_strided){.data = stored, .is_dense = true, .band_stride = 1}
                         : strided(&source->array, source->array.data, rows.first),
        .type = source->array.type,
        .scale = source->scale != 0 ? source->scale : 1,
        .offset = source->offset,
        .nodata = !source->has_nodata ? NAN
                  : is_float          ? (float)source->nodata
                                      : source->nodata,
        .limit = t->single ? 1e30 : 1e150,
        .out = out,
        .single = t->single,
        .fault = &t->device_news->fault};
    memcpy(args.shape, t->shape, sizeof args.shape);
    if (ph_given(&source->mask))
        args.mask =
            strided(&source->mask, ph_staged_data(&t->mask_stage, &source->mask), rows.first);
    t->w->backend->tensor->convert(t->w->queue, &args, (int)rows.count * t->row_pixels,
                                   &t->device_news->totals);
}
