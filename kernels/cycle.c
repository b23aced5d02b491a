/* The K-cycle of Notay and Vassilevski (2008), for aggregates. */
#include "kernels/cycle.h"

#include "kernels/edges.h"

/* A node's row of A times a vector. Returns the row's diagonal. */
BODY float multiply_row(const ph_graph *graph, node_kind kind, int node, const ph_floats *x,
                        ph_floats *flow) {
    const ph_floats own = x[node];
    float diagonal = mass_of(graph, kind, node);
    EACH_LANE (l)
        flow->lane[l] = diagonal * own.lane[l];
    EACH_BATCH (index, graph, kind, node) {
        const ph_batch batch = batch_at(graph, kind, index);
        EACH_SLOT (slot) {
            const ph_edge edge = batch.edge[slot];
            const ph_floats other = x[edge.node];
            diagonal += edge.weight;
            EACH_LANE (l)
                flow->lane[l] += edge.weight * (own.lane[l] - other.lane[l]);
        }
    }
    return kind == SPARSE_NODE && !TEAMS_SHARE_WORK ? graph->diagonal[node] : diagonal;
}

BODY void presmooth(const ph_sweep_args *args, node_kind kind, int node) {
    ph_floats result = args->in[node], flow;
    const float diagonal = multiply_row(&args->graph, kind, node, args->in, &flow);
    const float sum = args->damping[0] + args->damping[1];
    const float product = args->damping[0] * args->damping[1] * inverse_or_zero(diagonal);
    EACH_LANE (l)
        result.lane[l] = sum * result.lane[l] - product * flow.lane[l];
    args->out[node] = result;
}

BODY void smooth(const ph_sweep_args *args, node_kind kind, int node) {
    const ph_floats rhs = args->rhs[node];
    ph_floats result = args->in[node], flow;
    const float inverse = inverse_or_zero(multiply_row(&args->graph, kind, node, args->in, &flow));
    EACH_LANE (l)
        result.lane[l] += args->damping[0] * (rhs.lane[l] - inverse * flow.lane[l]);
    args->out[node] = result;
}

BODY void residual(const ph_sweep_args *args, node_kind kind, int node) {
    ph_floats result = args->rhs[node], flow;
    const float diagonal = multiply_row(&args->graph, kind, node, args->in, &flow);
    EACH_LANE (l)
        result.lane[l] = diagonal * result.lane[l] - args->damping[0] * flow.lane[l];
    args->out[node] = result;
}

SWEEP_KERNEL(presmooth, ph_sweep_args)
SWEEP_KERNEL(smooth, ph_sweep_args)
SWEEP_KERNEL(residual, ph_sweep_args)

/* ---- Between levels ---- */

/* A CPU overlaps the loads by itself. */
enum { MEMBERS_IN_FLIGHT = TEAMS_SHARE_WORK ? PH_BATCH : 1 };

BODY void restrict_to_coarse(const ph_transfer_args *args, int aggregate) {
    const int end = args->member_starts[aggregate + 1];
    const float inverse = inverse_or_zero(args->coarse_diagonal[aggregate]);
    ph_floats sum = {{0}};
    for (int first = args->member_starts[aggregate]; first < end; first += MEMBERS_IN_FLIGHT)
        UNROLL
    for (int slot = 0; slot < MEMBERS_IN_FLIGHT; slot++) {
        const ph_floats term = args->fine[args->members[PH_MIN(first + slot, end - 1)]];
        const float share = first + slot < end ? inverse : 0;
        EACH_LANE (l)
            sum.lane[l] += share * term.lane[l];
    }
    args->coarse_rhs[aggregate] = sum;
}

