/* Runs the `image` task: one plan, and a pipeline that reads, solves and writes the frames. */
#include "app/image.h"

#include <inttypes.h>
#include <math.h>

#include "app/output.h"
#include "app/session.h"

/* The buffers of a frame: those of its inputs come first. */
enum { BUFFER_X = IMAGE_INPUTS, BUFFER_ALPHA, BUFFERS };

typedef struct outcome {
    tally counted;
    parhelion_image_report report;
} outcome;

typedef struct frame_slot {
    const target *file;
    int64_t frame;
    void *buffers[BUFFERS]; /* NULL for an input that is in another's buffer */
    parhelion_image_arrays arrays;
    outcome result;
} frame_slot;

typedef struct image_work {
    session *run;
    image_problem problem;
    target_list targets;
    output out;
    bool guide_is_data;
    parhelion_image_plan *plan;
    frame_slot slots[PARHELION_PIPELINE_SLOTS];
    const target *reading; /* where the next frame to be read belongs */
    int64_t frames_read;   /* of that file */
    outcome of_file, of_job;
    failure *why; /* for the main thread; solving, on another, leaves its message in the context */
    parhelion_status solve_status;
    int64_t failed_frame;
} image_work;

/* ---- Memory ---- */

static bool is_read(const image_work *work, int input) {
    return work->problem.inputs[input].file_count && !(input == INPUT_GUIDE && work->guide_is_data);
}

static int64_t array_bytes(const parhelion_array *array) {
    return element_count(array->axes, array->shape) * parhelion_type_size(array->type);
}

/* 0 if the slot does not need the buffer. Inputs that all frames share are in the first slot. */
static int64_t buffer_bytes(image_work *work, int slot, int buffer) {
    image_problem *problem = &work->problem;
    if (slot >= work->targets.frames)
        return 0;
    if (buffer == BUFFER_X)
        return array_bytes(&problem->options.layout.x);
    if (buffer == BUFFER_ALPHA)
        return problem->alpha_type ? element_count(2, problem->options.layout.x.shape) *
                                         parhelion_type_size(problem->alpha_type)
                                   : 0;
    if (!is_read(work, buffer) || (slot > 0 && !problem->inputs[buffer].shape.has[AXIS_T]))
        return 0;
    return array_bytes(image_input_array(&problem->options.layout, buffer));
}

static parhelion_status require_memory(image_work *work, failure *why) {
    parhelion_context *context = work->run->context;
    const bool on_gpu = parhelion_context_device(context) == PARHELION_DEVICE_CUDA;
    parhelion_memory needed;
    TRY_LIBRARY(parhelion_image_memory(context, &work->problem.options, on_gpu, &needed), work->run,
                why);
    needed.host += work->targets.writer_bytes;
    for (int input = 0; input < IMAGE_INPUTS; input++)
        needed.host += is_read(work, input) ? work->problem.inputs[input].scratch_bytes : 0;
    for (int slot = 0; slot < PARHELION_PIPELINE_SLOTS; slot++)
        for (int buffer = 0; buffer < BUFFERS; buffer++)
            needed.host += buffer_bytes(work, slot, buffer);
    TRY_LIBRARY(parhelion_require_memory(context, needed), work->run, why);
    return PARHELION_OK;
}

static parhelion_status allocate_slot(image_work *work, int index, failure *why) {
    frame_slot *slot = &work->slots[index];
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        const int64_t bytes = buffer_bytes(work, index, buffer);
        if (bytes > 0)
            TRY_LIBRARY(parhelion_allocate(work->run->context, PARHELION_HOST, bytes,
                                           &slot->buffers[buffer]),
                        work->run, why);
    }
    slot->arrays = work->problem.options.layout;
    for (int input = 0; input < IMAGE_INPUTS; input++)
        image_input_array(&slot->arrays, input)->data =
            slot->buffers[input] ? slot->buffers[input] : work->slots[0].buffers[input];
    if (work->guide_is_data)
        slot->arrays.guide.data = slot->arrays.data.data;
    slot->arrays.x.data = slot->buffers[BUFFER_X];
    return PARHELION_OK;
}

/* ---- Outcomes ---- */

static void add_outcome(outcome *total, const outcome *part) {
    parhelion_image_report *worst = &total->report;
    const parhelion_image_report *report = &part->report;
    tally_add(&total->counted, &part->counted);
    worst->method = report->method;
    if (isnan(report->residual) || report->residual > worst->residual)
        worst->residual = report->residual;
    if (report->iterations > worst->iterations)
        worst->iterations = report->iterations;
    if (report->floating_regions > worst->floating_regions)
        worst->floating_regions = report->floating_regions;
}

