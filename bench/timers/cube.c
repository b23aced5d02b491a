#include "cube.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The API tells only whether so much would fit, so this bisects. */
static int64_t device_bytes_free(parhelion_context *context) {
    int64_t fitting = 0;
    for (int64_t step = INT64_C(1) << 40; step >= INT64_C(1) << 20; step /= 2) {
        parhelion_memory wanted = {.device = fitting + step};
        if (parhelion_require_memory(context, wanted) == PARHELION_OK)
            fitting += step;
    }
    return fitting;
}

/* Only differences have a meaning. */
static double bytes_used(parhelion_context *context) {
    if (parhelion_context_device(context) == PARHELION_DEVICE_CUDA)
        return -(double)device_bytes_free(context);
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void build_row(const spectral_tile *tile, int64_t row, image_shape shape, double missing,
                      parhelion_type type, void *values) {
    unsigned short random[3] = {1, 2, (unsigned short)row};
    int64_t bands = shape.channels;
    int64_t columns =
        missing > 0 || shape.width < tile->shape.width ? shape.width : tile->shape.width;
    const float *pixels = tile->values + row * tile->shape.width * tile->shape.channels;
    for (int64_t column = 0; column < columns; column++) {
        const float *pixel = pixels + column % tile->shape.width * tile->shape.channels;
        for (int64_t band = 0; band < bands; band++) {
            bool is_missing = missing > 0 && erand48(random) < missing;
            float value = is_missing ? NAN : pixel[band * tile->shape.channels / bands];
            if (type == PARHELION_FLOAT32)
                ((float *)values)[column * bands + band] = value;
            else
                ((double *)values)[column * bands + band] = value;
        }
    }
    int64_t pixel_bytes = bands * parhelion_type_size(type);
    for (int64_t column = columns; column < shape.width; column++)
        memcpy((char *)values + column * pixel_bytes,
               (char *)values + (column - columns) * pixel_bytes, (size_t)pixel_bytes);
}

/* Only the first tile's rows cross the bus. */
static void fill(timed_cube *cube, const spectral_tile *tile, image_shape shape, double missing) {
    const parhelion_array *array = &cube->tensor.array;
    int64_t row_bytes = cube->bytes / shape.height;
    char *built = timer_allocate((size_t)row_bytes, 1);
    for (int64_t row = 0; row < shape.height; row++) {
        char *to = (char *)array->data + row * row_bytes;
        const char *from = built;
        if (row < tile->shape.height)
            build_row(tile, row, shape, missing, array->type, built);
        else
            from = to - tile->shape.height * row_bytes;
        resident_check(&cube->resident,
                       parhelion_copy(cube->resident.context, to, from, row_bytes));
    }
    free(built);
}

static parhelion_array allocate(timed_cube *cube, parhelion_type type, int axes,
                                const int64_t *shape) {
    if (cube->tensor_bytes == 0)
        return resident_array(&cube->resident, type, axes, shape, NULL);
    void *values = NULL;
    if (cube->pinned)
        resident_check(&cube->resident, parhelion_allocate(cube->resident.context, PARHELION_HOST,
                                                           cube->bytes, &values));
    else
        values = timer_allocate((size_t)cube->bytes, 1);
    return parhelion_dense(values, type, PARHELION_HOST, axes, shape);
}

static int64_t read_length(timer_settings *settings, const char *key, int64_t fallback) {
    int64_t length = (int64_t)settings_number(settings, key, (double)fallback);
    if (length < 1)
        timer_fail(key, "must be at least 1");
    return length;
}

static parhelion_type read_precision(timer_settings *settings) {
    double bits = settings_number(settings, "precision", 32);
    if (bits != 32 && bits != 64)
        timer_fail("precision", "must be 32 or 64");
    return bits == 32 ? PARHELION_FLOAT32 : PARHELION_FLOAT64;
}

timed_cube cube_create(timer_options *options, timer_settings *settings) {
    spectral_tile tile = tile_read(options->problem);
    image_shape shape = {.height = read_length(settings, "height", tile.shape.height),
                         .width = read_length(settings, "width", tile.shape.width),
                         .channels = read_length(settings, "bands", tile.shape.channels)};
    parhelion_type type = read_precision(settings);
    double missing = settings_number(settings, "missing", 0);
    bool as_matrix = settings_number(settings, "matrix", 0) != 0;
    timed_cube cube = {.tile = tile,
                       .pixels = shape.height * shape.width,
                       .bands = shape.channels,
                       .tensor_bytes = (int64_t)settings_number(settings, "tensor_bytes", 0),
                       .pinned = settings_number(settings, "pinned", 1) != 0};
    settings_refuse_unread(settings);

    cube.bytes = cube.pixels * cube.bands * parhelion_type_size(type);
    cube.resident = resident_create(options);
    cube.bytes_used_before = bytes_used(cube.resident.context);
    cube.tensor.array =
        as_matrix ? allocate(&cube, type, 2, (int64_t[]){cube.pixels, cube.bands})
                  : allocate(&cube, type, 3, (int64_t[]){shape.height, shape.width, cube.bands});
    fill(&cube, &tile, shape, missing);
    return cube;
}

parhelion_array cube_pixel_array(timed_cube *cube, int64_t depth) {
    parhelion_array like = cube->tensor.array;
    like.shape[like.axes - 1] = depth;
    return resident_array(&cube->resident, like.type, like.axes, like.shape, NULL);
}

double cube_memory_ratio(const timed_cube *cube) {
    return (bytes_used(cube->resident.context) - cube->bytes_used_before) / (double)cube->bytes;
}

void cube_destroy(timed_cube *cube) {
    if (cube->tensor_bytes != 0 && cube->pinned)
        parhelion_free(cube->resident.context, PARHELION_HOST, cube->tensor.array.data);
    else if (cube->tensor_bytes != 0)
        free(cube->tensor.array.data);
    resident_destroy(&cube->resident);
    free(cube->tile.values);
}
