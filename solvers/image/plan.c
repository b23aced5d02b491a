/* Making and unmaking a plan of the `image` task. */
#include "solvers/image/plan.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_direct(const parhelion_image_plan *plan) {
    return plan->options.method == PARHELION_METHOD_CHOLESKY;
}

static void reserve(parhelion_image_plan *plan) {
    ph_pool *pool = &plan->pool;
    const parhelion_image_options *options = &plan->options;
    const ph_band band = ph_image_band(options);
    const int64_t width = options->layout.x.shape[1], pixels = ph_held_rows(band) * width;
    if (is_direct(plan)) {
        ph_cholesky_reserve(&plan->cholesky, pool, band.count, width, PH_FIVE_POINT_PLANES);
        if (ph_image_has_gradient(options))
            plan->args.correction = ph_pool_take(pool, PARHELION_DEVICE, pixels, sizeof(ph_lanes));
    } else {
        ph_grid_reserve(&plan->grid, pool, band, width);
        ph_multigrid_reserve(&plan->multigrid, pool, pixels, ph_image_height(options) * width);
        plan->args.correction = plan->multigrid.r;
    }
    for (int which = 0; which < PH_IMAGE_ARRAYS; which++)
        if (which != PH_GUESS || !is_direct(plan))
            plan->stages[which] = ph_stage_for(pool, ph_image_array(&options->layout, which));
    plan->findings = ph_pool_take(pool, PARHELION_HOST, 1, sizeof *plan->findings);
    plan->device_findings = ph_pool_take(pool, PARHELION_DEVICE, 1, sizeof *plan->findings);
    if (ph_given(&options->layout.guide))
        plan->guide_weights = ph_pool_take(pool, PARHELION_DEVICE, 2 * pixels, sizeof(double));
}

static void fill_arguments(parhelion_image_plan *plan) {
    const parhelion_image_options *options = &plan->options;
    ph_image_args *args = &plan->args;
    args->first_own_row = ph_image_band(options).above;
    args->own_rows = (int)ph_image_band(options).count;
    for (int which = 0; which < PH_IMAGE_INPUTS; which++)
        if (which != PH_GUESS || !is_direct(plan))
            args->inputs[which] = ph_image_view(options, which);
    args->result = ph_image_view(options, PH_RESULT);
    args->smoothness = options->smoothness;
    args->alpha = options->alpha;
    args->epsilon = options->epsilon;
    args->keep_data = options->keep_data;
    args->stencil = is_direct(plan) ? plan->cholesky.stencil : plan->grid.stencil;
    args->x = is_direct(plan) ? plan->cholesky.x : plan->multigrid.x;
    args->inspection = &plan->device_findings->inspection;
}

static parhelion_status new_plan(parhelion_context *context, const parhelion_image_options *options,
                                 parhelion_method method, ph_pool pool,
                                 parhelion_image_plan **plan) {
    PH_TRY(PH_ALLOCATE(&context->error, *plan, 1));
    (*plan)->context = context;
    (*plan)->options = *options;
    (*plan)->options.method = method;
    (*plan)->pool = pool;
    reserve(*plan);
    return (*plan)->pool.status;
}

/* ---- Choosing a method ---- */

static parhelion_status count_memory(parhelion_context *context,
                                     const parhelion_image_options *options,
                                     parhelion_method method, bool on_gpu,
                                     parhelion_memory *memory) {
    parhelion_image_plan *counted = NULL;
    const parhelion_status status =
        new_plan(context, options, method, (ph_pool){.own_memory = on_gpu}, &counted);
    if (counted)
        *memory = counted->pool.bytes;
    free(counted);
    return status;
}

static parhelion_status check_fit(parhelion_context *context,
                                  const parhelion_image_options *options, parhelion_method method,
                                  parhelion_memory other) {
    parhelion_memory needed = {0};
    PH_TRY(count_memory(context, options, method, context->backend->own_memory, &needed));
    needed = (parhelion_memory){needed.host + other.host, needed.device + other.device,
                                other.neighbours};
    PH_TRY(ph_require_memory(context, needed));
    const ph_band band = ph_image_band(options);
    const int64_t width = options->layout.x.shape[1];
    return method == PARHELION_METHOD_CHOLESKY
               ? ph_cholesky_check_limits(&context->error, band.count, width)
               : ph_grid_check_limits(&context->error, band, width);
}

static bool is_shared(const parhelion_context *context, const parhelion_image_options *options) {
    return options->shared_height > 0 &&
           (context->communicator->size > 1 || options->layout.x.shape[0] < options->shared_height);
}

