/* Runs the `ntf` task. The ranks agree after each phase, so none waits for one that failed. */
#include "app/ntf.h"

#include <inttypes.h>
#include <limits.h>

static const char *const input_names[SPECTRAL_INPUTS] = {"tensor", "mask", "model"};

typedef struct ntf_work {
    spectral_work spectral;
    const ntf_settings *settings;
    ntf_model model;
    int rank_count;
    int64_t *ranks;                /* rising; the last is that of the model that is written */
    double *errors;                /* of each */
    parhelion_ntf_options options; /* whose layout has the arrays themselves */
    parhelion_ntf_plan *plan;
    parhelion_ntf_report report;
} ntf_work;

/* ---- The problem ---- */

static parhelion_status choose_fixed(const ntf_settings *settings, int axes, bool *fixed,
                                     failure *why) {
    for (int64_t i = 0; i < settings->fixed.count; i++) {
        const int64_t axis = (int64_t)settings->fixed.items[i];
        if (axis < -axes || axis >= axes)
            return FAIL_JOB(why,
                            "fixed: there is no axis %" PRId64
                            ": the tensor's %d axes count from 0, or back from -1",
                            axis, axes);
        fixed[axis < 0 ? axis + axes : axis] = true;
    }
    return PARHELION_OK;
}

static parhelion_status choose_ranks(ntf_work *work, failure *why) {
    const number_list listed = work->settings->ranks;
    bool is_wanted[PARHELION_MAX_COMPONENTS + 1] = {false};
    for (int64_t i = 0; i < listed.count; i++)
        is_wanted[(int)listed.items[i]] = true;
    is_wanted[work->model.rank] |= listed.count == 0;
    work->ranks = pool_allocate((size_t)(listed.count + 1) * sizeof *work->ranks);
    for (int rank = 1; rank <= PARHELION_MAX_COMPONENTS; rank++)
        if (is_wanted[rank])
            work->ranks[work->rank_count++] = rank;
    if (work->rank_count > PARHELION_MAX_COMPARED_RANKS)
        return FAIL_JOB(why, "rank lists %d ranks, and the limit is %d", work->rank_count,
                        PARHELION_MAX_COMPARED_RANKS);

    parhelion_ntf_options *options = &work->options;
    options->compared_count = work->rank_count - 1;
    options->rank = (int)work->ranks[options->compared_count];
    for (int i = 0; i < options->compared_count; i++)
        options->compared_ranks[i] = (int)work->ranks[i];
    if (work->model.rank && work->model.rank != options->rank)
        return FAIL_JOB(why, "rank %s %d, but the model %s has rank %" PRId64,
                        options->compared_count ? "goes up to" : "is", options->rank,
                        work->settings->model, work->model.rank);
    return PARHELION_OK;
}

static void take_settings(ntf_work *work) {
    const ntf_settings *settings = work->settings;
    parhelion_ntf_options *options = &work->options;
    options->shared = true;
    options->precision = work->spectral.precision;
    options->method = settings->method == NTF_MU ? PARHELION_METHOD_MU : PARHELION_METHOD_HALS;
    options->max_iterations = settings->max_iterations;
    options->tolerance = settings->tolerance;
    options->target_error = settings->target_error;
    options->seed = (uint64_t)settings->seed;
    options->restarts = (int)settings->restarts;
    options->compress = settings->compress;
    options->tensor_bytes = settings->spectral.tensor_bytes;
}

static void add_model_results(ntf_work *work) {
    spectral_work *spectral = &work->spectral;
    parhelion_ntf_arrays *arrays = &work->options.layout;
    const array_header *tensor = &spectral->tensor.header;
    const parhelion_type type = spectral->precision;
    const int64_t rank = work->options.rank;
    spectral_add_result(spectral, (spectral_result){{"features", type, 1, {rank}, ""},
                                                    SPREAD_PIXELS,
                                                    .array = &arrays->features});
    for (int axis = 0; axis < tensor->axes; axis++)
        spectral_add_result(
            spectral,
            (spectral_result){{ntf_factor_name(axis), type, 2, {tensor->shape[axis], rank}, ""},
                              axis == 0 ? SPREAD_ROWS : SPREAD_NONE,
                              .array = &arrays->factors[axis]});
    spectral_add_result(
        spectral, (spectral_result){{NTF_WEIGHTS, type, 1, {rank}, ""}, .array = &arrays->weights});
}

static parhelion_status check_keys(const ntf_settings *settings, failure *why) {
    if (!settings->model && !settings->ranks.count)
        return FAIL_JOB(why, "the key 'rank' is required, unless a model gives it");
    if (!settings->model && settings->fixed.count)
        return FAIL_JOB(why, "fixed needs a model, whose factors it keeps");
    if (settings->restarts > INT_MAX)
        return FAIL_JOB(why, "restarts must be at most %d", INT_MAX);
    return PARHELION_OK;
}

