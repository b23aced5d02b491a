/* A stored array as the job sees it: frames of height x width x channel, in its own units. */
#ifndef PARHELION_IO_VIEW_H
#define PARHELION_IO_VIEW_H

#include "io/slab.h"

enum { AXIS_T, AXIS_Y, AXIS_X, AXIS_C, IMAGE_AXES };
#define AXIS_LETTERS "tyxc"

typedef struct image_shape {
    int64_t length[IMAGE_AXES]; /* 1 along an axis that is not there */
    bool has[IMAGE_AXES];
} image_shape;

/* Describes an array of this shape. */
array_header image_header(const char *name, parhelion_type type, const image_shape *shape);

typedef struct optional_number {
    bool given;
    double value;
} optional_number;

/* The long form of an array in a job. Zero means that a field is not given. */
typedef struct array_spec {
    text_list files; /* absolute: FILE or FILE:NAME, perhaps globs */
    bool is_list;
    const char *name, *axes;
    number_list reshape;
    enum { ORDER_C, ORDER_F } order;
    number_list window[AXIS_C]; /* start and end along t, y and x */
    number_list bands, nodata;
    optional_number scale, offset;
} array_spec;

/* Whether it says no more than where the array is. */
bool array_spec_is_plain(const array_spec *spec);

/* What a task wants of an array. */
typedef struct array_role {
    /* Stored colours count whatever their alpha. Integers that are converted to floating point, and
     * have no scale, are divided by their type's maximum. */
    bool is_guide;
    bool is_matrix; /* it has the axis y, and perhaps x */
    /* It has 2 to 8 axes, and need not have x. Unless declared, the last is c, and all that come
     * before y count together as t. */
    bool is_tensor;
    bool sizes_vary;         /* its files need only have the same channels */
    const image_shape *like; /* if not NULL, settles what three undeclared axes are */
} array_role;

typedef struct view {
    stored_array stored;
    const array_spec *spec;
    bool is_guide;
    int axes; /* these three describe the array after any reshape */
    int64_t lengths[PARHELION_MAX_AXES];
    int position[IMAGE_AXES]; /* of t, y, x and c; -1 if absent */
    int folded_axes; /* that come before t, and whose indices are part of a frame's number */
    int64_t start[IMAGE_AXES];
    image_shape shape; /* after the bands, and the window in y and x */
    double scale, offset;
    number_list nodata;
    parhelion_type type; /* the smallest that holds the values exactly */
} view;

parhelion_status view_create(const stored_array *stored, const array_spec *spec, array_role role,
                             view *seen, failure *why);
/* Cuts an axis of `*length` to a window, which may be absent. */
parhelion_status apply_window(const array_spec *spec, int axis, int64_t *start, int64_t *length,
                              failure *why);
/* For people: "145 x 145 x 200". */
const char *shape_text(int axes, const int64_t *shape);
/* Exchanges y and x. */
void view_transpose(view *seen);
bool view_is_scaled(const view *seen);

/* Some rows of one frame, and where they go. */
typedef struct frame_rows {
    int64_t frame, first_row, rows;
    parhelion_type type; /* the view's, or a floating type that holds it */
    void *values;        /* rows x width x channels */
    void *alpha;         /* rows x width, of the stored type; NULL if not wanted */
} frame_rows;

/* The slab that holds the rows. With a reshape, it is the whole array. */
slab view_slab(const view *seen, const frame_rows *wanted);
/* Whether that slab, as it is read, is already the values in this type. */
bool view_is_direct(const view *seen, parhelion_type type);
/* Makes the rows from the contents of that slab. */
void view_convert(const view *seen, const void *stored_values, const frame_rows *wanted);

#endif
