#include "app/session.h"

#include <math.h>
#include <stdio.h>

enum { FORMAT_VERSION = 1 };

/* More than any machine has, and little enough that the ranks of a node can add theirs up. */
#define MAX_BYTES 1e15

static parhelion_status agree_on_library(session *run, parhelion_status status, failure *why) {
    if (status != PARHELION_OK)
        failure_set(why, "%s", parhelion_message(run->context));
    return team_agree(run->ranks->all, status, why);
}

parhelion_status session_open_device(session *run, failure *why) {
    const parhelion_context_options options = {.device = run->job->device,
                                               .communicator = &run->ranks->communicator,
                                               .transport = run->job->communicator,
                                               .monitor = monitor_step,
                                               .monitor_user = &run->progress};
    return agree_on_library(run, parhelion_context_create(&options, &run->context), why);
}

static parhelion_status require_on_node(session *run, parhelion_memory needed, failure *why) {
    const team local = run->ranks->node;
    needed.neighbours = team_sum(local, needed.host) - needed.host;
    TRY_ELSE(
        parhelion_require_memory(run->context, needed),
        failure_set(why, "%s%s", parhelion_message(run->context),
                    local.size > 1 ? pool_format(" (the node has %d ranks)", local.size) : ""));
    return PARHELION_OK;
}

parhelion_status session_require_memory(session *run, parhelion_memory needed, failure *why) {
    return team_agree(run->ranks->all, require_on_node(run, needed, why), why);
}

parhelion_status session_require_host_bytes(session *run, double bytes, failure *why) {
    return session_require_memory(run, (parhelion_memory){.host = (int64_t)fmin(bytes, MAX_BYTES)},
                                  why);
}

static parhelion_status start_reference(session *run, failure *why) {
    reference_outcome outcome;
    TRY_ELSE(run->reference->start(run->job->petsc_options, &outcome),
             failure_set(why, "%s", outcome.message));
    return PARHELION_OK;
}

parhelion_status session_open_reference(session *run, failure *why) {
    if (run->job->compare == COMPARE_NONE)
        return PARHELION_OK;
    const void *table = NULL;
    TRY(agree_on_library(run, parhelion_module_open(run->context, REFERENCE_MODULE, &table), why));
    run->reference = table;
    return team_agree(run->ranks->all, start_reference(run, why), why);
}

void session_share_shortfall(session *run) {
    const team all = run->ranks->all;
    const int first = team_first(all, run->shortfall != NULL);
    if (first == all.size)
        return;
    failure shortfall;
    failure_set(&shortfall, "%s", run->shortfall ? run->shortfall : "");
    team_broadcast(all, first, &shortfall, sizeof shortfall);
    run->shortfall = pool_format("%s", shortfall.text);
}

void session_end(session *run) {
    monitor_stop(&run->progress);
    if (run->reference)
        run->reference->stop();
    parhelion_context_destroy(run->context);
}

void tally_miss(tally *counted, const char *stop_reason) {
    if (!counted->missed[0])
        snprintf(counted->missed, sizeof counted->missed, "%s", stop_reason);
}

void tally_add(tally *total, const tally *part) {
    total->frames += part->frames;
    total->clipped_pixels += part->clipped_pixels;
    tally_miss(total, part->missed);
    total->seconds_read += part->seconds_read;
    total->seconds_solve += part->seconds_solve;
    total->seconds_write += part->seconds_write;
    total->petsc_seconds += part->petsc_seconds;
    total->petsc_difference = fmax(total->petsc_difference, part->petsc_difference);
}

const char *tally_compare(tally *frame, const job *loaded, parhelion_type type,
                          const reference_outcome *outcome) {
    const double usual = type == PARHELION_FLOAT32 ? 1e-3 : 1e-5;
    const double limit = loaded->compare_tolerance.given ? loaded->compare_tolerance.value : usual;
    frame->petsc_seconds = outcome->seconds;
    frame->petsc_difference = outcome->difference;
    if (outcome->difference <= limit)
        return NULL;
    tally_miss(frame, "comparison_failed");
    if (outcome->message[0])
        return pool_format("the comparison failed: %s", outcome->message);
    return pool_format("the result differs from PETSc's by %.3g, and compare_tolerance is %g",
                       outcome->difference, limit);
}

static void summary_seconds(summary *facts, const char *name, double seconds) {
    summary_real(facts, name, round(seconds * 1e6) / 1e6);
}

static void summarise_outcome(const session *run, const char *stop_reason, const char *output,
                              summary *facts) {
    summary_word(facts, "task", run->job->task->name);
    summary_word(facts, SUMMARY_STOP_REASON, stop_reason);
    summary_text(facts, "output", output);
    summary_integer(facts, "format_version", FORMAT_VERSION);
    summary_integer(facts, "ranks", run->ranks->all.size);
}

void session_summarise(const session *run, const tally *counted, const char *output,
                       summary *facts) {
    const char *converged = parhelion_stop_reason_name(PARHELION_CONVERGED);
    const bool on_gpu = parhelion_context_device(run->context) == PARHELION_DEVICE_CUDA;
    /* The texts are copies, since the summary outlives the tally and the context. */
    summarise_outcome(run, counted->missed[0] ? pool_format("%s", counted->missed) : converged,
                      output, facts);
    summary_word(facts, "device", on_gpu ? "cuda" : "cpu");
    summary_text(facts, "hardware", pool_format("%s", parhelion_context_hardware(run->context)));
    summary_word(facts, "communicator",
                 pool_format("%s", parhelion_context_transport(run->context)));
    summary_integer(facts, "frames", counted->frames);
    summary_seconds(facts, "seconds_setup", run->seconds_setup);
    summary_seconds(facts, "seconds_read", counted->seconds_read);
    summary_seconds(facts, "seconds_solve", counted->seconds_solve);
    summary_seconds(facts, "seconds_write", counted->seconds_write);
    if (run->reference) {
        summary_seconds(facts, "petsc_seconds", counted->petsc_seconds);
        summary_real(facts, "petsc_difference", counted->petsc_difference);
    }
}

void session_summarise_already_done(const session *run, summary *facts) {
    summarise_outcome(run, "already_done", run->job->output, facts);
    summary_integer(facts, "frames", 0);
}
