#include "ntf_cases.h"

#include "ntf_support.h"

#include <math.h>

static const int64_t cube[] = {13, 11, 9};

static parhelion_type precision_of(int trial) {
    return trial % 2 ? PARHELION_FLOAT64 : PARHELION_FLOAT32;
}

static void punch_holes(double *tensor, int64_t count, double share) {
    for (int64_t i = 0; i < count; i++)
        tensor[i] = chance(share) ? NAN : tensor[i];
}

static void assert_same_model(const cp_model *a, const cp_model *b, double tolerance) {
    for (int axis = 0; axis < a->axes; axis++)
        assert_near(a->factors[axis], b->factors[axis], a->shape[axis] * a->rank, tolerance);
}

static void any_shape_reports_its_true_error(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(100); trial++) {
        seed(trial);
        const int axes = pick(2, 5);
        int64_t shape[5];
        for (int axis = 0; axis < axes; axis++)
            shape[axis] = pick(1, axes < 4 ? 14 : 5);
        const cp_model truth = planted_model(axes, shape, pick(1, 4));
        double *tensor = tensor_of(&truth, 0.05);
        punch_holes(tensor + 1, entries_of(&truth) - 1, chance(0.5) ? 0 : 0.3);
        parhelion_ntf_options options =
            ntf_options_of(&truth, tensor, pick(1, 11), precision_of(trial));
        options.method = chance(0.3) ? PARHELION_METHOD_MU : PARHELION_METHOD_AUTO;
        options.max_iterations = pick(1, 6);
        options.tensor_bytes = chance(0.3) ? pick(1, 2000) : 0;
        const ntf_result result = fit_ntf(&options, tensor);
        assert_in_range(result.report.iterations, 1, options.max_iterations);
        assert_near(&result.report.history[result.report.iterations - 1], &result.report.error, 1,
                    1e-6);
        for (int r = 1; r < options.rank; r++)
            assert_true(result.model.weights[r] <= result.model.weights[r - 1]);
    }
}

static void planted_factors_are_recovered(void **state) {
    (void)state;
    const int64_t shapes[][4] = {{13, 11, 9}, {5, 9, 40}, {7, 6, 8, 5}};
    for (int trial = 0; trial < case_count(24); trial++) {
        seed(trial);
        const cp_model truth = planted_model(trial % 3 == 2 ? 4 : 3, shapes[trial % 3], 3);
        double *tensor = tensor_of(&truth, 0);
        punch_holes(tensor, entries_of(&truth), trial % 4 == 1 || trial % 4 == 2 ? 0.2 : 0);
        parhelion_ntf_options options = ntf_options_of(&truth, tensor, 3, precision_of(trial));
        options.target_error = 2e-6;
        options.restarts = trial < 16 ? 1 : 3; /* one start in 40 ends in a local minimum */
        const ntf_result result = fit_ntf(&options, tensor);
        assert_true(result.report.error < 1e-5);
        assert_true(likeness(&truth, &result.model) > 0.9999);
    }
}

static void streaming_changes_nothing(void **state) {
    (void)state;
    const int64_t shapes[][3] = {{13, 11, 9}, {9, 13, 30}, {40, 6}};
    for (int trial = 0; trial < 3; trial++) {
        seed(trial);
        const cp_model truth = planted_model(trial == 2 ? 2 : 3, shapes[trial], 4);
        const double *tensor = tensor_of(&truth, 0.1);
        cp_model models[2];
        for (int streams = 0; streams < 2; streams++) {
            parhelion_ntf_options options = ntf_options_of(&truth, tensor, 3, PARHELION_FLOAT64);
            options.layout.tensor.has_nodata = true; /* so that even the CPU makes a copy */
            options.layout.tensor.nodata = -9;
            options.max_iterations = 4;
            options.tensor_bytes = streams * entries_of(&truth) * 2;
            const ntf_result result = fit_ntf(&options, tensor);
            assert_int_equal(result.report.streamed_bytes > 0, streams);
            models[streams] = result.model;
        }
        assert_same_model(&models[0], &models[1], 1e-10);
    }
}

