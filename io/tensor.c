#include "io/tensor.h"

#include <stdlib.h>

#include "io/sparse_lines.h"

static int64_t width_of(const view *seen) {
    return seen->shape.has[AXIS_C] ? seen->shape.length[AXIS_X] : 1;
}

static int64_t frame_pixels(const view *seen) {
    return seen->shape.length[AXIS_Y] * width_of(seen);
}

static int64_t pixel_bytes(const tensor_input *input) {
    return input->bands * parhelion_type_size(input->header.type);
}

/* ---- Values ---- */

static bool has_one_nodata(const view *seen) {
    for (int64_t i = 1; i < seen->nodata.count; i++)
        if (seen->nodata.items[i] != seen->nodata.items[0])
            return false;
    return true;
}

/* Whether a parhelion_tensor can say what the values of both mean. It takes a scale of 0 for 1. */
static bool converts_like(const view *seen, const view *first) {
    const bool same_nodata = seen->nodata.count && first->nodata.count
                                 ? seen->nodata.items[0] == first->nodata.items[0]
                                 : seen->nodata.count == first->nodata.count;
    return !seen->stored.has_alpha && seen->stored.header.type == first->stored.header.type &&
           seen->scale == first->scale && seen->scale != 0 && seen->offset == first->offset &&
           has_one_nodata(seen) && same_nodata;
}

/* Stored integers are fewer bytes to send to the device, which also converts them faster. */
static void choose_conversion(tensor_input *input) {
    source *frames = &input->frames;
    const view first = frames->files[0].seen;
    bool as_stored = true;
    for (int64_t i = 0; i < frames->file_count; i++)
        as_stored &= converts_like(&frames->files[i].seen, &first);
    if (!as_stored) {
        frames->type = frames->type == PARHELION_FLOAT64 ? PARHELION_FLOAT64 : PARHELION_FLOAT32;
        return;
    }
    frames->type = first.stored.header.type;
    input->scale = first.scale;
    input->offset = first.offset;
    if (first.nodata.count)
        input->nodata = (optional_number){true, first.nodata.items[0]};
    for (int64_t i = 0; i < frames->file_count; i++) {
        view *seen = &frames->files[i].seen;
        seen->scale = 1;
        seen->offset = 0;
        seen->nodata.count = 0;
    }
}

/* ---- Shape ---- */

static parhelion_status check_file(const source *frames, const source_file *file, failure *why) {
    const view *seen = &file->seen, *first = &frames->files[0].seen;
    if (element_count(IMAGE_AXES, seen->shape.length) == 0)
        return FAIL_DATA(why, "it is empty: its shape is %s",
                         shape_text(seen->axes, seen->lengths));
    if (seen->folded_axes && (frames->file_count > 1 || seen->spec->window[AXIS_T].count))
        return FAIL_DATA(why, "a tensor of more than %d axes is one file, and has no window.t",
                         IMAGE_AXES);
    for (int axis = AXIS_X; axis < IMAGE_AXES; axis++)
        if (seen->shape.has[axis] != first->shape.has[axis])
            return FAIL_DATA(why, "it and %s do not both have the axis %c", frames->files[0].path,
                             AXIS_LETTERS[axis]);
    return PARHELION_OK;
}

static array_header whole_header(const source *frames) {
    const view *first = &frames->files[0].seen;
    const array_header folded = image_header(NULL, frames->type, &frames->shape);
    if (first->folded_axes == 0)
        return folded;
    array_header header = {.type = frames->type, .axes = first->axes};
    for (int axis = 0; axis < header.axes; axis++)
        header.shape[axis] = axis <= first->folded_axes ? first->lengths[axis]
                                                        : folded.shape[axis - first->folded_axes];
    return header;
}

static void count_pixels(tensor_input *input) {
    const source *frames = &input->frames;
    const view *first = &source_file_of(frames, 0)->seen;
    const source_file *last = source_file_of(frames, frames->shape.length[AXIS_T] - 1);
    int64_t *firsts = pool_allocate((size_t)(frames->file_count + 1) * sizeof *firsts);
    int64_t widest = 0;
    input->has_one_size = true;
    for (int64_t i = 0; i < frames->file_count; i++) {
        const view *seen = &frames->files[i].seen;
        firsts[i + 1] = firsts[i] + seen->shape.length[AXIS_T] * frame_pixels(seen);
        widest = width_of(seen) > widest ? width_of(seen) : widest;
        if (frames->files[i].first_frame > 0 && &frames->files[i] <= last)
            input->has_one_size &=
                width_of(seen) == width_of(first) && frame_pixels(seen) == frame_pixels(first);
    }
    input->first_pixels = firsts;
    input->row_bytes = widest * pixel_bytes(input);
    const parhelion_range window = tensor_pixels_of(input, 0, frames->shape.length[AXIS_T]);
    for (int64_t i = 0; i < frames->file_count; i++)
        firsts[i] -= window.first;
    input->pixels = window.count;
}

