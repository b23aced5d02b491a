/* The `ntf` task on one rank: the cases of any number of ranks, each back end's own contraction,
 * and tensors large enough for estimated errors and compression. */
#include "core/context.h"
#include "kernels/contract.h"
#include "ntf_cases.h"
#include "ntf_support.h"

#include <math.h>

static void *random_reals(int64_t count, bool single, double **values) {
    void *reals = temporary(count * ph_real_size(single)), *on_device = NULL;
    *values = random_doubles(count, -0.2, 1);
    for (int64_t i = 0; i < count; i++) {
        ph_set_real(reals, single, i, (*values)[i]);
        (*values)[i] = ph_real_at(reals, single, i);
    }
    assert_ok(
        parhelion_allocate(context, PARHELION_DEVICE, count * ph_real_size(single), &on_device));
    assert_ok(parhelion_copy(context, on_device, reals, count * ph_real_size(single)));
    return on_device;
}

static void check_contraction(ph_contract_args args) {
    const int64_t rows = args.outer * args.inner,
                  count = args.parts * args.part_rows * args.columns;
    double *tensor = NULL, *matrix = NULL, *before = NULL;
    args.tensor = random_reals(rows * args.length, args.single, &tensor);
    args.matrix = random_reals((int64_t)args.length * args.columns, args.single, &matrix);
    args.out = random_reals(count, args.single, &before);
    void *out = doubles(count);
    context->backend->contract->contract(context->queue, &args);
    assert_ok(parhelion_copy(context, out, args.out, count * ph_real_size(args.single)));
    for (int64_t i = 0; i < args.part_rows * args.columns; i++) {
        const int64_t row = i / args.columns;
        double sum = 0, expected = 0;
        for (int64_t place = i; place < count; place += args.part_rows * args.columns)
            sum += ph_real_at(out, args.single, place) -
                   (args.adds || row >= rows ? before[place] : 0);
        for (int64_t k = 0; row < rows && k < args.length; k++)
            expected +=
                tensor[(row / args.inner * args.length + k) * args.inner + row % args.inner] *
                matrix[k * args.columns + i % args.columns];
        assert_near(&sum, &expected, 1, (args.single ? 3e-7 : 1e-15) * (args.length + 12));
    }
    parhelion_free(context, PARHELION_DEVICE, (void *)args.tensor);
    parhelion_free(context, PARHELION_DEVICE, (void *)args.matrix);
    parhelion_free(context, PARHELION_DEVICE, args.out);
}

static void a_contraction_of_any_shape_is_accurate(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(160); trial++) {
        seed(trial);
        ph_contract_args args = {.single = trial % 2, .inner = 1};
        args.length = pick(1, 70) * (chance(0.5) ? 4 : 1);
        if (trial % 3 > 0)
            args.inner = (int64_t)pick(1, 50) * (trial % 3 == 1 ? 4 : 1);
        args.outer = pick(1, (int)(600 / args.inner));
        args.part_rows = args.outer * args.inner + pick(0, 2);
        args.columns = PH_COLUMN_GROUP * pick(1, chance(0.8) ? 5 : 16);
        args.parts = pick(1, 3);
        args.adds = chance(0.3);
        check_contraction(args);
    }
}

static void skip_if_checking(void) {
    if (parhelion_context_device(context) == PARHELION_DEVICE_CHECKING)
        skip();
}

/* The estimate of the error cancels on the way there. */
static void a_large_exact_tensor_fits_to_rounding(void **state) {
    (void)state;
    skip_if_checking();
    seed(1);
    const cp_model truth = planted_model(3, (int64_t[]){301, 128, 31}, 5);
    const double *tensor = tensor_of(&truth, 0);
    const parhelion_ntf_options options = ntf_options_of(&truth, tensor, 5, PARHELION_FLOAT32);
    const ntf_result result = try_ntf(&options);
    assert_ok(result.status);
    assert_int_equal(result.report.stop_reason, PARHELION_CONVERGED);
    assert_true(error_of(&result.model, tensor) < 1e-5);
}

/* The tensor has more components than the model, and its spectra lie near a few directions. */
static void compression_reaches_the_same_error(void **state) {
    (void)state;
    skip_if_checking();
    seed(2);
    const int64_t side = parhelion_context_device(context) == PARHELION_DEVICE_CUDA ? 600 : 150;
    const cp_model truth = planted_model(3, (int64_t[]){side, side, 96}, 7);
    const double *tensor = tensor_of(&truth, 0.01);
    double errors[2];
    for (int compresses = 0; compresses < 2; compresses++) {
        parhelion_ntf_options options = ntf_options_of(&truth, tensor, 4, PARHELION_FLOAT32);
        options.compress = compresses;
        options.max_iterations = 100;
        const ntf_result result = try_ntf(&options);
        assert_ok(result.status);
        assert_int_equal(result.report.compressed_bands, 8 * compresses);
        errors[compresses] = result.report.error;
        assert_near(&result.report.history[result.report.iterations - 1], &errors[compresses], 1,
                    2e-5);
    }
    assert_near(&errors[1], &errors[0], 1, 1e-4);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_contraction_of_any_shape_is_accurate),
                                       cmocka_unit_test(a_large_exact_tensor_fits_to_rounding),
                                       cmocka_unit_test(compression_reaches_the_same_error)};
    return run_on_device(argc, argv, tests, COUNT(tests)) |
           run_on_device(argc, argv, ntf_cases, ntf_case_count);
}
