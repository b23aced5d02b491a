/* Turns a slab of a stored array into rows of a frame. */
#include <math.h>

#include "io/view.h"

static int64_t band(number_list bands, int64_t channel) {
    return bands.count ? (int64_t)bands.items[channel] : channel;
}

/* A frame's index along t, or along an axis that is folded into it. */
static int64_t frame_index(const view *seen, int64_t frame, int position) {
    if (seen->folded_axes == 0 || position < 0)
        return frame;
    return frame / element_count(seen->folded_axes - position, seen->lengths + position + 1) %
           seen->lengths[position];
}

static void cut(const view *seen, slab *box, int position, int64_t start, int64_t count) {
    if (position < 0 || seen->spec->reshape.count || (seen->stored.whole_rows && position > 0))
        return;
    box->start[position] = start;
    box->count[position] = count;
}

slab view_slab(const view *seen, const frame_rows *wanted) {
    slab box = {0};
    for (int axis = 0; axis < seen->stored.header.axes; axis++)
        box.count[axis] = seen->stored.header.shape[axis];
    const int *position = seen->position;
    for (int at = position[AXIS_T] - seen->folded_axes; at <= position[AXIS_T]; at++)
        cut(seen, &box, at, frame_index(seen, wanted->frame, at), 1);
    cut(seen, &box, position[AXIS_Y], seen->start[AXIS_Y] + wanted->first_row, wanted->rows);
    cut(seen, &box, position[AXIS_X], seen->start[AXIS_X], seen->shape.length[AXIS_X]);
    if (seen->spec->bands.count) {
        int64_t lowest = INT64_MAX, highest = 0;
        for (int64_t channel = 0; channel < seen->spec->bands.count; channel++) {
            const int64_t index = band(seen->spec->bands, channel);
            lowest = index < lowest ? index : lowest;
            highest = index > highest ? index : highest;
        }
        cut(seen, &box, position[AXIS_C], lowest, highest - lowest + 1);
    }
    return box;
}

static double divisor(const view *seen, parhelion_type type) {
    const bool divides = seen->is_guide && type == PARHELION_FLOAT64 && !view_is_scaled(seen);
    return divides && seen->stored.integer_maximum > 0 ? seen->stored.integer_maximum : 1;
}

static bool keeps_values(const view *seen, parhelion_type type) {
    return type == seen->stored.header.type && !view_is_scaled(seen) && !seen->nodata.count &&
           !seen->stored.has_alpha && divisor(seen, type) == 1;
}

bool view_is_direct(const view *seen, parhelion_type type) {
    const array_spec *spec = seen->spec;
    const int *position = seen->position;
    const bool is_column = seen->shape.length[AXIS_X] == 1 && position[AXIS_C] < 0;
    const int last_of_pixel = position[position[AXIS_X] < 0 ? AXIS_Y : AXIS_X];
    const bool in_order = is_column || (position[AXIS_Y] <= last_of_pixel &&
                                        (position[AXIS_C] < 0 || last_of_pixel < position[AXIS_C]));
    const bool same_places =
        in_order && !spec->reshape.count && !spec->bands.count &&
        !(seen->stored.whole_rows && (position[AXIS_Y] > 0 || spec->window[AXIS_X].count));
    return same_places && keeps_values(seen, type);
}

/* Where the wanted rows lie in their slab, in elements. */
typedef struct placement {
    int64_t origin, stride[IMAGE_AXES];
} placement;

static int64_t stride_at(const view *seen, const int64_t *lengths, int position) {
    return seen->spec->order == ORDER_F
               ? element_count(position, lengths)
               : element_count(seen->axes - position - 1, lengths + position + 1);
}

static placement place(const view *seen, const frame_rows *wanted) {
    const slab box = view_slab(seen, wanted);
    const int64_t *lengths = seen->spec->reshape.count ? seen->lengths : box.count;
    const int64_t first[IMAGE_AXES] = {frame_index(seen, wanted->frame, seen->position[AXIS_T]),
                                       seen->start[AXIS_Y] + wanted->first_row, seen->start[AXIS_X],
                                       0};
    placement where = {0};
    for (int position = 0; position < seen->folded_axes; position++)
        where.origin += (frame_index(seen, wanted->frame, position) - box.start[position]) *
                        stride_at(seen, lengths, position);
    for (int axis = 0; axis < IMAGE_AXES; axis++) {
        const int position = seen->position[axis];
        if (position < 0)
            continue;
        where.stride[axis] = stride_at(seen, lengths, position);
        where.origin += (first[axis] - box.start[position]) * where.stride[axis];
    }
    return where;
}

