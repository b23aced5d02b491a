/* What the `image` task promises about arrays, memory, the monitor and bad input. */
#include "image_support.h"

#include <math.h>

enum { H = 6, W = 8, C = 3, SIZE = H * W * C };

static parhelion_image_options smoothing(void) {
    seed(1);
    parhelion_image_options options = image_of(H, W, C);
    options.layout.data = random_array(H, W, C, 0, 1);
    options.layout.data_weight = random_array(H, W, C, 1, 2);
    options.layout.weight_x = random_array(H, W, 1, 1, 2);
    return options;
}

static void assert_image_refused(const parhelion_image_options *options, parhelion_status expected,
                                 const char *words) {
    parhelion_image_report report;
    assert_refused(try_image(options, &report), expected, words);
}

static void strides_and_types_do_not_change_the_answer(void **state) {
    (void)state;
    const parhelion_image_options plain = smoothing();
    float upside_down[H][W][C], planar[C][H][W];
    double *data = plain.layout.data.data, result[SIZE];
    for (int i = 0; i < SIZE; i++)
        data[i] = upside_down[H - 1 - i / (W * C)][i / C % W][i % C] = (float)data[i];
    (void)solve_image(&plain);
    parhelion_image_options odd = plain;
    odd.layout.data.type = odd.layout.x.type = PARHELION_FLOAT32;
    odd.layout.data.data = upside_down[H - 1];
    odd.layout.data.strides[0] *= -1;
    odd.layout.x.data = planar;
    odd.layout.x.strides[0] = W;
    odd.layout.x.strides[1] = 1;
    odd.layout.x.strides[2] = (int64_t)H * W;
    (void)solve_image(&odd);
    for (int i = 0; i < SIZE; i++)
        result[i] = planar[i % C][i / (W * C)][i / C % W];
    assert_near(result, plain.layout.x.data, SIZE, 6e-8);
}

static void arrays_may_live_on_the_device(void **state) {
    (void)state;
    const parhelion_image_options on_host = smoothing();
    (void)solve_image(&on_host);
    parhelion_image_options options = on_host;
    parhelion_array *moved[] = {&options.layout.data, &options.layout.x};
    double result[SIZE];
    for (int i = 0; i < COUNT(moved); i++) {
        moved[i]->space = PARHELION_DEVICE;
        assert_ok(parhelion_allocate(context, PARHELION_DEVICE, sizeof result, &moved[i]->data));
    }
    assert_ok(parhelion_copy(context, moved[0]->data, on_host.layout.data.data, sizeof result));
    (void)solve_image(&options);
    assert_ok(parhelion_copy(context, result, moved[1]->data, sizeof result));
    assert_near(result, on_host.layout.x.data, SIZE, 0);
    for (int i = 0; i < COUNT(moved); i++)
        parhelion_free(context, PARHELION_DEVICE, moved[i]->data);
}

static void the_first_bad_value_is_named_and_x_is_untouched(void **state) {
    (void)state;
    const struct {
        double value;
        const char *words;
    } cases[] = {{-1, "data_weight is negative at row 2, column 5, channel 1"},
                 {NAN, "data_weight is NaN at row 2, column 5, channel 1"},
                 {INFINITY, "data_weight is infinite at row 2"},
                 {1e71, "limit of 1e70"}};
    for (int i = 0; i < COUNT(cases); i++) {
        const parhelion_image_options options = smoothing();
        double *weights = options.layout.data_weight.data;
        weights[(2 * W + 5) * C + 1] = cases[i].value;
        weights[SIZE - 1] = -1;
        assert_image_refused(&options, PARHELION_ERROR_DATA, cases[i].words);
        assert_near(options.layout.x.data, random_doubles(SIZE, 7, 7), SIZE, 0);
    }
}

static void the_unused_last_column_may_hold_anything(void **state) {
    (void)state;
    const parhelion_image_options options = smoothing();
    ((double *)options.layout.weight_x.data)[W - 1] = NAN;
    assert_true(solve_image(&options).residual < 1e-14);
}

