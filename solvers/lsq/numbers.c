/* Checks, scales and stores the numbers of the `lsq` task. */
#include "solvers/lsq/problem.h"

#include <inttypes.h>
#include <stdio.h>

/* Numbers within this power of two of 1 stay as they are. */
enum { SAFE_EXPONENT = 40 };

static int scale_for(int exponent) {
    return abs(exponent) <= SAFE_EXPONENT ? 0 : -exponent;
}

static int exponent_of(double magnitude) {
    return magnitude > 0 ? ilogb(magnitude) : 0;
}

static int64_t padded_sides(const parhelion_lsq_plan *plan) {
    return PH_ROUND_UP(plan->sides, PH_LANES);
}

static int64_t first_size_of(const parhelion_lsq_plan *plan, int which) {
    return which == PH_LSQ_VALUES ? 0 : PH_LANES + (which - PH_LSQ_RHS) * padded_sides(plan);
}

static ph_table_args table_args(const ph_problem *p, int which, int64_t first, int width) {
    return (ph_table_args){.table = p->tables[which],
                           .first = first,
                           .width = width,
                           .fault = &p->plan->device_findings->faults[which]};
}

/* ---- Inputs ---- */

static parhelion_status open_tables(ph_problem *p, const parhelion_lsq_arrays *arrays) {
    parhelion_lsq_plan *plan = p->plan;
    for (int which = 0; which < PH_LSQ_ARRAYS; which++)
        PH_TRY(ph_check_against_layout(&plan->w.context->error, ph_lsq_array_name(which),
                                       ph_lsq_array(arrays, which),
                                       ph_lsq_array(&plan->options.layout, which)));
    for (int which = 0; which < PH_LSQ_ARRAYS; which++) {
        const parhelion_array *array = ph_lsq_array(arrays, which);
        if (!ph_given(array))
            continue;
        if (which != PH_LSQ_X)
            ph_stage_in(plan->w.context, &plan->stages[which], array);
        p->tables[which] = (ph_table){.data = ph_staged_data(&plan->stages[which], array),
                                      .single = array->type == PARHELION_FLOAT32,
                                      .rows = (int32_t)array->shape[0],
                                      .columns = array->axes == 2 ? array->shape[1] : 1,
                                      .row_stride = array->strides[0],
                                      .column_stride = array->axes == 2 ? array->strides[1] : 1};
    }
    return PARHELION_OK;
}

static void take_values(const ph_problem *p) {
    ph_table_args args = table_args(p, PH_LSQ_VALUES, 0, 1);
    args.dense = p->plan->matrix.given;
    args.exponents[0] = p->exponent;
    p->backend->values->take(p->queue, &args, p->plan->device_largest);
}

typedef struct position_text {
    char text[64];
} position_text;

static position_text describe_fault(const ph_problem *p, int which) {
    const ph_matrix *matrix = &p->plan->matrix;
    const ph_partition *rows = which == PH_LSQ_VALUES ? &matrix->given_entries
                               : which == PH_LSQ_RHS  ? &matrix->rows
                                                      : &matrix->columns;
    const int64_t element = ph_fault_position(p->plan->findings->faults[which]);
    const int64_t columns = p->tables[which].columns,
                  row = rows->firsts[rows->rank] + element / columns;
    position_text position;
    if (columns > 1)
        (void)snprintf(position.text, sizeof position.text, "[%" PRId64 ", %" PRId64 "]", row,
                       element % columns);
    else
        (void)snprintf(position.text, sizeof position.text, "[%" PRId64 "]", row);
    return position;
}

static parhelion_status fetch_faults(const ph_problem *p) {
    const parhelion_lsq_plan *plan = p->plan;
    ph_error *error = &plan->w.context->error;
    PH_TRY(ph_copy_now(plan->w.context, plan->findings->faults, plan->device_findings->faults,
                       sizeof plan->findings->faults));
    for (int which = 0; which < PH_LSQ_X; which++)
        if (plan->findings->faults[which])
            return PH_FAIL(error, PARHELION_ERROR_DATA, "%s%s is NaN or infinite",
                           ph_lsq_array_name(which), describe_fault(p, which).text);
    if (plan->findings->faults[PH_LSQ_X])
        return PH_FAIL(error, PARHELION_ERROR_DATA, "x%s is too large for %s",
                       describe_fault(p, PH_LSQ_X).text,
                       p->tables[PH_LSQ_X].single ? "float32: use float64" : "float64");
    return PARHELION_OK;
}

