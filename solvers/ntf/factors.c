/* Between the caller's factors and a model. */
#include "solvers/ntf/plan.h"

#include <inttypes.h>
#include <string.h>

static bool is_single(const parhelion_array *array) {
    return array->type == PARHELION_FLOAT32;
}

static double *scales_of(double *all, const ph_fit *fit, int axis) {
    return all + (int64_t)axis * fit->rank;
}

static void upload_scales(const ph_fit *fit) {
    const parhelion_ntf_plan *plan = fit->plan;
    const int64_t count = (plan->tensor.axes + 1) * (int64_t)fit->rank;
    plan->w.backend->copy(plan->w.queue, plan->device_scales, plan->scales,
                          count * (int64_t)sizeof *plan->scales);
}

/* Of the best model's columns, into the plan's scales. */
static parhelion_status find_norms(const ph_fit *fit) {
    parhelion_ntf_plan *plan = fit->plan;
    const int64_t square = (int64_t)fit->columns * fit->columns;
    ph_copy_model(fit, PH_PLAIN, PH_BEST);
    ph_copy_model(fit, PH_AHEAD, PH_BEST);
    ph_find_grams(fit);
    for (int axis = 0; axis < plan->tensor.axes; axis++) {
        const ph_copy_args diagonal = {.from = plan->grams + 2 * square * axis,
                                       .to = scales_of(plan->device_scales, fit, axis),
                                       .from_strides = {0, fit->columns + 1}};
        plan->w.backend->ntf->emit(plan->w.queue, &diagonal, 1, fit->rank);
    }
    const int count = plan->tensor.axes * fit->rank;
    PH_TRY(ph_fetch(&plan->w, plan->scales, plan->device_scales,
                    count * (int64_t)sizeof *plan->scales));
    for (int i = 0; i < count; i++)
        plan->scales[i] = sqrt(plan->scales[i]);
    return PARHELION_OK;
}

/* ---- Starts ---- */

static ph_copy_args reading(const parhelion_ntf_plan *plan, const parhelion_ntf_arrays *arrays,
                            int axis) {
    const parhelion_array *start = &arrays->start[axis];
    return (ph_copy_args){.from = ph_staged_data(&plan->start_stages[axis], start),
                          .from_single = is_single(start),
                          .from_strides = {start->strides[0], start->strides[1]},
                          .rank = plan->options.rank,
                          .fault = plan->faults + axis};
}

static parhelion_status judge_starts(const parhelion_ntf_plan *plan, const double *live,
                                     bool *lacks_rows) {
    const ph_tensor *t = &plan->tensor;
    uint64_t faults[PARHELION_MAX_AXES];
    PH_TRY(ph_copy_now(plan->w.context, faults, plan->faults, sizeof faults));
    for (int axis = 0; axis < t->axes; axis++) {
        const int64_t element = (int64_t)~faults[axis], rank = plan->options.rank;
        if (faults[axis])
            return PH_FAIL(&plan->w.context->error, PARHELION_ERROR_DATA,
                           "the start of factor %d is negative or infinite at [%" PRId64
                           ", %" PRId64 "]",
                           axis, element / rank + (axis == 0 ? t->rows.firsts[t->rows.rank] : 0),
                           element % rank);
    }
    for (int32_t row = 0; row < plan->first_rows[t->axes]; row++)
        *lacks_rows |= live[row] == 0;
    return PARHELION_OK;
}