static void ranks_agree_with_one(void **state) {
    (void)state;
    seed(4);
    const cp_model truth = planted_model(3, cube, 4);
    const double *tensor = tensor_of(&truth, 0.1);
    parhelion_communicator *all = test_ranks;
    cp_model models[3];
    for (int run = 0; run < 3; run++) {
        test_ranks = run == 1 ? all : NULL;
        parhelion_ntf_options options = ntf_options_of(&truth, tensor, 4, PARHELION_FLOAT64);
        options.shared = run == 1;
        options.seed = run == 2;
        options.max_iterations = 8;
        models[run] = fit_ntf(&options, tensor).model;
    }
    test_ranks = all;
    assert_same_model(&models[0], &models[1], 1e-10);
    assert_true(likeness(&models[0], &models[2]) < 1 - 1e-9);
}

static void missing_slices_keep_their_places(void **state) {
    (void)state;
    seed(5);
    const cp_model truth = planted_model(3, cube, 2);
    double *tensor = tensor_of(&truth, 0);
    for (int64_t i = 0; i < entries_of(&truth); i++)
        tensor[i] = i % 9 == 4 || i / 99 == 12 ? NAN : tensor[i];
    parhelion_ntf_options options = ntf_options_of(&truth, tensor, 2, PARHELION_FLOAT32);
    const int64_t rows = options.layout.factors[0].shape[0],
                  first = options.layout.factors[0].offset[0];
    double *features = doubles(rows * 22);
    options.layout.features =
        parhelion_dense(features, PARHELION_FLOAT64, PARHELION_HOST, 3, (int64_t[]){rows, 11, 2});
    options.target_error = 1e-6;
    const ntf_result result = fit_ntf(&options, tensor);
    const cp_model *model = &result.model;
    assert_true(result.report.error < 1e-5);
    assert_int_equal(result.report.missing_entries, 13 * 11 + 11 * 8);
    for (int i = 0; i < 18; i++)
        assert_int_equal(!!isnan(model->factors[2][i]), i / 2 == 4);
    for (int64_t i = 0; i < rows * 22; i++) {
        const double expected = model->weights[i % 2] *
                                model->factors[0][(first + i / 22) * 2 + i % 2] *
                                model->factors[1][i % 22];
        assert_int_equal(!!isnan(expected), first + i / 22 == 12);
        assert_near(&features[i], &expected, 1, 1e-4);
    }
}

static void a_model_applies_to_a_new_scene(void **state) {
    (void)state;
    seed(6);
    cp_model truth = planted_model(3, cube, 3);
    const double *tensor = tensor_of(&truth, 0);
    parhelion_ntf_options options = ntf_options_of(&truth, tensor, 3, PARHELION_FLOAT64);
    for (int axis = 0; axis < 3; axis++)
        start_from(&options, &truth, axis);
    options.max_iterations = 0;
    const cp_model saved = fit_ntf(&options, tensor).model;
    assert_true(error_of(&saved, tensor) < 1e-7);

    cp_model scene = planted_model(3, (int64_t[]){6, 17, 9}, 3);
    scene.factors[2] = saved.factors[2];
    const double *new_tensor = tensor_of(&scene, 0);
    saved.factors[2][4] = NAN;
    options = ntf_options_of(&scene, new_tensor, 3, PARHELION_FLOAT64);
    start_from(&options, &saved, 2);
    options.fixed[2] = true;
    options.target_error = 1e-6;
    const ntf_result result = fit_ntf(&options, new_tensor);
    assert_true(result.report.error <= 1e-6);
    saved.factors[2][3] = saved.factors[2][5] = NAN;
    for (int r = 0; r < 3; r++) {
        const double ratio = result.model.factors[2][r] / saved.factors[2][r];
        for (int band = 0; band < 9; band++)
            assert_near(&result.model.factors[2][3 * band + r],
                        &(double){ratio * saved.factors[2][3 * band + r]}, 1, 1e-12);
    }
}

