/* One fit, in stages that each repeat one recorded sweep.
 *
 * A sweep's error is estimated for nothing from its last update, as |X|^2 - 2 <X, model> +
 * |model|^2. That cancels when the error is small, and knows nothing of holes; then each sweep ends
 * with an explicit pass. */
#include "solvers/ntf/plan.h"

enum {
    SETTLING_SWEEPS = 3, /* for random factors to adapt to given ones */
    OPENING_SWEEPS = 3,  /* before the error says how far the tensor may be compressed */
    CLOSING_SWEEPS = 5,
    FEW_ENTRIES = 1 << 20,      /* an explicit pass over these costs no more than its launches */
    ENTRIES_IN_BATCH = 50000000 /* between two waits */
};

static const double first_beta = 0.5;

static parhelion_status remember(parhelion_ntf_plan *plan) {
    ph_history *history = &plan->history;
    const ph_fit_state *state = plan->state;
    if (history->count + state->recorded > history->room) {
        const int64_t room = 2 * history->room + 1024;
        double *errors = realloc(history->errors, sizeof *errors * (size_t)room);
        if (!errors)
            return PH_FAIL(&plan->w.context->error, PARHELION_ERROR_MEMORY,
                           "not enough memory for the history of errors");
        *history = (ph_history){errors, history->count, room};
    }
    for (int i = 0; i < state->recorded; i++, history->count++)
        history->errors[history->count] = state->history[i];
    return PARHELION_OK;
}

static parhelion_status download(parhelion_ntf_plan *plan) {
    PH_TRY(ph_copy_now(plan->w.context, plan->state, plan->device_state, sizeof *plan->state));
    PH_TRY(plan->tensor.status);
    return remember(plan);
}

static int64_t batch_of(const ph_fit *fit) {
    const parhelion_ntf_plan *plan = fit->plan;
    const double share =
        fit->is_compressed ? (double)plan->compression.bands / plan->tensor.bands : 1;
    const double sweeps = ENTRIES_IN_BATCH / (ph_tensor_entries(&plan->tensor) * share);
    const int64_t left = plan->state->max_sweeps - plan->state->sweeps;
    return fit->recording.graph ? PH_MIN(left, (int64_t)fmin(PH_LONGEST_SWEEP_BATCH, 1 + sweeps))
                                : 1;
}

static parhelion_status step(void *user, ph_iteration *iteration) {
    const ph_fit *fit = user;
    parhelion_ntf_plan *plan = fit->plan;
    ph_fit_state *state = plan->state;
    state->recorded = 0;
    plan->w.backend->copy(plan->w.queue, plan->device_state, state, sizeof *state);
    for (int64_t left = batch_of(fit); left > 0; left--)
        ph_replay(plan->w.context, &fit->recording);
    double stops = iteration->asked_to_stop;
    PH_TRY(ph_partition_total_up(&plan->w.ranks, download(plan), &stops, 1, 0));
    iteration->stopped = stops > 0;
    iteration->converged = state->verdict != PH_FIT_GOES_ON;
    iteration->progress.iteration = state->sweeps - 1; /* the loop counts one more */
    iteration->progress.residual = state->best;
    return PARHELION_OK;
}

/* Sweeps from the best model, whose error is `known` or infinite, until there is a verdict. */
static parhelion_status run_stage(ph_fit *fit, double known, int64_t last_sweep,
                                  ph_iteration *iteration) {
    parhelion_ntf_plan *plan = fit->plan;
    const parhelion_ntf_options *options = &plan->options;
    ph_fit_state *state = plan->state;
    const double epsilon = plan->tensor.single ? FLT_EPSILON : DBL_EPSILON;
    const double least = fit->is_explicit ? 0 : 30 * sqrt(epsilon);
    *state = (ph_fit_state){
        .error = known,
        .best = known,
        .mark = known,
        .beta = state->beta,
        .beta_limit = state->beta_limit,
        .sweeps = iteration->progress.iteration,
        .max_sweeps = PH_MIN(last_sweep, options->max_iterations),
        .marked_sweep = iteration->progress.iteration,
        .tolerance = options->tolerance,
        .target = fmax(options->target_error, epsilon),
        .least =
            fmax(least, fit->is_compressed ? ph_least_compressed_error(&plan->compression) : 0),
        .verdict = PH_FIT_AT_LIMIT};
    if (state->sweeps >= state->max_sweeps || iteration->stop_reason == PARHELION_STOPPED)
        return PARHELION_OK;
    state->verdict = PH_FIT_GOES_ON;
    ph_copy_model(fit, PH_PLAIN, PH_BEST);
    ph_copy_model(fit, PH_AHEAD, PH_BEST);
    ph_find_grams(fit);
    PH_TRY(ph_record_sweep(fit));
    iteration->converged = false;
    return ph_iterate(plan->w.context, step, fit, iteration);
}

