/* The answers of the `image` task. */
#include "dense_image.h"
#include "image_support.h"

#include <math.h>

/* Absent, shared by the channels, or separate; and with or without the unused last line. */
static parhelion_array maybe_array(const parhelion_array *x, int fewer_rows, int fewer_columns,
                                   double low, double share_zero) {
    if (chance(0.3))
        return (parhelion_array){0};
    const bool tight = chance(0.5);
    const int channels = chance(0.75) ? 1 : (int)x->shape[2];
    return speckled(random_array((int)x->shape[0] - tight * fewer_rows,
                                 (int)x->shape[1] - tight * fewer_columns, channels, low, 3),
                    share_zero, 0);
}

static parhelion_image_options random_problem(void) {
    const int height = pick(1, 11), width = pick(1, 11), channels = pick(1, 6);
    parhelion_image_options options = image_of(height, width, channels);
    parhelion_image_arrays *arrays = &options.layout;
    const double cut = chance(0.5) ? 0 : 0.45;
    if (chance(0.9)) {
        arrays->data = random_array(height, width, channels, -1, 1);
        arrays->data = speckled(arrays->data, chance(0.6) ? 0 : 0.8, NAN);
    }
    arrays->data_weight = maybe_array(&arrays->x, 0, 0, 0.1, 0.8);
    arrays->weight_x = maybe_array(&arrays->x, 0, 1, 0.1, cut);
    arrays->weight_y = maybe_array(&arrays->x, 1, 0, 0.1, cut);
    if (chance(0.5)) {
        arrays->gradient_x = maybe_array(&arrays->x, 0, 1, -3, 0);
        arrays->gradient_y = maybe_array(&arrays->x, 1, 0, -3, 0);
        options.gradient_x = uniform(-1, 1);
    }
    options.data_weight = chance(0.1) ? 0 : uniform(0.1, 3);
    options.weight_y = uniform(0.1, 3);
    options.smoothness = chance(0.05) ? 0 : uniform(0.1, 3);
    options.keep_data = chance(0.4);
    return options;
}

static void assert_matches_oracle(const parhelion_image_options *options,
                                  const parhelion_image_options *oracle) {
    const int64_t count = elements(&options->layout.x);
    double *expected = doubles(count);
    const int floating = solve_densely(oracle, expected);
    const parhelion_image_report report = solve_image(options);
    assert_near(options->layout.x.data, expected, count, 1e-10);
    assert_int_equal(report.floating_regions, floating);
    assert_true(report.residual < 1e-10);
}

static void random_problems_match_a_dense_solve(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        seed(round);
        const parhelion_image_options options = random_problem();
        assert_matches_oracle(&options, &options);
    }
}

static void multigrid_matches_it_too(void **state) {
    (void)state;
    for (int round = 0; round < 60; round++) {
        seed(round);
        parhelion_image_options options = random_problem();
        options.method = PARHELION_METHOD_MULTIGRID;
        options.tolerance = 1e-14;
        assert_matches_oracle(&options, &options);
    }
}

static void a_guide_gives_the_documented_weights(void **state) {
    (void)state;
    seed(1);
    enum { H = 7, W = 9 };
    parhelion_image_options options = image_of(H, W, 3);
    options.layout.data = random_array(H, W, 3, 0, 1);
    options.smoothness = 0.3;
    parhelion_image_options oracle = options;
    uint8_t bytes[H * W][3];
    uint16_t words[H * W][3];
    double light[H * W], wx[H * W] = {0}, wy[H * W] = {0};
    for (int p = 0; p < H * W; p++) {
        for (int c = 0; c < 3; c++) {
            bytes[p][c] = (uint8_t)pick(0, 255);
            words[p][c] = 257 * bytes[p][c];
        }
        light[p] = (0.299 * bytes[p][0] + 0.587 * bytes[p][1] + 0.114 * bytes[p][2]) / 255;
    }
    for (int p = 0; p < H * W - 1; p++) {
        wx[p] = 1 / (pow(fabs(log((light[p + 1] + 1e-4) / (light[p] + 1e-4))), 1.2) + 1e-4);
        if (p + W < H * W)
            wy[p] = 1 / (pow(fabs(log((light[p + W] + 1e-4) / (light[p] + 1e-4))), 1.2) + 1e-4);
    }
    oracle.layout.weight_x = host_array(wx, H, W, 1);
    oracle.layout.weight_y = host_array(wy, H, W, 1);
    const int64_t shape[] = {H, W, 3};
    const parhelion_array guides[] = {
        parhelion_dense(bytes, PARHELION_UINT8, PARHELION_HOST, 3, shape),
        parhelion_dense(words, PARHELION_UINT16, PARHELION_HOST, 3, shape),
        parhelion_dense(light, PARHELION_FLOAT64, PARHELION_HOST, 2, shape)};
    for (int i = 0; i < COUNT(guides); i++) {
        options.layout.guide = guides[i];
        assert_matches_oracle(&options, &oracle);
    }
}

