/* Compiled without fused multiply-add: the entries s and -s of a row must round its flow alike. */
#include "kernels/residual.h"

#include "kernels/exact_sum.h"

/* `width` is a constant where it is 1. */
#define FOR_SIDES(l, width)                                                                        \
    UNROLL                                                                                         \
    for (int l = 0; l < PH_LANES; l++)                                                             \
        if (l < (width))

/* What rounding leaves of terms that cancel is taken for zero. */
BODY double row_sum(const ph_lines *rows, int first, int end, double rounding) {
    double sum = 0, magnitude = 0;
    for (int entry = first; entry < end; entry++) {
        sum += rows->values[entry];
        magnitude += fabs(rows->values[entry]);
    }
    return fabs(sum) <= PH_MAX(rounding, 0x1p-53 * (end - first)) * magnitude ? 0 : sum;
}

BODY void weigh_row(const ph_residual_args *args, int row) {
    const double *values = args->rows.values;
    const int first = args->rows.starts[row], end = args->rows.starts[row + 1];
    const double sum = row_sum(&args->rows, first, end, 0);
    if (args->weights && end - first > 1) {
        double *weight = args->weights + args->pair_starts[row];
        for (int entry = first; entry < end; entry++)
            for (int other = entry + 1; other < end; other++)
                *weight++ = -values[entry] * values[other];
    }
    args->row_sums[row] = sum;
}

BODY void weigh_normal_row(const ph_residual_args *args, int row) {
    const int first = args->rows.starts[row], end = args->rows.starts[row + 1];
    ph_tie tie = {row_sum(&args->rows, first, end, args->rounding), 0};
    for (int entry = first; entry < end; entry++)
        if (args->rows.indices[entry] == row)
            tie.diagonal = args->rows.values[entry];
    args->ties[row] = tie;
    FOR_SIDES (l, args->width)
        args->g[(int64_t)row * args->width + l] = args->b[(int64_t)row * args->width + l];
    if (!args->weights)
        return;
    for (int pair = args->pair_starts[row + 1] - 1, entry = end - 1; pair >= args->pair_starts[row];
         pair--)
        args->weights[pair] = -args->rows.values[entry--];
}

BODY void sum_column(const ph_residual_args *args, int column, const double *by_row, int width,
                     bool weighs) {
    ph_lanes sum = {{0}}, lost = {{0}};
    ph_tie tie = {0, 0};
    for (int k = args->columns.starts[column], end = args->columns.starts[column + 1]; k < end;
         k++) {
        const int64_t row = args->columns.indices[k];
        const double value = args->rows.values[args->column_entries[k]];
        FOR_SIDES (l, width)
            add_exactly(&sum.lane[l], &lost.lane[l], value * by_row[row * width + l]);
        if (weighs) {
            tie.mass += value * args->row_sums[row];
            tie.diagonal += value * value;
        }
    }
    FOR_SIDES (l, width) {
        args->g[(int64_t)column * width + l] = sum.lane[l] + (args->lost ? 0 : lost.lane[l]);
        if (args->lost)
            args->lost[(int64_t)column * width + l] = lost.lane[l];
    }
    if (weighs)
        args->ties[column] = tie;
}

BODY void weigh_column(const ph_residual_args *args, int column, int width) {
    sum_column(args, column, args->b, width, true);
}

BODY void gather_column(const ph_residual_args *args, int column, int width) {
    sum_column(args, column, args->r, width, false);
}

BODY void subtract_row(const ph_residual_args *args, int row, int width, double *totals) {
    ph_lanes product = {{0}};
    for (int entry = args->rows.starts[row], end = args->rows.starts[row + 1]; entry < end;
         entry++) {
        const double *x = args->x + (int64_t)args->rows.indices[entry] * width;
        FOR_SIDES (l, width)
            product.lane[l] += args->rows.values[entry] * x[l];
    }
    FOR_SIDES (l, width) {
        const double r = (args->b ? args->b[(int64_t)row * width + l] : 0) - product.lane[l];
        args->r[(int64_t)row * width + l] = r;
        totals[l] += r * r;
    }
}

/* In flows, so that the rounding of the diagonal does not tie a floating region down. */
BODY void subtract_normal_row(const ph_residual_args *args, int row, int width, double *totals) {
    const int64_t place = (int64_t)row * width;
    ph_lanes sum = {{0}}, lost = {{0}};
    FOR_SIDES (l, width) {
        sum.lane[l] = args->b[place + l];
        add_exactly(&sum.lane[l], &lost.lane[l], -args->ties[row].mass * args->x[place + l]);
    }
    for (int entry = args->rows.starts[row], end = args->rows.starts[row + 1]; entry < end;
         entry++) {
        const double *x = args->x + (int64_t)args->rows.indices[entry] * width;
        FOR_SIDES (l, width)
            add_exactly(&sum.lane[l], &lost.lane[l],
                        args->rows.values[entry] * (args->x[place + l] - x[l]));
    }
    FOR_SIDES (l, width) {
        const double g = args->g[place + l] = sum.lane[l] + lost.lane[l];
        totals[l] += g * g;
    }
}

#define COLUMN_KERNEL(body)                                                                        \
    BODY void body##_one(const ph_residual_args *args, int column) {                               \
        body(args, column, 1);                                                                     \
    }                                                                                              \
    BODY void body##_any(const ph_residual_args *args, int column) {                               \
        body(args, column, args->width);                                                           \
    }                                                                                              \
    LINE_KERNEL(body##_one, ph_residual_args)                                                      \
    LINE_KERNEL(body##_any, ph_residual_args)                                                      \
    static void launch_##body(ph_queue *queue, const ph_residual_args *args) {                     \
        (args->width == 1 ? launch_##body##_one : launch_##body##_any)(queue, args,                \
                                                                       args->columns.count);       \
    }

#define ROW_KERNEL(body)                                                                           \
    BODY void body##_one(const ph_residual_args *args, int row, double *totals) {                  \
        body(args, row, 1, totals);                                                                \
    }                                                                                              \
    BODY void body##_any(const ph_residual_args *args, int row, double *totals) {                  \
        body(args, row, args->width, totals);                                                      \
    }                                                                                              \
    LINE_REDUCE_KERNEL(body##_one, ph_residual_args, 1, 0)                                         \
    LINE_REDUCE_KERNEL(body##_any, ph_residual_args, PH_LANES, 0)                                  \
    static void launch_##body(ph_queue *queue, const ph_residual_args *args, double *squares) {    \
        (args->width == 1 ? launch_##body##_one : launch_##body##_any)(queue, args,                \
                                                                       args->rows.count, squares); \
    }

LINE_KERNEL(weigh_row, ph_residual_args)
LINE_KERNEL(weigh_normal_row, ph_residual_args)
COLUMN_KERNEL(weigh_column)
COLUMN_KERNEL(gather_column)
ROW_KERNEL(subtract_row)
ROW_KERNEL(subtract_normal_row)

static void weigh(ph_queue *queue, const ph_residual_args *args) {
    (args->normal ? launch_weigh_normal_row : launch_weigh_row)(queue, args, args->rows.count);
    if (!args->normal)
        launch_weigh_column(queue, args);
}

static void subtract(ph_queue *queue, const ph_residual_args *args, double *squares) {
    (args->normal ? launch_subtract_normal_row : launch_subtract_row)(queue, args, squares);
}

PH_TABLE ph_residual_kernels ph_residual_table = {
    .weigh = weigh, .subtract = subtract, .gather = launch_gather_column};
