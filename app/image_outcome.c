/* What became of the frames of an `image` task: messages, the comparison and the summary. */
#include <inttypes.h>
#include <math.h>

#include "app/image_work.h"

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

static parhelion_status compare(image_work *work, frame_slot *slot, failure *why) {
    const session *run = work->run;
    reference_outcome compared;
    TRY_ELSE(run->reference->compare_image(&work->options, &slot->arrays, &compared),
             failure_set(why, "%s (%s)", compared.message, frame_label(work, slot->now.frame)));
    note_shortfall(work, slot->now.frame,
                   tally_compare(&slot->result.counted, run->job, slot->arrays.x.type, &compared));
    return PARHELION_OK;
}

/* Why a residual within the tolerance was not enough. */
static const char *doubt(const image_work *work, const parhelion_image_report *report) {
    if (!(report->residual <= work->options.tolerance))
        return "";
    if (report->method == PARHELION_METHOD_MULTIGRID && report->stop_reason == PARHELION_STALLED)
        return ", but weights of very different sizes can hide wrong pixels from multigrid: use "
               "cholesky, or keep_data in place of a huge data_weight";
    return ", but the pixels may still be far off";
}

parhelion_status image_judge(image_work *work, frame_slot *slot, failure *why) {
    const int64_t frame = slot->now.frame;
    TRY_ELSE(slot->solved,
             failure_set(why, "%s (%s)", slot->why_unsolved.text, frame_label(work, frame)));
    const parhelion_image_report *report = &slot->result.report;
    if (report->stop_reason != PARHELION_CONVERGED) {
        const char *reason = parhelion_stop_reason_name(report->stop_reason);
        tally_miss(&slot->result.counted, reason);
        note_shortfall(work, frame,
                       pool_format("the tolerance %g was not reached (%s): the residual is %.3g%s",
                                   work->options.tolerance, reason, report->residual,
                                   doubt(work, report)));
    }
    return work->run->reference ? compare(work, slot, why) : PARHELION_OK;
}

void outcome_add(outcome *total, const outcome *part) {
    parhelion_image_report *worst = &total->report;
    const parhelion_image_report *report = &part->report;
    tally_add(&total->counted, &part->counted);
    if (isnan(report->residual) || report->residual > worst->residual)
        worst->residual = report->residual;
    if (report->iterations > worst->iterations)
        worst->iterations = report->iterations;
    if (report->floating_regions > worst->floating_regions)
        worst->floating_regions = report->floating_regions;
}

static outcome add_on_first_rank(team ranks, outcome total) {
    if (ranks.rank > 0)
        team_send(ranks, 0, &total, sizeof total);
    for (int from = 1; ranks.rank == 0 && from < ranks.size; from++) {
        outcome part;
        team_receive(ranks, from, &part, sizeof part);
        outcome_add(&total, &part);
    }
    return total;
}

summary image_summarise(const image_work *work, team ranks, outcome part, const char *path) {
    const outcome result = add_on_first_rank(ranks, part);
    summary facts = {0};
    session_summarise(work->run, &result.counted, path, &facts);
    summary_word(&facts, "method", image_methods[work->options.method]);
    summary_real(&facts, "residual", result.report.residual);
    summary_integer(&facts, "iterations", result.report.iterations);
    summary_integer(&facts, "floating_regions", result.report.floating_regions);
    if (work->targets.writer->clips)
        summary_integer(&facts, "clipped_pixels", result.counted.clipped_pixels);
    return facts;
}
