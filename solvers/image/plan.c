/* Making and unmaking a plan of the `image` task. */
#include "solvers/image/plan.h"

#include <stdlib.h>

static void reserve(parhelion_image_plan *plan) {
    ph_pool *pool = &plan->pool;
    const parhelion_image_arrays *layout = &plan->options.layout;
    const int64_t height = layout->x.shape[0], width = layout->x.shape[1], pixels = height * width;
    ph_cholesky_reserve(&plan->cholesky, pool, height, width, PH_FIVE_POINT_PLANES);
    for (int which = 0; which < PH_IMAGE_ARRAYS; which++)
        if (which != PH_GUESS)
            plan->stages[which] = ph_stage_for(pool, ph_image_array(layout, which));
    plan->findings = ph_pool_take(pool, PARHELION_HOST, 1, sizeof *plan->findings);
    plan->device_findings = ph_pool_take(pool, PARHELION_DEVICE, 1, sizeof *plan->findings);
    plan->region_parents = ph_pool_take(pool, PARHELION_DEVICE, pixels + 1, sizeof(int32_t));
    if (ph_given(&layout->guide))
        plan->guide_weights = ph_pool_take(pool, PARHELION_DEVICE, 2 * pixels, sizeof(double));
    if (ph_image_has_gradient(&plan->options))
        plan->args.correction = ph_pool_take(pool, PARHELION_DEVICE, pixels, sizeof(ph_lanes));
}

static void fill_arguments(parhelion_image_plan *plan) {
    const parhelion_image_options *options = &plan->options;
    ph_image_args *args = &plan->args;
    for (int which = 0; which < PH_IMAGE_INPUTS; which++)
        args->inputs[which] = ph_image_view(options, which);
    args->result = ph_image_view(options, PH_RESULT);
    args->smoothness = options->smoothness;
    args->alpha = options->alpha;
    args->epsilon = options->epsilon;
    args->keep_data = options->keep_data;
    args->stencil = plan->cholesky.stencil;
    args->x = plan->cholesky.x;
    args->inspection = &plan->device_findings->inspection;
}

static parhelion_status new_plan(parhelion_context *context, const parhelion_image_options *options,
                                 ph_pool pool, parhelion_image_plan **plan) {
    *plan = calloc(1, sizeof **plan);
    if (!*plan)
        return PH_FAIL(&context->error, PARHELION_ERROR_MEMORY, "not enough memory for a plan");
    (*plan)->context = context;
    (*plan)->options = *options;
    (*plan)->pool = pool;
    reserve(*plan);
    return (*plan)->pool.status;
}

parhelion_status parhelion_image_memory(parhelion_context *context,
                                        const parhelion_image_options *options, bool on_gpu,
                                        parhelion_memory *memory) {
    PH_TRY(ph_image_check_options(&context->error, options));
    parhelion_image_plan *counted = NULL;
    const parhelion_status status =
        new_plan(context, options, (ph_pool){.own_memory = on_gpu}, &counted);
    if (counted)
        *memory = counted->pool.bytes;
    free(counted);
    return status;
}

static parhelion_status create(parhelion_context *context, const parhelion_image_options *options,
                               parhelion_image_plan **result) {
    const bool own_memory = context->backend->own_memory;
    parhelion_memory needed = {0};
    PH_TRY(parhelion_image_memory(context, options, own_memory, &needed));
    PH_TRY(ph_require_memory(context, needed));
    PH_TRY(ph_cholesky_check_limits(&context->error, options->layout.x.shape[0],
                                    options->layout.x.shape[1]));
    PH_TRY(new_plan(context, options, (ph_pool){.context = context, .own_memory = own_memory},
                    result));
    parhelion_image_plan *plan = *result;
    PH_TRY(ph_cholesky_prepare(&plan->cholesky, context, &plan->device_findings->dropped_pivots));
    fill_arguments(plan);
    return PARHELION_OK;
}

parhelion_status parhelion_image_create(parhelion_context *context,
                                        const parhelion_image_options *options,
                                        parhelion_image_plan **plan) {
    *plan = NULL;
    context->backend->enter(context->queue);
    const parhelion_status status = create(context, options, plan);
    context->backend->leave(context->queue);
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
    ph_pool_release(&plan->pool);
    context->backend->leave(context->queue);
    free(plan);
}