/* `*known` is the error of the best model, if it is explicit. */
static parhelion_status run_full(ph_fit *fit, int64_t last_sweep, ph_iteration *iteration,
                                 double *known) {
    const ph_fit_state *state = fit->plan->state;
    PH_TRY(run_stage(fit, *known, last_sweep, iteration));
    if (state->verdict == PH_FIT_TOO_FINE) {
        fit->is_explicit = true;
        PH_TRY(ph_find_error(fit, PH_BEST, NULL, known));
        PH_TRY(run_stage(fit, *known, last_sweep, iteration));
    }
    *known = fit->is_explicit ? state->best : INFINITY;
    return PARHELION_OK;
}

static parhelion_status run_compressed(ph_fit *fit, ph_iteration *iteration, double *known) {
    parhelion_ntf_plan *plan = fit->plan;
    const int64_t last_sweep = plan->options.max_iterations - CLOSING_SWEEPS;
    PH_TRY(run_full(fit, iteration->progress.iteration + OPENING_SWEEPS, iteration, known));
    const double error = plan->state->best;
    if (fit->is_explicit || plan->state->verdict != PH_FIT_AT_LIMIT ||
        iteration->stop_reason == PARHELION_STOPPED)
        return PARHELION_OK;
    if (plan->compression.bands == 0 || error < 1.5 * ph_least_compressed_error(&plan->compression))
        PH_TRY(ph_compress(fit, error));
    if (plan->compression.bands == 0)
        return PARHELION_OK;
    fit->is_compressed = true;
    const parhelion_status status = run_stage(fit, INFINITY, last_sweep, iteration);
    fit->is_compressed = false;
    return status;
}

static int count_free(const ph_fit *fit) {
    int count = 0;
    for (int axis = 0; axis < fit->plan->tensor.axes; axis++)
        count += !fit->held[axis];
    return count;
}

static parhelion_status run_stages(ph_fit *fit, const bool *given, ph_iteration *iteration) {
    parhelion_ntf_plan *plan = fit->plan;
    const int free_factors = count_free(fit);
    ph_fit settling = *fit;
    for (int axis = 0; given && axis < plan->tensor.axes; axis++)
        settling.held[axis] = given[axis];
    double known = INFINITY;
    /* This also gives the holes their first values, and keeps a good start from being lost. */
    if (plan->imputes || count_free(&settling) == 0)
        PH_TRY(ph_find_error(fit, PH_BEST, NULL, &known));
    if (free_factors == 0)
        return PARHELION_OK;
    if (count_free(&settling) > 0 && count_free(&settling) < free_factors) {
        const parhelion_status status = run_full(&settling, SETTLING_SWEEPS, iteration, &known);
        ph_forget(plan->w.context, &settling.recording);
        PH_TRY(status);
        fit->is_explicit = settling.is_explicit;
    }
    if (!fit->is_explicit && isinf(known) && ph_may_compress(plan) &&
        plan->options.max_iterations >= 4 * (OPENING_SWEEPS + CLOSING_SWEEPS))
        PH_TRY(run_compressed(fit, iteration, &known));
    PH_TRY(run_full(fit, INT64_MAX, iteration, &known));
    if (iteration->stop_reason != PARHELION_STOPPED)
        iteration->stop_reason = plan->state->verdict == PH_FIT_CONVERGED
                                     ? PARHELION_CONVERGED
                                     : PARHELION_MAX_ITERATIONS;
    return PARHELION_OK;
}

parhelion_status ph_fit_model(ph_fit *fit, const bool *given, ph_iteration *iteration) {
    parhelion_ntf_plan *plan = fit->plan;
    const parhelion_ntf_options *options = &plan->options;
    *iteration = (ph_iteration){
        .progress = {.max_iterations = options->max_iterations, .tolerance = options->target_error},
        .shared = plan->w.ranks.ranks > 1};
    *plan->state = (ph_fit_state){.beta = options->method == PARHELION_METHOD_MU ? 0 : first_beta,
                                  .beta_limit = 1};
    plan->history.count = 0;
    fit->is_explicit = plan->imputes || ph_tensor_entries(&plan->tensor) <= FEW_ENTRIES;
    const parhelion_status status = run_stages(fit, given, iteration);
    ph_forget(plan->w.context, &fit->recording);
    return status;
}
