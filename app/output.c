#include "app/output.h"

#include "io/paths.h"
#include "io/temporary.h"

#define TRY_WRITING(call, out, why) TRY_IN(call, why, "cannot write %s", (out)->file->path)

static parhelion_status create(output *out, failure *why) {
    const result_layout layout = target_layout(out->targets, out->file);
    const char *path = NULL;
    TRY(temporary_create(path_folder(out->file->path), &path, why));
    return out->targets->writer->create(path, &layout, &out->handle, why);
}

parhelion_status output_write(output *out, const target *file, int64_t frame,
                              const void *const *values, failure *why) {
    out->file = file;
    if (frame == file->first_frame)
        TRY_WRITING(create(out, why), out, why);
    const result_layout layout = target_layout(out->targets, file);
    for (int array = 0; array < layout.count; array++) {
        slab box = {.start = {frame - file->first_frame}};
        for (int axis = 0; axis < layout.arrays[array].axes; axis++)
            box.count[axis] =
                file->has_frame_axis && axis == 0 ? 1 : layout.arrays[array].shape[axis];
        TRY_WRITING(out->targets->writer->write(out->handle, array, &box, values[array], why), out,
                    why);
    }
    return PARHELION_OK;
}

parhelion_status output_flush(output *out, int64_t *clipped_pixels, failure *why) {
    TRY_WRITING(out->targets->writer->flush(out->handle, clipped_pixels, why), out, why);
    return PARHELION_OK;
}

parhelion_status output_commit(output *out, const summary *facts, const char *resolved_job,
                               failure *why) {
    TRY_WRITING(out->targets->writer->finish(out->handle, facts, resolved_job, why), out, why);
    TRY_WRITING(temporary_commit(out->file->path, why), out, why);
    output_close(out);
    return PARHELION_OK;
}

void output_close(output *out) {
    if (out->handle)
        out->targets->writer->close(out->handle);
    out->handle = NULL;
    temporary_discard();
}