static parhelion_status open_problem(ntf_work *work, failure *why) {
    const ntf_settings *settings = work->settings;
    spectral_work *spectral = &work->spectral;
    const job *loaded = spectral->run->job;
    const array_header *tensor = &spectral->tensor.header;
    TRY(check_keys(settings, why));
    TRY(spectral_open(spectral, why));
    if (targets_are_several(loaded, &spectral->tensor.frames))
        return FAIL_JOB(why, "output %s: ntf fits one model to all frames, so it writes one file",
                        loaded->output);
    TRY(choose_fixed(settings, tensor->axes, work->options.fixed, why));
    if (settings->model) {
        TRY_IN(ntf_model_open(settings->model, tensor, work->options.fixed, &work->model, why), why,
               "model");
        spectral->inputs[SPECTRAL_GIVEN] = work->model.weights.origin;
    }
    TRY(choose_ranks(work, why));
    take_settings(work);
    add_model_results(work);
    return PARHELION_OK;
}

/* Of the factors and the weights. */
static double model_entries(const array_header *tensor, int64_t rank) {
    double lengths = 1;
    for (int axis = 0; axis < tensor->axes; axis++)
        lengths += (double)tensor->shape[axis];
    return lengths * (double)rank;
}

/* ---- Solving ---- */

static parhelion_status solve(ntf_work *work, failure *why) {
    spectral_work *spectral = &work->spectral;
    session *run = spectral->run;
    parhelion_ntf_arrays *arrays = &work->options.layout;
    run->progress.fits = work->settings->restarts * work->rank_count;
    TRY(spectral_prepare(
        spectral, model_entries(&spectral->tensor.header, work->model.rank) * sizeof(double), why));
    TRY_ALL(run->ranks->all, ntf_model_read(&work->model, spectral, arrays, why), why);
    TRY(spectral_planned(spectral, parhelion_ntf_create(run->context, &work->options, &work->plan),
                         why));
    const parhelion_status solved = parhelion_ntf_execute(work->plan, arrays, &work->report);
    TRY(spectral_solved(spectral, solved, work->report.seconds_load, why));
    if (run->reference) {
        reference_outcome outcome;
        TRY(spectral_compared(
            spectral,
            run->reference->compare_ntf(&work->options, arrays, work->report.error, &outcome),
            &outcome, why));
    }
    if (work->report.stop_reason != PARHELION_CONVERGED)
        tally_miss(&spectral->counted, parhelion_stop_reason_name(work->report.stop_reason));
    return PARHELION_OK;
}

/* ---- Writing ---- */

static void add_vector(ntf_work *work, const char *name, parhelion_type type, int64_t length,
                       const void *values) {
    spectral_add_result(&work->spectral,
                        (spectral_result){{name, type, 1, {length}, ""}, .values = values});
}

static void add_error_results(ntf_work *work) {
    const parhelion_ntf_report *report = &work->report;
    add_vector(work, "history", PARHELION_FLOAT64, report->iterations, report->history);
    if (work->rank_count == 1)
        return;
    work->errors = pool_allocate((size_t)work->rank_count * sizeof *work->errors);
    for (int i = 0; i < work->rank_count; i++)
        work->errors[i] = i + 1 < work->rank_count ? report->compared_errors[i] : report->error;
    add_vector(work, "ranks", PARHELION_INT64, work->rank_count, work->ranks);
    add_vector(work, "errors", PARHELION_FLOAT64, work->rank_count, work->errors);
}

static void summarise(const void *user, summary *facts) {
    const ntf_work *work = user;
    const parhelion_ntf_report *report = &work->report;
    const tensor_input *tensor = &work->spectral.tensor;
    summary_word(facts, "method", ntf_methods[work->settings->method]);
    summary_integer(facts, "rank", work->options.rank);
    summary_real(facts, "error", report->error);
    summary_integer(facts, "iterations", report->iterations);
    summary_real(facts, "compression",
                 (double)tensor->pixels * (double)tensor->bands /
                     model_entries(&tensor->header, work->options.rank));
    if (work->rank_count > 1) {
        summary_integers(facts, "compared_ranks", work->ranks, work->rank_count);
        summary_reals(facts, "errors", work->errors, work->rank_count);
    }
    summary_integer(facts, "missing_entries", report->missing_entries);
    summary_integer(facts, "streamed_bytes", report->streamed_bytes);
    if (report->compressed_bands)
        summary_integer(facts, "compressed_bands", report->compressed_bands);
}

static parhelion_status run_phases(ntf_work *work, summary *facts, failure *why) {
    spectral_work *spectral = &work->spectral;
    TRY_ALL(spectral->run->ranks->all, open_problem(work, why), why);
    TRY(spectral_plan_targets(spectral, (task_files){.may_use_all_steps = true}, why));
    if (spectral->targets.count == 0) {
        session_summarise_already_done(spectral->run, facts);
        return PARHELION_OK;
    }
    TRY(solve(work, why));
    add_error_results(work);
    return spectral_write(spectral, summarise, work, facts, why);
}

parhelion_status ntf_run(session *run, summary *facts, failure *why) {
    const ntf_settings *settings = run->job->settings;
    ntf_work work = {.spectral = {.run = run,
                                  .settings = &settings->spectral,
                                  .input_names = input_names,
                                  .given = &work.options.layout.tensor},
                     .settings = settings,
                     .options = parhelion_ntf_defaults()};
    const parhelion_status status = run_phases(&work, facts, why);
    if (work.plan)
        parhelion_ntf_destroy(work.plan);
    ntf_model_close(&work.model, &work.options.layout);
    spectral_close(&work.spectral);
    return status;
}
