#include "kernels/values.h"

#include "shapes.h"

#include <float.h>

BODY int64_t place_of(const ph_table_args *args, int row, int l) {
    return row * args->table.row_stride + (args->first + l) * args->table.column_stride;
}

BODY void note_fault(const ph_table_args *args, int row, int l) {
    atomic_max_u64(args->fault, ~(uint64_t)(row * args->table.columns + args->first + l));
}

BODY double scaled(double value, int exponent) {
    return exponent == 0 ? value : ldexp(value, exponent);
}

BODY void take_element(const ph_table_args *args, int row, int l, double *totals) {
    const int64_t place = place_of(args, row, l);
    const double value = args->table.single ? ((const float *)args->table.data)[place]
                                            : ((const double *)args->table.data)[place];
    if (!(fabs(value) <= DBL_MAX))
        note_fault(args, row, l);
    totals[l] = PH_MAX(totals[l], fabs(value));
    if (args->dense)
        args->dense[(int64_t)row * args->width + l] = scaled(value, args->exponents[l]);
}

BODY void take_row(const ph_table_args *args, int row, double *totals) {
    UNROLL
    for (int l = 0; l < PH_LANES; l++)
        if (l < args->width)
            take_element(args, row, l, totals);
}

BODY void give_row(const ph_table_args *args, int row) {
    for (int l = 0; l < args->width; l++) {
        const double held = args->dense[(int64_t)row * args->width + l];
        const double value = scaled(held, -args->exponents[l]);
        if (fabs(value) > (args->table.single ? FLT_MAX : DBL_MAX) && fabs(held) <= DBL_MAX)
            note_fault(args, row, l);
        else if (args->table.single)
            ((float *)args->table.data)[place_of(args, row, l)] = (float)value;
        else
            ((double *)args->table.data)[place_of(args, row, l)] = value;
    }
}

LINE_REDUCE_KERNEL(take_row, ph_table_args, 0, PH_LANES)
LINE_KERNEL(give_row, ph_table_args)

static void take(ph_queue *queue, const ph_table_args *args, double *largest) {
    launch_take_row(queue, args, args->table.rows, largest);
}

/* ---- Symmetry ---- */

BODY void find_row_triangles(const ph_symmetry_args *args, int row, double *totals) {
    for (int64_t entry = args->rows.starts[row]; entry < args->rows.starts[row + 1]; entry++) {
        const int beyond =
            ph_global_index(&args->columns, args->rows.indices[entry]) - args->columns.first - row;
        if (args->halves[2 * entry] != 0 && beyond < 0)
            totals[0] = 1;
        if (args->halves[2 * entry] != 0 && beyond > 0)
            totals[1] = 1;
        if ((float)args->halves[2 * entry] != args->halves[2 * entry])
            totals[2] = 1;
    }
}

/* An entry that cancelled to nearly nothing differs from its mirror image by a rounding of the
 * diagonal. */
BODY void symmetrise_row(const ph_symmetry_args *args, int row, double *totals) {
    const bool has_both = args->signs->lower > 0 && args->signs->upper > 0;
    const double tolerance = args->signs->needs_double > 0 ? 1e-12 : 1e-6;
    const int64_t first = args->rows.starts[row], end = args->rows.starts[row + 1];
    double diagonal = 0, sum = 0;
    for (int64_t entry = first; entry < end; entry++)
        if (args->rows.indices[entry] == row)
            diagonal = args->halves[2 * entry];
    for (int64_t entry = first; entry < end; entry++) {
        const double here = args->halves[2 * entry], there = args->halves[2 * entry + 1];
        const bool is_diagonal = args->rows.indices[entry] == row;
        if (is_diagonal ? here < 0
                        : has_both && fabs(here - there) > tolerance * PH_MAX(fabs(here), diagonal))
            atomic_max_u64(args->fault, ~((uint64_t)row << 32 | (uint64_t)entry));
        sum += args->values[entry] = (here + there) * (has_both || is_diagonal ? 0.5 : 1);
    }
    if (sum < 0 && -sum <= 2 * PH_SINGLE_ROUNDING * diagonal)
        totals[0] = 1;
}

LINE_REDUCE_KERNEL(find_row_triangles, ph_symmetry_args, 0, 3)
LINE_REDUCE_KERNEL(symmetrise_row, ph_symmetry_args, 0, 1)

PH_TABLE ph_values_kernels ph_values_table = {.take = take,
                                              .give = launch_give_row,
                                              .find_triangles = launch_find_row_triangles,
                                              .symmetrise = launch_symmetrise_row};
