/* The pixels of a tensor that a job leaves out. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/sparse_lines.h"
#include "io/tensor.h"

static int64_t frame_count(const source *input) {
    return input->shape.length[AXIS_T];
}

static int64_t mask_frame(const source *mask, int64_t frame) {
    return frame_count(mask) > 1 ? frame : 0;
}

static parhelion_status check_size(const source *mask, const source *masked, int64_t frame,
                                   failure *why) {
    const source_file *ours = source_file_of(mask, mask_frame(mask, frame)),
                      *theirs = source_file_of(masked, frame);
    const int64_t *size = ours->seen.shape.length + AXIS_Y,
                  *needed = theirs->seen.shape.length + AXIS_Y;
    if (size[0] == needed[0] && size[1] == needed[1])
        return PARHELION_OK;
    return FAIL_DATA(why, "%s is %s, but the pixels of %s are %s", ours->path, shape_text(2, size),
                     theirs->path, shape_text(2, needed));
}

/* Sizes can change only where a file of either begins. */
static parhelion_status check_sizes(const source *mask, const source *masked, const source *either,
                                    failure *why) {
    for (int64_t i = 0; i < either->file_count; i++) {
        const int64_t frame = either->files[i].first_frame;
        if (frame < frame_count(masked))
            TRY(check_size(mask, masked, frame > 0 ? frame : 0, why));
    }
    return PARHELION_OK;
}

parhelion_status mask_open(const array_spec *spec, const tensor_input *masked, source *mask,
                           failure *why) {
    const source *frames = &masked->frames;
    if (!frames->shape.has[AXIS_C])
        return FAIL_DATA(why, "it leaves out all bands of a pixel, but %s has no axis c of bands",
                         frames->files[0].path);
    /* As in a guide, colours count whatever their alpha. */
    const array_role role = {.is_guide = true,
                             .is_matrix = !frames->shape.has[AXIS_X],
                             .sizes_vary = true,
                             .like = &frames->shape};
    TRY(source_open(spec, role, mask, why));
    if (frame_count(mask) != 1 && frame_count(mask) != frame_count(frames))
        return FAIL_DATA(why, "it has %" PRId64 " frames, but the data have %" PRId64,
                         frame_count(mask), frame_count(frames));
    TRY(check_sizes(mask, frames, frames, why));
    return check_sizes(mask, frames, mask, why);
}

static parhelion_status read_flags(source *mask, pixel_place at, int64_t rows, uint8_t *flags,
                                   failure *why) {
    const int64_t pixels = rows * at.width, channels = mask->shape.length[AXIS_C];
    frame_rows wanted = {
        .frame = mask_frame(mask, at.frame), .first_row = at.y, .rows = rows, .type = mask->type};
    TRY(allocate_items(pixels * channels, parhelion_type_size(mask->type), &wanted.values, why));
    const parhelion_status status = source_read(mask, wanted, why);
    for (int64_t pixel = 0; status == PARHELION_OK && pixel < pixels; pixel++) {
        flags[pixel] = 0;
        for (int64_t channel = 0; channel < channels; channel++)
            flags[pixel] |= element_get(wanted.values, mask->type, pixel * channels + channel) != 0;
    }
    free(wanted.values);
    return status;
}

parhelion_status mask_read(source *mask, const tensor_input *masked, parhelion_range pixels,
                           uint8_t *flags, failure *why) {
    for (int64_t done = 0; done < pixels.count;) {
        const pixel_place at = tensor_locate(masked, pixels.first + done);
        const int64_t wanted = (pixels.count - done) / at.width, left = at.height - at.y;
        const int64_t rows = wanted < left ? wanted : left;
        TRY(read_flags(mask, at, rows, flags + done, why));
        done += rows * at.width;
    }
    source_rest(mask);
    return PARHELION_OK;
}
