/* What the `lsq` task accepts. */
#include "solvers/lsq/plan.h"
#include "solvers/sparse/intake.h"

#include <inttypes.h>
#include <string.h>

/* Its square must be finite. */
static const double largest_damping = 1e150;

parhelion_lsq_options parhelion_lsq_defaults(void) {
    return (parhelion_lsq_options){.tolerance = -1, .max_iterations = -1};
}

const char *ph_lsq_array_name(int which) {
    static const char *const names[] = {"values", "rhs", "guess", "x"};
    return names[which];
}

const parhelion_array *ph_lsq_array(const parhelion_lsq_arrays *arrays, int which) {
    const parhelion_array *all[] = {&arrays->values, &arrays->rhs, &arrays->guess, &arrays->x};
    return all[which];
}

static parhelion_status check_array(ph_error *error, const parhelion_lsq_options *options,
                                    int which) {
    const parhelion_lsq_arrays *layout = &options->layout;
    const parhelion_array *array = ph_lsq_array(layout, which), *rhs = &layout->rhs;
    const char *name = ph_lsq_array_name(which);
    if (which == PH_LSQ_GUESS && !ph_given(array))
        return PARHELION_OK;
    if (!ph_is_real(array))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "%s must be a float32 or float64 array",
                       name);
    PH_TRY(ph_check_descriptor(error, name, array));
    const int64_t entries = options->pattern.indices.shape[0];
    if (which == PH_LSQ_VALUES && (array->axes != 1 || array->shape[0] != entries))
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "values has the shape %s, but the pattern has %" PRId64 " indices",
                       ph_describe_shape(array).text, entries);
    if (array->axes < 1 || array->axes > 2 || (array->axes == 2 && array->shape[1] > INT32_MAX / 4))
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "%s has the shape %s, but must have one axis, or a second shorter than 2^29",
                       name, ph_describe_shape(array).text);
    if (which > PH_LSQ_RHS &&
        (array->axes != rhs->axes || (rhs->axes == 2 && array->shape[1] != rhs->shape[1])))
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "%s has the shape %s and rhs %s, but they must have the same columns", name,
                       ph_describe_shape(array).text, ph_describe_shape(rhs).text);
    return PARHELION_OK;
}

parhelion_status ph_lsq_check_options(ph_error *error, const parhelion_lsq_options *options) {
    const parhelion_lsq_arrays *layout = &options->layout;
    if ((unsigned)options->method > PARHELION_METHOD_LSMR)
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "lsq has no method %d",
                       (int)options->method);
    if (!(options->damping >= 0 && options->damping <= largest_damping))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "damping is %g, but must be from 0 to %g",
                       options->damping, largest_damping);
    if (!isfinite(options->tolerance))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT, "tolerance must be finite");
    PH_TRY(ph_check_pattern(error, &options->pattern));
    if (options->normal && options->pattern.rows != options->pattern.columns)
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "the matrix cannot be A'A: it is %" PRId64 "x%" PRId64 ", and not square",
                       options->pattern.rows, options->pattern.columns);
    for (int which = 0; which < PH_LSQ_ARRAYS; which++)
        PH_TRY(check_array(error, options, which));
    if (ph_given(&layout->guess) && layout->guess.shape[0] != layout->x.shape[0])
        return PH_FAIL(error, PARHELION_ERROR_DATA,
                       "guess has %" PRId64 " rows, but x has %" PRId64, layout->guess.shape[0],
                       layout->x.shape[0]);
    if (!ph_is_dense(&layout->x))
        return PH_FAIL(error, PARHELION_ERROR_ARGUMENT,
                       "x must be dense, in any order of its axes");
    return PARHELION_OK;
}

/* Ranks that disagreed would take different steps, and wait for each other for ever. */
static parhelion_status check_agreement(const parhelion_lsq_plan *plan) {
    const parhelion_lsq_options *options = &plan->options;
    const double mine[] = {(double)options->pattern.rows,
                           (double)options->pattern.columns,
                           options->pattern.by_columns,
                           (double)plan->sides,
                           options->layout.values.type,
                           ph_given(&options->layout.guess),
                           options->normal,
                           options->damping,
                           options->method,
                           options->tolerance,
                           (double)options->max_iterations};
    return ph_partition_same(
        &plan->w.ranks, mine, sizeof mine / sizeof *mine,
        "ranks that share a problem must agree on its sizes and options, on the "
        "type of its values, and on having a guess");
}

static parhelion_status deal(parhelion_lsq_plan *plan, int which, int64_t expected,
                             ph_partition *partition) {
    PH_TRY(ph_partition_create(plan->w.context, plan->options.shared, partition));
    PH_TRY(ph_partition_deal(partition, PARHELION_OK,
                             ph_lsq_array(&plan->options.layout, which)->shape[0]));
    if (ph_partition_total(partition) == expected)
        return PARHELION_OK;
    return PH_FAIL(&plan->w.context->error, PARHELION_ERROR_DATA,
                   "%s has %" PRId64 " rows, but the matrix has %" PRId64 " %s",
                   ph_lsq_array_name(which), ph_partition_total(partition), expected,
                   which == PH_LSQ_RHS ? "rows" : "columns");
}

parhelion_status ph_lsq_partition(parhelion_lsq_plan *plan) {
    ph_matrix *matrix = &plan->matrix;
    PH_TRY(check_agreement(plan));
    PH_TRY(deal(plan, PH_LSQ_RHS, plan->options.pattern.rows, &matrix->rows));
    PH_TRY(deal(plan, PH_LSQ_X, plan->options.pattern.columns, &matrix->columns));
    matrix->symmetric = plan->options.normal;
    if (matrix->symmetric && memcmp(matrix->rows.firsts, matrix->columns.firsts,
                                    sizeof(int64_t) * (size_t)matrix->rows.ranks) != 0)
        return PH_FAIL(&plan->w.context->error, PARHELION_ERROR_ARGUMENT,
                       "with normal equations, each rank must hold the same rows of rhs as of x");
    return PARHELION_OK;
}
