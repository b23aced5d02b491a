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

/* The longest box that starts at element `first`, is one run, and has at most `most` elements. */
static slab longest_slab(const array_header *header, int64_t first, int64_t most) {
    slab box = {0};
    int64_t stride = element_count(header->axes, header->shape);
    bool is_cut = false;
    for (int axis = 0; axis < header->axes; axis++) {
        const int64_t length = header->shape[axis];
        stride /= length;
        box.start[axis] = first / stride % length;
        box.count[axis] = is_cut ? length : 1;
        if (!is_cut && first % stride == 0 && stride <= most) {
            const int64_t left = length - box.start[axis];
            box.count[axis] = most / stride < left ? most / stride : left;
            is_cut = true;
        }
    }
    return box;
}

static parhelion_status write_run(output *out, int array, const array_header *header, array_run own,
                                  failure *why) {
    const int64_t size = parhelion_type_size(header->type), most = SLAB_BYTES / size;
    for (int64_t done = 0; done < own.elements.count;) {
        const int64_t left = own.elements.count - done;
        const slab box = longest_slab(header, own.elements.first + done, left < most ? left : most);
        TRY(format_of(out)->write(out->handle, array, &box, (const char *)own.values + done * size,
                                  why));
        done += element_count(header->axes, box.count);
    }
    return PARHELION_OK;
}

static parhelion_status write_runs(output *out, const result_layout *layout, const array_run *runs,
                                   failure *why) {
    for (int array = 0; array < layout->count; array++)
        TRY(write_run(out, array, &layout->arrays[array], runs[array], why));
    return PARHELION_OK;
}

parhelion_status output_write_runs(output *out, const target *file, const array_run *runs,
                                   failure *why) {
    out->file = file;
    const result_layout layout = target_layout(out->divided->targets, file);
    if (!out->handle)
        TRY_WRITING(create(out, &layout, why), out, why);
    TRY_WRITING(write_runs(out, &layout, runs, why), out, why);
    return PARHELION_OK;
}

parhelion_status output_write(output *out, const turn *now, const void *const *values,
                              failure *why) {
    const result_layout *frame = &out->divided->targets->frame;
    const parhelion_range rows = out->divided->share.rows;
    array_run runs[MAX_RESULT_ARRAYS] = {0};
    for (int array = 0; now->has_frame && array < frame->count; array++) {
        const array_header *header = &frame->arrays[array];
        const int64_t row = element_count(header->axes - 1, header->shape + 1);
        const int64_t rows_before =
            (now->frame - now->file->first_frame) * header->shape[0] + rows.first;
        runs[array] = (array_run){{rows_before * row, rows.count * row}, values[array]};
    }
    return output_write_runs(out, now->file, runs, why);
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