static summary summarise(const image_work *work, const outcome *result, const char *path) {
    summary facts = {0};
    session_summarise(work->run, &result->counted, path, &facts);
    summary_word(&facts, "method", image_methods[result->report.method]);
    summary_real(&facts, "residual", result->report.residual);
    summary_integer(&facts, "iterations", result->report.iterations);
    summary_integer(&facts, "floating_regions", result->report.floating_regions);
    if (work->targets.writer->clips)
        summary_integer(&facts, "clipped_pixels", result->counted.clipped_pixels);
    return facts;
}

/* Says which frame and which files a message is about. */
static const char *frame_label(const image_work *work, int64_t frame) {
    const char *files = "";
    for (int i = 0; i < IMAGE_INPUTS; i++) {
        const source *input = &work->problem.inputs[i];
        if (input->file_count)
            files = text_join(
                files, ", ",
                pool_format("%s %s", image_input_name(i), source_file_of(input, frame)->path));
    }
    return work->problem.shape.has[AXIS_T] ? pool_format("frame %" PRId64 ": %s", frame, files)
                                           : files;
}

static void note_shortfall(image_work *work, int64_t frame, const char *reason) {
    if (reason && !work->run->shortfall)
        work->run->shortfall = work->problem.shape.has[AXIS_T]
                                   ? pool_format("%s (%s)", reason, frame_label(work, frame))
                                   : reason;
}

/* ---- The stages ---- */

static parhelion_status read_input(image_work *work, frame_slot *slot, int index) {
    source *input = &work->problem.inputs[index];
    const bool shared = !input->shape.has[AXIS_T];
    const frame_rows wanted = {
        .frame = shared ? 0 : slot->frame,
        .rows = input->shape.length[AXIS_Y],
        .type = input->type,
        .values = slot->buffers[index],
        .alpha = index == INPUT_DATA ? slot->buffers[BUFFER_ALPHA] : NULL,
    };
    TRY_IN(source_read(input, wanted, work->why), work->why, "%s%s", image_input_name(index),
           shared ? "" : pool_format(", frame %" PRId64, slot->frame));
    if (shared)
        source_rest(input);
    return PARHELION_OK;
}

static parhelion_status read_frame(void *user, int64_t chunk, int index) {
    image_work *work = user;
    frame_slot *slot = &work->slots[index];
    const double started = seconds_now();
    if (work->frames_read == work->reading->frames) {
        work->reading++;
        work->frames_read = 0;
    }
    slot->file = work->reading;
    slot->frame = slot->file->first_frame + work->frames_read++;
    for (int input = 0; input < IMAGE_INPUTS; input++)
        if (is_read(work, input) && (chunk == 0 || work->problem.inputs[input].shape.has[AXIS_T]))
            TRY(read_input(work, slot, input));
    slot->result = (outcome){.counted = {.frames = 1, .seconds_read = seconds_now() - started}};
    return PARHELION_OK;
}

static parhelion_status solve_frame(void *user, int64_t chunk, int index) {
    (void)chunk;
    image_work *work = user;
    frame_slot *slot = &work->slots[index];
    const double started = seconds_now();
    work->solve_status = parhelion_image_execute(work->plan, &slot->arrays, &slot->result.report);
    work->failed_frame = slot->frame;
    slot->result.counted.seconds_solve = seconds_now() - started;
    return work->solve_status;
}

static parhelion_status judge_frame(image_work *work, frame_slot *slot) {
    const parhelion_image_report *report = &slot->result.report;
    const session *run = work->run;
    tally *counted = &slot->result.counted;
    if (report->stop_reason != PARHELION_CONVERGED) {
        counted->missed = parhelion_stop_reason_name(report->stop_reason);
        note_shortfall(work, slot->frame,
                       pool_format("the tolerance %g was not reached (%s): the residual is %.3g",
                                   work->problem.options.tolerance, counted->missed,
                                   report->residual));
    }
    if (!run->reference)
        return PARHELION_OK;
    reference_outcome compared;
    TRY_ELSE(run->reference->compare_image(&work->problem.options, &slot->arrays, &compared),
             failure_set(work->why, "%s (%s)", compared.message, frame_label(work, slot->frame)));
    note_shortfall(work, slot->frame,
                   tally_compare(counted, run->job, slot->arrays.x.type, &compared));
    return PARHELION_OK;
}