static parhelion_status check_starts(const parhelion_ntf_plan *plan,
                                     const parhelion_ntf_arrays *arrays, double *live,
                                     bool *lacks_rows) {
    const ph_workshop *w = &plan->w;
    const int32_t rows = plan->first_rows[plan->tensor.axes];
    for (int32_t row = 0; row < rows; row++)
        live[row] = 1;
    PH_TRY(ph_copy_now(w->context, plan->live, live, rows * (int64_t)sizeof *live));
    w->backend->fill(w->queue, plan->faults, 0, PARHELION_MAX_AXES * sizeof *plan->faults);
    for (int axis = 0; axis < plan->tensor.axes; axis++) {
        if (!ph_given(&arrays->start[axis]))
            continue;
        ph_copy_args args = reading(plan, arrays, axis);
        args.live = plan->options.fixed[axis] ? plan->live + plan->first_rows[axis] : NULL;
        ph_stage_in(w->context, &plan->start_stages[axis], &arrays->start[axis]);
        w->backend->ntf->adopt(w->queue, &args, plan->tensor.shape[axis]);
    }
    w->backend->copy(w->queue, live, plan->live, rows * (int64_t)sizeof *live);
    return judge_starts(plan, live, lacks_rows);
}

parhelion_status ph_check_starts(parhelion_ntf_plan *plan, const parhelion_ntf_arrays *arrays,
                                 bool *lacks_rows) {
    double *live = NULL;
    *lacks_rows = false;
    parhelion_status status =
        PH_ALLOCATE(&plan->w.context->error, live, plan->first_rows[plan->tensor.axes]);
    if (status == PARHELION_OK)
        status = check_starts(plan, arrays, live, lacks_rows);
    free(live);
    double lacking = *lacks_rows;
    PH_TRY(ph_partition_total_up(&plan->w.ranks, status, &lacking, 1, 0));
    *lacks_rows = lacking > 0;
    return PARHELION_OK;
}

/* Into the last of the plan's scales. */
static parhelion_status read_weights(const ph_fit *fit, const parhelion_array *given) {
    parhelion_ntf_plan *plan = fit->plan;
    double *weights = scales_of(plan->scales, fit, plan->tensor.axes);
    const int64_t size = parhelion_type_size(given->type);
    for (int r = 0; r < fit->rank; r++) {
        double stored = 0;
        if (size > 0)
            PH_TRY(ph_copy_now(plan->w.context, &stored,
                               (const char *)given->data + r * given->strides[0] * size, size));
        float narrow = 0;
        memcpy(&narrow, &stored, sizeof narrow);
        weights[r] = size == 0 ? 1 : is_single(given) ? narrow : stored;
        if (!(weights[r] >= 0 && isfinite(weights[r])))
            return PH_FAIL(&plan->w.context->error, PARHELION_ERROR_DATA,
                           "start_weights[%d] is %g, but must be finite and not negative", r,
                           weights[r]);
    }
    return PARHELION_OK;
}

/* Copies a factor of the best model onto itself, or into `to`, with its rows that are not live as
 * zeros. */
static void rescale(const ph_fit *fit, int to, int axis, const int32_t *order, bool rounds) {
    const parhelion_ntf_plan *plan = fit->plan;
    const ph_tensor *t = &plan->tensor;
    const ph_copy_args args = {.from = ph_model_of(fit, PH_BEST).factors[axis],
                               .to = ph_model_of(fit, to).factors[axis],
                               .from_single = t->single,
                               .to_single = t->single,
                               .rounds = rounds,
                               .from_strides = {fit->columns, 1},
                               .to_stride = fit->columns,
                               .order = order,
                               .scales = scales_of(plan->device_scales, fit, axis),
                               .live = plan->has_holes ? plan->live + plan->first_rows[axis] : NULL,
                               .filler = order ? 1 / sqrt((double)ph_tensor_length(t, axis)) : 0};
    plan->w.backend->ntf->emit(plan->w.queue, &args, t->shape[axis], fit->rank);
}

/* A column that is a unit one but for rounding keeps its bits. */
static double unit_scale(double norm) {
    return fabs(norm - 1) < 1e-6 ? 1 : norm > 0 ? 1 / norm : 0;
}

/* A saved model may be in other units than the tensor, and would fill its holes with nonsense. The
 * squared error is a parabola in the model's scale, and is 1 at zero. */
