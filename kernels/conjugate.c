#include "kernels/conjugate.h"

#include "kernels/edges.h"

BODY void survey(const ph_conjugate_args *args, node_kind kind, int node, double *totals) {
    double diagonal = args->graph.mass[node];
    EACH_BATCH (index, &args->graph, kind, node)
        EACH_SLOT (slot) {
            double weight = 0;
            (void)exact_neighbour(&args->graph, kind, index, slot, &weight);
            diagonal += weight;
        }
    const ph_lanes r = args->r[node];
    EACH_LANE (l)
        totals[l] = PH_MAX(totals[l], fabs(r.lane[l]));
    totals[PH_LANES] = PH_MAX(totals[PH_LANES], diagonal);
}

/* Weights that underflow must not look like cuts. */
BODY float narrowed(double weight, double scale) {
    return weight > 0 ? PH_MAX((float)(weight * scale), PH_FAINTEST) : 0;
}

BODY void narrow(const ph_graph *graph, int node) {
    float diagonal = graph->masses[node] = narrowed(graph->mass[node], graph->scale);
    EACH_BATCH (index, graph, SPARSE_NODE, node) {
        ph_batch batch;
        EACH_SLOT (slot) {
            double weight = 0;
            batch.edge[slot].node = exact_neighbour(graph, SPARSE_NODE, index, slot, &weight);
            diagonal += batch.edge[slot].weight = narrowed(weight, graph->scale);
        }
        graph->batches[index] = batch;
    }
    graph->diagonal[node] = diagonal;
}

BODY void move(const ph_conjugate_args *args, int item, double *totals) {
    const int node = args->graph.lowest + item;
    const ph_floats z = args->z[node];
    ph_floats p = args->p[node];
    ph_lanes x = args->x[node];
    EACH_LANE (l)
        p.lane[l] = z.lane[l] + args->keep_p.lane[l] * p.lane[l];
    EACH_LANE (l) {
        x.lane[l] += args->along_p.lane[l] * p.lane[l];
        totals[l] = PH_MAX(totals[l], x.lane[l]);
        totals[PH_LANES + l] = PH_MAX(totals[PH_LANES + l], -x.lane[l]);
    }
    args->p[node] = p;
    args->x[node] = x;
}

BODY void follow(const ph_conjugate_args *args, node_kind kind, int node, double *totals) {
    const ph_graph *graph = &args->graph;
    const ph_floats own = args->p[node];
    ph_lanes r = args->r[node], flow;
    double diagonal = graph->mass[node];
    EACH_LANE (l)
        flow.lane[l] = diagonal * own.lane[l];
    EACH_BATCH (index, graph, kind, node)
        EACH_SLOT (slot) {
            double weight = 0;
            const ph_floats other = args->p[exact_neighbour(graph, kind, index, slot, &weight)];
            diagonal += weight;
            EACH_LANE (l)
                flow.lane[l] += weight * ((double)own.lane[l] - other.lane[l]);
        }
    const float inverse = inverse_or_zero((float)(diagonal * graph->scale));
    ph_floats rhs;
    EACH_LANE (l) {
        r.lane[l] -= args->along_p.lane[l] * flow.lane[l];
        totals[l] += (r.lane[l] * args->unit) * (r.lane[l] * args->unit);
        totals[PH_LANES + l] = PH_MAX(totals[PH_LANES + l], fabs(r.lane[l]));
        rhs.lane[l] = (float)(r.lane[l] * graph->scale * args->gain.lane[l]) * inverse;
    }
    args->r[node] = r;
    args->rhs[node] = rhs;
}

/* A grid's edge counts at its west or north end, and any other half at each end. */
BODY void project(const ph_conjugate_args *args, node_kind kind, int node, double *totals) {
    const ph_graph *graph = &args->graph;
    const ph_floats z = args->z[node], p = args->p[node];
    const ph_lanes r = args->r[node];
    const double mass = graph->mass[node] * graph->scale;
    EACH_LANE (l) {
        totals[l] += z.lane[l] * (r.lane[l] * graph->scale);
        totals[PH_LANES + l] += mass * z.lane[l] * z.lane[l];
        totals[2 * PH_LANES + l] += mass * z.lane[l] * p.lane[l];
        totals[3 * PH_LANES + l] += p.lane[l] * (r.lane[l] * graph->scale);
        totals[4 * PH_LANES + l] = PH_MAX(totals[4 * PH_LANES + l], fabs((double)z.lane[l]));
    }
    EACH_BATCH (index, graph, kind, node)
        EACH_SLOT (slot) {
            if (kind != SPARSE_NODE && slot < 2)
                continue;
            double weight = 0;
            const int other = exact_neighbour(graph, kind, index, slot, &weight);
            weight *= kind == SPARSE_NODE ? 0.5 : 1;
            const ph_floats other_z = args->z[other], other_p = args->p[other];
            EACH_LANE (l) {
                const double drop = z.lane[l] - other_z.lane[l],
                             flow = weight * graph->scale * drop;
                totals[PH_LANES + l] += flow * drop;
                totals[2 * PH_LANES + l] += flow * (p.lane[l] - other_p.lane[l]);
            }
        }
}

#define NODE_REDUCE_KERNEL(body, sums, maxes)                                                      \
    BODY void body##_grid(const ph_conjugate_args *args, int node, double *totals) {               \
        AT_PIXEL(body, args, node, node, totals);                                                  \
    }                                                                                              \
    BODY void body##_sparse(const ph_conjugate_args *args, int node, double *totals) {             \
        body(args, SPARSE_NODE, node, totals);                                                     \
    }                                                                                              \
    LINE_REDUCE_KERNEL(body##_grid, ph_conjugate_args, sums, maxes)                                \
    LINE_REDUCE_KERNEL(body##_sparse, ph_conjugate_args, sums, maxes)                              \
    static void launch_##body(ph_queue *queue, const ph_conjugate_args *args, int count,           \
                              double *totals) {                                                    \
        (args->graph.width ? launch_##body##_grid : launch_##body##_sparse)(queue, args, count,    \
                                                                            totals);               \
    }

NODE_REDUCE_KERNEL(survey, 0, PH_LANES + 1)
LINE_KERNEL(narrow, ph_graph)
LINE_REDUCE_KERNEL(move, ph_conjugate_args, 0, 2 * PH_LANES)
NODE_REDUCE_KERNEL(follow, PH_LANES, PH_LANES)
NODE_REDUCE_KERNEL(project, 4 * PH_LANES, PH_LANES)

PH_TABLE ph_conjugate_kernels ph_conjugate_table = {.survey = launch_survey,
                                                    .narrow = launch_narrow,
                                                    .move = launch_move,
                                                    .follow = launch_follow,
                                                    .project = launch_project};
