/* Runs the `lsq` task. The ranks agree after each phase, so none waits for one that failed. */
#include "app/lsq.h"

#include <inttypes.h>

#include "app/output.h"

typedef struct lsq_work {
    session *run;
    lsq_problem problem;
    target_list targets;
    division divided;
    lsq_part part;
    parhelion_lsq_plan *plan;
    parhelion_lsq_report report;
    tally counted;
    output out;
} lsq_work;

/* ---- Solving ---- */

/* The library's messages name an array, and this adds the files. */
static parhelion_status agree_on_solver(const lsq_work *work, parhelion_status status,
                                        failure *why) {
    if (status != PARHELION_OK) {
        const char *files = "";
        for (int i = 0; i < LSQ_INPUTS; i++)
            if (work->problem.inputs[i].path)
                files = text_join(
                    files, ", ",
                    pool_format("%s %s", lsq_input_names[i], work->problem.inputs[i].path));
        failure_set(why, "%s (%s)", parhelion_message(work->run->context), files);
    }
    return team_agree(work->run->ranks->all, status, why);
}

static parhelion_status prepare(lsq_work *work, failure *why) {
    session *run = work->run;
    const team all = run->ranks->all;
    const double started = seconds_now();
    work->divided = divide_rows(&work->targets, all, work->problem.x.shape[0]);
    work->out.divided = &work->divided;
    TRY(session_open_device(run, why));
    TRY(lsq_part_choose(run, &work->problem, work->divided.share.rows, &work->part, why));
    TRY(session_open_reference(run, why));
    if (all.rank == 0)
        monitor_start(&run->progress, run->job->task->name, 1);

    const double reading = seconds_now();
    TRY_ALL(all, lsq_part_read(&work->problem, &work->part, why), why);
    work->counted = (tally){.frames = 1, .seconds_read = seconds_now() - reading};

    TRY(agree_on_solver(work, parhelion_lsq_create(run->context, &work->part.options, &work->plan),
                        why));
    if (!run->reference)
        sparse_lines_free_pattern(&work->part.matrix);
    run->seconds_setup = seconds_now() - started - work->counted.seconds_read;
    return PARHELION_OK;
}

static parhelion_status solve(lsq_work *work, failure *why) {
    const double started = seconds_now();
    const parhelion_status status =
        parhelion_lsq_execute(work->plan, &work->part.options.layout, &work->report);
    work->counted.seconds_solve = seconds_now() - started;
    return agree_on_solver(work, status, why);
}

/* ---- Judging ---- */

static const char *remedy(const parhelion_lsq_report *report) {
    if (report->stop_reason == PARHELION_MAX_ITERATIONS)
        return "try more max_iterations, with this result as the guess, or some damping";
    return report->method == PARHELION_METHOD_LSMR
               ? "try a larger tolerance, or some damping"
               : "try a larger tolerance, some damping, or method=lsmr";
}

static void note_shortfall(lsq_work *work) {
    const parhelion_lsq_report *report = &work->report;
    if (report->stop_reason == PARHELION_CONVERGED)
        return;
    const char *reason = parhelion_stop_reason_name(report->stop_reason);
    tally_miss(&work->counted, reason);
    work->run->shortfall = pool_format(
        "the tolerance was not reached (%s): the residual is %.3g at step %" PRId64 " of %s; %s",
        reason, report->residual, report->iterations, lsq_methods[report->method], remedy(report));
}

static parhelion_status compare(lsq_work *work, failure *why) {
    session *run = work->run;
    const parhelion_lsq_options *options = &work->part.options;
    reference_outcome compared;
    TRY_ELSE(run->reference->compare_lsq(options, &options->layout, &compared),
             failure_set(why, "%s", compared.message));
    const char *reason = tally_compare(&work->counted, run->job, options->layout.x.type, &compared);
    run->shortfall = run->shortfall ? run->shortfall : reason;
    return PARHELION_OK;
}

/* ---- Writing ---- */

/* Collective. */
static summary summarise(const lsq_work *work, const char *path) {
    const parhelion_lsq_report *report = &work->report;
    const parhelion_pattern *pattern = &work->part.options.pattern;
    summary facts = {0};
    session_summarise(work->run, &work->counted, path, &facts);
    summary_word(&facts, "method", lsq_methods[report->method]);
    summary_text(&facts, "structure", pool_format("%s", report->description));
    summary_integer(&facts, "rows", pattern->rows);
    summary_integer(&facts, "columns", pattern->columns);
    summary_integer(&facts, "entries", team_sum(work->run->ranks->all, work->part.matrix.entries));
    summary_real(&facts, "residual", report->residual);
    summary_real(&facts, "residual_norm", report->residual_norm);
    summary_integer(&facts, "iterations", report->iterations);
    if (report->condition != 0)
        summary_real(&facts, "condition_estimate", report->condition);
    return facts;
}

static parhelion_status write_result(lsq_work *work, summary *facts, failure *why) {
    const double started = seconds_now();
    const turn only = division_next(&work->divided);
    const void *values[] = {work->part.options.layout.x.data};
    TRY(output_write(&work->out, &only, values, why));
    TRY(output_flush(&work->out, &work->counted.clipped_pixels, why));
    work->counted.seconds_write = seconds_now() - started;
    *facts = summarise(work, only.file->path);
    return output_commit(&work->out, *facts, work->run->job->resolved, why);
}

static parhelion_status run_phases(lsq_work *work, summary *facts, failure *why) {
    session *run = work->run;
    const team all = run->ranks->all;
    TRY_ALL(all, lsq_problem_open(run->job, &work->problem, why), why);
    TRY(targets_plan(run->job, all, &work->problem.files, &work->targets, why));
    if (work->targets.count == 0) {
        session_summarise_already_done(run, facts);
        return PARHELION_OK;
    }
    TRY(prepare(work, why));
    TRY(solve(work, why));
    note_shortfall(work);
    if (run->reference)
        TRY_ALL(all, compare(work, why), why);
    return write_result(work, facts, why);
}

parhelion_status lsq_run(session *run, summary *facts, failure *why) {
    lsq_work work = {.run = run};
    const parhelion_status status = run_phases(&work, facts, why);
    output_close(&work.out);
    if (work.plan)
        parhelion_lsq_destroy(work.plan);
    lsq_part_free(&work.part);
    lsq_problem_close(&work.problem);
    return status;
}