static parhelion_status match_scale(const ph_fit *fit, int carrier) {
    parhelion_ntf_plan *plan = fit->plan;
    const int axes = plan->tensor.axes;
    double squares[2];
    for (int i = 0; i < 2; i++) {
        for (int r = 0; r < fit->rank; r++)
            scales_of(plan->scales, fit, axes)[r] = (i + 1) * plan->norm;
        upload_scales(fit);
        PH_TRY(ph_find_error(fit, PH_BEST, scales_of(plan->device_scales, fit, axes), &squares[i]));
        squares[i] *= squares[i];
    }
    const double curvature = (squares[1] + 1) / 2 - squares[0],
                 slope = (1 + curvature - squares[0]) / 2;
    for (int r = 0; r < fit->rank; r++)
        scales_of(plan->scales, fit, carrier)[r] =
            slope > 1e-9 && curvature > 1e-9 ? slope / curvature : 1;
    upload_scales(fit);
    rescale(fit, PH_BEST, carrier, NULL, false);
    return ph_partition_agree(&plan->w.ranks, ph_wait(plan->w.context));
}

/* Given columns become unit ones. A whole model's weights go into its first free factor; if some
 * factor is random, they no longer mean anything. */
static parhelion_status balance(const ph_fit *fit, const parhelion_ntf_arrays *arrays) {
    parhelion_ntf_plan *plan = fit->plan;
    const int axes = plan->tensor.axes;
    int carrier = 0, given = 0;
    bool sweeps = false;
    for (int axis = PARHELION_MAX_AXES - 1; axis >= 0; axis--) {
        const bool is_free = axis < axes && !fit->held[axis];
        carrier = is_free ? axis : carrier;
        sweeps |= is_free && plan->options.max_iterations > 0;
        given += axis < axes && ph_given(&arrays->start[axis]);
    }
    if (given == 0)
        return PARHELION_OK;
    PH_TRY(find_norms(fit));
    PH_TRY(ph_partition_agree(&plan->w.ranks, read_weights(fit, &arrays->start_weights)));
    double total = 0;
    for (int r = 0; r < fit->rank; r++) {
        double weight = scales_of(plan->scales, fit, axes)[r] / plan->norm;
        for (int axis = 0; axis < axes; axis++) {
            double *scale = &scales_of(plan->scales, fit, axis)[r];
            *scale = ph_given(&arrays->start[axis])
                         ? unit_scale(*scale)
                         : pow(fit->rank, -(double)given / axes / (axes - given));
            weight = *scale > 0 ? weight / *scale : 0;
        }
        scales_of(plan->scales, fit, carrier)[r] *= given == axes ? weight : 1;
        total += weight;
    }
    const bool rescales = given == axes && sweeps && total > 0;
    for (int r = 0; rescales && r < fit->rank; r++)
        scales_of(plan->scales, fit, carrier)[r] /= total;
    upload_scales(fit);
    for (int axis = 0; axis < axes; axis++)
        rescale(fit, PH_BEST, axis, NULL, false);
    PH_TRY(ph_partition_agree(&plan->w.ranks, ph_wait(plan->w.context)));
    return rescales ? match_scale(fit, carrier) : PARHELION_OK;
}

parhelion_status ph_start_model(const ph_fit *fit, const parhelion_ntf_arrays *arrays) {
    const parhelion_ntf_plan *plan = fit->plan;
    for (int axis = 0; axis < plan->tensor.axes; axis++) {
        const ph_factor_step step = ph_step_of(fit, axis);
        plan->w.backend->ntf->randomise(plan->w.queue, &step, step.length, step.columns);
        if (!arrays || !ph_given(&arrays->start[axis]))
            continue;
        ph_copy_args args = reading(plan, arrays, axis);
        args.to = step.plain;
        args.to_single = step.single;
        args.to_stride = step.columns;
        plan->w.backend->ntf->adopt(plan->w.queue, &args, step.length);
    }
    ph_copy_model(fit, PH_BEST, PH_PLAIN);
    return arrays ? balance(fit, arrays) : PARHELION_OK;
}

