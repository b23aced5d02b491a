/* Lays out and writes the results of `ntf` and `unmix`. A file holds the pixels of its own frames,
 * and all of the other results. */
#include "app/output.h"
#include "app/spectral.h"

/* ---- Layout ---- */

void spectral_add_result(spectral_work *work, spectral_result result) {
    work->results[work->result_count++] = result;
}

/* Replaces the axis of a tensor's bands with the axis of a result, if that has one. */
static array_header for_each_pixel(array_header tensor, const array_header *result) {
    const int last = tensor.axes - 1;
    tensor.name = result->name;
    tensor.type = result->type;
    tensor.axes = last + result->axes;
    tensor.shape[last] = result->shape[0];
    if (tensor.axis_names[0])
        tensor.axis_names[last] = result->axes ? 'c' : '\0';
    return tensor;
}

parhelion_array spectral_own_part(const spectral_work *work, const spectral_result *result) {
    array_header part = result->header;
    if (result->spread == SPREAD_PIXELS) {
        array_header tensor = {.axes = work->given->array.axes};
        memcpy(tensor.shape, work->given->array.shape, sizeof tensor.shape);
        part = for_each_pixel(tensor, &result->header);
    } else if (result->spread == SPREAD_ROWS) {
        part.shape[0] = work->rows.count;
    }
    return parhelion_dense(NULL, part.type, PARHELION_HOST, part.axes, part.shape);
}

/* The part of the tensor that a file is about. */
static array_header tensor_of(const spectral_work *work, const target *file) {
    const source *frames = &work->tensor.frames;
    if (file->has_frame_axis && file->frames == frames->shape.length[AXIS_T])
        return work->tensor.header;
    image_shape shape = source_file_of(frames, file->first_frame)->seen.shape;
    shape.has[AXIS_T] = file->has_frame_axis;
    shape.length[AXIS_T] = file->frames;
    return image_header(NULL, frames->type, &shape);
}

static void describe_file(const void *user, const target *file, result_layout *layout) {
    const spectral_work *work = user;
    layout->count = work->result_count;
    for (int i = 0; i < work->result_count; i++) {
        const spectral_result *result = &work->results[i];
        layout->arrays[i] = result->spread == SPREAD_PIXELS
                                ? for_each_pixel(tensor_of(work, file), &result->header)
                                : result->header;
    }
}

parhelion_status spectral_plan_targets(spectral_work *work, task_files files, failure *why) {
    files.inputs = work->inputs;
    files.input_count = SPECTRAL_INPUTS;
    files.leading = &work->inputs[SPECTRAL_TENSOR];
    files.describe = describe_file;
    files.user = work;
    files.joins_frames = true;
    return targets_plan(work->run->job, work->run->ranks->all, &files, &work->targets, why);
}

/* ---- Writing ---- */

/* This rank's pixels among those of a file. */
typedef struct own_pixels {
    parhelion_range in_file;
    int64_t skipped; /* of the rank's, which belong to earlier files */
} own_pixels;

static own_pixels pixels_in(const spectral_work *work, const target *file) {
    const parhelion_range all = tensor_pixels_of(&work->tensor, file->first_frame, file->frames);
    const parhelion_range own = work->pixels;
    const int64_t first = own.first > all.first ? own.first : all.first;
    const int64_t own_end = own.first + own.count, file_end = all.first + all.count;
    const int64_t end = own_end < file_end ? own_end : file_end;
    return end > first ? (own_pixels){{first - all.first, end - first}, first - own.first}
                       : (own_pixels){0};
}

static array_run run_of(const spectral_work *work, const spectral_result *result,
                        own_pixels pixels) {
    const array_header *header = &result->header;
    const int64_t elements = element_count(header->axes, header->shape);
    if (result->spread == SPREAD_NONE)
        return (array_run){{0, work->run->ranks->all.rank == 0 ? elements : 0}, result->values};
    if (result->spread == SPREAD_ROWS) {
        const int64_t row = elements / header->shape[0];
        return (array_run){{work->rows.first * row, work->rows.count * row}, result->values};
    }
    return (array_run){{pixels.in_file.first * elements, pixels.in_file.count * elements},
                       (const char *)result->values +
                           pixels.skipped * elements * parhelion_type_size(header->type)};
}

typedef struct result_writer {
    spectral_work *work;
    spectral_summariser *summarise;
    const void *user;
} result_writer;

static summary summary_of(const result_writer *writer, const tally *counted, const char *path) {
    summary facts = {0};
    session_summarise(writer->work->run, counted, path, &facts);
    writer->summarise(writer->user, &facts);
    if (writer->work->targets.writer->clips)
        summary_integer(&facts, "clipped_pixels", counted->clipped_pixels);
    return facts;
}

/* `counted` gets what the file adds to the job's tally. */
static parhelion_status fill_file(const result_writer *writer, output *out, const target *file,
                                  own_pixels pixels, tally *counted, failure *why) {
    const spectral_work *work = writer->work;
    const double started = seconds_now();
    array_run runs[MAX_RESULT_ARRAYS];
    for (int i = 0; i < work->result_count; i++)
        runs[i] = run_of(work, &work->results[i], pixels);
    TRY(output_write_runs(out, file, runs, why));
    TRY(output_flush(out, &counted->clipped_pixels, why));
    counted->clipped_pixels = team_sum(work->run->ranks->all, counted->clipped_pixels);
    counted->frames = file->frames;
    counted->seconds_write = seconds_now() - started;
    tally of_file = work->counted;
    tally_add(&of_file, counted);
    return output_commit(out, summary_of(writer, &of_file, file->path), work->run->job->resolved,
                         why);
}

static parhelion_status write_file(const result_writer *writer, const target *file, tally *counted,
                                   failure *why) {
    const spectral_work *work = writer->work;
    const own_pixels pixels = pixels_in(work, file);
    const int64_t width =
        tensor_locate(&work->tensor, tensor_pixels_of(&work->tensor, file->first_frame, 1).first)
            .width;
    const parhelion_range rows = {pixels.in_file.first / width, pixels.in_file.count / width};
    const division divided = {.targets = &work->targets, .share = {work->run->ranks->all, rows}};
    output out = {.divided = &divided};
    const parhelion_status status = fill_file(writer, &out, file, pixels, counted, why);
    output_close(&out);
    return status;
}

parhelion_status spectral_write(spectral_work *work, spectral_summariser *summarise,
                                const void *user, summary *facts, failure *why) {
    const result_writer writer = {work, summarise, user};
    tally of_job = work->counted;
    for (int64_t i = 0; i < work->targets.count; i++) {
        tally counted = {0};
        TRY(write_file(&writer, &work->targets.items[i], &counted, why));
        tally_add(&of_job, &counted);
    }
    *facts = summary_of(&writer, &of_job, work->run->job->output);
    return PARHELION_OK;
}