static parhelion_status commit_file(image_work *work, const target *file) {
    summary facts = summarise(work, &work->of_file, file->path);
    summary_text(&facts, SUMMARY_IDENTITY, file->identity);
    add_outcome(&work->of_job, &work->of_file);
    work->of_file = (outcome){0};
    return output_commit(&work->out, &facts, work->run->job->resolved, work->why);
}

static parhelion_status write_frame(void *user, int64_t chunk, int index) {
    (void)chunk;
    image_work *work = user;
    frame_slot *slot = &work->slots[index];
    TRY(judge_frame(work, slot));
    const double started = seconds_now();
    const bool ends_file = slot->frame == slot->file->first_frame + slot->file->frames - 1;
    const int alpha_slot = work->problem.inputs[INPUT_DATA].shape.has[AXIS_T] ? index : 0;
    const void *values[] = {slot->buffers[BUFFER_X], work->slots[alpha_slot].buffers[BUFFER_ALPHA]};
    TRY(output_write(&work->out, slot->file, slot->frame, values, work->why));
    if (ends_file)
        TRY(output_flush(&work->out, &slot->result.counted.clipped_pixels, work->why));
    slot->result.counted.seconds_write = seconds_now() - started;
    add_outcome(&work->of_file, &slot->result);
    monitor_frame_done(&work->run->progress);
    return ends_file ? commit_file(work, slot->file) : PARHELION_OK;
}

/* ---- The run ---- */

static parhelion_status prepare(image_work *work, failure *why) {
    session *run = work->run;
    const double started = seconds_now();
    const source *inputs = work->problem.inputs;
    work->guide_is_data =
        inputs[INPUT_GUIDE].file_count && source_equals(&inputs[INPUT_GUIDE], &inputs[INPUT_DATA]);
    TRY(session_open_device(run, why));
    TRY(require_memory(work, why));
    TRY(session_open_reference(run, why));
    monitor_start(&run->progress, run->job->task->name, work->targets.frames);
    for (int slot = 0; slot < PARHELION_PIPELINE_SLOTS; slot++)
        TRY(allocate_slot(work, slot, why));
    TRY_LIBRARY(parhelion_image_create(run->context, &work->problem.options, &work->plan), run,
                why);
    run->seconds_setup = seconds_now() - started;
    return PARHELION_OK;
}

static parhelion_status solve_all(image_work *work, failure *why) {
    TRY(prepare(work, why));
    work->reading = work->targets.items;
    work->out.targets = &work->targets;
    const parhelion_pipeline pipeline = {work->targets.frames, read_frame, solve_frame, write_frame,
                                         work};
    failure_set(why, "cannot start a thread to solve the frames"); /* unless a stage knows better */
    const parhelion_status status = parhelion_pipeline_run(&pipeline);
    if (status != PARHELION_OK && status == work->solve_status)
        failure_set(why, "%s (%s)", parhelion_message(work->run->context),
                    frame_label(work, work->failed_frame));
    return status;
}

static void release(image_work *work) {
    output_close(&work->out);
    for (int input = 0; input < IMAGE_INPUTS; input++)
        source_rest(&work->problem.inputs[input]);
    if (work->plan)
        parhelion_image_destroy(work->plan);
    for (int slot = 0; slot < PARHELION_PIPELINE_SLOTS; slot++)
        for (int buffer = 0; buffer < BUFFERS; buffer++)
            if (work->slots[slot].buffers[buffer])
                parhelion_free(work->run->context, PARHELION_HOST,
                               work->slots[slot].buffers[buffer]);
}

parhelion_status image_run(session *run, summary *facts, failure *why) {
    image_work work = {.run = run, .why = why};
    TRY(image_problem_open(run->job, &work.problem, why));
    TRY(targets_plan(run->job, &work.problem.files, &work.targets, why));
    const parhelion_status status = work.targets.count ? solve_all(&work, why) : PARHELION_OK;
    release(&work);
    TRY(status);
    if (work.targets.count)
        *facts = summarise(&work, &work.of_job, run->job->output);
    else
        session_summarise_already_done(run, facts);
    if (work.targets.finished_frames)
        summary_integer(facts, "frames_already_done", work.targets.finished_frames);
    return PARHELION_OK;
}
