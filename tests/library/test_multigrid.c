/* The method `multigrid` through the public API, with `cholesky` as the oracle. */
#include "image_support.h"

static parhelion_image_options rough_problem(int height, int width, int channels) {
    parhelion_image_options options = image_of(height, width, channels);
    options.layout.data = random_array(height, width, channels, 0, 1);
    options.layout.data_weight = speckled(random_array(height, width, 1, 0, 0), 0.02, 1);
    options.layout.weight_x = weights_down_to(-6, height, width);
    options.layout.weight_y = weights_down_to(-6, height, width);
    options.method = PARHELION_METHOD_MULTIGRID;
    return options;
}

static const double *direct_solution(parhelion_image_options options) {
    options.method = PARHELION_METHOD_CHOLESKY;
    options.layout.x.data = doubles(elements(&options.layout.x));
    (void)solve_image(&options);
    return options.layout.x.data;
}

static void multiply(const parhelion_array *array, double factor) {
    for (int64_t i = 0; i < elements(array); i++)
        ((double *)array->data)[i] *= factor;
}

static void rough_weights_of_any_shape(void **state) {
    (void)state;
    const int shapes[][3] = {{61, 83, 3}, {1, 900, 1}, {700, 1, 2}, {2, 500, 6}};
    for (int i = 0; i < COUNT(shapes); i++) {
        seed(i);
        const parhelion_image_options options =
            rough_problem(shapes[i][0], shapes[i][1], shapes[i][2]);
        const parhelion_image_report report = solve_image(&options);
        assert_int_equal(report.method, PARHELION_METHOD_MULTIGRID);
        assert_in_range(report.iterations, 1, 25);
        assert_near(options.layout.x.data, direct_solution(options), elements(&options.layout.x),
                    1e-5);
    }
}

/* The cycle is in float32, whose range is far smaller than that of the inputs. */
static void units_do_not_matter(void **state) {
    (void)state;
    const double units[][2] = {{1e60, 1e60}, {1e-60, 1e60}, {1e-200, 1}, {1, 1e-200}};
    for (int i = 0; i < COUNT(units); i++) {
        seed(1);
        parhelion_image_options options = rough_problem(23, 31, 1);
        options.keep_data = i % 2;
        const double *expected = direct_solution(options);
        multiply(&options.layout.data_weight, units[i][0]);
        options.smoothness = units[i][0];
        multiply(&options.layout.data, units[i][1]);
        (void)solve_image(&options);
        multiply(&options.layout.x, 1 / units[i][1]);
        assert_near(options.layout.x.data, expected, elements(&options.layout.x), 1e-5);
    }
}

/* However weak the edges, a wrong image is never called converged. */
static void convergence_means_a_right_image(void **state) {
    (void)state;
    int converged = 0;
    for (int round = 0; round < 24; round++) {
        seed(round);
        parhelion_image_options options = rough_problem(19, 23, 1);
        const double weakest = -6.0 - 3 * (round / 2); // NOLINT(bugprone-integer-division)
        options.layout.weight_x = weights_down_to(weakest, 19, 23);
        options.layout.weight_y = weights_down_to(weakest, 19, 23);
        if (round % 2)
            (void)plant(&options, weakest);
        parhelion_image_report report = {0};
        assert_ok(try_image(&options, &report));
        if (report.stop_reason != PARHELION_CONVERGED)
            continue;
        converged++;
        assert_near(options.layout.x.data, direct_solution(options), elements(&options.layout.x),
                    1e-5);
    }
    assert_true(converged >= 6);
}

static void a_plan_forgets_each_frame_and_repeats_every_bit(void **state) {
    (void)state;
    seed(2);
    const parhelion_image_options first = rough_problem(50, 70, 3);
    parhelion_image_arrays other = rough_problem(50, 70, 3).layout, again = first.layout;
    multiply(&other.weight_y, 0);
    again.x = other.x;
    parhelion_image_plan *plan = NULL;
    parhelion_image_report report;
    assert_ok(parhelion_image_create(context, &first, &plan));
    assert_ok(parhelion_image_execute(plan, &first.layout, &report));
    assert_ok(parhelion_image_execute(plan, &other, &report));
    assert_true(report.floating_regions > 0);
    assert_ok(parhelion_image_execute(plan, &again, &report));
    assert_int_equal(report.floating_regions, 0);
    assert_near(again.x.data, first.layout.x.data, elements(&again.x), 0);
    parhelion_image_destroy(plan);
}

static void an_infinite_guess_is_refused(void **state) {
    (void)state;
    parhelion_image_options options = rough_problem(5, 6, 1);
    options.layout.guess = random_array(5, 6, 1, 0, 1);
    ((double *)options.layout.guess.data)[8] = INFINITY;
    parhelion_image_report report;
    assert_refused(try_image(&options, &report), PARHELION_ERROR_DATA,
                   "guess is infinite at row 1, column 2");
}

static void auto_factors_whatever_fits(void **state) {
    (void)state;
    parhelion_image_options options = parhelion_image_defaults();
    parhelion_method method = PARHELION_METHOD_AUTO;
    options.layout.x = host_array(NULL, 300, 400, 3);
    assert_ok(parhelion_image_method(context, &options, (parhelion_memory){0}, &method));
    assert_int_equal(method, PARHELION_METHOD_CHOLESKY);
    const parhelion_memory everything = {.device = (int64_t)1 << 50};
    assert_ok(parhelion_image_method(context, &options, everything, &method));
    assert_int_equal(method, PARHELION_METHOD_MULTIGRID);
}

static void a_photograph_takes_at_most_260_bytes_a_pixel(void **state) {
    (void)state;
    parhelion_image_options options = parhelion_image_defaults();
    options.method = PARHELION_METHOD_MULTIGRID;
    const int64_t shape[] = {16384, 16384, 3};
    options.layout.x = parhelion_dense(NULL, PARHELION_FLOAT32, PARHELION_HOST, 3, shape);
    options.layout.data = options.layout.guide =
        parhelion_dense(NULL, PARHELION_UINT8, PARHELION_HOST, 3, shape);
    parhelion_memory memory;
    assert_ok(parhelion_image_memory(context, &options, true, &memory));
    assert_in_range(memory.device / (shape[0] * shape[1]), 200, 260);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rough_weights_of_any_shape),
        cmocka_unit_test(units_do_not_matter),
        cmocka_unit_test(convergence_means_a_right_image),
        cmocka_unit_test(a_plan_forgets_each_frame_and_repeats_every_bit),
        cmocka_unit_test(an_infinite_guess_is_refused),
        cmocka_unit_test(auto_factors_whatever_fits),
        cmocka_unit_test(a_photograph_takes_at_most_260_bytes_a_pixel)};
    return run_on_device(argc, argv, tests, COUNT(tests));
}
