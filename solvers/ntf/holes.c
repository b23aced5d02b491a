/* Missing entries. A slice that is all missing is zero in both the tensor and its factor, which is
 * exact. Any other hole takes the model's value after each sweep, so that it pulls nowhere. */
#include "solvers/ntf/plan.h"

static int words_of(const ph_tensor *t, int64_t pixels) {
    return (int)PH_CEIL_DIVIDE(pixels * t->bands, PH_HOLES_IN_WORD);
}

static ph_model_args args_for(const parhelion_ntf_plan *plan, const ph_model *model,
                              ph_tensor_block block) {
    ph_model_args args = {.model = *model,
                          .values = block.values,
                          .first_pixel = block.first_pixel,
                          .pixels = block.pixels,
                          .holes = plan->imputes ? plan->holes[block.streams] : NULL,
                          .unit = plan->norm,
                          .spectra = plan->spectra,
                          .band_stride = PH_ROUND_UP(plan->tensor.bands, PH_PRODUCT_ALIGNMENT),
                          .teams = plan->teams,
                          .work = plan->work,
                          .squares = plan->squares,
                          .imputes = true};
    for (int axis = 0; axis < model->axes; axis++)
        args.live[axis] = plan->live + plan->first_rows[axis];
    return args;
}

/* For the kernels that need no factors. */
static ph_model_args hole_args(const parhelion_ntf_plan *plan, ph_tensor_block block) {
    const ph_model shape = ph_model_of(&(ph_fit){.plan = (parhelion_ntf_plan *)plan}, PH_BEST);
    ph_model_args args = args_for(plan, &shape, block);
    args.holes = plan->holes[block.streams];
    return args;
}

static void hide(const parhelion_ntf_plan *plan, ph_tensor_block block) {
    const ph_model_args args = hole_args(plan, block);
    plan->w.backend->model->hide(plan->w.queue, &args, words_of(&plan->tensor, block.pixels),
                                 plan->totals);
}

/* ---- Finding them ---- */

static parhelion_status take_bits(parhelion_ntf_plan *plan) {
    const ph_tensor *t = &plan->tensor;
    const int64_t rows[] = {t->resident_rows, t->resident_rows < t->shape[0] ? t->chunk_rows : 0};
    ph_pool_release(&plan->hole_pool);
    plan->hole_pool =
        (ph_pool){.context = plan->w.context, .own_memory = plan->w.backend->own_memory};
    for (int streams = 0; streams < 2; streams++)
        plan->holes[streams] =
            ph_pool_take(&plan->hole_pool, PARHELION_DEVICE,
                         words_of(t, rows[streams] * t->row_pixels), sizeof(uint32_t));
    return plan->hole_pool.status;
}

/* Clears in `live` the slices that have no values. `*entries` gets the number in the others. */
static parhelion_status find_live(parhelion_ntf_plan *plan, double *flags, double *entries) {
    ph_workshop *w = &plan->w;
    ph_tensor *t = &plan->tensor;
    const int32_t rows = plan->first_rows[t->axes], own = plan->first_rows[1];
    const int64_t bytes = rows * (int64_t)sizeof *flags;
    w->backend->copy(w->queue, flags, plan->live, bytes);
    w->backend->fill(w->queue, plan->live, 0, bytes);
    for (int index = 0; index < ph_tensor_blocks(t); index++) {
        const ph_model_args args = hole_args(plan, ph_tensor_fetch(t, index));
        w->backend->model->find_live(w->queue, &args, words_of(t, args.pixels));
    }
    ph_workshop_reduce(w, plan->live + own, rows - own, PARHELION_MAX);
    PH_TRY(ph_fetch(w, flags + rows, plan->live, bytes));
    *entries = 1;
    for (int axis = 0; axis < t->axes; axis++) {
        double count = 0;
        for (int32_t row = plan->first_rows[axis]; row < plan->first_rows[axis + 1]; row++)
            count += flags[row] = flags[row] > 0 && flags[rows + row] > 0;
        *entries *= count;
    }
    return ph_fetch(w, plan->live, flags, bytes);
}

static parhelion_status hide_all(parhelion_ntf_plan *plan, double *sums) {
    for (int index = 0; index < ph_tensor_blocks(&plan->tensor); index++) {
        double totals[2];
        hide(plan, ph_tensor_fetch(&plan->tensor, index));
        PH_TRY(ph_copy_now(plan->w.context, totals, plan->totals, sizeof totals));
        sums[0] += totals[0];
        sums[1] += totals[1];
    }
    return plan->tensor.status;
}

