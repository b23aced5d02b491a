/* Solves one frame of the `image` task, PH_LANES channels at a time.
 *
 * Without gradients each pixel is a weighted mean of the data, found with no subtraction, so the
 * first solve is accurate however weak an edge is; refining could only add noise. Gradients cancel
 * in the right-hand side, and a weak edge magnifies what rounding leaves of them. Then the solve is
 * refined until its correction is small. */
#include "kernels/region.h"
#include "solvers/image/plan.h"
#include "solvers/iterate.h"

#include <float.h>
#include <math.h>

/* A residual this many roundings of |A| |x| is as small as a solve can leave it. */
static const double residual_floor = 16 * DBL_EPSILON;
/* The last correction may be this many tolerances of the largest pixel. */
static const double change_allowance = 300;

typedef struct frame {
    parhelion_image_plan *plan;
    const ph_backend *backend;
    ph_queue *queue;
    ph_image_args args;
    int height, width;
    double last_change;
} frame;

static parhelion_status fetch_findings(const frame *f) {
    return ph_copy_now(f->plan->context, f->plan->findings, f->plan->device_findings,
                       sizeof *f->plan->findings);
}

/* Unlike fmax(), keeps a NaN. */
static double worse(double a, double b) {
    return isnan(a) || a > b ? a : b;
}

static parhelion_status measure(const frame *f, ph_iteration *iteration) {
    const ph_image_findings *found = f->plan->findings;
    f->backend->image->measure(f->queue, &f->args, f->height, f->width,
                               (double *)&f->plan->device_findings->measures);
    PH_TRY(fetch_findings(f));
    iteration->progress.residual = 0;
    iteration->converged = true;
    for (int l = 0; l < f->args.lanes; l++) {
        const double residual = sqrt(found->measures.residual_squared[l]);
        const double rhs = sqrt(found->rhs_squared[l]);
        const double goal = fmax(iteration->progress.tolerance * rhs,
                                 residual_floor * sqrt(found->measures.rounding_squared[l]));
        iteration->converged &= isfinite(residual) && residual <= goal;
        iteration->progress.residual =
            worse(iteration->progress.residual, rhs > 0 ? residual / rhs : residual);
    }
    return PARHELION_OK;
}

static parhelion_status refine(void *solver, ph_iteration *iteration) {
    frame *f = solver;
    const ph_image_findings *found = f->plan->findings;
    ph_cholesky_solve(&f->plan->cholesky, f->args.correction);
    f->backend->image->correct(f->queue, &f->args, f->height, f->width,
                               f->plan->device_findings->largest_change);
    PH_TRY(measure(f, iteration));
    double change = 0;
    for (int l = 0; l < f->args.lanes; l++)
        if (found->largest_change[l] != 0)
            change = worse(change, found->largest_change[l] / found->measures.largest_x[l]);
    iteration->converged &=
        change <= fmax(change_allowance * iteration->progress.tolerance, residual_floor);
    iteration->stalled = !(change < f->last_change / 2) || !isfinite(iteration->progress.residual);
    f->last_change = change;
    return PARHELION_OK;
}

/* A power of two in which all pixels together count below 2^62. */
static double fixed_point_unit(double largest, double pixels) {
    int exponent = 0;
    (void)frexp(largest * pixels, &exponent);
    return fmax(ldexp(1, exponent - 62), DBL_MIN);
}

static parhelion_status settle_floating_regions(const frame *f, ph_iteration *iteration) {
    const parhelion_image_plan *plan = f->plan;
    const int64_t pixels = (int64_t)f->height * f->width;
    /* The solve is over, so its vectors can hold the sums. */
    ph_region_args regions = {.stencil = f->args.stencil,
                              .parents = plan->region_parents,
                              .count = &plan->device_findings->floating_regions,
                              .x = f->args.x,
                              .sums = (uint64_t *)f->args.correction,
                              .sizes = (uint64_t *)plan->cholesky.y};
    for (int l = 0; l < PH_LANES; l++)
        regions.unit[l] = fixed_point_unit(plan->findings->measures.largest_x[l], (double)pixels);
    f->backend->fill(f->queue, regions.count, 0, sizeof *regions.count);
    f->backend->region->label(f->queue, &regions);
    if (!f->args.correction) {
        f->backend->region->erase(f->queue, &regions);
    } else if (isfinite(iteration->progress.residual)) {
        f->backend->fill(f->queue, regions.sums, 0, pixels * PH_LANES * (int64_t)sizeof(uint64_t));
        f->backend->fill(f->queue, regions.sizes, 0, pixels * (int64_t)sizeof(uint64_t));
        f->backend->region->centre(f->queue, &regions);
    }
    PH_TRY(fetch_findings(f));
    /* Any other dropped pivot underflowed, and its pixel is wrong. */
    if (plan->findings->floating_regions != plan->findings->dropped_pivots)
        iteration->stop_reason = PARHELION_STALLED;
    return PARHELION_OK;
}

