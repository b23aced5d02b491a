/* Takes every channel and right-hand side through a grid or a graph solver, some lanes at a time.
 */
#include "solvers/lsq/lanes.h"

static const ph_misfit not_dominant = "A'A is not a diagonally dominant M-matrix";

static bool is_direct(const ph_problem *p) {
    return p->report->method == PARHELION_METHOD_CHOLESKY;
}

static parhelion_status fetch_signs(const ph_problem *p, ph_matrix_signs *signs) {
    parhelion_lsq_plan *plan = p->plan;
    const ph_matrix_signs *own = &plan->findings->signs;
    const parhelion_status status = ph_copy_now(plan->w.context, &plan->findings->signs,
                                                &plan->device_findings->signs, sizeof *own);
    double raised[] = {own->channels_differ, own->not_dominant};
    PH_TRY(ph_partition_total_up(&plan->w.ranks, status, raised, 2, 0));
    *signs = (ph_matrix_signs){raised[0] > 0, raised[1] > 0};
    return PARHELION_OK;
}

/* Most matrices that multigrid cannot take show it in their row sums, and so never need a graph. */
static parhelion_status screen(const ph_problem *p, ph_misfit *misfit) {
    parhelion_lsq_plan *plan = p->plan;
    const ph_ghosts *ghosts = &plan->matrix.ghosts;
    if (!plan->screened_ties)
        PH_KEEP(&plan->w, plan->screened_ties, ph_held_items(ghosts));
    PH_TRY(ph_ready(&plan->w));
    const ph_lane_solve no_sides = {.p = p, .system = &(ph_system){.ties = plan->screened_ties}};
    const ph_residual_args args = ph_residual_args_of(&no_sides);
    p->backend->residual->weigh(p->queue, &args);
    if (!args.normal)
        ph_return_ghosts(plan->w.context, ghosts, &args.ties->mass, 2, true);
    p->backend->lanes->screen(p->queue,
                              &(ph_lane_args){.ties = args.ties,
                                              .damping_squared = p->damping_squared,
                                              .signs = &plan->device_findings->signs},
                              ghosts->numbering.own);
    ph_matrix_signs signs;
    PH_TRY(fetch_signs(p, &signs));
    *misfit = signs.not_dominant ? not_dominant : NULL;
    return PARHELION_OK;
}

static parhelion_status prepare(const ph_problem *p, ph_misfit *misfit) {
    if (is_direct(p))
        return ph_prepare_grid(p->plan);
    PH_TRY(screen(p, misfit));
    if (!*misfit)
        PH_TRY(ph_prepare_graph(p->plan));
    if (!p->plan->may_coarsen)
        *misfit = "some unknown has too many neighbours";
    return PARHELION_OK;
}

/* Brings A'b and the guess to the nodes. With the first sides, so come the matrix's terms. */
static void start_sides(ph_lane_solve *s) {
    const ph_problem *p = s->p;
    ph_system *system = s->system;
    ph_residual_args args = ph_residual_args_of(s);
    const int64_t bytes =
        (int64_t)system->columns.numbering.own * args.width * (int64_t)sizeof(double);
    if (s->sides.first == 0) {
        args.weights = system->terms.items;
        p->backend->residual->weigh(p->queue, &args);
        s->args.terms = ph_route_deliver(p->plan->w.context, &system->terms);
        ph_share_with_nodes(s, &args.ties->mass, 2);
    } else if (args.normal) {
        p->backend->copy(p->queue, args.g, args.b, bytes);
    } else {
        args.r = (double *)args.b;
        p->backend->residual->gather(p->queue, &args);
    }
    ph_share_with_nodes(s, args.g, args.width);
    if (s->sides.guess) {
        p->backend->copy(p->queue, system->guess_by_column, s->sides.guess, bytes);
        ph_update_ghosts(p->plan->w.context, &system->columns, system->guess_by_column, args.width);
    }
}

static void assemble(ph_lane_solve *s, int channel) {
    s->args.first_channel = channel;
    s->p->backend->lanes->assemble(s->p->queue, &s->args, s->args.nodes);
    s->new_matrix = true;
}

/* Channels that are not yet solved are zero, so the residual of each step leaves their A'b. */
static parhelion_status solve_channels(ph_lane_solve *s, int most_lanes, bool separate) {
    const ph_problem *p = s->p;
    const ph_lsq_totals *totals = &p->plan->findings->totals;
    const int channels = s->args.channels, width = s->sides.width;
    const int together = separate ? 1 : PH_MIN(channels, most_lanes);
    double squared[PH_LANES] = {0}, rhs_squared[PH_LANES] = {0}, residuals[PH_LANES],
           norms[PH_LANES];
    if (together < channels)
        p->backend->fill(p->queue, s->system->x, 0,
                         s->system->columns.numbering.own * (int64_t)sizeof(double));
    for (int channel = 0; channel < channels; channel += together) {
        if (separate && (channel > 0 || s->sides.first > 0))
            assemble(s, channel);
        s->args.first_channel = channel;
        s->args.width = width;
        s->args.lanes = channels > 1 ? PH_MIN(together, channels - channel) : width;
        s->iteration = ph_start_iteration(p);
        PH_TRY(is_direct(p) ? ph_solve_grid(s) : ph_solve_graph(s));
        if (s->misfit)
            return PARHELION_OK;
        s->new_matrix = false;
        ph_report_iteration(p, &s->iteration);
        for (int l = 0; l < s->args.lanes; l++) {
            squared[ph_side_of(s, l)] += totals->now.measures.residual_squared[l];
            rhs_squared[ph_side_of(s, l)] += totals->at_zero.measures.residual_squared[l];
        }
    }
    for (int side = 0; side < width; side++) {
        residuals[side] = ph_relative_residual(squared[side], rhs_squared[side]);
        norms[side] = sqrt(p->plan->options.normal ? squared[side] : totals->squares[side]);
    }
    ph_give_sides(p, &s->sides, s->system->x, residuals, norms);
    return PARHELION_OK;
}

parhelion_status ph_solve_structured(const ph_problem *p, ph_misfit *misfit) {
    parhelion_lsq_plan *plan = p->plan;
    ph_system *system = is_direct(p) ? &plan->grid : &plan->graph;
    *misfit = NULL;
    if (!system->ready)
        PH_TRY(prepare(p, misfit));
    ph_lane_solve s = {.p = p, .system = system, .args = system->args, .misfit = *misfit};
    const int most_lanes = is_direct(p) ? PH_PROBE_LANE : PH_LANES;
    ph_matrix_signs signs = {0};
    s.args.damping_squared = p->damping_squared;
    for (int64_t first = 0; first < plan->sides && !s.misfit; first += s.sides.width) {
        s.sides = ph_take_sides(p, first, s.args.channels > 1 ? 1 : most_lanes);
        start_sides(&s);
        if (first == 0) {
            assemble(&s, 0);
            PH_TRY(fetch_signs(p, &signs));
            s.dominant = !signs.not_dominant;
        }
        if (s.dominant || is_direct(p))
            PH_TRY(solve_channels(&s, most_lanes, signs.channels_differ));
        else
            s.misfit = not_dominant;
    }
    *misfit = s.misfit;
    return PARHELION_OK;
}