static void set_norm(parhelion_ntf_plan *plan, double squares) {
    plan->is_zero = squares == 0;
    plan->norm = plan->is_zero ? 1 : sqrt(squares);
}

parhelion_status ph_find_holes(parhelion_ntf_plan *plan, bool lacks_rows) {
    ph_workshop *w = &plan->w;
    ph_tensor *t = &plan->tensor;
    plan->has_holes = lacks_rows || t->totals.missing > 0;
    plan->imputes = false;
    set_norm(plan, t->totals.squares);
    if (!plan->has_holes)
        return PARHELION_OK;
    PH_TRY(ph_tensor_own(t));
    PH_TRY(ph_partition_agree(&w->ranks, take_bits(plan)));
    double *flags = NULL, sums[3] = {0}; /* squares, entries present, entries live */
    parhelion_status status = ph_partition_agree(
        &w->ranks, PH_ALLOCATE(&w->context->error, flags, 2 * (int64_t)plan->first_rows[t->axes]));
    if (status == PARHELION_OK)
        status = find_live(plan, flags, &sums[2]);
    free(flags);
    PH_TRY(status);
    PH_TRY(ph_partition_total_up(&w->ranks, hide_all(plan, sums), sums, 3, 0));
    if (sums[1] == 0)
        return PH_FAIL(&w->context->error, PARHELION_ERROR_DATA,
                       "nothing is left of the tensor where the fixed factors are known");
    plan->imputes = sums[1] < sums[2];
    t->totals.missing = ph_tensor_entries(t) - sums[1];
    set_norm(plan, sums[0]);
    return PARHELION_OK;
}

void ph_reveal_holes(const parhelion_ntf_plan *plan) {
    const ph_tensor *t = &plan->tensor;
    if (!plan->has_holes || t->resident_rows == 0)
        return;
    const ph_model_args args = hole_args(plan, ph_tensor_fetch((ph_tensor *)t, 0));
    plan->w.backend->model->reveal(plan->w.queue, &args, words_of(t, args.pixels));
}

/* ---- Passes ---- */

static ph_tensor_block hidden_block(parhelion_ntf_plan *plan, int index) {
    const ph_tensor_block block = ph_tensor_fetch(&plan->tensor, index);
    if (block.streams && plan->has_holes)
        hide(plan, block);
    return block;
}

ph_tensor_block ph_filled_block(const ph_fit *fit, int index) {
    parhelion_ntf_plan *plan = fit->plan;
    const ph_tensor_block block = hidden_block(plan, index);
    if (block.streams && plan->imputes) {
        const ph_model best = ph_model_of(fit, PH_BEST);
        const ph_model_args args = args_for(plan, &best, block);
        plan->w.backend->model->weigh_spectra(plan->w.queue, &args, fit->rank, args.band_stride);
        plan->w.backend->model->deviate(plan->w.queue, &args);
    }
    return block;
}

void ph_queue_deviation(const ph_fit *fit, ph_queue *queue, const ph_model *model,
                        const double *weights, double *total) {
    parhelion_ntf_plan *plan = fit->plan;
    const ph_model_kernels *kernels = plan->w.backend->model;
    const int count = plan->teams * PH_MODEL_TILE;
    ph_model_args args = args_for(plan, model, (ph_tensor_block){0});
    args.weights = weights;
    args.unit = weights ? 1 : plan->norm;
    plan->w.backend->fill(queue, plan->squares, 0, count * (int64_t)sizeof *plan->squares);
    kernels->weigh_spectra(queue, &args, fit->rank, args.band_stride);
    for (int index = 0; index < ph_tensor_blocks(&plan->tensor); index++) {
        args = args_for(plan, model, hidden_block(plan, index));
        args.imputes = !weights;
        kernels->deviate(queue, &args);
    }
    kernels->total_squares(queue, &args, count, total);
    ph_workshop_reduce(&plan->w, total, 1, PARHELION_SUM);
}

parhelion_status ph_find_error(const ph_fit *fit, int which, const double *weights, double *error) {
    parhelion_ntf_plan *plan = fit->plan;
    const ph_model model = ph_model_of(fit, which);
    ph_queue_deviation(fit, plan->w.queue, &model, weights, plan->totals);
    PH_TRY(ph_partition_agree(&plan->w.ranks, plan->tensor.status));
    PH_TRY(ph_fetch(&plan->w, error, plan->totals, sizeof *error));
    *error = sqrt(*error) / plan->norm;
    return PARHELION_OK;
}
