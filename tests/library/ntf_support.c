#include "ntf_support.h"

#include <math.h>
#include <string.h>

int64_t entries_of(const cp_model *model) {
    int64_t entries = 1;
    for (int axis = 0; axis < model->axes; axis++)
        entries *= model->shape[axis];
    return entries;
}

cp_model planted_model(int axes, const int64_t *shape, int rank) {
    cp_model model = {.axes = axes, .rank = rank, .weights = random_doubles(rank, 1, 2)};
    for (int axis = 0; axis < axes; axis++) {
        model.shape[axis] = shape[axis];
        model.factors[axis] = random_doubles(shape[axis] * rank, 0, 1);
        for (int64_t i = 0; i < shape[axis] * rank; i++)
            model.factors[axis][i] = pow(model.factors[axis][i], 3);
    }
    return model;
}

static double entry_of(const cp_model *model, int64_t index) {
    const double *rows[PARHELION_MAX_AXES];
    for (int axis = model->axes - 1; axis >= 0; index /= model->shape[axis--])
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a model has few axes
        rows[axis] = model->factors[axis] + index % model->shape[axis] * model->rank;
    double sum = 0;
    for (int r = 0; r < model->rank; r++) {
        double term = model->weights[r];
        for (int axis = 0; axis < model->axes; axis++)
            term *= rows[axis][r];
        sum += term;
    }
    return sum;
}

/* Rounded to float32, so that both precisions hold the same numbers. */
double *tensor_of(const cp_model *model, double noise) {
    double *tensor = doubles(entries_of(model));
    for (int64_t i = 0; i < entries_of(model); i++)
        tensor[i] = (float)(entry_of(model, i) + uniform(-noise, noise));
    return tensor;
}

double error_of(const cp_model *model, const double *tensor) {
    double squares = 0, differences = 0;
    for (int64_t i = 0; i < entries_of(model); i++) {
        const double difference = tensor[i] - entry_of(model, i);
        squares += isnan(difference) ? 0 : tensor[i] * tensor[i];
        differences += isnan(difference) ? 0 : difference * difference;
    }
    return sqrt(differences / (squares > 0 ? squares : 1));
}

static double column_product(const cp_model *a, int r, const cp_model *b, int q, int axis) {
    double sum = 0;
    for (int64_t i = 0; i < a->shape[axis]; i++) {
        const double term = a->factors[axis][i * a->rank + r] * b->factors[axis][i * b->rank + q];
        sum += isnan(term) ? 0 : term;
    }
    return sum;
}

double likeness(const cp_model *a, const cp_model *b) {
    double worst = 1;
    for (int r = 0; r < a->rank; r++) {
        double best = 0;
        for (int q = 0; q < b->rank; q++) {
            double product = 1;
            for (int axis = 0; axis < a->axes; axis++)
                product *=
                    column_product(a, r, b, q, axis) /
                    sqrt(column_product(a, r, a, r, axis) * column_product(b, q, b, q, axis));
            best = fmax(best, product);
        }
        worst = fmin(worst, best);
    }
    return worst;
}

/* With three ranks or more, the second has no rows. */
static parhelion_range own_rows(int64_t rows) {
    if (!test_ranks || test_ranks->size < 3)
        return test_ranks ? parhelion_share(rows, test_ranks->rank, test_ranks->size)
                          : (parhelion_range){0, rows};
    const int rank = test_ranks->rank;
    const parhelion_range share = parhelion_share(rows, rank - (rank > 1), test_ranks->size - 1);
    return (parhelion_range){share.first, rank == 1 ? 0 : share.count};
}

static parhelion_array factor_array(double *whole, const cp_model *shape, int axis, int rank) {
    const parhelion_range rows =
        axis ? (parhelion_range){0, shape->shape[axis]} : own_rows(shape->shape[0]);
    parhelion_array array = parhelion_dense(whole + rows.first * rank, PARHELION_FLOAT64,
                                            PARHELION_HOST, 2, (int64_t[]){rows.count, rank});
    array.offset[0] = rows.first;
    return array;
}

