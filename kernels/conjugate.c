#include "kernels/conjugate.h"

#include "kernels/edges.h"

BODY void survey(const ph_conjugate_args *args, int node, double *totals) {
    double diagonal = args->graph.mass[node];
    EACH_SLOT (side) {
        double weight = 0;
        (void)grid_neighbour(&args->graph, OUTER_PIXEL, node, side, &weight);
        diagonal += weight;
    }
    const ph_lanes r = args->r[node];
    EACH_LANE (l)
        totals[l] = PH_MAX(totals[l], fabs(r.lane[l]));
    totals[PH_LANES] = PH_MAX(totals[PH_LANES], diagonal);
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

BODY void follow_at(const ph_conjugate_args *args, node_kind kind, int node, double *totals) {
    const ph_graph *graph = &args->graph;
    const ph_floats own = args->p[node];
    ph_lanes r = args->r[node], flow;
    double diagonal = graph->mass[node];
    EACH_LANE (l)
        flow.lane[l] = diagonal * own.lane[l];
    EACH_SLOT (side) {
        double weight = 0;
        const ph_floats other = args->p[grid_neighbour(graph, kind, node, side, &weight)];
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

/* Each edge counts at its west or north end. */
BODY void project_at(const ph_conjugate_args *args, node_kind kind, int node, double *totals) {
    const ph_graph *graph = &args->graph;
    const ph_floats z = args->z[node], p = args->p[node];
    const ph_lanes r = args->r[node];
    const double mass = graph->mass[node] * graph->scale;
    EACH_LANE (l) {
        totals[l] += z.lane[l] * (r.lane[l] * graph->scale);
        totals[PH_LANES + l] += mass * z.lane[l] * z.lane[l];
        totals[2 * PH_LANES + l] += mass * z.lane[l] * p.lane[l];
        totals[3 * PH_LANES + l] = PH_MAX(totals[3 * PH_LANES + l], fabs((double)z.lane[l]));
    }
    UNROLL
    for (int side = 2; side < PH_BATCH; side++) {
        double weight = 0;
        const int other = grid_neighbour(graph, kind, node, side, &weight);
        const ph_floats other_z = args->z[other], other_p = args->p[other];
        EACH_LANE (l) {
            const double drop = z.lane[l] - other_z.lane[l], flow = weight * graph->scale * drop;
            totals[PH_LANES + l] += flow * drop;
            totals[2 * PH_LANES + l] += flow * (p.lane[l] - other_p.lane[l]);
        }
    }
}

BODY void follow(const ph_conjugate_args *args, int node, double *totals) {
    AT_PIXEL(follow_at, args, node, node, totals);
}

BODY void project(const ph_conjugate_args *args, int node, double *totals) {
    AT_PIXEL(project_at, args, node, node, totals);
}

LINE_REDUCE_KERNEL(survey, ph_conjugate_args, 0, PH_LANES + 1)
LINE_REDUCE_KERNEL(move, ph_conjugate_args, 0, 2 * PH_LANES)
LINE_REDUCE_KERNEL(follow, ph_conjugate_args, PH_LANES, PH_LANES)
LINE_REDUCE_KERNEL(project, ph_conjugate_args, 3 * PH_LANES, PH_LANES)

PH_TABLE ph_conjugate_kernels ph_conjugate_table = {.survey = launch_survey,
                                                    .move = launch_move,
                                                    .follow = launch_follow,
                                                    .project = launch_project};