BODY void prolong(const ph_transfer_args *args, int node) {
    const ph_solution *coarse = &args->coarse;
    const int aggregate = args->aggregate ? args->aggregate[node] : node;
    ph_floats sum = {{0}};
    if (args->smoothed)
        sum = args->smoothed[node];
    EACH_LANE (l)
        sum.lane[l] *= args->damping;
    if (aggregate >= 0) {
        const ph_floats c = coarse->c[aggregate];
        const ph_floats d = (coarse->d ? coarse->d : coarse->c)[aggregate];
        ph_floats along_c = {{1, 1, 1, 1}}, along_d = {{0}};
        if (coarse->steps) {
            along_c = coarse->steps->along_c;
            along_d = coarse->steps->along_d;
        }
        EACH_LANE (l)
            sum.lane[l] += along_c.lane[l] * c.lane[l] + along_d.lane[l] * d.lane[l];
    }
    args->fine[node] = sum;
}

LINE_KERNEL(restrict_to_coarse, ph_transfer_args)
LINE_KERNEL(prolong, ph_transfer_args)

/* ---- The inner steps. Energies are summed edge by edge, so that nothing cancels. ---- */

BODY void add_step_sums(const ph_sweep_args *args, int node, bool is_second, double *totals) {
    const ph_graph *graph = &args->graph;
    const ph_floats own = args->in[node], rhs = args->rhs[node];
    const ph_floats own_earlier = is_second ? args->earlier[node] : own;
    const float mass = graph->masses[node], diagonal = graph->diagonal[node];
    ph_floats flow, energy, shared_energy;
    EACH_LANE (l) {
        flow.lane[l] = mass * own.lane[l];
        energy.lane[l] = flow.lane[l] * own.lane[l];
        shared_energy.lane[l] = flow.lane[l] * own_earlier.lane[l];
    }
    EACH_BATCH (index, graph, SPARSE_NODE, node) {
        const ph_batch batch = batch_at(graph, SPARSE_NODE, index);
        EACH_SLOT (slot) {
            const ph_edge edge = batch.edge[slot];
            const ph_floats other = args->in[edge.node];
            const ph_floats other_earlier = is_second ? args->earlier[edge.node] : other;
            EACH_LANE (l) {
                const float drop = own.lane[l] - other.lane[l], half = 0.5F * edge.weight * drop;
                flow.lane[l] += edge.weight * drop;
                energy.lane[l] += half * drop;
                shared_energy.lane[l] += half * (own_earlier.lane[l] - other_earlier.lane[l]);
            }
        }
    }
    const float inverse = inverse_or_zero(diagonal);
    EACH_LANE (l) {
        totals[l] += diagonal * rhs.lane[l] * own.lane[l];
        totals[PH_LANES + l] += energy.lane[l];
        if (is_second)
            totals[2 * PH_LANES + l] += shared_energy.lane[l];
        flow.lane[l] *= inverse;
    }
    if (!is_second)
        args->out[node] = flow;
}

BODY void sum_first(const ph_sweep_args *args, int node, double *totals) {
    add_step_sums(args, node, false, totals);
}

BODY void sum_second(const ph_sweep_args *args, int node, double *totals) {
    add_step_sums(args, node, true, totals);
}

typedef struct weighing {
    ph_inner_steps *steps;
    int count;
} weighing;

BODY void weigh_lane(const weighing *args, int l) {
    ph_inner_steps *steps = args->steps;
    const double inverse = steps->c_a_c[l] > 0 ? 1 / steps->c_a_c[l] : 0;
    double along_c = steps->c_r[l] * inverse, along_d = 0;
    if (args->count == 2) {
        /* A d that repeats c leaves only rounding here. */
        const double energy = steps->d_a_d[l] - steps->d_a_c[l] * steps->d_a_c[l] * inverse;
        along_d = energy > 1e-5 * steps->d_a_d[l] ? steps->d_r[l] / energy : 0;
        along_c -= along_d * steps->d_a_c[l] * inverse;
    }
    steps->along_c.lane[l] = (float)along_c;
    steps->along_d.lane[l] = (float)along_d;
}

