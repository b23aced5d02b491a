/* The phases that `ntf` and `unmix` share, up to their results. */
#include "app/spectral.h"

#include <stdlib.h>

/* The library asks for no more at a time. */
enum { CHUNK_BYTES = 256 << 20 };

/* ---- Dividing ---- */

static bool lists_pixels(const spectral_work *work) {
    return work->takes_scenes && work->tensor.frames.shape.has[AXIS_T];
}

/* Ranks get whole rows of a scene, as masks are read and pictures written by rows. */
static int64_t first_pixel_of(const tensor_input *tensor, int rank, int ranks) {
    if (rank == ranks)
        return tensor->pixels;
    const int64_t even = parhelion_share(tensor->pixels, rank, ranks).first;
    return even < tensor->pixels ? even - tensor_locate(tensor, even).x : even;
}

/* Returns the shape of this rank's part. */
static array_header divide(spectral_work *work) {
    const team all = work->run->ranks->all;
    const tensor_input *tensor = &work->tensor;
    array_header part = tensor->header;
    if (lists_pixels(work)) {
        const int64_t first = first_pixel_of(tensor, all.rank, all.size);
        work->rows =
            (parhelion_range){first, first_pixel_of(tensor, all.rank + 1, all.size) - first};
        part = (array_header){.type = part.type, .axes = 2, .shape = {0, tensor->bands}};
    } else {
        work->rows = parhelion_share(part.shape[0], all.rank, all.size);
    }
    const int64_t row_pixels = element_count(part.axes - 2, part.shape + 1);
    work->pixels = (parhelion_range){work->rows.first * row_pixels, work->rows.count * row_pixels};
    part.shape[0] = work->rows.count;
    return part;
}

/* A parhelion_reader. Its message waits in the work, since the library passes on only a status. */
static parhelion_status read_rows(void *user, parhelion_range rows, void *values) {
    spectral_work *work = user;
    const parhelion_array *part = &work->given->array;
    const int64_t row_pixels = element_count(part->axes - 2, part->shape + 1);
    const parhelion_range pixels = {work->pixels.first + rows.first * row_pixels,
                                    rows.count * row_pixels};
    if (work->read_status == PARHELION_OK)
        work->read_status = tensor_read(&work->tensor, pixels, values, &work->why_unread);
    return work->read_status;
}

parhelion_status spectral_open(spectral_work *work, failure *why) {
    const spectral_settings *settings = work->settings;
    tensor_input *tensor = &work->tensor;
    work->precision =
        work->run->job->precision == PRECISION_FLOAT64 ? PARHELION_FLOAT64 : PARHELION_FLOAT32;
    TRY_IN(tensor_open(&settings->tensor, work->takes_scenes, tensor, why), why, "%s",
           work->input_names[SPECTRAL_TENSOR]);
    work->inputs[SPECTRAL_TENSOR] = tensor->frames;
    if (settings->mask.files.count)
        TRY_IN(mask_open(&settings->mask, tensor, &work->inputs[SPECTRAL_MASK], why), why, "mask");

    const array_header part = divide(work);
    *work->given = (parhelion_tensor){
        .array = parhelion_dense(NULL, part.type, PARHELION_HOST, part.axes, part.shape),
        .read = read_rows,
        .user = work,
        .scale = tensor->scale,
        .offset = tensor->offset,
        .has_nodata = tensor->nodata.given,
        .nodata = tensor->nodata.value,
    };
    if (settings->mask.files.count)
        work->given->mask =
            parhelion_dense(NULL, PARHELION_UINT8, PARHELION_HOST, part.axes - 1, part.shape);
    return PARHELION_OK;
}

/* ---- Preparing ---- */

static double array_bytes(const parhelion_array *array) {
    double bytes = (double)parhelion_type_size(array->type);
    for (int axis = 0; axis < array->axes; axis++)
        bytes *= (double)array->shape[axis];
    return bytes;
}

/* The library finds room for the tensor itself, and streams what does not fit. */
static double own_bytes(const spectral_work *work) {
    const tensor_input *tensor = &work->tensor;
    const int64_t chunk_pixels = CHUNK_BYTES / parhelion_type_size(work->precision) / tensor->bands;
    const int64_t height = tensor->frames.shape.length[AXIS_Y];
    const int64_t picture_rows =
        lists_pixels(work) || work->rows.count > height ? height : work->rows.count;
    double bytes =
        array_bytes(&work->given->mask) +
        (double)tensor_scratch_bytes(tensor, work->pixels.count < chunk_pixels ? work->pixels.count
                                                                               : chunk_pixels) +
        (double)work->targets.writer_row_bytes * (double)picture_rows;
    for (int i = 0; i < work->result_count; i++) {
        const parhelion_array part = spectral_own_part(work, &work->results[i]);
        bytes += array_bytes(&part);
    }
    return bytes;
}

