/* Making, executing and unmaking a plan of the `unmix` task. */
#include "solvers/unmix/plan.h"

#include "solvers/iterate.h"
#include "solvers/spectral/coordinates.h"
#include "solvers/unmix/points.h"
#include "solvers/unmix/simplex.h"

static parhelion_status create(parhelion_context *context, const parhelion_unmix_options *options,
                               parhelion_unmix_plan **result) {
    const parhelion_status allocated = PH_ALLOCATE(&context->error, *result, 1);
    PH_TRY(options->shared ? ph_agree(context, allocated) : allocated);
    parhelion_unmix_plan *plan = *result;
    ph_workshop *w = &plan->w;
    ph_tensor *t = &plan->cube;
    const int count = options->materials;
    const bool finds = !ph_given(&options->layout.given_spectra);
    const double common[] = {count, options->sum_to_one, finds};
    plan->options = *options;
    PH_TRY(ph_workshop_open(w, context, options->shared));
    PH_TRY(ph_partition_agree(&w->ranks, ph_unmix_check_options(&context->error, options)));
    PH_TRY(ph_partition_same(&w->ranks, common, 3,
                             "ranks that share a cube must agree on materials, sum_to_one and "
                             "whether spectra are given"));
    PH_TRY(ph_tensor_create(t, w, "cube", &options->layout.cube, options->precision));
    t->most_bytes = options->tensor_bytes;
    t->spare_bytes = ph_coordinates_bytes(t, count) + (finds ? ph_cloud_bytes(t, count - 1) : 0);
    plan->used = ph_arena_take(&w->host, t->bands, sizeof *plan->used);
    plan->admission.searched = ph_arena_take(&w->host, t->bands, sizeof *plan->admission.searched);
    plan->spectra = ph_arena_take(&w->host, (int64_t)t->bands * count, sizeof *plan->spectra);
    plan->pure_pixels = ph_arena_take(&w->host, count, sizeof *plan->pure_pixels);
    return ph_ready(w);
}

parhelion_status parhelion_unmix_create(parhelion_context *context,
                                        const parhelion_unmix_options *options,
                                        parhelion_unmix_plan **plan) {
    *plan = NULL;
    context->backend->enter(context->queue);
    const parhelion_status status = create(context, options, plan);
    context->backend->leave(context->queue);
    if (status != PARHELION_OK) {
        parhelion_unmix_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

static parhelion_status choose_spectra(parhelion_unmix_plan *plan,
                                       const parhelion_unmix_arrays *arrays) {
    PH_TRY(ph_find_used_bands(plan));
    if (ph_given(&arrays->given_spectra))
        return ph_take_given_spectra(plan, &arrays->given_spectra);
    PH_TRY(ph_find_pure_pixels(&plan->cube, plan->admission, plan->options.materials,
                               plan->pure_pixels));
    return ph_take_pure_spectra(plan);
}

static parhelion_status execute(parhelion_unmix_plan *plan, const parhelion_unmix_arrays *arrays,
                                parhelion_unmix_report *report) {
    ph_workshop *w = &plan->w;
    const double start = ph_seconds();
    PH_TRY(ph_partition_agree(
        &w->ranks, ph_unmix_check_arrays(&w->context->error, arrays, &plan->options.layout)));
    PH_TRY(ph_tensor_load(&plan->cube, &arrays->cube));
    const double loaded = ph_seconds();
    PH_TRY(choose_spectra(plan, arrays));
    PH_TRY(ph_write_spectra(plan, &arrays->spectra));
    ph_arena_reset(&w->scratch);
    const double chosen = ph_seconds();
    const ph_coordinates_problem problem = {.spectra = plan->spectra,
                                            .count = plan->options.materials,
                                            .sum_to_one = plan->options.sum_to_one,
                                            .coordinates = arrays->abundances,
                                            .residual = arrays->residual};
    ph_coordinates_totals totals;
    PH_TRY(ph_find_coordinates(&plan->cube, &problem, &totals));
    double seconds[] = {loaded - start, chosen - loaded, ph_seconds() - chosen};
    PH_TRY(ph_partition_total_up(&w->ranks, PARHELION_OK, seconds, 3, UINT64_MAX));
    *report = (parhelion_unmix_report){
        .error = totals.squares > 0 ? sqrt(totals.residual_squares / totals.squares) : 0,
        .pure_pixels = ph_given(&arrays->given_spectra) ? NULL : plan->pure_pixels,
        .missing_pixels = (int64_t)totals.missing_pixels,
        .streamed_bytes = plan->cube.streamed_bytes,
        .seconds_load = seconds[0],
        .seconds_find = seconds[1],
        .seconds_abundances = seconds[2]};
    return PARHELION_OK;
}

parhelion_status parhelion_unmix_execute(parhelion_unmix_plan *plan,
                                         const parhelion_unmix_arrays *arrays,
                                         parhelion_unmix_report *report) {
    ph_workshop *w = &plan->w;
    const ph_arena_mark mark = ph_arena_here(&w->host);
    *report = (parhelion_unmix_report){0};
    w->backend->enter(w->queue);
    ph_arena_reset(&w->scratch);
    const parhelion_status status = execute(plan, arrays, report);
    w->backend->leave(w->queue);
    ph_arena_rewind(&w->host, mark);
    return status;
}

void parhelion_unmix_destroy(parhelion_unmix_plan *plan) {
    if (plan && plan->w.context) {
        plan->w.backend->enter(plan->w.queue);
        ph_tensor_destroy(&plan->cube);
        ph_workshop_close(&plan->w);
        plan->w.backend->leave(plan->w.queue);
    }
    free(plan);
}
