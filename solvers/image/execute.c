/* Solves one frame of the `image` task: all that the methods have in common. */
#include "core/exchange.h"
#include "solvers/image/frame.h"

parhelion_status ph_settle_frame(const ph_frame *f, void *work, ph_outcome *outcome) {
    const parhelion_image_plan *plan = f->plan;
    const int64_t first = (int64_t)f->args.first_own_row * f->width;
    const bool centres = ph_image_has_gradient(&plan->options);
    uint64_t *sizes = work;
    ph_regions regions = {.context = plan->context,
                          .shared = plan->rows.ranks > 1,
                          .stencil = f->args.stencil,
                          .x = f->args.x + first,
                          .parents = (int32_t *)(sizes + (int64_t)f->args.own_rows * f->width),
                          .sizes = sizes,
                          .count = &plan->device_findings->floating_regions,
                          .all_pixels = ph_partition_total(&plan->rows) * f->width};
    regions.stencil.weights += first;
    regions.stencil.height = f->args.own_rows;
    /* The solve is over, so its residual's vector can hold the sums. */
    if (centres && isfinite(outcome->iteration.progress.residual))
        regions.sums = (uint64_t *)f->args.correction;
    for (int l = 0; regions.sums && l < f->args.lanes; l++)
        regions.largest_x[l] = ph_largest_x(&outcome->measures, l);
    return ph_settle_regions(&regions, &outcome->floating_regions);
}

static parhelion_status check_range(const ph_frame *f, const ph_measures *measures) {
    for (int l = 0; f->args.result.type == PARHELION_FLOAT32 && l < f->args.lanes; l++)
        if (ph_largest_x(measures, l) > FLT_MAX)
            return PH_FAIL(&f->plan->context->error, PARHELION_ERROR_DATA,
                           "the result reaches %g, which float32 cannot hold: use float64",
                           ph_largest_x(measures, l));
    return PARHELION_OK;
}

static parhelion_status solve_lanes(const ph_frame *f, bool new_matrix,
                                    parhelion_image_report *report) {
    parhelion_image_plan *plan = f->plan;
    f->backend->image->assemble(f->queue, &f->args, f->height, f->width,
                                (double *)&plan->device_findings->assembly);
    ph_outcome outcome = {.iteration.progress = {.max_iterations = plan->options.max_iterations,
                                                 .tolerance = plan->options.tolerance}};
    PH_TRY(plan->options.method == PARHELION_METHOD_CHOLESKY
               ? ph_solve_directly(f, new_matrix, &outcome)
               : ph_solve_iteratively(f, new_matrix, &outcome));
    const ph_iteration *iteration = &outcome.iteration;
    if (iteration->stop_reason == PARHELION_CONVERGED)
        PH_TRY(check_range(f, &outcome.measures));
    f->backend->image->store(f->queue, &f->args, f->args.own_rows, f->width);

    report->iterations = PH_MAX(report->iterations, iteration->progress.iteration);
    report->residual = ph_worse(report->residual, iteration->progress.residual);
    report->floating_regions = PH_MAX(report->floating_regions, outcome.floating_regions);
    if (iteration->stop_reason != PARHELION_CONVERGED)
        report->stop_reason = iteration->stop_reason;
    return PARHELION_OK;
}

static parhelion_status take_inputs(ph_frame *f, const parhelion_image_arrays *arrays) {
    parhelion_image_plan *plan = f->plan;
    for (int which = 0; which < PH_IMAGE_ARRAYS; which++)
        PH_TRY(ph_check_against_layout(&plan->context->error, ph_image_array_name(which),
                                       ph_image_array(arrays, which),
                                       ph_image_array(&plan->options.layout, which)));
    for (int which = 0; which < PH_IMAGE_INPUTS; which++) {
        const parhelion_array *array = ph_image_array(arrays, which);
        ph_stage_in(plan->context, &plan->stages[which], array);
        char *data = ph_staged_data(&plan->stages[which], array);
        f->args.inputs[which].data = data ? data + ph_image_skip(&plan->options, which) : NULL;
    }
    f->args.result.data = ph_staged_data(&plan->stages[PH_RESULT], &arrays->x);
    f->backend->fill(f->queue, plan->device_findings, 0, sizeof *plan->findings);
    f->backend->image->inspect(f->queue, &f->args, f->height, f->width);
    PH_TRY(ph_fetch_findings(f));
    return ph_image_check_values(&plan->context->error, &plan->options,
                                 &plan->findings->inspection);
}

static void weigh_by_guide(ph_frame *f) {
    for (int down = 0; down < 2; down++) {
        ph_view *view = &f->args.inputs[PH_WEIGHT_X + down];
        view->data = f->plan->guide_weights + (int64_t)down * f->height * f->width;
        view->type = PARHELION_FLOAT64;
        view->strides[0] = f->width;
        view->strides[1] = 1;
    }
    f->backend->image->weigh(f->queue, &f->args, f->height, f->width);
}

static parhelion_status solve_frame(ph_frame *f, const parhelion_image_arrays *arrays,
                                    parhelion_image_report *report) {
    parhelion_image_plan *plan = f->plan;
    const parhelion_status taken = take_inputs(f, arrays);
    double channels_differ = taken == PARHELION_OK && plan->findings->inspection.channels_differ;
    PH_TRY(ph_partition_total_up(&plan->rows, taken, &channels_differ, 1, 0));
    if (plan->guide_weights)
        weigh_by_guide(f);
    const bool separate = channels_differ > 0;
    const int channels = f->args.result.channels;
    for (int channel = 0; channel < channels; channel += f->args.lanes) {
        f->args.first_channel = channel;
        f->args.lanes = separate ? 1 : PH_MIN(PH_LANES, channels - channel);
        PH_TRY(solve_lanes(f, separate || channel == 0, report));
    }
    ph_stage_out(plan->context, &plan->stages[PH_RESULT], &arrays->x);
    return ph_partition_agree(&plan->rows, ph_wait(plan->context));
}

parhelion_status parhelion_image_execute(parhelion_image_plan *plan,
                                         const parhelion_image_arrays *arrays,
                                         parhelion_image_report *report) {
    ph_frame f = {.plan = plan,
                  .backend = plan->context->backend,
                  .queue = plan->context->queue,
                  .args = plan->args,
                  .height = plan->args.stencil.height,
                  .width = plan->args.stencil.width};
    *report = (parhelion_image_report){.method = plan->options.method};
    f.backend->enter(f.queue);
    const parhelion_status status = solve_frame(&f, arrays, report);
    f.backend->leave(f.queue);
    return status;
}
