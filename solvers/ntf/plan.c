/* Making and unmaking a plan of the `ntf` task. */
#include "solvers/ntf/plan.h"

#include "solvers/spectral/coordinates.h"
#include "solvers/spectral/principal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Of the explicit pass. Sums depend on their number, and so it does not depend on the hardware. */
enum { TEAMS_ON_GPU = 1056, TEAMS_ON_CPU = 256 };

parhelion_ntf_options parhelion_ntf_defaults(void) {
    return (parhelion_ntf_options){.precision = PARHELION_FLOAT32,
                                   .max_iterations = 500,
                                   .tolerance = 1e-6,
                                   .restarts = 1,
                                   .compress = true};
}

/* ---- Checks ---- */

static parhelion_status check_rank(ph_error *error, int rank) {
    if (rank >= 1 && rank <= PARHELION_MAX_COMPONENTS)
        return PARHELION_OK;
    return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "a rank is %d, but must be from 1 to %d", rank,
                   PARHELION_MAX_COMPONENTS);
}

static parhelion_status check_numbers(ph_error *error, const parhelion_ntf_options *options) {
    const parhelion_method method = options->method;
    if (method != PARHELION_METHOD_AUTO && method != PARHELION_METHOD_HALS &&
        method != PARHELION_METHOD_MU)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "ntf has no method %d", (int)method);
    if (options->compared_count < 0 || options->compared_count > PARHELION_MAX_COMPARED_RANKS)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "at most %d other ranks can be compared",
                       PARHELION_MAX_COMPARED_RANKS);
    PH_TRY(check_rank(error, options->rank));
    for (int i = 0; i < options->compared_count; i++)
        PH_TRY(check_rank(error, options->compared_ranks[i]));
    if (options->restarts < 1)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "restarts must be at least 1");
    if (options->max_iterations < 0 || options->tensor_bytes < 0 || !(options->tolerance >= 0) ||
        !(options->target_error >= 0))
        return PH_FAIL(
            error, PARHELION_ERROR_ARGUMENT,
            "max_iterations, tolerance, target_error and tensor_bytes must not be negative");
    return PARHELION_OK;
}

/* The expected shape is the tensor's from axis `first` to `end`, and then the rank. */
static parhelion_status check_array(const parhelion_ntf_plan *plan, const char *name,
                                    const parhelion_array *array, int first, int end,
                                    bool is_result) {
    ph_error *error = &plan->w.context->error;
    parhelion_array expected = {.axes = end - first + 1};
    for (int axis = first; axis < end; axis++)
        expected.shape[axis - first] = plan->tensor.shape[axis];
    expected.shape[end - first] = plan->options.rank;
    if (!ph_is_real(array))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s must be a float32 or float64 array",
                       name);
    PH_TRY(ph_check_descriptor(error, name, array));
    const bool is_flat = end - first > 1 && array->axes == 2 &&
                         array->shape[0] == plan->tensor.pixels &&
                         array->shape[1] == plan->options.rank;
    if (!is_flat &&
        (array->axes != expected.axes ||
         memcmp(array->shape, expected.shape, sizeof(int64_t) * (size_t)array->axes) != 0))
        return PH_FAIL(error, PARHELION_ERROR_DATA, "%s has the shape %s, but must have %s", name,
                       ph_describe_shape(array).text, ph_describe_shape(&expected).text);
    if (is_result && !ph_is_row_major(array))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s must be dense and row-major", name);
    return PARHELION_OK;
}

static parhelion_status check_arrays(const parhelion_ntf_plan *plan) {
    const parhelion_ntf_arrays *layout = &plan->options.layout;
    const ph_tensor *t = &plan->tensor;
    for (int axis = 0; axis < PARHELION_MAX_AXES; axis++) {
        const bool is_given = axis < t->axes && ph_given(&layout->start[axis]);
        char name[40];
        if (plan->options.fixed[axis] && !is_given)
            return PH_FAIL(&plan->w.context->error, PARHELION_ERROR_ARGUMENT,
                           "factor %d is fixed, but has no start", axis);
        (void)snprintf(name, sizeof name, "the start of factor %d", axis);
        if (is_given)
            PH_TRY(check_array(plan, name, &layout->start[axis], axis, axis + 1, false));
        if (axis < t->axes)
            PH_TRY(check_array(plan, strchr(name, 'f') + 2, &layout->factors[axis], axis, axis + 1,
                               true));
    }
    PH_TRY(check_array(plan, "weights", &layout->weights, 0, 0, true));
    if (ph_given(&layout->start_weights))
        PH_TRY(check_array(plan, "start_weights", &layout->start_weights, 0, 0, false));
    return ph_given(&layout->features)
               ? check_array(plan, "features", &layout->features, 0, t->axes - 1, true)
               : PARHELION_OK;
}

/* Ranks that disagreed would take different steps, and wait for each other for ever. */
static parhelion_status check_agreement(const parhelion_ntf_plan *plan) {
    const parhelion_ntf_options *options = &plan->options;
    double factors = 0, compared = 0;
    for (int axis = 0; axis < PARHELION_MAX_AXES; axis++)
        factors = 4 * factors + 2 * options->fixed[axis] + ph_given(&options->layout.start[axis]);
    for (int i = 0; i < options->compared_count; i++)
        compared = fmod(compared * 1009 + options->compared_ranks[i], 1e12);
    const double mine[] = {options->rank,
                           compared,
                           options->method,
                           (double)options->max_iterations,
                           options->tolerance,
                           options->target_error,
                           (double)options->seed,
                           options->restarts,
                           factors,
                           options->compress,
                           ph_given(&options->layout.features)};
    return ph_partition_same(
        &plan->w.ranks, mine, sizeof mine / sizeof *mine,
        "ranks that share a tensor must agree on the options, and on which arrays are given");
}