static parhelion_status check_range(const frame *f) {
    for (int l = 0; f->args.result.type == PARHELION_FLOAT32 && l < f->args.lanes; l++)
        if (f->plan->findings->measures.largest_x[l] > FLT_MAX)
            return PH_FAIL(&f->plan->context->error, PARHELION_ERROR_DATA,
                           "the result reaches %g, which float32 cannot hold: use float64",
                           f->plan->findings->measures.largest_x[l]);
    return PARHELION_OK;
}

static parhelion_status solve_lanes(frame *f, bool factor, parhelion_image_report *report) {
    parhelion_image_plan *plan = f->plan;
    f->backend->image->assemble(f->queue, &f->args, f->height, f->width,
                                plan->device_findings->rhs_squared);
    if (factor)
        ph_cholesky_factor_and_solve(&plan->cholesky);
    else
        ph_cholesky_solve(&plan->cholesky, f->args.x);

    ph_iteration iteration = {.progress = {.max_iterations = plan->options.max_iterations,
                                           .tolerance = plan->options.tolerance}};
    PH_TRY(measure(f, &iteration));
    if (f->args.correction)
        iteration.converged = false;
    else
        iteration.stalled = true;
    f->last_change = INFINITY;
    PH_TRY(ph_iterate(plan->context, refine, f, &iteration));

    const int64_t floating = (int64_t)plan->findings->dropped_pivots;
    if (floating > 0)
        PH_TRY(settle_floating_regions(f, &iteration));
    if (iteration.stop_reason == PARHELION_CONVERGED)
        PH_TRY(check_range(f));
    f->backend->image->store(f->queue, &f->args, f->height, f->width);

    report->iterations = PH_MAX(report->iterations, iteration.progress.iteration);
    report->residual = worse(report->residual, iteration.progress.residual);
    report->floating_regions = PH_MAX(report->floating_regions, floating);
    if (iteration.stop_reason != PARHELION_CONVERGED)
        report->stop_reason = iteration.stop_reason;
    return PARHELION_OK;
}

static parhelion_status take_inputs(frame *f, const parhelion_image_arrays *arrays) {
    parhelion_image_plan *plan = f->plan;
    for (int which = 0; which < PH_IMAGE_ARRAYS; which++)
        PH_TRY(ph_check_against_layout(&plan->context->error, ph_image_array_name(which),
                                       ph_image_array(arrays, which),
                                       ph_image_array(&plan->options.layout, which)));
    for (int which = 0; which < PH_IMAGE_INPUTS; which++) {
        ph_stage_in(plan->context, &plan->stages[which], ph_image_array(arrays, which));
        f->args.inputs[which].data =
            ph_staged_data(&plan->stages[which], ph_image_array(arrays, which));
    }
    f->args.result.data = ph_staged_data(&plan->stages[PH_RESULT], &arrays->x);
    f->backend->fill(f->queue, plan->device_findings, 0, sizeof *plan->findings);
    f->backend->image->inspect(f->queue, &f->args, f->height, f->width);
    PH_TRY(fetch_findings(f));
    return ph_image_check_values(&plan->context->error, &plan->options.layout,
                                 &plan->findings->inspection);
}

static void weigh_by_guide(frame *f) {
    for (int down = 0; down < 2; down++) {
        ph_view *view = &f->args.inputs[PH_WEIGHT_X + down];
        view->data = f->plan->guide_weights + (int64_t)down * f->height * f->width;
        view->type = PARHELION_FLOAT64;
        view->strides[0] = f->width;
        view->strides[1] = 1;
    }
    f->backend->image->weigh(f->queue, &f->args, f->height, f->width);
}

static parhelion_status solve_frame(frame *f, const parhelion_image_arrays *arrays,
                                    parhelion_image_report *report) {
    PH_TRY(take_inputs(f, arrays));
    if (f->plan->guide_weights)
        weigh_by_guide(f);
    const bool separate = f->plan->findings->inspection.channels_differ;
    const int channels = f->args.result.channels;
    for (int channel = 0; channel < channels; channel += f->args.lanes) {
        f->args.first_channel = channel;
        f->args.lanes = separate ? 1 : PH_MIN(PH_LANES, channels - channel);
        PH_TRY(solve_lanes(f, separate || channel == 0, report));
    }
    ph_stage_out(f->plan->context, &f->plan->stages[PH_RESULT], &arrays->x);
    return f->backend->wait(f->queue);
}

parhelion_status parhelion_image_execute(parhelion_image_plan *plan,
                                         const parhelion_image_arrays *arrays,
                                         parhelion_image_report *report) {
    frame f = {.plan = plan,
               .backend = plan->context->backend,
               .queue = plan->context->queue,
               .args = plan->args,
               .height = plan->args.stencil.height,
               .width = plan->args.stencil.width};
    *report = (parhelion_image_report){.method = PARHELION_METHOD_CHOLESKY};
    f.backend->enter(f.queue);
    const parhelion_status status = solve_frame(&f, arrays, report);
    f.backend->leave(f.queue);
    return status;
}