parhelion_ntf_options ntf_options_of(const cp_model *shape, const double *tensor, int rank,
                                     parhelion_type precision) {
    parhelion_ntf_options options = parhelion_ntf_defaults();
    parhelion_array *array = &options.layout.tensor.array;
    const parhelion_range rows = own_rows(shape->shape[0]);
    *array = parhelion_dense((double *)tensor, PARHELION_FLOAT64, PARHELION_HOST, shape->axes,
                             shape->shape);
    array->data = (double *)tensor + rows.first * array->strides[0];
    array->shape[0] = rows.count;
    options.shared = true;
    options.rank = rank;
    options.precision = precision;
    for (int axis = 0; axis < shape->axes; axis++)
        options.layout.factors[axis] =
            factor_array(doubles(shape->shape[axis] * rank), shape, axis, rank);
    options.layout.weights =
        parhelion_dense(doubles(rank), PARHELION_FLOAT64, PARHELION_HOST, 1, (int64_t[]){rank});
    return options;
}

void start_from(parhelion_ntf_options *options, const cp_model *model, int axis) {
    options->layout.start[axis] = factor_array(model->factors[axis], model, axis, model->rank);
    options->layout.start_weights = options->layout.weights;
    options->layout.start_weights.data = model->weights;
}

static double *copy_of(const double *values, int64_t count) {
    return count > 0 ? memcpy(doubles(count), values, sizeof *values * (size_t)count) : NULL;
}

static cp_model gather_model(const parhelion_ntf_options *options) {
    const parhelion_ntf_arrays *arrays = &options->layout;
    cp_model model = {arrays->tensor.array.axes, options->rank,
                      .weights = copy_of(arrays->weights.data, options->rank)};
    double rows = (double)arrays->factors[0].shape[0];
    if (test_ranks)
        assert_ok(test_ranks->all_reduce(test_ranks, &rows, 1, PARHELION_SUM));
    for (int axis = 0; axis < model.axes; axis++) {
        const parhelion_array *factor = &arrays->factors[axis];
        model.shape[axis] = axis ? factor->shape[0] : (int64_t)rows;
        model.factors[axis] = copy_of((double *)factor->data - factor->offset[0] * model.rank,
                                      model.shape[axis] * model.rank);
    }
    if (test_ranks)
        assert_ok(test_ranks->all_reduce(test_ranks, model.factors[0], model.shape[0] * model.rank,
                                         PARHELION_SUM));
    return model;
}

ntf_result try_ntf(const parhelion_ntf_options *options) {
    parhelion_ntf_plan *plan = NULL;
    ntf_result result = {.status = parhelion_ntf_create(context, options, &plan)};
    if (result.status == PARHELION_OK)
        result.status = parhelion_ntf_execute(plan, &options->layout, &result.report);
    if (result.status == PARHELION_OK) {
        result.report.history = copy_of(result.report.history, result.report.iterations);
        result.model = gather_model(options);
    }
    parhelion_ntf_destroy(plan);
    return result;
}

ntf_result fit_ntf(const parhelion_ntf_options *options, const double *tensor) {
    const ntf_result result = try_ntf(options);
    const cp_model *model = &result.model;
    assert_ok(result.status);
    const double error = error_of(model, tensor);
    assert_near(&result.report.error, &error, 1, 1e-6 * error + 1e-14);
    for (int axis = 0; axis < model->axes; axis++) {
        for (int r = 0; r < model->rank; r++)
            assert_true(fabs(column_product(model, r, model, r, axis) - 1) < 1e-5 ||
                        model->weights[r] == 0);
        for (int64_t i = 0; i < model->shape[axis] * model->rank; i++)
            assert_false(model->factors[axis][i] < 0);
    }
    for (int64_t i = 1; i < result.report.iterations; i++)
        assert_true(result.report.history[i] <= result.report.history[i - 1]);
    return result;
}