/* Checks the options. `*method` is the one to use if memory is no concern. */
static parhelion_status first_choice(parhelion_context *context,
                                     const parhelion_image_options *options,
                                     parhelion_method *method) {
    PH_TRY(ph_image_check_options(&context->error, options));
    const bool shared = is_shared(context, options);
    *method = options->method != PARHELION_METHOD_AUTO ? options->method
              : shared                                 ? PARHELION_METHOD_MULTIGRID
                                                       : PARHELION_METHOD_CHOLESKY;
    if (shared && *method == PARHELION_METHOD_CHOLESKY)
        return PH_FAIL(&context->error, PARHELION_ERROR_ARGUMENT,
                       "only multigrid can share a frame among ranks");
    return PARHELION_OK;
}

static parhelion_status choose(parhelion_context *context, const parhelion_image_options *options,
                               parhelion_memory other, parhelion_method *method) {
    PH_TRY(first_choice(context, options, method));
    if (options->method == PARHELION_METHOD_AUTO && *method == PARHELION_METHOD_CHOLESKY &&
        check_fit(context, options, *method, other) != PARHELION_OK)
        *method = PARHELION_METHOD_MULTIGRID;
    return PARHELION_OK;
}

parhelion_status parhelion_image_method(parhelion_context *context,
                                        const parhelion_image_options *options,
                                        parhelion_memory other, parhelion_method *method) {
    context->backend->enter(context->queue);
    const parhelion_status status = choose(context, options, other, method);
    context->backend->leave(context->queue);
    return status;
}

parhelion_status parhelion_image_memory(parhelion_context *context,
                                        const parhelion_image_options *options, bool on_gpu,
                                        parhelion_memory *memory) {
    parhelion_method method = PARHELION_METHOD_AUTO;
    PH_TRY(first_choice(context, options, &method));
    return count_memory(context, options, method, on_gpu, memory);
}

/* ---- Plans ---- */

static parhelion_status allocate(parhelion_context *context, const parhelion_image_options *options,
                                 parhelion_image_plan **plan) {
    parhelion_method method = PARHELION_METHOD_AUTO;
    PH_TRY(choose(context, options, (parhelion_memory){0}, &method));
    PH_TRY(check_fit(context, options, method, (parhelion_memory){0}));
    const ph_pool pool = {.context = context, .own_memory = context->backend->own_memory};
    return new_plan(context, options, method, pool, plan);
}

/* Ranks that disagreed would take different steps, and wait for each other for ever. */
static parhelion_status check_partition(const ph_partition *rows,
                                        const parhelion_image_options *options) {
    ph_error *error = &rows->context->error;
    const ph_band band = ph_image_band(options);
    parhelion_status status = PARHELION_OK;
    if (ph_partition_total(rows) != ph_image_height(options) ||
        (band.count > 0 && band.first != rows->firsts[rows->rank]))
        status = PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                         "the ranks' rows of x must lie in rank order, and make up all %" PRId64,
                         ph_image_height(options));
    const double mine[] = {(double)options->layout.x.shape[1],
                           (double)ph_channels(&options->layout.x),
                           options->layout.x.type,
                           ph_image_has_gradient(options),
                           options->tolerance,
                           (double)options->max_iterations};
    PH_TRY(ph_partition_agree(rows, status));
    return ph_partition_same(rows, mine, sizeof mine / sizeof *mine,
                             "ranks that share a frame must agree on its width, channels and type, "
                             "on having a gradient, and on tolerance and max_iterations");
}

static parhelion_status create(parhelion_context *context, const parhelion_image_options *options,
                               ph_partition *rows, parhelion_image_plan **result) {
    PH_TRY(ph_partition_create(context, options->shared_height != 0, rows));
    PH_TRY(ph_partition_agree(rows, allocate(context, options, result)));
    PH_TRY(ph_partition_deal(rows, PARHELION_OK, options->layout.x.shape[0]));
    PH_TRY(check_partition(rows, options));
    parhelion_image_plan *plan = *result;
    plan->rows = *rows;
    *rows = (ph_partition){0};
    PH_TRY(is_direct(plan) ? ph_cholesky_prepare(&plan->cholesky, context,
                                                 &plan->device_findings->dropped_pivots)
                           : ph_grid_prepare(&plan->grid, &plan->multigrid, &plan->rows));
    fill_arguments(plan);
    return PARHELION_OK;
}

parhelion_status parhelion_image_create(parhelion_context *context,
                                        const parhelion_image_options *options,
                                        parhelion_image_plan **plan) {
    *plan = NULL;
    ph_partition rows = {0};
    context->backend->enter(context->queue);
    const parhelion_status status = create(context, options, &rows, plan);
    context->backend->leave(context->queue);
    ph_partition_destroy(&rows);
    if (status != PARHELION_OK) {
        parhelion_image_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

void parhelion_image_destroy(parhelion_image_plan *plan) {
    if (!plan)
        return;
    parhelion_context *context = plan->context;
    context->backend->enter(context->queue);
    ph_cholesky_forget(&plan->cholesky);
    ph_multigrid_release(&plan->multigrid);
    ph_partition_destroy(&plan->rows);
    ph_pool_release(&plan->pool);
    context->backend->leave(context->queue);
    free(plan);
}