/* ---- Results ---- */

/* From the norms in the plan's scales. Equal weights keep their order. */
static void order_components(const ph_fit *fit, double *weights) {
    parhelion_ntf_plan *plan = fit->plan;
    bool keeps_order = false;
    for (int r = 0; r < fit->rank; r++)
        weights[r] = plan->norm;
    for (int axis = 0; axis < plan->tensor.axes; axis++) {
        keeps_order |= fit->held[axis];
        for (int r = 0; r < fit->rank; r++) {
            double *scale = &scales_of(plan->scales, fit, axis)[r];
            *scale = fit->held[axis] ? unit_scale(*scale) : *scale > 0 ? 1 / *scale : 0;
            weights[r] = *scale > 0 ? weights[r] / *scale : 0;
        }
    }
    for (int r = 0; r < fit->rank; r++) {
        int place = r;
        for (; !keeps_order && place > 0 && weights[plan->order[place - 1]] < weights[r]; place--)
            plan->order[place] = plan->order[place - 1];
        plan->order[place] = r;
    }
}

static void permute(const ph_fit *fit, double *values) {
    double permuted[PARHELION_MAX_COMPONENTS];
    for (int r = 0; r < fit->rank; r++)
        permuted[r] = values[fit->plan->order[r]];
    memcpy(values, permuted, sizeof *values * (size_t)fit->rank);
}

static parhelion_status give_weights(const ph_fit *fit, double *weights,
                                     const parhelion_array *result) {
    float narrow[PARHELION_MAX_COMPONENTS];
    parhelion_context *context = fit->plan->w.context;
    for (int r = 0; is_single(result) && r < fit->rank; r++) {
        if (weights[r] > FLT_MAX)
            return PH_FAIL(&context->error, PARHELION_ERROR_DATA,
                           "a weight is %g, which float32 cannot hold: use float64", weights[r]);
        weights[r] = narrow[r] = (float)weights[r];
    }
    return ph_copy_now(context, result->data, is_single(result) ? (void *)narrow : weights,
                       fit->rank * parhelion_type_size(result->type));
}

parhelion_status ph_deliver_model(const ph_fit *fit, const parhelion_ntf_arrays *arrays,
                                  double *error) {
    parhelion_ntf_plan *plan = fit->plan;
    const ph_workshop *w = &plan->w;
    const ph_tensor *t = &plan->tensor;
    double *weights = scales_of(plan->scales, fit, t->axes);
    PH_TRY(find_norms(fit));
    order_components(fit, weights);
    for (int axis = 0; axis <= t->axes; axis++)
        permute(fit, scales_of(plan->scales, fit, axis));
    PH_TRY(ph_partition_agree(&w->ranks, give_weights(fit, weights, &arrays->weights)));
    upload_scales(fit);
    w->backend->copy(w->queue, plan->device_order, plan->order,
                     fit->rank * (int64_t)sizeof *plan->order);
    for (int axis = 0; axis < t->axes; axis++) {
        const parhelion_array *result = &arrays->factors[axis];
        const ph_copy_args args = {.from = ph_model_of(fit, PH_AHEAD).factors[axis],
                                   .to = ph_staged_data(&plan->factor_stages[axis], result),
                                   .from_single = t->single,
                                   .to_single = is_single(result),
                                   .from_strides = {fit->columns, 1},
                                   .to_stride = fit->rank,
                                   .live =
                                       plan->has_holes ? plan->live + plan->first_rows[axis] : NULL,
                                   .filler = NAN};
        rescale(fit, PH_AHEAD, axis, plan->device_order, is_single(result));
        w->backend->ntf->emit(w->queue, &args, t->shape[axis], fit->rank);
        ph_stage_out(w->context, &plan->factor_stages[axis], result);
    }
    return ph_find_error(fit, PH_AHEAD, scales_of(plan->device_scales, fit, t->axes), error);
}