BODY void step_node(const ph_sweep_args *args, int node) {
    const ph_floats along = args->steps->along_c, change = args->in[node];
    ph_floats rhs = args->rhs[node];
    EACH_LANE (l)
        rhs.lane[l] -= along.lane[l] * change.lane[l];
    args->rhs[node] = rhs;
}

LINE_REDUCE_KERNEL(sum_first, ph_sweep_args, PH_FIRST_STEP_SUMS, 0)
LINE_REDUCE_KERNEL(sum_second, ph_sweep_args, PH_SECOND_STEP_SUMS, 0)
LINE_KERNEL(weigh_lane, weighing)
LINE_KERNEL(step_node, ph_sweep_args)

static void first_sums(ph_queue *queue, const ph_sweep_args *args) {
    launch_sum_first(queue, args, args->graph.nodes, args->steps->c_r);
}

static void second_sums(ph_queue *queue, const ph_sweep_args *args) {
    launch_sum_second(queue, args, args->graph.nodes, args->steps->d_r);
}

static void weigh_steps(ph_queue *queue, ph_inner_steps *steps, int count) {
    const weighing args = {steps, count};
    launch_weigh_lane(queue, &args, PH_LANES);
}

static void take_first_step(ph_queue *queue, const ph_sweep_args *args) {
    launch_step_node(queue, args, args->graph.nodes);
}

/* ---- The coarsest level: two triangular products, with a team for each row ---- */

enum { ROW_PARTS = TEAMS_SHARE_WORK ? 2 * TILE : 2 };

/* The first product is the one that has a diagonal to multiply back in. */
BODY void multiply_dense_row(ph_team *team, const ph_dense_args *args, int row, int part) {
    (void)part;
    const float *entries = args->inverse + (int64_t)row * args->nodes;
    const int first = args->diagonal ? 0 : row, end = args->diagonal ? row + 1 : args->nodes;
    TEAM_FOR (team, p, ROW_PARTS) {
        ph_floats sum = {{0}};
        for (int batch = first + p; batch < end; batch += PH_BATCH * ROW_PARTS)
            EACH_SLOT (slot) {
                const int wanted = batch + slot * ROW_PARTS, k = PH_MIN(wanted, end - 1);
                const float entry = entries[k] * (args->diagonal ? args->diagonal[k] : 1);
                const ph_floats term = args->in[k];
                EACH_LANE (l)
                    sum.lane[l] += (wanted < end ? entry : 0) * term.lane[l];
            }
        EACH_LANE (l)
            team->scratch[p + l * (ROW_PARTS + 1)] = sum.lane[l];
    }
    team_barrier(team);
    TEAM_FOR (team, l, PH_LANES)
        args->out[row].lane[l] = (float)serial_sum(team->scratch + l * (ROW_PARTS + 1), ROW_PARTS);
}

TEAM_KERNEL(multiply_dense_row, ph_dense_args, ROW_PARTS)

static void solve_dense(ph_queue *queue, const ph_dense_args *args, ph_floats *work) {
    const ph_teams teams = ph_teams_of(args->nodes, 1, PH_LANES * (ROW_PARTS + 1), 0);
    const ph_dense_args forward = {args->nodes, args->inverse, args->diagonal, args->in, work};
    const ph_dense_args backward = {args->nodes, args->inverse, NULL, work, args->out};
    launch_multiply_dense_row(queue, &forward, teams);
    launch_multiply_dense_row(queue, &backward, teams);
}

PH_TABLE ph_cycle_kernels ph_cycle_table = {.presmooth = launch_presmooth,
                                            .smooth = launch_smooth,
                                            .residual = launch_residual,
                                            .restrict_to_coarse = launch_restrict_to_coarse,
                                            .prolong = launch_prolong,
                                            .first_sums = first_sums,
                                            .second_sums = second_sums,
                                            .weigh_steps = weigh_steps,
                                            .take_first_step = take_first_step,
                                            .solve_dense = solve_dense};