static parhelion_status allocate(parhelion_array *array, failure *why) {
    return allocate_items(element_count(array->axes, array->shape),
                          parhelion_type_size(array->type), &array->data, why);
}

static parhelion_status allocate_results(spectral_work *work, failure *why) {
    for (spectral_result *result = work->results; result < work->results + work->result_count;
         result++) {
        *result->array = spectral_own_part(work, result);
        TRY(allocate(result->array, why));
        result->values = result->array->data;
    }
    return PARHELION_OK;
}

static parhelion_status read_mask(spectral_work *work, failure *why) {
    parhelion_array *flags = &work->given->mask;
    if (flags->type == PARHELION_ABSENT)
        return PARHELION_OK;
    const double started = seconds_now();
    TRY(allocate(flags, why));
    TRY_IN(mask_read(&work->inputs[SPECTRAL_MASK], &work->tensor, work->pixels, flags->data, why),
           why, "mask");
    work->counted.seconds_read += seconds_now() - started;
    return PARHELION_OK;
}

parhelion_status spectral_prepare(spectral_work *work, double other_bytes, failure *why) {
    session *run = work->run;
    const team all = run->ranks->all;
    work->started = seconds_now();
    TRY(session_open_device(run, why));
    TRY(session_require_host_bytes(run, own_bytes(work) + other_bytes, why));
    TRY(session_open_reference(run, why));
    if (all.rank == 0)
        monitor_start(&run->progress, run->job->task->name, 1);
    TRY_ALL(all, allocate_results(work, why), why);
    return team_agree(all, read_mask(work, why), why);
}

parhelion_status spectral_read_matrix(spectral_work *work, matrix_input *input,
                                      parhelion_range rows, parhelion_array *array, failure *why) {
    const double started = seconds_now();
    const int64_t shape[] = {rows.count, input->stored.columns};
    *array = parhelion_dense(NULL, PARHELION_FLOAT64, PARHELION_HOST, 2, shape);
    TRY(allocate(array, why));
    TRY_IN(matrix_read_rows(input, rows, array->data, why), why, "%s",
           work->input_names[SPECTRAL_GIVEN]);
    matrix_close(input);
    work->counted.seconds_read += seconds_now() - started;
    return PARHELION_OK;
}

/* ---- Solving ---- */

static const char *files_text(const spectral_work *work) {
    const char *files = "";
    for (int i = 0; i < SPECTRAL_INPUTS; i++) {
        const source *input = &work->inputs[i];
        if (input->file_count)
            files = text_join(files, ", ",
                              pool_format("%s %s%s", work->input_names[i], input->files[0].path,
                                          input->file_count > 1 ? " and the rest" : ""));
    }
    return lists_pixels(work) ? text_join(files, "; ", "pixels count row by row through all scenes")
                              : files;
}

/* The reader's own message comes first. Others name an array, and this adds the files. */
static parhelion_status agree(spectral_work *work, parhelion_status status, const char *message,
                              failure *why) {
    const team all = work->run->ranks->all;
    if (work->read_status != PARHELION_OK)
        failure_set(why, "%s: %s", work->input_names[SPECTRAL_TENSOR], work->why_unread.text);
    TRY_ALL(all, work->read_status, why);
    if (status != PARHELION_OK)
        failure_set(why, "%s (%s)", message, files_text(work));
    return team_agree(all, status, why);
}

parhelion_status spectral_planned(spectral_work *work, parhelion_status status, failure *why) {
    TRY(agree(work, status, parhelion_message(work->run->context), why));
    const double now = seconds_now();
    work->run->seconds_setup = now - work->started - work->counted.seconds_read;
    work->started = now;
    return PARHELION_OK;
}

parhelion_status spectral_solved(spectral_work *work, parhelion_status status, double seconds_load,
                                 failure *why) {
    work->counted.seconds_read += seconds_load;
    work->counted.seconds_solve = seconds_now() - work->started - seconds_load;
    return agree(work, status, parhelion_message(work->run->context), why);
}

parhelion_status spectral_compared(spectral_work *work, parhelion_status status,
                                   const reference_outcome *outcome, failure *why) {
    TRY(agree(work, status, outcome->message, why));
    work->run->shortfall = tally_compare(&work->counted, work->run->job, work->precision, outcome);
    return PARHELION_OK;
}

void spectral_close(spectral_work *work) {
    for (int i = 0; i < work->result_count; i++)
        if (work->results[i].array)
            free(work->results[i].array->data);
    free(work->given->mask.data);
    source_rest(&work->inputs[SPECTRAL_MASK]);
    tensor_close(&work->tensor);
}