static void a_dead_component_is_revived(void **state) {
    (void)state;
    seed(7);
    cp_model truth = planted_model(3, cube, 3);
    const double *tensor = tensor_of(&truth, 0);
    parhelion_ntf_options options = ntf_options_of(&truth, tensor, 3, PARHELION_FLOAT32);
    for (int axis = 0; axis < 3; axis++) {
        for (int64_t i = 0; i < truth.shape[axis]; i++)
            truth.factors[axis][3 * i + 1] = 0;
        start_from(&options, &truth, axis);
    }
    options.target_error = 1e-4;
    assert_true(fit_ntf(&options, tensor).report.error <= 1e-4);
}

/* A dense random column would meet mostly negative values, and die again. */
static void components_survive_negative_data(void **state) {
    (void)state;
    seed(11);
    const cp_model shape = planted_model(3, (int64_t[]){6, 6, 6}, 1);
    double *tensor = doubles(216);
    for (int i = 0; i < 216; i++)
        tensor[i] = i / 36 < 3 && i / 6 % 6 < 3 && i % 6 < 3 ? 2 : -1;
    for (int trial = 0; trial < case_count(16); trial++) {
        parhelion_ntf_options options = ntf_options_of(&shape, tensor, 1, precision_of(trial));
        options.seed = trial;
        options.method = trial % 4 == 1 ? PARHELION_METHOD_MU : PARHELION_METHOD_HALS;
        const double error = fit_ntf(&options, tensor).report.error;
        assert_near(&error, &(double){sqrt(189.0 / 297)}, 1, 1e-5);
    }
}

static void a_repeated_component_finds_other_work(void **state) {
    (void)state;
    seed(12);
    cp_model truth = planted_model(3, cube, 3);
    const double *tensor = tensor_of(&truth, 0);
    parhelion_ntf_options options = ntf_options_of(&truth, tensor, 3, PARHELION_FLOAT64);
    for (int axis = 0; axis < 3; axis++) {
        for (int64_t i = 0; i < truth.shape[axis]; i++)
            truth.factors[axis][3 * i + 1] = truth.factors[axis][3 * i];
        start_from(&options, &truth, axis);
    }
    options.target_error = 1e-4;
    assert_true(fit_ntf(&options, tensor).report.error <= 1e-4);
}

static void a_start_in_other_units_fills_holes_well(void **state) {
    (void)state;
    seed(13);
    cp_model truth = planted_model(3, cube, 3);
    double *tensor = tensor_of(&truth, 0);
    punch_holes(tensor, entries_of(&truth), 0.4);
    parhelion_ntf_options options = ntf_options_of(&truth, tensor, 3, PARHELION_FLOAT32);
    for (int i = 0; i < 3; i++) {
        truth.weights[i] *= 1e12;
        start_from(&options, &truth, i);
    }
    options.max_iterations = 1;
    assert_true(fit_ntf(&options, tensor).report.error < 1e-6);
}

static void degenerate_data_gives_finite_results(void **state) {
    (void)state;
    seed(8);
    const cp_model shape = planted_model(3, (int64_t[]){4, 3, 2}, 1);
    const double levels[] = {0, 7, -1};
    for (int trial = 0; trial < 6; trial++) {
        const double *tensor = random_doubles(24, levels[trial % 3], levels[trial % 3]);
        parhelion_ntf_options options = ntf_options_of(&shape, tensor, 5, PARHELION_FLOAT32);
        options.method = trial < 3 ? PARHELION_METHOD_HALS : PARHELION_METHOD_MU;
        options.max_iterations = 30;
        const ntf_result result = fit_ntf(&options, tensor);
        assert_near(&result.report.error, &(double){levels[trial % 3] < 0}, 1,
                    trial < 3 ? 1e-3 : 1e-2);
        for (int i = 0; i < 10; i++)
            assert_true(isfinite(result.model.factors[2][i]) &&
                        isfinite(result.model.weights[i / 2]));
    }
}