static parhelion_status inspect(const ph_problem *p) {
    parhelion_lsq_plan *plan = p->plan;
    const int last = plan->guess ? PH_LSQ_GUESS : PH_LSQ_RHS;
    const int64_t sizes = first_size_of(plan, last + 1);
    p->backend->fill(p->queue, plan->device_findings, 0, sizeof *plan->findings);
    take_values(p);
    for (int which = PH_LSQ_RHS; which <= last; which++)
        for (int64_t first = 0; first < plan->sides; first += PH_LANES) {
            const ph_table_args args =
                table_args(p, which, first, (int)PH_MIN(PH_LANES, plan->sides - first));
            p->backend->values->take(p->queue, &args,
                                     plan->device_largest + first_size_of(plan, which) + first);
        }
    ph_workshop_reduce(&plan->w, plan->device_largest, (int)sizes, PARHELION_MAX);
    p->backend->copy(p->queue, plan->largest, plan->device_largest,
                     sizes * (int64_t)sizeof *plan->largest);
    return ph_partition_agree(&plan->w.ranks, fetch_faults(p));
}

parhelion_status ph_take_inputs(ph_problem *p, const parhelion_lsq_arrays *arrays) {
    parhelion_lsq_plan *plan = p->plan;
    PH_TRY(ph_partition_agree(&plan->w.ranks, open_tables(p, arrays)));
    PH_TRY(inspect(p));
    const bool normal = plan->options.normal;
    const double damping = plan->options.damping;
    const double largest = fmax(plan->largest[0], normal ? damping * damping : damping);
    p->exponent = scale_for(exponent_of(largest)) / 2 * 2;
    p->largest_entry = ldexp(largest, p->exponent);
    p->damping = ldexp(damping, normal ? p->exponent / 2 : p->exponent);
    p->damping_squared = p->damping * p->damping;
    if (p->exponent != 0)
        take_values(p);
    return ph_matrix_update(&plan->w, &plan->matrix, p->exponent);
}

/* The caller's own array serves if it is already in this form. */
static const double *take_columns(const ph_problem *p, int which, const ph_sides *sides,
                                  double *room) {
    ph_table_args args = table_args(p, which, sides->first, sides->width);
    const ph_table *table = &args.table;
    bool serves = table->data && !table->single && table->row_stride == sides->width &&
                  table->column_stride == 1;
    for (int l = 0; l < sides->width; l++) {
        args.exponents[l] = sides->exponents[l] - (which == PH_LSQ_GUESS ? p->exponent : 0);
        serves &= args.exponents[l] == 0;
    }
    if (serves)
        return (const double *)table->data + sides->first;
    args.dense = room;
    p->backend->values->take(p->queue, &args, p->plan->device_findings->unused);
    return room;
}

ph_sides ph_take_sides(const ph_problem *p, int64_t first, int most) {
    const parhelion_lsq_plan *plan = p->plan;
    ph_sides sides = {.first = first, .width = (int)PH_MIN(most, plan->sides - first)};
    for (int l = 0; l < sides.width; l++) {
        const double b = fmax(0, plan->largest[first_size_of(plan, PH_LSQ_RHS) + first + l]);
        const double guess =
            plan->guess ? fmax(0, plan->largest[first_size_of(plan, PH_LSQ_GUESS) + first + l]) : 0;
        const int of_product = exponent_of(guess) + exponent_of(p->largest_entry) - p->exponent;
        const bool guess_leads = guess > 0 && (b == 0 || of_product > exponent_of(b));
        sides.exponents[l] = scale_for(guess_leads ? of_product : exponent_of(b));
        sides.largest_b[l] = ldexp(b, sides.exponents[l]);
        sides.largest_guess[l] = ldexp(guess, sides.exponents[l] - p->exponent);
    }
    sides.b = take_columns(p, PH_LSQ_RHS, &sides, plan->b);
    if (plan->guess)
        sides.guess = take_columns(p, PH_LSQ_GUESS, &sides, plan->guess);
    return sides;
}

/* ---- The result ---- */

// NOLINTNEXTLINE(readability-non-const-parameter): the same arguments serve to take and to give
void ph_give_sides(const ph_problem *p, const ph_sides *sides, double *x, const double *residuals,
                   const double *residual_norms) {
    parhelion_lsq_report *report = p->report;
    ph_table_args args = table_args(p, PH_LSQ_X, sides->first, sides->width);
    args.dense = x;
    for (int l = 0; l < sides->width; l++) {
        args.exponents[l] = sides->exponents[l] - p->exponent;
        report->residual = ph_worse(report->residual, residuals[l]);
        report->residual_norm =
            hypot(report->residual_norm, ldexp(residual_norms[l], -sides->exponents[l]));
    }
    p->backend->values->give(p->queue, &args, args.table.rows);
}

parhelion_status ph_deliver(const ph_problem *p, const parhelion_array *x) {
    ph_stage_out(p->plan->w.context, &p->plan->stages[PH_LSQ_X], x);
    return ph_partition_agree(&p->plan->w.ranks, fetch_faults(p));
}