parhelion_status tensor_open(const array_spec *spec, bool sizes_vary, tensor_input *input,
                             failure *why) {
    source *frames = &input->frames;
    TRY(source_open(spec, (array_role){.is_tensor = true, .sizes_vary = sizes_vary}, frames, why));
    for (int64_t i = 0; i < frames->file_count; i++)
        TRY_IN(check_file(frames, &frames->files[i], why), why, "%s", frames->files[i].path);
    choose_conversion(input);
    /* Files outside the window may have other sizes. */
    for (int axis = AXIS_Y; axis <= AXIS_X; axis++)
        frames->shape.length[axis] = source_file_of(frames, 0)->seen.shape.length[axis];
    input->header = whole_header(frames);
    input->bands = frames->shape.length[frames->shape.has[AXIS_C] ? AXIS_C : AXIS_X];
    count_pixels(input);
    return PARHELION_OK;
}

/* ---- Pixels ---- */

static int64_t pixels_before(const tensor_input *input, int64_t frame) {
    const source_file *file = source_file_of(&input->frames, frame);
    return input->first_pixels[file - input->frames.files] +
           (frame - file->first_frame) * frame_pixels(&file->seen);
}

parhelion_range tensor_pixels_of(const tensor_input *input, int64_t first, int64_t frames) {
    const int64_t before = pixels_before(input, first);
    return (parhelion_range){before, pixels_before(input, first + frames) - before};
}

pixel_place tensor_locate(const tensor_input *input, int64_t pixel) {
    int64_t low = 0, high = input->frames.file_count;
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        *(input->first_pixels[middle] <= pixel ? &low : &high) = middle;
    }
    const source_file *file = &input->frames.files[low];
    const int64_t height = file->seen.shape.length[AXIS_Y], width = width_of(&file->seen);
    const int64_t within = pixel - input->first_pixels[low], row = within / width;
    return (pixel_place){file->first_frame + row / height, row % height, within % width, height,
                         width};
}

/* ---- Reading ---- */

int64_t tensor_scratch_bytes(const tensor_input *input, int64_t pixels) {
    const int64_t rows = pixels * pixel_bytes(input) / input->row_bytes + 1;
    const int64_t height = input->frames.shape.length[AXIS_Y];
    return input->row_bytes + source_scratch_bytes(&input->frames, rows < height ? rows : height);
}

static parhelion_status read_rows(tensor_input *input, pixel_place at, int64_t rows, void *values,
                                  failure *why) {
    const frame_rows wanted = {.frame = at.frame,
                               .first_row = at.y,
                               .rows = rows,
                               .type = input->header.type,
                               .values = values};
    return source_read(&input->frames, wanted, why);
}

/* Reads whole rows of one frame, or else a part of one row. `*count` falls to the pixels read. */
static parhelion_status read_piece(tensor_input *input, pixel_place at, int64_t *count,
                                   void *values, failure *why) {
    const int64_t fitting = *count / at.width, left = at.height - at.y;
    if (at.x == 0 && fitting > 0) {
        const int64_t rows = fitting < left ? fitting : left;
        *count = rows * at.width;
        return read_rows(input, at, rows, values, why);
    }
    *count = *count < at.width - at.x ? *count : at.width - at.x;
    if (!input->row)
        TRY(allocate_items(input->row_bytes, 1, &input->row, why));
    TRY(read_rows(input, at, 1, input->row, why));
    memcpy(values, (const char *)input->row + at.x * pixel_bytes(input),
           (size_t)(*count * pixel_bytes(input)));
    return PARHELION_OK;
}

parhelion_status tensor_read(tensor_input *input, parhelion_range pixels, void *values,
                             failure *why) {
    for (int64_t done = 0; done < pixels.count;) {
        int64_t count = pixels.count - done;
        TRY(read_piece(input, tensor_locate(input, pixels.first + done), &count,
                       (char *)values + done * pixel_bytes(input), why));
        done += count;
    }
    return PARHELION_OK;
}

void tensor_close(tensor_input *input) {
    source_rest(&input->frames);
    free(input->row);
    input->row = NULL;
}