static void held_pixels_keep_every_bit(void **state) {
    (void)state;
    seed(2);
    parhelion_image_options options = image_of(40, 33, 1);
    options.layout.data = speckled(random_array(40, 33, 1, -1e-9, 1e9), 0.7, NAN);
    options.keep_data = true;
    (void)solve_image(&options);
    const double *data = options.layout.data.data, *x = options.layout.x.data;
    for (int i = 0; i < 40 * 33; i++)
        assert_true(isnan(data[i]) ? isfinite(x[i]) : x[i] == data[i]);
}

static void a_constant_crosses_subnormal_weights(void **state) {
    (void)state;
    seed(3);
    enum { H = 75, W = 81 };
    parhelion_image_options options = image_of(H, W, 2);
    options.layout.data = random_array(H, W, 2, 0.7, 0.7);
    options.layout.data_weight = speckled(random_array(H, W, 1, 0, 0), 0.002, 1);
    options.layout.weight_x = weights_down_to(-323, H, W);
    options.layout.weight_y = weights_down_to(-323, H, W);
    assert_int_equal(solve_image(&options).floating_regions, 0);
    assert_near(options.layout.x.data, options.layout.data.data, (int64_t)H * W * 2, 1e-13);
}

static void refinement_carries_gradients_over_weak_edges(void **state) {
    (void)state;
    seed(4);
    parhelion_image_options options = image_of(45, 70, 1);
    const double *image = plant(&options, -18);
    const parhelion_image_report report = solve_image(&options);
    assert_near(options.layout.x.data, image, elements(&options.layout.x), 1e-9);
    assert_int_equal(report.floating_regions, 1);
    assert_true(report.iterations >= 1);
}

/* However weak the edges, a wrong image is never called converged. */
static void convergence_means_a_right_image(void **state) {
    (void)state;
    int unconverged = 0;
    for (int round = 0; round < 24; round++) {
        seed(round);
        parhelion_image_options options = image_of(19, 23, 1);
        const double *image = plant(&options, -20.0 - round * round / 2.0);
        parhelion_image_report report = {0};
        assert_ok(try_image(&options, &report));
        if (report.stop_reason == PARHELION_CONVERGED)
            assert_near(options.layout.x.data, image, elements(&options.layout.x), 1e-6);
        else
            unconverged++;
    }
    assert_true(unconverged < 24);
}

static void a_plan_forgets_each_frame(void **state) {
    (void)state;
    seed(5);
    enum { H = 21, W = 70, C = 3 };
    parhelion_image_options options = image_of(H, W, C);
    options.layout.data = random_array(H, W, C, 0, 1);
    options.layout.weight_x = random_array(H, W, 1, 0, 9);
    parhelion_image_arrays other = options.layout;
    other.data = speckled(random_array(H, W, C, 0, 1), 0.99, NAN);
    other.weight_x = random_array(H, W, 1, 0, 0);
    other.x = random_array(H, W, C, 0, 0);
    parhelion_image_plan *plan = NULL;
    parhelion_image_report report;
    assert_ok(parhelion_image_create(context, &options, &plan));
    assert_ok(parhelion_image_execute(plan, &options.layout, &report));
    assert_ok(parhelion_image_execute(plan, &other, &report));
    assert_true(report.floating_regions > 0);
    other.data = options.layout.data;
    other.weight_x = options.layout.weight_x;
    assert_ok(parhelion_image_execute(plan, &other, &report));
    assert_int_equal(report.floating_regions, 0);
    assert_near(other.x.data, options.layout.x.data, elements(&other.x), 0);
    parhelion_image_destroy(plan);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_problems_match_a_dense_solve),
        cmocka_unit_test(multigrid_matches_it_too),
        cmocka_unit_test(a_guide_gives_the_documented_weights),
        cmocka_unit_test(held_pixels_keep_every_bit),
        cmocka_unit_test(a_constant_crosses_subnormal_weights),
        cmocka_unit_test(refinement_carries_gradients_over_weak_edges),
        cmocka_unit_test(convergence_means_a_right_image),
        cmocka_unit_test(a_plan_forgets_each_frame)};
    return run_on_device(argc, argv, tests, COUNT(tests));
}