static void restarts_and_other_ranks_are_compared(void **state) {
    (void)state;
    seed(9);
    const cp_model truth = planted_model(3, cube, 6);
    const double *tensor = tensor_of(&truth, 0.02);
    parhelion_ntf_options options = ntf_options_of(&truth, tensor, 3, PARHELION_FLOAT64);
    options.max_iterations = 3;
    const double once = fit_ntf(&options, tensor).report.error;
    options = ntf_options_of(&truth, tensor, 3, PARHELION_FLOAT64);
    options.max_iterations = 3;
    options.restarts = 4;
    options.compared_count = 3;
    for (int i = 0; i < 3; i++)
        options.compared_ranks[i] = (int[]){1, 3, 9}[i];
    const parhelion_ntf_report report = fit_ntf(&options, tensor).report;
    assert_true(report.error <= once);
    assert_near(&report.history[2], &report.error, 1, 1e-12);
    assert_near(&report.compared_errors[1], &report.error, 1, 1e-12);
    assert_true(report.compared_errors[0] > report.error &&
                report.error > report.compared_errors[2]);
}

static void bad_tensors_are_named_on_every_rank(void **state) {
    (void)state;
    seed(10);
    const cp_model truth = planted_model(3, cube, 2);
    double *tensor = tensor_of(&truth, 0);
    parhelion_ntf_options options = ntf_options_of(&truth, tensor, 2, PARHELION_FLOAT32);
    options.rank = 0;
    assert_refused(try_ntf(&options).status, PARHELION_ERROR_ARGUMENT, "a rank is 0");
    options.rank = 3;
    assert_refused(try_ntf(&options).status, PARHELION_ERROR_DATA, "factor 0 has the shape");
    options.rank = 2;
    options.fixed[0] = true;
    assert_refused(try_ntf(&options).status, PARHELION_ERROR_ARGUMENT,
                   "factor 0 is fixed, but has no start");
    start_from(&options, &truth, 0);
    truth.factors[0][25] = -1;
    assert_refused(try_ntf(&options).status, PARHELION_ERROR_DATA,
                   "negative or infinite at [12, 1]");
    truth.factors[0][25] = 1;
    tensor[12 * 99 + 3 * 9 + 5] = -INFINITY;
    assert_refused(try_ntf(&options).status, PARHELION_ERROR_DATA, "tensor[12, 3, 5] is infinite");
    punch_holes(tensor, entries_of(&truth), 1);
    assert_refused(try_ntf(&options).status, PARHELION_ERROR_DATA, "nothing is left");
}

const struct CMUnitTest ntf_cases[] = {cmocka_unit_test(any_shape_reports_its_true_error),
                                       cmocka_unit_test(planted_factors_are_recovered),
                                       cmocka_unit_test(streaming_changes_nothing),
                                       cmocka_unit_test(ranks_agree_with_one),
                                       cmocka_unit_test(missing_slices_keep_their_places),
                                       cmocka_unit_test(a_model_applies_to_a_new_scene),
                                       cmocka_unit_test(a_dead_component_is_revived),
                                       cmocka_unit_test(components_survive_negative_data),
                                       cmocka_unit_test(a_repeated_component_finds_other_work),
                                       cmocka_unit_test(a_start_in_other_units_fills_holes_well),
                                       cmocka_unit_test(degenerate_data_gives_finite_results),
                                       cmocka_unit_test(restarts_and_other_ranks_are_compared),
                                       cmocka_unit_test(bad_tensors_are_named_on_every_rank)};
const int ntf_case_count = COUNT(ntf_cases);
