/* Applies the long form of an array to what its file declares. */
#include "io/view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_OBVIOUS_CHANNELS = 4 };

/* Byte counts of arrays within this limit cannot overflow, even in sums. */
#define MAX_ELEMENTS 1e16

array_header image_header(const char *name, parhelion_type type, const image_shape *shape) {
    array_header header = {.name = name, .type = type};
    for (int axis = 0; axis < IMAGE_AXES; axis++) {
        if (shape->has[axis]) {
            header.axis_names[header.axes] = AXIS_LETTERS[axis];
            header.shape[header.axes++] = shape->length[axis];
        }
    }
    return header;
}

bool array_spec_is_plain(const array_spec *spec) {
    bool has_window = false;
    for (int axis = 0; axis < AXIS_C; axis++)
        has_window |= spec->window[axis].count > 0;
    return !(has_window || spec->axes || spec->reshape.count || spec->order == ORDER_F ||
             spec->bands.count || spec->nodata.count || spec->scale.given || spec->offset.given);
}

const char *shape_text(int axes, const int64_t *shape) {
    const char *text = "";
    for (int axis = 0; axis < axes; axis++)
        text = text_join(text, " x ", pool_format("%" PRId64, shape[axis]));
    return text;
}

static parhelion_status check_size(const array_header *header, failure *why) {
    double elements = 1;
    for (int axis = 0; axis < header->axes; axis++)
        elements *= fmax((double)header->shape[axis], 1);
    if (elements > MAX_ELEMENTS)
        return FAIL_DATA(why, "it claims %s values, and the limit is %g",
                         shape_text(header->axes, header->shape), MAX_ELEMENTS);
    return PARHELION_OK;
}

static parhelion_status apply_reshape(view *seen, array_role role, failure *why) {
    const array_header *header = &seen->stored.header;
    const number_list reshape = seen->spec->reshape;
    if (!reshape.count && seen->spec->order == ORDER_F)
        return FAIL_JOB(why, "`order` is for `reshape`; to transpose the array, use `axes`");
    const int64_t axes = reshape.count ? reshape.count : header->axes;
    if (role.is_matrix && axes > 2)
        return FAIL_DATA(why, "it has %" PRId64 " axes, and a vector or a matrix is needed", axes);
    if (role.is_tensor && (axes < 2 || axes > PARHELION_MAX_AXES))
        return FAIL_DATA(why, "a tensor has 2 to %d axes, not %" PRId64 "; `reshape` can give them",
                         PARHELION_MAX_AXES, axes);
    if (!role.is_matrix && !role.is_tensor && (axes < 2 || axes > IMAGE_AXES))
        return FAIL_DATA(why, "an image has 2 to 4 axes, not %" PRId64 "; `reshape` can give them",
                         axes);
    seen->axes = (int)axes;
    seen->folded_axes = axes > IMAGE_AXES ? seen->axes - IMAGE_AXES : 0;
    double elements = 1;
    for (int axis = 0; axis < axes; axis++) {
        seen->lengths[axis] = reshape.count ? (int64_t)reshape.items[axis] : header->shape[axis];
        elements *= (double)seen->lengths[axis];
    }
    if (reshape.count && elements != (double)element_count(header->axes, header->shape))
        return FAIL_DATA(why, "cannot reshape %s to %s", shape_text(header->axes, header->shape),
                         shape_text(seen->axes, seen->lengths));
    return PARHELION_OK;
}

/* Weights and gradients may be one row or column short. */
static bool fits_frame(const int64_t *lengths, const image_shape *like) {
    const int64_t rows_short = like->length[AXIS_Y] - lengths[0];
    const int64_t columns_short = like->length[AXIS_X] - lengths[1];
    return rows_short >= 0 && columns_short >= 0 && rows_short + columns_short <= 1;
}

static parhelion_status guess_three_axes(const int64_t *lengths, const image_shape *like,
                                         const char **names, failure *why) {
    const bool as_channels =
        like && fits_frame(lengths, like) && lengths[2] <= like->length[AXIS_C];
    const bool as_frames = like && fits_frame(lengths + 1, like) && like->has[AXIS_T] &&
                           lengths[0] == like->length[AXIS_T];
    *names = as_frames && !as_channels ? "tyx" : "yxc";
    if (as_channels == as_frames && lengths[2] > MAX_OBVIOUS_CHANNELS)
        return FAIL_DATA(why,
                         "%s may be one image of %" PRId64 " channels (axes: yxc) or %" PRId64
                         " frames (axes: tyx); say which with `axes`",
                         shape_text(3, lengths), lengths[2], lengths[0]);
    return PARHELION_OK;
}

static bool are_axes(const char *names, array_role role) {
    for (const char *name = names; *name; name++)
        if (!strchr(AXIS_LETTERS, *name) || strchr(name + 1, *name))
            return false;
    return strchr(names, 'y') && (strchr(names, 'x') || (role.is_tensor && strchr(names, 'c')));
}

static parhelion_status name_axes(const view *seen, array_role role, const char **names,
                                  failure *why) {
    const char *declared = seen->stored.header.axis_names;
    *names = seen->spec->axes;
    if (*names && !are_axes(*names, role))
        return FAIL_JOB(why, "`axes` takes %s, once each, not '%s'",
                        role.is_tensor ? "y, x or c or both, and perhaps t"
                                       : "y, x and perhaps t and c",
                        *names);
    if (*names && strlen(*names) != (size_t)seen->axes)
        return FAIL_DATA(why, "axes '%s' do not fit an array of %s", *names,
                         shape_text(seen->axes, seen->lengths));
    if (seen->stored.has_alpha && (seen->spec->reshape.count || (*names && (*names)[2] != 'c')))
        return FAIL_DATA(why, "a picture with alpha cannot be reshaped, and c is its last axis");
    if (*names)
        return PARHELION_OK;
    if (!seen->spec->reshape.count && are_axes(declared, role))
        *names = declared;
    else if (seen->axes == 1)
        *names = "y";
    else if (role.is_tensor && seen->axes <= 3)
        *names = seen->axes == 2 ? "yc" : "yxc";
    else if (seen->axes == 3)
        return guess_three_axes(seen->lengths, role.like, names, why);
    else
        *names = seen->axes == 2 ? "yx" : AXIS_LETTERS;
    return PARHELION_OK;
}

