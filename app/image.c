/* Runs the `image` task. The ranks agree after each phase, so none waits for one that failed. */
#include "app/image_work.h"

static parhelion_status create_plan(image_work *work, failure *why) {
    if (work->divided.own_frames > 0)
        TRY_LIBRARY(parhelion_image_create(work->run->context, &work->options, &work->plan),
                    work->run, why);
    return PARHELION_OK;
}

static parhelion_status prepare(image_work *work, failure *why) {
    session *run = work->run;
    const team all = run->ranks->all;
    const double started = seconds_now();
    const source *inputs = work->problem.inputs;
    work->guide_is_data =
        inputs[INPUT_GUIDE].file_count && source_equals(&inputs[INPUT_GUIDE], &inputs[INPUT_DATA]);
    work->out.divided = &work->divided;
    TRY(session_open_device(run, why));
    TRY(image_divide(work, why));
    TRY(session_open_reference(run, why));
    if (all.rank == 0)
        monitor_start(&run->progress, run->job->task->name, work->targets.frames);
    TRY_ALL(all, image_allocate(work, why), why);
    TRY_ALL(all, create_plan(work, why), why);
    run->seconds_setup = seconds_now() - started;
    return PARHELION_OK;
}

static parhelion_status solve_all(image_work *work, summary *facts, failure *why) {
    session *run = work->run;
    TRY(prepare(work, why));
    TRY(image_solve_frames(work, why));
    session_share_shortfall(run);
    *facts = image_summarise(work, run->ranks->all, work->of_job, run->job->output);
    return PARHELION_OK;
}

static void release(image_work *work) {
    output_close(&work->out);
    for (int input = 0; input < IMAGE_INPUTS; input++)
        source_rest(&work->problem.inputs[input]);
    if (work->plan)
        parhelion_image_destroy(work->plan);
    image_free(work);
}

parhelion_status image_run(session *run, summary *facts, failure *why) {
    const team all = run->ranks->all;
    image_work work = {.run = run};
    TRY_ALL(all, image_problem_open(run->job, &work.problem, why), why);
    TRY(targets_plan(run->job, all, &work.problem.files, &work.targets, why));
    if (work.targets.count) {
        const parhelion_status status = solve_all(&work, facts, why);
        release(&work);
        TRY(status);
    } else {
        session_summarise_already_done(run, facts);
    }
    if (work.targets.finished_frames)
        summary_integer(facts, "frames_already_done", work.targets.finished_frames);
    return PARHELION_OK;
}
