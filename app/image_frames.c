/* Reads, solves and writes the frames of an `image` task, a round at a time. Reading and writing
 * end with all ranks agreeing, so all of them leave in the same round. */
#include <inttypes.h>

#include "app/image_work.h"

typedef struct frame_loop {
    image_work *work;
    team all;
    failure *why; /* for the main thread */
    parhelion_status agreed;
    bool solve_ended; /* for the thread that solves: a frame has failed */
} frame_loop;

static parhelion_status agree(frame_loop *loop, parhelion_status status) {
    loop->agreed = team_agree(loop->all, status, loop->why);
    return loop->agreed;
}

/* ---- Reading ---- */

static parhelion_status read_input(image_work *work, frame_slot *slot, int index, failure *why) {
    source *input = &work->problem.inputs[index];
    const parhelion_array *rows = image_input_array(&slot->arrays, index);
    const bool has_frames = input->shape.has[AXIS_T];
    const frame_rows wanted = {
        .frame = has_frames ? slot->now.frame : 0,
        .first_row = rows->offset[0],
        .rows = rows->shape[0],
        .type = input->type,
        .values = slot->buffers[index],
        .alpha = index == INPUT_DATA ? slot->buffers[BUFFER_ALPHA] : NULL,
    };
    TRY_IN(source_read(input, wanted, why), why, "%s%s", image_input_name(index),
           has_frames ? pool_format(", frame %" PRId64, slot->now.frame) : "");
    if (!has_frames)
        source_rest(input);
    return PARHELION_OK;
}

static parhelion_status read_inputs(image_work *work, frame_slot *slot, int64_t round,
                                    failure *why) {
    const bool first_round = round == 0 && work->divided.own_frames > 0;
    for (int input = 0; input < IMAGE_INPUTS; input++) {
        const bool has_frames = work->problem.inputs[input].shape.has[AXIS_T];
        if (image_reads(work, input) && (has_frames ? slot->now.has_frame : first_round))
            TRY(read_input(work, slot, input, why));
    }
    return PARHELION_OK;
}

static parhelion_status read_round(void *user, int64_t round, int index) {
    frame_loop *loop = user;
    frame_slot *slot = &loop->work->slots[index];
    const double started = seconds_now();
    slot->now = division_next(&loop->work->divided);
    TRY(agree(loop, read_inputs(loop->work, slot, round, loop->why)));
    slot->result = (outcome){.counted = {.frames = 1, .seconds_read = seconds_now() - started}};
    return PARHELION_OK;
}

/* ---- Solving ---- */

/* A failure waits in the slot, since only the main thread can tell the other ranks. */
static parhelion_status solve_round(void *user, int64_t round, int index) {
    (void)round;
    frame_loop *loop = user;
    frame_slot *slot = &loop->work->slots[index];
    if (!slot->now.has_frame || loop->solve_ended)
        return PARHELION_OK;
    const double started = seconds_now();
    slot->solved = parhelion_image_execute(loop->work->plan, &slot->arrays, &slot->result.report);
    slot->result.counted.seconds_solve = seconds_now() - started;
    loop->solve_ended = slot->solved != PARHELION_OK;
    if (loop->solve_ended)
        failure_set(&slot->why_unsolved, "%s", parhelion_message(loop->work->run->context));
    return PARHELION_OK;
}

/* ---- Writing ---- */

/* The alpha was read with the data, so it starts with a neighbour's row. */
static const void *own_alpha(const image_work *work, const frame_slot *slot) {
    const bool has_frames = work->problem.inputs[INPUT_DATA].shape.has[AXIS_T];
    const char *alpha = (has_frames ? slot : &work->slots[0])->buffers[BUFFER_ALPHA];
    if (!alpha)
        return NULL;
    const parhelion_image_arrays *layout = &work->options.layout;
    return alpha + (layout->x.offset[0] - layout->data.offset[0]) * layout->x.shape[1] *
                       parhelion_type_size(work->problem.alpha_type);
}

/* A frame that ranks share counts on the first of them. */
static bool counts_frame(const division *divided, const turn *now) {
    return now->has_frame && (!divided->shares_frames || divided->share.writers.rank == 0);
}

static parhelion_status commit_file(image_work *work, const target *file, failure *why) {
    const summary facts =
        image_summarise(work, work->divided.share.writers, work->of_file, file->path);
    outcome_add(&work->of_job, &work->of_file);
    work->of_file = (outcome){0};
    return output_commit(&work->out, facts, work->run->job->resolved, why);
}

static parhelion_status write_turn(image_work *work, frame_slot *slot, failure *why) {
    const turn *now = &slot->now;
    const double started = seconds_now();
    const void *values[] = {slot->buffers[BUFFER_X], own_alpha(work, slot)};
    TRY(output_write(&work->out, now, values, why));
    if (now->ends_file)
        TRY(output_flush(&work->out, &work->of_file.counted.clipped_pixels, why));
    slot->result.counted.seconds_write = seconds_now() - started;
    if (counts_frame(&work->divided, now))
        outcome_add(&work->of_file, &slot->result);
    return now->ends_file ? commit_file(work, now->file, why) : PARHELION_OK;
}

static parhelion_status write_round(void *user, int64_t round, int index) {
    (void)round;
    frame_loop *loop = user;
    image_work *work = loop->work;
    frame_slot *slot = &work->slots[index];
    TRY(agree(loop, slot->now.has_frame ? image_judge(work, slot, loop->why) : PARHELION_OK));
    TRY(agree(loop, slot->now.file ? write_turn(work, slot, loop->why) : PARHELION_OK));
    monitor_frames_done(&work->run->progress,
                        team_sum(loop->all, counts_frame(&work->divided, &slot->now)));
    return PARHELION_OK;
}

/* ---- The rounds ---- */

/* A shared solve communicates, so it stays on the thread that calls MPI. */
static parhelion_status run_in_sequence(frame_loop *loop) {
    for (int64_t round = 0; round < loop->work->divided.rounds; round++) {
        TRY(read_round(loop, round, 0));
        TRY(solve_round(loop, round, 0));
        TRY(write_round(loop, round, 0));
    }
    return PARHELION_OK;
}

static parhelion_status run_overlapped(frame_loop *loop) {
    const parhelion_pipeline pipeline = {loop->work->divided.rounds, read_round, solve_round,
                                         write_round, loop};
    if (parhelion_pipeline_run(&pipeline) == loop->agreed)
        return loop->agreed;
    /* The other ranks learn of this when they have read the next round. */
    return agree(loop, FAIL_MEMORY(loop->why, "cannot start a thread to solve the frames"));
}

parhelion_status image_solve_frames(image_work *work, failure *why) {
    frame_loop loop = {.work = work, .all = work->run->ranks->all, .why = why};
    return work->divided.shares_frames ? run_in_sequence(&loop) : run_overlapped(&loop);
}
