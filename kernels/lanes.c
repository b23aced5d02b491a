#include "kernels/lanes.h"

#include "shapes.h"

#include <float.h>

#define FOR_LANES(l, args)                                                                         \
    UNROLL                                                                                         \
    for (int l = 0; l < PH_LANES; l++)                                                             \
        if (l < (args)->lanes)

BODY int64_t column_of(const ph_lane_args *args, int node, int channel) {
    return args->columns[node * args->channels + channel];
}

BODY double *place_of(const ph_lane_args *args, int node, int l) {
    if (args->width == 1)
        return args->by_column + column_of(args, node, args->first_channel + l);
    return args->by_column + column_of(args, node, 0) * args->width + l;
}

BODY double diagonal_of(const ph_lane_args *args, int node) {
    return args->ties[column_of(args, node, args->first_channel)].diagonal + args->damping_squared;
}

/* ---- The matrix ---- */

BODY void link_node(const ph_batch_args *args, int node, double *totals) {
    const ph_graph *graph = &args->graph;
    bool is_rim = false;
    for (int64_t index = graph->starts[node]; index < graph->starts[node + 1]; index++)
        for (int slot = 0; slot < PH_BATCH; slot++) {
            const ph_edge edge = {args->indices[index * PH_BATCH + slot], 0};
            graph->batches[index].edge[slot] = edge;
            is_rim |= edge.node >= graph->nodes;
        }
    if (is_rim && node < graph->nodes / 2)
        totals[0] = PH_MAX(totals[0], node + 1.0);
    else if (is_rim)
        totals[1] = PH_MAX(totals[1], (double)(graph->nodes - node));
}

BODY void raise_sign(int32_t *sign) {
    if (!atomic_load_i32(sign))
        atomic_store_i32(sign, 1);
}

BODY bool is_negative(double value, double diagonal) {
    return value < -64 * DBL_EPSILON * diagonal;
}

BODY void screen_column(const ph_lane_args *args, int column) {
    const ph_tie tie = args->ties[column];
    if (is_negative(tie.mass + args->damping_squared, tie.diagonal) ||
        is_negative(tie.diagonal - tie.mass, tie.diagonal))
        raise_sign(&args->signs->not_dominant);
}

/* Equal channels may have had their terms summed in different orders. Multigrid takes what is
 * negative only by rounding for zero. */
BODY double judged(const ph_lane_args *args, const double *values, const double *diagonals) {
    double chosen = 0;
    UNROLL
    for (int c = 0; c < PH_LANES; c++) {
        if (c >= args->channels)
            continue;
        if (fabs(values[c] - values[0]) > 8 * DBL_EPSILON * fabs(values[0]))
            raise_sign(&args->signs->channels_differ);
        if (is_negative(values[c], diagonals[c]))
            raise_sign(&args->signs->not_dominant);
        chosen = c == args->first_channel ? values[c] : chosen;
    }
    return args->batch_starts ? PH_MAX(chosen, 0.0) : chosen;
}

BODY void assemble_node(const ph_lane_args *args, int node) {
    double values[PH_LANES] = {0}, diagonals[PH_LANES] = {0};
    UNROLL
    for (int c = 0; c < PH_LANES; c++)
        if (c < args->channels) {
            const ph_tie tie = args->ties[column_of(args, node, c)];
            values[c] = tie.mass + args->damping_squared;
            diagonals[c] = tie.diagonal;
        }
    args->masses[node] = judged(args, values, diagonals);
    const int32_t *starts = args->batch_starts;
    const int64_t step = starts ? 1 : args->nodes;
    const int64_t end = starts ? (int64_t)starts[node + 1] * PH_BATCH : args->planes * step;
    for (int64_t slot = starts ? (int64_t)starts[node] * PH_BATCH : node; slot < end;
         slot += step) {
        UNROLL
        for (int c = 0; c < PH_LANES; c++)
            if (c < args->channels)
                values[c] = ph_slot_sum(&args->terms, slot * args->channels + c);
        args->weights[slot] = judged(args, values, diagonals);
    }
}