/* Where the element that comes `rank`th in column-major order is stored. */
static int64_t row_major_index(const array_header *header, int64_t rank) {
    int64_t index = 0;
    for (int axis = 0; axis < header->axes; axis++) {
        index = index * header->shape[axis] + rank % header->shape[axis];
        rank /= header->shape[axis];
    }
    return index;
}

static double true_value(const view *seen, const void *stored_values, int64_t at) {
    if (seen->spec->order == ORDER_F)
        at = row_major_index(&seen->stored.header, at);
    const double value = element_get(stored_values, seen->stored.header.type, at);
    for (int64_t i = 0; i < seen->nodata.count; i++)
        if (value == seen->nodata.items[i])
            return NAN;
    return value * seen->scale + seen->offset;
}

static double opacity(const view *seen, const void *stored_values, int64_t pixel_at) {
    const parhelion_type type = seen->stored.header.type;
    if (!seen->stored.has_alpha)
        return unsigned_maximum(type);
    return element_get(stored_values, type, pixel_at + seen->lengths[seen->axes - 1] - 1);
}

/* Inlined for each size, it is several times faster than converting, which matters for cubes. */
__attribute__((always_inline)) static inline void
move_values(const view *seen, const char *stored_values, const frame_rows *wanted, int64_t size) {
    const placement where = place(seen, wanted);
    const int64_t width = seen->shape.length[AXIS_X], channels = seen->shape.length[AXIS_C];
    const int64_t step = where.stride[AXIS_C] * size;
    const number_list bands = seen->spec->bands;
    char *to = wanted->values;
    for (int64_t y = 0; y < wanted->rows; y++) {
        for (int64_t x = 0; x < width; x++) {
            const char *pixel = stored_values + size * (where.origin + y * where.stride[AXIS_Y] +
                                                        x * where.stride[AXIS_X]);
            for (int64_t c = 0; c < channels; c++, to += size)
                memcpy(to, pixel + band(bands, c) * step, (size_t)size);
        }
    }
}

static void convert_values(const view *seen, const void *stored_values, const frame_rows *wanted) {
    const placement where = place(seen, wanted);
    const int64_t width = seen->shape.length[AXIS_X], channels = seen->shape.length[AXIS_C];
    const double divide_by = divisor(seen, wanted->type);
    for (int64_t y = 0, pixel = 0; y < wanted->rows; y++) {
        for (int64_t x = 0; x < width; x++, pixel++) {
            const int64_t at = where.origin + y * where.stride[AXIS_Y] + x * where.stride[AXIS_X];
            const double alpha = opacity(seen, stored_values, at);
            const bool unknown = alpha == 0 && !seen->is_guide;
            if (wanted->alpha)
                element_set(wanted->alpha, seen->stored.header.type, pixel, alpha);
            for (int64_t c = 0; c < channels; c++) {
                const double value = true_value(
                    seen, stored_values, at + band(seen->spec->bands, c) * where.stride[AXIS_C]);
                element_set(wanted->values, wanted->type, pixel * channels + c,
                            unknown ? NAN : value / divide_by);
            }
        }
    }
}

void view_convert(const view *seen, const void *stored_values, const frame_rows *wanted) {
    const int64_t size = parhelion_type_size(wanted->type);
    if (!keeps_values(seen, wanted->type) || seen->spec->order == ORDER_F || wanted->alpha)
        convert_values(seen, stored_values, wanted);
    else if (size == 1)
        move_values(seen, stored_values, wanted, 1);
    else if (size == 2)
        move_values(seen, stored_values, wanted, 2);
    else if (size == 4)
        move_values(seen, stored_values, wanted, 4);
    else
        move_values(seen, stored_values, wanted, 8);
}
