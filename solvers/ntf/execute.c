/* Fits every rank from every start, and delivers the best model of the rank that is kept. */
#include "solvers/ntf/plan.h"
#include "solvers/spectral/coordinates.h"

static parhelion_status check_arrays(const parhelion_ntf_plan *plan,
                                     const parhelion_ntf_arrays *arrays) {
    const parhelion_ntf_arrays *layout = &plan->options.layout;
    ph_error *error = &plan->w.context->error;
    for (int axis = 0; axis < plan->tensor.axes; axis++) {
        PH_TRY(
            ph_check_against_layout(error, "a start", &arrays->start[axis], &layout->start[axis]));
        PH_TRY(ph_check_against_layout(error, "a factor", &arrays->factors[axis],
                                       &layout->factors[axis]));
    }
    PH_TRY(ph_check_against_layout(error, "start_weights", &arrays->start_weights,
                                   &layout->start_weights));
    PH_TRY(ph_check_against_layout(error, "weights", &arrays->weights, &layout->weights));
    return ph_check_against_layout(error, "features", &arrays->features, &layout->features);
}

static ph_fit fit_of(parhelion_ntf_plan *plan, int rank) {
    return (ph_fit){.plan = plan, .rank = rank, .columns = PH_ROUND_UP(rank, PH_COLUMN_GROUP)};
}

static void keep_history(parhelion_ntf_plan *plan) {
    const ph_history winning = plan->history;
    plan->history = plan->winning_history;
    plan->winning_history = winning;
}

/* Leaves the winner as the best model. Its error is found only if `error` is not NULL, or to
 * choose. */
static parhelion_status fit_from_starts(ph_fit *fit, const parhelion_ntf_arrays *starts,
                                        parhelion_ntf_report *report, double *error) {
    parhelion_ntf_plan *plan = fit->plan;
    const int restarts = plan->options.restarts;
    bool given[PARHELION_MAX_AXES] = {0}, stopped = false;
    for (int axis = 0; starts && axis < plan->tensor.axes; axis++) {
        given[axis] = ph_given(&starts->start[axis]);
        fit->held[axis] = plan->options.fixed[axis];
    }
    double least = INFINITY;
    for (int restart = 0; restart < restarts && !stopped; restart++) {
        ph_iteration iteration;
        double found = 0;
        fit->seed = plan->options.seed * UINT64_C(0xD1342543DE82EF95) + ((uint64_t)restart << 32);
        PH_TRY(ph_start_model(fit, starts));
        PH_TRY(ph_fit_model(fit, given, &iteration));
        if (error || restarts > 1)
            PH_TRY(ph_find_error(fit, PH_BEST, NULL, &found));
        stopped = iteration.stop_reason == PARHELION_STOPPED;
        if (restart > 0 && !(found < least))
            continue;
        least = found;
        report->stop_reason = iteration.stop_reason;
        report->iterations = iteration.progress.iteration;
        keep_history(plan);
        if (restarts > 1)
            ph_copy_model(fit, PH_WINNER, PH_BEST);
    }
    if (restarts > 1)
        ph_copy_model(fit, PH_BEST, PH_WINNER);
    report->stop_reason = stopped ? PARHELION_STOPPED : report->stop_reason;
    if (error)
        *error = least;
    return PARHELION_OK;
}

/* The spectra are the last factor as it was delivered. */
static parhelion_status find_features(parhelion_ntf_plan *plan,
                                      const parhelion_ntf_arrays *arrays) {
    ph_tensor *t = &plan->tensor;
    const parhelion_array *last = &arrays->factors[t->axes - 1];
    const int64_t count = (int64_t)t->bands * plan->options.rank;
    double *spectra = NULL;
    parhelion_status status = PH_ALLOCATE(&plan->w.context->error, spectra, 2 * count);
    if (status == PARHELION_OK)
        status = ph_copy_now(plan->w.context, spectra + count, last->data,
                             count * parhelion_type_size(last->type));
    status = ph_partition_agree(&plan->w.ranks, status);
    if (status == PARHELION_OK) {
        for (int64_t i = 0; i < count; i++)
            spectra[i] = ph_real_at(spectra + count, last->type == PARHELION_FLOAT32, i);
        ph_coordinates_totals totals;
        ph_reveal_holes(plan);
        status = ph_find_coordinates(t,
                                     &(ph_coordinates_problem){.spectra = spectra,
                                                               .count = plan->options.rank,
                                                               .coordinates = arrays->features},
                                     &totals);
    }
    free(spectra);
    return status;
}

static parhelion_status load(parhelion_ntf_plan *plan, const parhelion_ntf_arrays *arrays) {
    bool lacks_rows = false;
    PH_TRY(ph_partition_agree(&plan->w.ranks, check_arrays(plan, arrays)));
    PH_TRY(ph_check_starts(plan, arrays, &lacks_rows));
    PH_TRY(ph_tensor_load(&plan->tensor, &arrays->tensor));
    return ph_find_holes(plan, lacks_rows);
}

static parhelion_status fit_all(parhelion_ntf_plan *plan, const parhelion_ntf_arrays *arrays,
                                parhelion_ntf_report *report) {
    const parhelion_ntf_options *options = &plan->options;
    ph_fit kept = fit_of(plan, options->rank);
    PH_TRY(fit_from_starts(&kept, arrays, report, NULL));
    PH_TRY(ph_deliver_model(&kept, arrays, &report->error));
    report->compressed_bands = plan->compression.bands;
    const ph_history history = plan->winning_history;
    plan->winning_history = (ph_history){0};
    parhelion_status status = PARHELION_OK;
    for (int i = 0; i < options->compared_count && status == PARHELION_OK; i++) {
        ph_fit compared = fit_of(plan, options->compared_ranks[i]);
        parhelion_ntf_report other = {0};
        report->compared_errors[i] = NAN;
        if (report->stop_reason != PARHELION_STOPPED)
            status = fit_from_starts(&compared, NULL, &other, &report->compared_errors[i]);
        report->stop_reason =
            other.stop_reason == PARHELION_STOPPED ? PARHELION_STOPPED : report->stop_reason;
    }
    free(plan->winning_history.errors);
    plan->winning_history = history;
    report->history = history.errors;
    return status;
}

static parhelion_status execute(parhelion_ntf_plan *plan, const parhelion_ntf_arrays *arrays,
                                parhelion_ntf_report *report) {
    const double started = ph_seconds();
    PH_TRY(load(plan, arrays));
    report->missing_entries = (int64_t)plan->tensor.totals.missing;
    report->streamed_bytes = plan->tensor.streamed_bytes;
    report->seconds_load = ph_seconds() - started;
    const parhelion_status status = fit_all(plan, arrays, report);
    ph_release_compression(plan);
    PH_TRY(status);
    report->seconds_fit = ph_seconds() - started - report->seconds_load;
    if (ph_given(&arrays->features))
        PH_TRY(find_features(plan, arrays));
    report->seconds_features = ph_seconds() - started - report->seconds_load - report->seconds_fit;
    return PARHELION_OK;
}

parhelion_status parhelion_ntf_execute(parhelion_ntf_plan *plan, const parhelion_ntf_arrays *arrays,
                                       parhelion_ntf_report *report) {
    *report = (parhelion_ntf_report){.method = plan->options.method};
    plan->w.backend->enter(plan->w.queue);
    const parhelion_status status = execute(plan, arrays, report);
    plan->w.backend->leave(plan->w.queue);
    return status;
}
