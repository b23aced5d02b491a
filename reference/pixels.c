#include "pixels.h"

#include "elements.h"

#include <math.h>

/* A reader is asked for this many entries at a time, or for one row if that is more. */
enum { ENTRIES_PER_READ = 1 << 22 };

pixel_source pixels_open(const parhelion_tensor *tensor) {
    const parhelion_array *array = &tensor->array;
    pixel_source source = {
        .tensor = tensor, .bands = array->shape[array->axes - 1], .row_pixels = 1};
    for (int axis = 1; axis < array->axes - 1; axis++)
        source.row_pixels *= array->shape[axis];
    source.count = array->shape[0] * source.row_pixels;
    return source;
}

int64_t pixel_position(const parhelion_array *array, int axes, int64_t pixel) {
    int64_t position = 0;
    for (int axis = axes - 1; axis >= 0; axis--) {
        position += pixel % array->shape[axis] * array->strides[axis];
        pixel /= array->shape[axis];
    }
    return position;
}

static PetscErrorCode hold_row(pixel_source *source, int64_t row) {
    if (row >= source->held.first && row < source->held.first + source->held.count)
        return 0;
    const parhelion_tensor *tensor = source->tensor;
    int64_t row_entries = source->row_pixels * source->bands;
    int64_t most_rows = PetscMax(ENTRIES_PER_READ / row_entries, 1);
    if (!source->buffer)
        PetscCall(PetscMalloc((size_t)(most_rows * row_entries) * element_size(&tensor->array),
                              &source->buffer));
    source->held = (parhelion_range){row, PetscMin(most_rows, tensor->array.shape[0] - row)};
    PetscCheck(tensor->read(tensor->user, source->held, source->buffer) == PARHELION_OK,
               PETSC_COMM_SELF, PETSC_ERR_FILE_READ, "the tensor could not be read again");
    return 0;
}

static bool is_masked(const parhelion_array *mask, int64_t pixel) {
    return is_given(mask) && element_at(mask, pixel_position(mask, mask->axes, pixel)) != 0;
}

static bool is_nodata(const parhelion_tensor *tensor, double stored) {
    bool single = tensor->array.type == PARHELION_FLOAT32;
    return tensor->has_nodata && stored == (single ? (float)tensor->nodata : tensor->nodata);
}

PetscErrorCode pixels_read(pixel_source *source, int64_t pixel, double *values) {
    const parhelion_tensor *tensor = source->tensor;
    parhelion_array array = tensor->array;
    int64_t first = 0;
    int64_t step = 1;
    if (tensor->read) {
        PetscCall(hold_row(source, pixel / source->row_pixels));
        array.data = source->buffer;
        first = (pixel - source->held.first * source->row_pixels) * source->bands;
    } else {
        first = pixel_position(&array, array.axes - 1, pixel);
        step = array.strides[array.axes - 1];
    }
    bool masked = is_masked(&tensor->mask, pixel);
    double scale = tensor->scale == 0 ? 1 : tensor->scale;
    for (int64_t band = 0; band < source->bands; band++) {
        double stored = element_at(&array, first + band * step);
        values[band] = masked || is_nodata(tensor, stored) ? NAN : scale * stored + tensor->offset;
    }
    return 0;
}

void pixels_close(pixel_source *source) {
    (void)PetscFree(source->buffer);
}