/* ---- Memory ---- */

static parhelion_status lay_out_factors(parhelion_ntf_plan *plan) {
    const ph_tensor *t = &plan->tensor;
    int64_t rows = (int64_t)PARHELION_MAX_AXES * PARHELION_MAX_COMPONENTS;
    for (int axis = 0; axis < t->axes; axis++)
        rows += t->shape[axis];
    PH_TRY(ph_check_count(&plan->w, rows, "rows of factors"));
    PH_TRY(ph_check_count(&plan->w, (int64_t)t->pixels * t->bands / PH_HOLES_IN_WORD,
                          "words of 32 entries"));
    for (int axis = 0; axis < t->axes; axis++)
        plan->first_rows[axis + 1] = plan->first_rows[axis] + t->shape[axis];
    return PARHELION_OK;
}

static parhelion_status take_buffers(parhelion_ntf_plan *plan) {
    ph_workshop *w = &plan->w;
    ph_tensor *t = &plan->tensor;
    const parhelion_ntf_options *options = &plan->options;
    int64_t rank = options->rank;
    for (int i = 0; i < options->compared_count; i++)
        rank = PH_MAX(rank, options->compared_ranks[i]);
    PH_TRY(ph_check_count(w, ph_reserve_sweep(plan, (int)PH_ROUND_UP(rank, PH_COLUMN_GROUP)),
                          "rows of a contracted tensor"));
    const int64_t most_teams = w->backend->own_memory ? TEAMS_ON_GPU : TEAMS_ON_CPU,
                  scales = (t->axes + 1) * rank;
    plan->teams = (int32_t)PH_MIN(most_teams, 1 + t->pixels / PH_MODEL_TILE);
    PH_KEEP(w, plan->live, plan->first_rows[t->axes]);
    PH_KEEP(w, plan->spectra,
            PH_ROUND_UP(t->bands, PH_PRODUCT_ALIGNMENT) * rank + PH_PRODUCT_SLACK);
    PH_KEEP(w, plan->work, rank * plan->teams * PH_MODEL_TILE + PH_PRODUCT_SLACK);
    PH_KEEP(w, plan->squares, (int64_t)plan->teams * PH_MODEL_TILE);
    PH_KEEP(w, plan->totals, 2);
    PH_KEEP(w, plan->device_state, 1);
    PH_KEEP(w, plan->device_scales, scales);
    PH_KEEP(w, plan->device_order, rank);
    PH_KEEP(w, plan->faults, PARHELION_MAX_AXES);
    plan->state = ph_arena_take(&w->host, 1, sizeof *plan->state);
    plan->scales = ph_arena_take(&w->host, scales, sizeof *plan->scales);
    plan->order = ph_arena_take(&w->host, rank, sizeof *plan->order);
    for (int axis = 0; axis < t->axes; axis++) {
        plan->start_stages[axis] = ph_stage_for(&w->pool, &options->layout.start[axis]);
        plan->factor_stages[axis] = ph_stage_for(&w->pool, &options->layout.factors[axis]);
    }
    t->most_bytes = options->tensor_bytes;
    t->spare_bytes =
        ph_given(&options->layout.features) ? ph_coordinates_bytes(t, options->rank) : 0;
    t->spare_bytes += options->compress ? ph_principal_bytes(t) : 0;
    return ph_ready(w);
}

static parhelion_status create(parhelion_context *context, const parhelion_ntf_options *options,
                               parhelion_ntf_plan **result) {
    const parhelion_status allocated = PH_ALLOCATE(&context->error, *result, 1);
    PH_TRY(options->shared ? ph_agree(context, allocated) : allocated);
    parhelion_ntf_plan *plan = *result;
    ph_workshop *w = &plan->w;
    plan->options = *options;
    if (options->method == PARHELION_METHOD_AUTO)
        plan->options.method = PARHELION_METHOD_HALS;
    PH_TRY(ph_workshop_open(w, context, options->shared));
    PH_TRY(ph_partition_agree(&w->ranks, check_numbers(&context->error, options)));
    PH_TRY(check_agreement(plan));
    PH_TRY(
        ph_tensor_create(&plan->tensor, w, "tensor", &options->layout.tensor, options->precision));
    PH_TRY(ph_partition_agree(&w->ranks, check_arrays(plan)));
    PH_TRY(lay_out_factors(plan));
    return take_buffers(plan);
}

parhelion_status parhelion_ntf_create(parhelion_context *context,
                                      const parhelion_ntf_options *options,
                                      parhelion_ntf_plan **plan) {
    *plan = NULL;
    context->backend->enter(context->queue);
    const parhelion_status status = create(context, options, plan);
    context->backend->leave(context->queue);
    if (status != PARHELION_OK) {
        parhelion_ntf_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

void parhelion_ntf_destroy(parhelion_ntf_plan *plan) {
    if (plan && plan->w.context) {
        plan->w.backend->enter(plan->w.queue);
        ph_release_compression(plan);
        ph_pool_release(&plan->hole_pool);
        ph_tensor_destroy(&plan->tensor);
        ph_workshop_close(&plan->w);
        plan->w.backend->leave(plan->w.queue);
        free(plan->history.errors);
        free(plan->winning_history.errors);
    }
    free(plan);
}
