#include "solvers/lsq/lanes.h"

#include <string.h>

/* Of numbers that went through text with 15 digits. */
static const double printed_rounding = 5e-15;

static ph_lsq_totals *device_totals(const ph_lane_solve *s) {
    return &s->p->plan->device_findings->totals;
}

ph_residual_args ph_residual_args_of(const ph_lane_solve *s) {
    const parhelion_lsq_plan *plan = s->p->plan;
    return (ph_residual_args){.rows = plan->matrix.by_row,
                              .columns = plan->matrix.by_column,
                              .column_entries = plan->matrix.column_entries,
                              .normal = plan->options.normal,
                              .rounding =
                                  plan->matrix.is_rounded ? PH_SINGLE_ROUNDING : printed_rounding,
                              .width = s->sides.width,
                              .b = s->sides.b,
                              .x = s->system->x,
                              .r = plan->r,
                              .g = s->system->g,
                              .lost = s->system->lost,
                              .ties = s->system->ties,
                              .row_sums = plan->r,
                              .pair_starts = plan->structure.pairs.starts};
}

void ph_share_with_nodes(const ph_lane_solve *s, double *by_column, int width) {
    const parhelion_lsq_plan *plan = s->p->plan;
    if (s->system->lost && by_column == s->system->g)
        ph_return_exactly(plan->w.context, &plan->matrix.ghosts, by_column, s->system->lost, width);
    else if (!plan->options.normal)
        ph_return_ghosts(plan->w.context, &plan->matrix.ghosts, by_column, width, true);
    ph_update_ghosts(plan->w.context, &s->system->columns, by_column, width);
}

/* `put` replaces only some of the numbers, so the ghosts first get the others. */
static void put_by_column(const ph_lane_solve *s, double *by_column, int width, double *totals) {
    const parhelion_lsq_plan *plan = s->p->plan;
    const ph_lanes_kernels *kernels = s->p->backend->lanes;
    ph_lane_args args = s->args;
    args.by_column = by_column;
    if (totals || args.lanes < args.channels)
        ph_update_ghosts(plan->w.context, &s->system->columns, by_column, width);
    if (totals)
        kernels->put_probe(s->p->queue, &args, args.nodes, totals);
    else
        kernels->put(s->p->queue, &args, args.nodes);
    ph_return_ghosts(plan->w.context, &s->system->columns, by_column, width, false);
    ph_update_ghosts(plan->w.context, &plan->matrix.ghosts, by_column, width);
}

static void measure(const ph_lane_solve *s, ph_lane_args args, ph_lane_measures *totals) {
    args.by_column = s->system->g;
    for (int l = 0; l < args.lanes && !s->p->plan->options.normal; l++)
        args.factors.lane[l] = s->sides.largest_b[ph_side_of(s, l)];
    s->p->backend->lanes->measure(s->p->queue, &args, args.nodes, (double *)totals);
}

void ph_load_lanes(const ph_lane_solve *s, ph_lanes *rhs, bool probes) {
    ph_lane_args args = s->args;
    args.x = NULL;
    args.r = rhs;
    args.probes = probes;
    measure(s, args, &device_totals(s)->at_zero);
}

void ph_measure_lanes(const ph_lane_solve *s) {
    const ph_residual_kernels *kernels = s->p->backend->residual;
    const ph_residual_args args = ph_residual_args_of(s);
    put_by_column(s, s->system->x, args.width, NULL);
    kernels->subtract(s->p->queue, &args, device_totals(s)->squares);
    if (!args.normal)
        kernels->gather(s->p->queue, &args);
    ph_share_with_nodes(s, args.g, args.width);
    measure(s, s->args, &device_totals(s)->now);
}

void ph_measure_probe(const ph_lane_solve *s) {
    ph_residual_args args = ph_residual_args_of(s);
    args.width = 1;
    args.b = NULL;
    args.x = args.g;
    s->p->backend->fill(s->p->queue, args.g, 0,
                        s->system->columns.numbering.own * (int64_t)sizeof *args.g);
    put_by_column(s, args.g, 1, &device_totals(s)->probe_work);
    s->p->backend->residual->subtract(s->p->queue, &args, device_totals(s)->probe_squares);
}

void ph_fetch_guess(const ph_lane_solve *s, ph_lanes *lanes, ph_lanes factors) {
    const ph_system *system = s->system;
    ph_lane_args args = s->args;
    args.x = lanes;
    args.factors = factors;
    args.by_column = system->guess_by_column;
    s->p->backend->lanes->fetch(s->p->queue, &args, args.nodes);
}

#define MAXIMA_OF(field)                                                                           \
    (PH_BITS_OF(ph_lsq_totals, field.measures.highest_x) |                                         \
     PH_BITS_OF(ph_lsq_totals, field.measures.minus_lowest_x) |                                    \
     PH_BITS_OF(ph_lsq_totals, field.largest_step))

parhelion_status ph_total_lanes(ph_lane_solve *s) {
    parhelion_lsq_plan *plan = s->p->plan;
    ph_lsq_totals *totals = &plan->findings->totals;
    double values[sizeof *totals / sizeof(double)];
    const parhelion_status status =
        ph_copy_now(plan->w.context, plan->findings, plan->device_findings, sizeof *plan->findings);
    totals->dropped_pivots = (double)plan->findings->dropped_pivots;
    totals->asked_to_stop = s->iteration.asked_to_stop;
    memcpy(values, totals, sizeof values);
    PH_TRY(ph_partition_total_up(&plan->w.ranks, status, values, sizeof values / sizeof *values,
                                 MAXIMA_OF(at_zero) | MAXIMA_OF(now) |
                                     PH_BITS_OF(ph_lsq_totals, largest_change) |
                                     PH_BITS_OF(ph_lsq_totals, largest_x)));
    memcpy(totals, values, sizeof values);
    s->iteration.stopped = totals->asked_to_stop > 0;
    return PARHELION_OK;
}

double ph_negligible_error(const ph_lane_solve *s, int lane) {
    const double share = fmax(1e-4 * s->iteration.progress.tolerance, 16 * DBL_EPSILON);
    const double largest_entry = s->p->largest_entry;
    return largest_entry > 0 ? share * s->sides.largest_b[ph_side_of(s, lane)] / largest_entry : 0;
}

ph_regions ph_regions_of(const ph_lane_solve *s, void *work, int64_t held,
                         const double *largest_x) {
    parhelion_lsq_plan *plan = s->p->plan;
    uint64_t *sizes = work;
    ph_regions regions = {.context = plan->w.context,
                          .x = s->args.x,
                          .guess = s->system->guess,
                          .parents = (int32_t *)(sizes + held),
                          .sums = (uint64_t *)s->args.r,
                          .sizes = sizes,
                          .count = &plan->device_findings->floating_regions,
                          .all_pixels = plan->structure.layout.nodes};
    for (int l = 0; l < PH_LANES; l++)
        regions.largest_x[l] = largest_x[l] + s->sides.largest_guess[ph_side_of(s, l)];
    if (regions.guess)
        ph_fetch_guess(s, s->system->guess, (ph_lanes){{1, 1, 1, 1}});
    return regions;
}