static void place_axes(view *seen, const char *names) {
    for (int axis = 0; axis < IMAGE_AXES; axis++) {
        const char *found = strchr(names, AXIS_LETTERS[axis]);
        seen->position[axis] = found ? seen->folded_axes + (int)(found - names) : -1;
        seen->shape.has[axis] = found != NULL;
        seen->shape.length[axis] = found ? seen->lengths[seen->position[axis]] : 1;
    }
    seen->shape.length[AXIS_T] *= element_count(seen->folded_axes, seen->lengths);
    if (seen->stored.has_alpha)
        seen->shape.has[AXIS_C] = --seen->shape.length[AXIS_C] > 1;
}

parhelion_status apply_window(const array_spec *spec, int axis, int64_t *start, int64_t *length,
                              failure *why) {
    const number_list window = spec->window[axis];
    if (!window.count)
        return PARHELION_OK;
    if (window.items[1] > (double)*length)
        return FAIL_DATA(why, "window.%c ends at %.0f, but that axis has length %" PRId64,
                         AXIS_LETTERS[axis], window.items[1], *length);
    *start = (int64_t)window.items[0];
    *length = (int64_t)window.items[1] - *start;
    return PARHELION_OK;
}

static parhelion_status apply_bands(view *seen, failure *why) {
    const number_list bands = seen->spec->bands;
    int64_t *channels = &seen->shape.length[AXIS_C];
    for (int64_t i = 0; i < bands.count; i++)
        if (bands.items[i] >= (double)*channels)
            return FAIL_DATA(why, "there is no band %.0f: the %" PRId64 " bands count from 0",
                             bands.items[i], *channels);
    if (bands.count)
        *channels = bands.count;
    seen->shape.has[AXIS_C] |= bands.count > 1;
    return PARHELION_OK;
}

/* Half precision has 11 significant bits, steps of at least 2^-24, and ends at 65504. */
static double round_to_float16(double value) {
    const double step = fmax(exp2(logb(value) - 10), 0x1p-24);
    return fabs(value) < 65520 ? nearbyint(value / step) * step : copysign(INFINITY, value);
}

static void add_nodata(view *seen, number_list values) {
    const bool is_float32 =
        seen->stored.header.type == PARHELION_FLOAT32 && seen->stored.integer_maximum == 0;
    number_list *all = &seen->nodata;
    for (int64_t i = 0; i < values.count; i++) {
        if (isnan(values.items[i]))
            continue;
        all->items = pool_grow(all->items, all->count, sizeof *all->items);
        /* A value such as -9999.9 was rounded when it was stored. */
        const double value =
            seen->stored.is_float16 ? round_to_float16(values.items[i]) : values.items[i];
        all->items[all->count++] = is_float32 ? (float)value : value;
    }
}

void view_transpose(view *seen) {
    const view before = *seen;
    for (int axis = AXIS_Y; axis <= AXIS_X; axis++) {
        const int other = AXIS_Y + AXIS_X - axis;
        seen->position[axis] = before.position[other];
        seen->start[axis] = before.start[other];
        seen->shape.length[axis] = before.shape.length[other];
        seen->shape.has[axis] = before.shape.has[other];
    }
}

bool view_is_scaled(const view *seen) {
    /* Even a scale of 1 replaces a guide's division by its type's maximum. */
    const bool is_given = seen->spec->scale.given || seen->spec->offset.given;
    return seen->scale != 1 || seen->offset != 0 || (seen->is_guide && is_given);
}

static parhelion_type smallest_type(const view *seen) {
    const parhelion_type stored = seen->stored.header.type;
    const bool is_unsigned = stored == PARHELION_UINT8 || stored == PARHELION_UINT16;
    const bool gains_nan = seen->nodata.count || (seen->stored.has_alpha && !seen->is_guide);
    const double maximum = seen->stored.integer_maximum;
    const bool library_divides = is_unsigned && !gains_nan && maximum == unsigned_maximum(stored);
    if (view_is_scaled(seen) || (seen->is_guide && maximum > 0 && !library_divides))
        return PARHELION_FLOAT64;
    return (is_unsigned && gains_nan) || stored == PARHELION_INT16 ? PARHELION_FLOAT32 : stored;
}

parhelion_status view_create(const stored_array *stored, const array_spec *spec, array_role role,
                             view *seen, failure *why) {
    *seen = (view){
        .stored = *stored,
        .spec = spec,
        .is_guide = role.is_guide,
        .scale = spec->scale.given ? spec->scale.value : stored->scale,
        .offset = spec->offset.given ? spec->offset.value : stored->offset,
    };
    const char *names = NULL;
    TRY(check_size(&stored->header, why));
    TRY(apply_reshape(seen, role, why));
    TRY(name_axes(seen, role, &names, why));
    place_axes(seen, names);
    for (int axis = AXIS_Y; axis <= AXIS_X; axis++)
        TRY(apply_window(spec, axis, &seen->start[axis], &seen->shape.length[axis], why));
    TRY(apply_bands(seen, why));
    add_nodata(seen, stored->nodata);
    add_nodata(seen, spec->nodata);
    seen->type = smallest_type(seen);
    return PARHELION_OK;
}
