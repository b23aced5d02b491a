/* Making and unmaking a plan of the `lsq` task. */
#include "solvers/lsq/plan.h"

/* One rank factors a grid this small in less time than several take to exchange its halos. */
enum { MOST_GATHERED_ON_GPU = 1 << 22, MOST_GATHERED_ON_CPU = 1 << 17 };

static parhelion_status take_buffers(parhelion_lsq_plan *plan) {
    ph_workshop *w = &plan->w;
    const parhelion_lsq_arrays *layout = &plan->options.layout;
    const int64_t width = PH_MAX(1, PH_MIN(PH_LANES, plan->sides));
    const int64_t sizes = PH_LANES + 2 * PH_ROUND_UP(plan->sides, PH_LANES);
    for (int which = 0; which < PH_LSQ_ARRAYS; which++)
        plan->stages[which] = ph_stage_for(&w->pool, ph_lsq_array(layout, which));
    plan->findings = ph_arena_take(&w->host, 1, sizeof *plan->findings);
    plan->largest = ph_arena_take(&w->host, sizes, sizeof *plan->largest);
    PH_KEEP(w, plan->device_findings, 1);
    PH_KEEP(w, plan->device_largest, sizes);
    PH_KEEP(w, plan->b, layout->rhs.shape[0] * width);
    if (plan->structure.examined && !plan->options.normal)
        PH_KEEP(w, plan->r, layout->rhs.shape[0] * width);
    if (ph_given(&layout->guess))
        PH_KEEP(w, plan->guess, layout->x.shape[0] * width);
    return ph_ready(w);
}

static parhelion_status refuse_method(const parhelion_lsq_plan *plan) {
    ph_error *error = &plan->w.context->error;
    const bool is_direct = plan->options.method == PARHELION_METHOD_CHOLESKY;
    if (plan->structure.examined)
        return PH_FAIL(
            error, PARHELION_ERROR_DATA,
            "cholesky needs A'A to be a 5- or 9-point grid, and it is not: use the method auto");
    const char *name = is_direct ? "cholesky" : "multigrid";
    if (plan->structure.layout.nodes == 0)
        return PH_FAIL(error, PARHELION_ERROR_DATA, "%s needs a matrix that has columns", name);
    if (plan->options.normal || plan->matrix.longest_row <= PH_LONGEST_EXAMINED_ROW)
        return PH_FAIL(error, PARHELION_ERROR_MEMORY,
                       "A'A has too many terms for %s: use more ranks", name);
    return PH_FAIL(
        error, PARHELION_ERROR_DATA,
        "%s takes rows of at most %d entries, and the longest has %d: use the method auto", name,
        PH_LONGEST_EXAMINED_ROW, plan->matrix.longest_row);
}

/* Only LSMR can share a line among threads. */
static bool has_long_lines(const ph_matrix *matrix) {
    const int64_t longest = PH_MAX(matrix->longest_row, matrix->longest_column);
    return longest > 20000 && longest > matrix->all_entries / 256;
}

static parhelion_status choose_methods(parhelion_lsq_plan *plan) {
    const ph_structure *structure = &plan->structure;
    const parhelion_method method = plan->options.method;
    if (method == PARHELION_METHOD_CHOLESKY) {
        plan->may_factor = plan->factors_first = true;
        return structure->planes ? ph_check_grid_fits(plan) : refuse_method(plan);
    }
    if (method == PARHELION_METHOD_MULTIGRID) {
        plan->may_coarsen = true;
        return structure->examined ? PARHELION_OK : refuse_method(plan);
    }
    if (method == PARHELION_METHOD_LSMR || !structure->examined || has_long_lines(&plan->matrix))
        return PARHELION_OK;
    const int32_t most_gathered =
        plan->w.backend->own_memory ? MOST_GATHERED_ON_GPU : MOST_GATHERED_ON_CPU;
    plan->may_coarsen = true;
    plan->may_factor = structure->planes && ph_check_grid_fits(plan) == PARHELION_OK;
    plan->factors_first =
        plan->may_factor && (plan->w.ranks.ranks == 1 || structure->layout.nodes <= most_gathered);
    return PARHELION_OK;
}

static parhelion_status create(parhelion_context *context, const parhelion_lsq_options *options,
                               parhelion_lsq_plan **result) {
    const parhelion_status allocated = PH_ALLOCATE(&context->error, *result, 1);
    PH_TRY(options->shared ? ph_agree(context, allocated) : allocated);
    parhelion_lsq_plan *plan = *result;
    ph_workshop *w = &plan->w;
    plan->options = *options;
    plan->sides = options->layout.rhs.axes == 2 ? options->layout.rhs.shape[1] : 1;
    PH_TRY(ph_workshop_open(w, context, options->shared));
    PH_TRY(ph_partition_agree(&w->ranks, ph_lsq_check_options(&context->error, options)));
    PH_TRY(ph_lsq_partition(plan));
    PH_TRY(ph_matrix_create(w, &options->pattern, &plan->matrix));
    PH_TRY(ph_find_structure(w, &plan->matrix, &plan->structure));
    PH_TRY(take_buffers(plan));
    PH_TRY(choose_methods(plan));
    if (plan->factors_first)
        PH_TRY(ph_prepare_grid(plan));
    ph_workshop_tidy(w);
    return ph_partition_agree(&w->ranks, ph_wait(context));
}

parhelion_status parhelion_lsq_create(parhelion_context *context,
                                      const parhelion_lsq_options *options,
                                      parhelion_lsq_plan **plan) {
    *plan = NULL;
    context->backend->enter(context->queue);
    const parhelion_status status = create(context, options, plan);
    context->backend->leave(context->queue);
    if (status != PARHELION_OK) {
        parhelion_lsq_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

void parhelion_lsq_destroy(parhelion_lsq_plan *plan) {
    if (plan && plan->w.context) {
        plan->w.backend->enter(plan->w.queue);
        ph_lsmr_release(&plan->lsmr);
        ph_release_systems(plan);
        ph_matrix_destroy(&plan->matrix);
        ph_workshop_close(&plan->w);
        plan->w.backend->leave(plan->w.queue);
    }
    free(plan);
}