/* ---- Vectors ---- */

BODY void fetch_node(const ph_lane_args *args, int node) {
    ph_lanes x = {{0}};
    FOR_LANES (l, args)
        x.lane[l] = args->factors.lane[l] * *place_of(args, node, l);
    args->x[node] = x;
}

BODY void put_node(const ph_lane_args *args, int node) {
    const ph_lanes x = args->x[node];
    FOR_LANES (l, args)
        *place_of(args, node, l) = x.lane[l];
}

BODY double probe_at(int node, double diagonal) {
    uint32_t hash = ((uint32_t)node + 1) * 0x9E3779B1U;
    hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
    return diagonal * (1 + (hash ^ hash >> 16) * 0x1p-32);
}

BODY void measure_node(const ph_lane_args *args, int node, double *totals) {
    const double diagonal = diagonal_of(args, node);
    const double inverse = inverse_sqrt_or_zero(diagonal), root = diagonal * inverse;
    ph_lanes x = {{0}}, r = {{0}};
    if (args->x)
        x = args->x[node];
    FOR_LANES (l, args) {
        r.lane[l] = *place_of(args, node, l) - args->damping_squared * x.lane[l];
        const double magnitude = 2 * diagonal * fabs(x.lane[l]) + root * args->factors.lane[l];
        totals[l] += r.lane[l] * r.lane[l];
        totals[PH_LANES + l] += magnitude * magnitude;
    }
    UNROLL
    for (int l = 0; l < PH_LANES; l++) {
        totals[2 * PH_LANES + l] = PH_MAX(totals[2 * PH_LANES + l], x.lane[l]);
        totals[3 * PH_LANES + l] = PH_MAX(totals[3 * PH_LANES + l], -x.lane[l]);
        totals[4 * PH_LANES + l] =
            PH_MAX(totals[4 * PH_LANES + l], fabs(r.lane[l]) * inverse * inverse);
    }
    if (args->probes)
        r.lane[PH_PROBE_LANE] = probe_at(node, diagonal);
    args->r[node] = r;
}

BODY void correct_node(const ph_lane_args *args, int node, double *totals) {
    const ph_lanes change = args->r[node];
    ph_lanes x = args->x[node];
    UNROLL
    for (int l = 0; l < PH_LANES; l++) {
        x.lane[l] += change.lane[l];
        totals[l] = PH_MAX(totals[l], fabs(change.lane[l]));
        totals[PH_LANES + l] = PH_MAX(totals[PH_LANES + l], fabs(x.lane[l]));
    }
    args->x[node] = x;
}

BODY void put_probe_node(const ph_lane_args *args, int node, double *totals) {
    const double u = args->x[node].lane[PH_PROBE_LANE];
    args->by_column[column_of(args, node, args->first_channel)] = u;
    totals[0] += u * probe_at(node, diagonal_of(args, node));
    totals[1] += args->damping_squared * u * u;
}

LINE_REDUCE_KERNEL(link_node, ph_batch_args, 0, 2)
LINE_KERNEL(screen_column, ph_lane_args)
LINE_KERNEL(assemble_node, ph_lane_args)
LINE_KERNEL(fetch_node, ph_lane_args)
LINE_KERNEL(put_node, ph_lane_args)
LINE_REDUCE_KERNEL(measure_node, ph_lane_args, 2 * PH_LANES, 3 * PH_LANES)
LINE_REDUCE_KERNEL(correct_node, ph_lane_args, 0, 2 * PH_LANES)
LINE_REDUCE_KERNEL(put_probe_node, ph_lane_args, 2, 0)

PH_TABLE ph_lanes_kernels ph_lanes_table = {.link = launch_link_node,
                                            .screen = launch_screen_column,
                                            .assemble = launch_assemble_node,
                                            .fetch = launch_fetch_node,
                                            .put = launch_put_node,
                                            .measure = launch_measure_node,
                                            .correct = launch_correct_node,
                                            .put_probe = launch_put_probe_node};