static void bad_options_and_shapes_are_refused(void **state) {
    (void)state;
    parhelion_image_options options = smoothing();
    options.layout.weight_x = random_array(H - 1, W, 1, 1, 2);
    assert_image_refused(&options, PARHELION_ERROR_DATA, "5x8x1, but must be 6x7 or 6x8");
    options = smoothing();
    options.layout.data_weight = random_array(H, W, 2, 1, 2);
    assert_image_refused(&options, PARHELION_ERROR_DATA, "1 or 3 channels");
    options = smoothing();
    options.layout.guide = options.layout.data;
    assert_image_refused(&options, PARHELION_ERROR_ARGUMENT, "a guide replaces");
    options = smoothing();
    options.smoothness = NAN;
    assert_image_refused(&options, PARHELION_ERROR_ARGUMENT, "smoothness is nan");
    options = smoothing();
    options.layout.x.strides[0] *= 2;
    assert_image_refused(&options, PARHELION_ERROR_ARGUMENT, "x must be dense");
    options = smoothing();
    options.layout.data.data = NULL;
    assert_image_refused(&options, PARHELION_ERROR_ARGUMENT, "data has a null pointer");
    options = image_of(0, W, C);
    assert_image_refused(&options, PARHELION_ERROR_DATA, "not empty");
}

static void arrays_must_match_the_layout(void **state) {
    (void)state;
    parhelion_image_options options = smoothing();
    parhelion_image_plan *plan = NULL;
    parhelion_image_report report;
    assert_ok(parhelion_image_create(context, &options, &plan));
    options.layout.weight_x = random_array(H, W - 1, 1, 1, 2);
    assert_refused(parhelion_image_execute(plan, &options.layout, &report),
                   PARHELION_ERROR_ARGUMENT, "weight_x differs");
    parhelion_image_destroy(plan);
}

static void a_result_beyond_float32_is_refused(void **state) {
    (void)state;
    parhelion_image_options options = smoothing();
    options.layout.data = random_array(H, W, C, 1e40, 2e40);
    options.layout.x.type = PARHELION_FLOAT32;
    assert_image_refused(&options, PARHELION_ERROR_DATA, "float32 cannot hold");
}

static void memory_is_stated_and_checked_from_shapes(void **state) {
    (void)state;
    parhelion_image_options options = parhelion_image_defaults();
    parhelion_memory on_gpu, on_cpu;
    options.layout.x = host_array(NULL, 4096, 4096, 3);
    assert_ok(parhelion_image_memory(context, &options, true, &on_gpu));
    assert_ok(parhelion_image_memory(context, &options, false, &on_cpu));
    assert_true(on_cpu.host >> 24 > 600 && on_cpu.host >> 24 < 1000);
    assert_int_equal(on_cpu.device, 0);
    assert_int_equal(on_gpu.host + on_gpu.device, on_cpu.host + ((int64_t)3 * 8 << 24));
    options.layout.x = host_array(NULL, 3000000, 2000000, 3);
    assert_image_refused(&options, PARHELION_ERROR_MEMORY, "are needed, and");
    options.layout.x = host_array(NULL, 2000000000, 2000000000, 300);
    assert_image_refused(&options, PARHELION_ERROR_MEMORY, "the limit is");
}

static bool stop_at_once(void *calls, const parhelion_progress *progress) {
    *(int *)calls += progress->iteration == 0;
    return false;
}

static void refinement_obeys_the_monitor_and_its_limit(void **state) {
    (void)state;
    parhelion_image_options options = smoothing();
    parhelion_image_report report = {0};
    options.gradient_x = 1;
    options.max_iterations = 0;
    assert_ok(try_image(&options, &report));
    assert_string_equal(parhelion_stop_reason_name(report.stop_reason), "max_iterations");

    int calls = 0;
    const parhelion_context_options watched = {.device = parhelion_context_device(context),
                                               .monitor = stop_at_once,
                                               .monitor_user = &calls};
    parhelion_context *usual = context;
    options.max_iterations = 5;
    assert_ok(parhelion_context_create(&watched, &context));
    assert_ok(try_image(&options, &report));
    parhelion_context_destroy(context);
    context = usual;
    assert_int_equal(report.stop_reason, PARHELION_STOPPED);
    assert_int_equal(calls, C);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strides_and_types_do_not_change_the_answer),
        cmocka_unit_test(arrays_may_live_on_the_device),
        cmocka_unit_test(the_first_bad_value_is_named_and_x_is_untouched),
        cmocka_unit_test(the_unused_last_column_may_hold_anything),
        cmocka_unit_test(bad_options_and_shapes_are_refused),
        cmocka_unit_test(arrays_must_match_the_layout),
        cmocka_unit_test(a_result_beyond_float32_is_refused),
        cmocka_unit_test(memory_is_stated_and_checked_from_shapes),
        cmocka_unit_test(refinement_obeys_the_monitor_and_its_limit)};
    return run_on_device(argc, argv, tests, COUNT(tests));
}
