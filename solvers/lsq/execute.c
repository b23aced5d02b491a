/* Solves the `lsq` task by the fastest method that its values allow. */
#include "solvers/lsq/problem.h"

#include <stdio.h>

ph_iteration ph_start_iteration(const ph_problem *p) {
    const parhelion_lsq_options *options = &p->plan->options;
    const int64_t shorter_side = PH_MIN(options->pattern.rows, options->pattern.columns);
    parhelion_progress limits = {.max_iterations = 200, .tolerance = 1e-8};
    if (p->report->method == PARHELION_METHOD_LSMR)
        limits = (parhelion_progress){.max_iterations = PH_MAX(1000, 50 * shorter_side),
                                      .tolerance = 1e-12};
    /* A'b is then as coarse, and a singular system cannot match its rounding. */
    else if (p->plan->matrix.is_rounded)
        limits.tolerance = 1e-6;
    if (options->max_iterations >= 0)
        limits.max_iterations = options->max_iterations;
    if (options->tolerance >= 0)
        limits.tolerance = options->tolerance;
    return (ph_iteration){.progress = limits, .shared = p->plan->w.ranks.ranks > 1};
}

void ph_report_iteration(const ph_problem *p, const ph_iteration *iteration) {
    p->report->iterations = PH_MAX(p->report->iterations, iteration->progress.iteration);
    if (iteration->stop_reason != PARHELION_CONVERGED)
        p->report->stop_reason = iteration->stop_reason;
}

static parhelion_status prepare_lsmr(parhelion_lsq_plan *plan) {
    const parhelion_status status =
        ph_lsmr_prepare(&plan->lsmr, &plan->w, &plan->matrix, plan->options.damping > 0);
    if (status != PARHELION_OK)
        ph_lsmr_release(&plan->lsmr);
    return status;
}

static parhelion_status solve_by_lsmr(const ph_problem *p) {
    parhelion_lsq_plan *plan = p->plan;
    *p->report = (parhelion_lsq_report){.method = PARHELION_METHOD_LSMR};
    if (!plan->lsmr.w)
        PH_TRY(prepare_lsmr(plan));
    PH_TRY(ph_lsmr_update(&plan->lsmr, plan->options.normal ? p->damping_squared : p->damping));
    for (int64_t side = 0; side < plan->sides; side++) {
        const ph_sides sides = ph_take_sides(p, side, 1);
        ph_iteration iteration = ph_start_iteration(p);
        ph_lsmr_outcome outcome;
        PH_TRY(ph_lsmr_solve(&plan->lsmr,
                             &(ph_lsmr_problem){sides.b, sides.guess, p->largest_entry}, &iteration,
                             &outcome));
        ph_report_iteration(p, &iteration);
        ph_give_sides(p, &sides, plan->lsmr.x, &iteration.progress.residual,
                      &outcome.residual_norm);
        p->report->condition = fmax(p->report->condition, outcome.condition);
    }
    return PARHELION_OK;
}

static parhelion_status try_method(const ph_problem *p, parhelion_method method,
                                   ph_misfit *misfit) {
    *p->report = (parhelion_lsq_report){.method = method};
    PH_TRY(ph_solve_structured(p, misfit));
    if (!*misfit || p->plan->options.method == PARHELION_METHOD_AUTO)
        return PARHELION_OK;
    return PH_FAIL(&p->plan->w.context->error, PARHELION_ERROR_DATA,
                   "%s cannot solve this problem, as %s: use the method auto",
                   method == PARHELION_METHOD_CHOLESKY ? "cholesky" : "multigrid", *misfit);
}

static parhelion_status solve(const ph_problem *p) {
    const parhelion_lsq_plan *plan = p->plan;
    ph_misfit misfit = "no method has been tried";
    if (plan->may_coarsen && !plan->factors_first)
        PH_TRY(try_method(p, PARHELION_METHOD_MULTIGRID, &misfit));
    if (misfit && plan->may_factor)
        PH_TRY(try_method(p, PARHELION_METHOD_CHOLESKY, &misfit));
    return misfit ? solve_by_lsmr(p) : PARHELION_OK;
}

static void describe(const ph_structure *found, parhelion_lsq_report *report) {
    const ph_layout *layout = &found->layout;
    char shape[48] = "M-matrix";
    if (found->planes) {
        const bool is_wide = found->planes == PH_NINE_POINT_PLANES;
        report->structure =
            is_wide ? PARHELION_STRUCTURE_NINE_POINT : PARHELION_STRUCTURE_FIVE_POINT;
        (void)snprintf(shape, sizeof shape, "%d-point grid, %dx%d", is_wide ? 9 : 5,
                       layout->nodes / layout->width, layout->width);
    } else if (report->method == PARHELION_METHOD_MULTIGRID) {
        report->structure = PARHELION_STRUCTURE_M_MATRIX;
    }
    if (report->structure == PARHELION_STRUCTURE_GENERAL || layout->channels == 1)
        (void)snprintf(report->description, sizeof report->description, "%s",
                       report->structure ? shape : "general");
    else
        (void)snprintf(report->description, sizeof report->description, "%s, %d %s channels", shape,
                       layout->channels, layout->interleaved ? "interleaved" : "planar");
}

static parhelion_status execute(ph_problem *p, const parhelion_lsq_arrays *arrays) {
    PH_TRY(ph_take_inputs(p, arrays));
    PH_TRY(solve(p));
    describe(&p->plan->structure, p->report);
    return ph_deliver(p, &arrays->x);
}

parhelion_status parhelion_lsq_execute(parhelion_lsq_plan *plan, const parhelion_lsq_arrays *arrays,
                                       parhelion_lsq_report *report) {
    ph_problem p = {
        .plan = plan, .backend = plan->w.backend, .queue = plan->w.queue, .report = report};
    *report = (parhelion_lsq_report){0};
    p.backend->enter(p.queue);
    const parhelion_status status = execute(&p, arrays);
    p.backend->leave(p.queue);
    return status;
}
