#include "app/output.h"

#include "io/paths.h"
#include "io/temporary.h"

#define TRY_WRITING(call, out, why)                                                                \
    TRY_IN(team_agree(writers_of(out), call, why), why, "cannot write %s", (out)->file->path)

enum { SLAB_BYTES = 1 << 30 }; /* MPI-IO fails on 2 GiB */

static team writers_of(const output *out) {
    return out->divided->share.writers;
}

static const slab_writer *format_of(const output *out) {
    return out->divided->targets->writer;
}

static parhelion_status create(output *out, const result_layout *layout, failure *why) {
    const char *path = NULL;
    TRY(temporary_create(writers_of(out), path_folder(out->file->path), &path, why));
    return format_of(out)->create(path, layout, out->divided->share, &out->handle, why);
}

static slab slab_of(const array_header *header, const turn *now, int64_t first_row, int64_t rows) {
    slab box = {.start = {now->frame - now->file->first_frame}, .count = {1}};
    const int y = now->file->has_frame_axis;
    box.start[y] = first_row;
    box.count[y] = rows;
    for (int axis = y + 1; axis < header->axes; axis++)
        box.count[axis] = header->shape[axis];
    return box;
}

static parhelion_status write_array(output *out, const turn *now, int array,
                                    const array_header *header, const char *values, failure *why) {
    const parhelion_range own = out->divided->share.rows;
    const slab row = slab_of(header, now, 0, 1);
    const int64_t row_bytes =
        element_count(header->axes, row.count) * parhelion_type_size(header->type);
    const int64_t step = row_bytes < SLAB_BYTES ? SLAB_BYTES / row_bytes : 1;
    for (int64_t done = 0; done < own.count; done += step) {
        const int64_t left = own.count - done;
        const slab box = slab_of(header, now, own.first + done, left < step ? left : step);
        TRY(format_of(out)->write(out->handle, array, &box, values + done * row_bytes, why));
    }
    return PARHELION_OK;
}

static parhelion_status write_frame(output *out, const turn *now, const result_layout *layout,
                                    const void *const *values, failure *why) {
    for (int array = 0; now->has_frame && array < layout->count; array++)
        TRY(write_array(out, now, array, &layout->arrays[array], values[array], why));
    return PARHELION_OK;
}

parhelion_status output_write(output *out, const turn *now, const void *const *values,
                              failure *why) {
    out->file = now->file;
    const result_layout layout = target_layout(out->divided->targets, now->file);
    if (now->starts_file)
        TRY_WRITING(create(out, &layout, why), out, why);
    TRY_WRITING(write_frame(out, now, &layout, values, why), out, why);
    return PARHELION_OK;
}

parhelion_status output_flush(output *out, int64_t *clipped_pixels, failure *why) {
    TRY_WRITING(format_of(out)->flush(out->handle, clipped_pixels, why), out, why);
    return PARHELION_OK;
}

parhelion_status output_commit(output *out, summary facts, const char *resolved_job, failure *why) {
    const team writers = writers_of(out);
    summary_text(&facts, SUMMARY_IDENTITY, out->file->identity);
    TRY_WRITING(writers.rank == 0 ? format_of(out)->finish(out->handle, &facts, resolved_job, why)
                                  : PARHELION_OK,
                out, why);
    TRY_WRITING(temporary_commit(writers, out->file->path, why), out, why);
    output_close(out);
    return PARHELION_OK;
}

void output_close(output *out) {
    if (out->handle)
        format_of(out)->close(out->handle);
    out->handle = NULL;
    temporary_discard();
}
