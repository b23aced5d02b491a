/* Properties of the `unmix` task that hold on any number of ranks. */
#include "unmix_support.h"

#include <math.h>
#include <string.h>

static void scale_all(double *values, int count, double factor) {
    for (int i = 0; i < count; i++)
        values[i] *= factor;
}

static void add_noise(double *values, int count, double size) {
    for (int i = 0; i < count; i++)
        values[i] += uniform(-size, size);
}

static void set_pixel(const scene *s, int64_t pixel, double value) {
    for (int band = 0; band < s->bands; band++)
        s->cube[pixel * s->bands + band] = value;
}

static void lose_band(const scene *s, int band) {
    for (int pixel = 0; pixel < s->pixels; pixel++)
        s->cube[pixel * s->bands + band] = NAN;
}

/* Counts on both sides of each change of kernel. */
static scene any_scene(void) {
    const int height = pick(1, 5), width = pick(1, 3), bands = pick(1, chance(0.2) ? 150 : 20);
    const int materials = chance(0.6) ? pick(1, 14) : pick(15, 50);
    scene s = mixed_scene(height, width, bands, materials);
    add_noise(s.cube, s.pixels * bands, chance(0.3) ? 0 : pow(10, uniform(-3, 0.5)));
    s.sum_to_one = chance(0.5);
    return s;
}

static void abundances_are_optimal(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(300); trial++) {
        seed(trial);
        const scene s = any_scene();
        add_noise(s.spectra, s.bands * s.materials, chance(0.3) ? 2 : 0);
        set_pixel(&s, 0, pick(-1, 1));
        assert_optimal(&s, unmix_scene(&s), 1e-9);
    }
}

/* Copies, multiples, means and zeros, some of them slightly off. */
static void spectra_may_depend_on_each_other(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(300); trial++) {
        seed(trial);
        const scene s = any_scene();
        const double blur = chance(0.5) ? 0 : pow(10, uniform(-12, -3));
        for (int change = pick(1, s.materials); change > 0; change--) {
            const int to = pick(0, s.materials - 1), a = pick(0, to), b = pick(0, to);
            const double of_a = pick(-1, 2) / 2.0, of_b = pick(0, 2) / 2.0;
            for (double *row = s.spectra; row < s.spectra + s.bands * s.materials;
                 row += s.materials)
                row[to] = of_a * row[a] + of_b * row[b] + uniform(-blur, blur);
        }
        assert_optimal(&s, unmix_scene(&s), blur > 0 ? 1e-6 : 1e-9);
    }
}

static void the_most_materials_work(void **state) {
    (void)state;
    seed(1);
    scene s = mixed_scene(2, 1, 30, PARHELION_MAX_COMPONENTS);
    add_noise(s.cube, s.bands, 0.5);
    assert_optimal(&s, unmix_scene(&s), 1e-9);
    s.sum_to_one = true;
    assert_optimal(&s, unmix_scene(&s), 1e-9);
}

static void pixels_are_fitted_in_the_bands_that_they_have(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(100); trial++) {
        seed(trial);
        const scene s = any_scene();
        const double share = uniform(0, 0.6);
        for (int i = 1; i < s.pixels * s.bands; i++)
            s.cube[i] = chance(share) ? NAN : s.cube[i];
        if (s.pixels > 1)
            set_pixel(&s, pick(1, s.pixels - 1), NAN);
        if (s.bands > 2) {
            lose_band(&s, 1);
            s.spectra[3 * s.materials - 1] = NAN;
        }
        const unmixed result = unmix_scene(&s);
        assert_optimal(&s, result, 1e-9);
        for (int i = s.materials; s.bands > 2 && i < 3 * s.materials; i++)
            assert_true(isnan(result.spectra[i]));
    }
}

static void units_do_not_matter(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(100); trial++) {
        seed(trial);
        const scene s = any_scene();
        scale_all(s.cube, s.pixels * s.bands, pow(1e12, pick(-1, 1)));
        scale_all(s.spectra, s.bands * s.materials, pow(1e12, pick(-1, 1)));
        assert_optimal(&s, unmix_scene(&s), 1e-9);
    }
}

static void planted_pure_pixels_are_found(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(60); trial++) {
        seed(trial);
        const int materials = pick(2, 9), bands = materials + pick(1, 70), height = pick(9, 20);
        scene s = mixed_scene(height, pick(2, 7), bands, materials);
        const int64_t *pure = plant_pure_pixels(&s);
        s.sum_to_one = chance(0.5);
        /* A later copy loses the tie, and a far pixel with a gap is no candidate. */
        if (pure[materials - 1] + 2 < s.pixels) {
            memcpy(s.cube + (s.pixels - 1) * bands, s.cube + pure[0] * bands,
                   sizeof(double) * (size_t)bands);
            set_pixel(&s, s.pixels - 2, 50);
            s.cube[(s.pixels - 2) * bands] = NAN;
        }
        if (chance(0.5))
            lose_band(&s, pick(1, bands - 1));
        scale_all(s.cube, s.pixels * bands, pow(1e12, pick(-1, 1)));
        const unmixed result = unmix_scene(&s);
        assert_optimal(&s, result, 1e-9);
        assert_memory_equal(result.report.pure_pixels, pure, sizeof *pure * (size_t)materials);
        for (int i = 0; i < bands * materials; i++)
            assert_near(result.spectra + i, s.cube + pure[i % materials] * bands + i / materials, 1,
                        0);
    }
}

static void zero_pixels_and_patchy_bands_do_not_mislead_the_search(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(24); trial++) {
        seed(trial);
        scene s = mixed_scene(20, 5, 12, 3);
        const int64_t *pure = plant_pure_pixels(&s);
        const int patchy = pick(0, s.bands - 1);
        const double zeros = trial % 2 ? 0.5 : 0, gaps = trial % 3 * 0.45;
        for (int pixel = 0; pixel < s.pixels; pixel++)
            if (pixel != pure[0] && pixel != pure[1] && pixel != pure[2] && chance(zeros))
                set_pixel(&s, pixel, 0);
            else if (chance(gaps))
                s.cube[pixel * s.bands + patchy] = NAN;
        const unmixed result = unmix_scene(&s);
        assert_optimal(&s, result, 1e-9);
        assert_memory_equal(result.report.pure_pixels, pure, 3 * sizeof *pure);
        for (int i = 0; i < s.bands * 3; i++)
            assert_true(i / 3 == patchy || !isnan(result.spectra[i]));
    }
}

/* The spectra are straight lines, which interpolation restores. */
static void pixels_with_scattered_gaps_are_candidates(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(12); trial++) {
        seed(trial);
        scene s = mixed_scene(20, 5, 150, 2);
        const int64_t *pure = plant_pure_pixels(&s);
        for (int pixel = 0; pixel < s.pixels; pixel++) {
            const double share = pixel == pure[0] ? 0 : pixel == pure[1] ? 1 : uniform(0.01, 0.99);
            for (int band = 0; band < s.bands; band++) {
                const bool is_gap = band > 0 && band + 1 < s.bands && chance(0.05);
                s.cube[pixel * s.bands + band] = is_gap ? NAN : 1 + share * band;
            }
        }
        const unmixed result = unmix_scene(&s);
        assert_optimal(&s, result, 1e-9);
        assert_memory_equal(result.report.pure_pixels, pure, 2 * sizeof *pure);
        for (int band = 0; band < s.bands; band++)
            assert_near(result.spectra + 2 * band, (double[]){1, 1 + band}, 2, 1e-12);
    }
}

static double triangle_area(const double *cube, const int64_t corners[3]) {
    const double *a = cube + 2 * corners[0], *b = cube + 2 * corners[1], *c = cube + 2 * corners[2];
    return fabs((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));
}

static void no_replacement_gains_volume(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(40); trial++) {
        seed(trial);
        scene s = mixed_scene(20, 3, 2, 3);
        add_noise(s.cube, s.pixels * 2, 1);
        s.finds = true;
        const unmixed result = unmix_scene(&s);
        assert_ok(result.status);
        const double area = triangle_area(s.cube, result.report.pure_pixels);
        for (int i = 0; i < 3 * s.pixels; i++) {
            int64_t corners[3];
            memcpy(corners, result.report.pure_pixels, sizeof corners);
            corners[i % 3] = i / 3;
            assert_true(triangle_area(s.cube, corners) <= area * (1 + 1e-4));
        }
    }
}

static void cubes_with_too_few_dimensions_give_finite_results(void **state) {
    (void)state;
    for (int trial = 0; trial < 12; trial++) {
        seed(trial);
        scene s = mixed_scene(5, 2, pick(1, 6), 2);
        const int kind = trial % 3;
        for (int pixel = 0; kind < 2 && pixel < s.pixels; pixel++)
            set_pixel(&s, pixel, 0.7 * kind);
        s.materials = trial < 3 ? 1 : pick(2, s.pixels);
        s.finds = true;
        s.sum_to_one = trial % 2;
        const unmixed result = unmix_scene(&s);
        assert_optimal(&s, result, 1e-9);
        for (int j = 1; j < s.materials; j++)
            assert_true(kind < 2 ? result.report.pure_pixels[j] == j
                                 : result.report.pure_pixels[j] > result.report.pure_pixels[j - 1]);
    }
}

static parhelion_status read_rows(void *user, parhelion_range rows, void *values) {
    const parhelion_array *array = user;
    const int64_t row_bytes = array->strides[0] * parhelion_type_size(array->type);
    memcpy(values, (char *)array->data + rows.first * row_bytes, (size_t)(rows.count * row_bytes));
    return PARHELION_OK;
}

static void assert_same(const scene *s, unmixed actual, unmixed expected) {
    assert_ok(actual.status);
    assert_ok(expected.status);
    assert_near(actual.spectra, expected.spectra, s->bands * s->materials, 0);
    assert_near(actual.abundances, expected.abundances, s->pixels * s->materials, 0);
    assert_near(actual.residual, expected.residual, s->pixels, 1e-13);
    assert_near(&actual.report.error, &expected.report.error, 1, 1e-14);
}

static void streaming_and_readers_change_nothing(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(32); trial++) {
        seed(trial);
        scene s = mixed_scene(40, 3, 11, pick(1, 6));
        add_noise(s.cube, s.pixels * s.bands, 0.05);
        s.finds = true;
        lose_band(&s, 4);
        set_pixel(&s, pick(0, s.pixels - 1), NAN);
        parhelion_unmix_options options = unmix_options_of(&s);
        parhelion_array rows = options.layout.cube.array;
        options.tensor_bytes = trial % 4 < 2 ? 1 : pick(1, 9 * 3 * 11 * 8);
        if (trial % 2) {
            options.layout.cube.array.data = NULL;
            options.layout.cube.read = read_rows;
            options.layout.cube.user = &rows;
        }
        const unmixed streamed = try_unmix(&s, &options);
        assert_same(&s, streamed, unmix_scene(&s));
        assert_true(streamed.report.streamed_bytes > 0 || trial % 2 == 0);
    }
}

/* The stored cube has a plane for each band, and its columns reversed. */
static void stored_integers_with_masks_and_nodata_are_the_same_scene(void **state) {
    (void)state;
    enum { HEIGHT = 9, WIDTH = 4, PIXELS = HEIGHT * WIDTH, BANDS = 7, NODATA = -9999 };
    for (int trial = 0; trial < case_count(16); trial++) {
        seed(trial);
        scene s = mixed_scene(HEIGHT, WIDTH, BANDS, 3);
        int16_t stored[BANDS][HEIGHT][WIDTH];
        uint8_t mask[PIXELS];
        s.finds = true;
        for (int i = 0; i < PIXELS * BANDS; i++) {
            const int pixel = i / BANDS,
                      value = chance(0.02) ? NODATA : (int)(s.cube[i] * 999) - 500;
            mask[pixel] = pixel % 7 == trial % 7;
            stored[i % BANDS][pixel / WIDTH][WIDTH - 1 - pixel % WIDTH] = (int16_t)value;
            s.cube[i] = mask[pixel] || value == NODATA ? NAN : value / 4.0 + 100;
        }
        parhelion_unmix_options options = unmix_options_of(&s);
        parhelion_tensor *cube = &options.layout.cube;
        const int64_t first = cube->array.offset[0] * WIDTH;
        cube->mask =
            parhelion_dense(mask + first, PARHELION_UINT8, PARHELION_HOST, 2, cube->array.shape);
        cube->array.data = (int16_t *)stored + first + WIDTH - 1;
        cube->array.type = PARHELION_INT16;
        memcpy(cube->array.strides, (int64_t[]){WIDTH, -1, PIXELS}, 3 * sizeof(int64_t));
        cube->scale = 0.25;
        cube->offset = 100;
        cube->has_nodata = true;
        cube->nodata = NODATA;
        options.precision = trial % 2 ? PARHELION_FLOAT32 : PARHELION_FLOAT64;
        options.tensor_bytes = chance(0.5);
        const unmixed result = try_unmix(&s, &options);
        assert_same(&s, result, unmix_scene(&s));
    }
}

static void bad_input_is_named_on_every_rank(void **state) {
    (void)state;
    seed(1);
    scene s = mixed_scene(4, 2, 3, 4);
    scale_all(s.spectra, 3 * 4, 1e-40);
    parhelion_unmix_options options = unmix_options_of(&s);
    options.layout.abundances.type = PARHELION_FLOAT32;
    assert_refused(try_unmix(&s, &options).status, PARHELION_ERROR_DATA, "overflows float32");
    s.spectra[6] = INFINITY;
    assert_refused(unmix_scene(&s).status, PARHELION_ERROR_DATA, "spectra[1, 2] is infinite");
    s.spectra[0] = s.spectra[6] = NAN;
    lose_band(&s, 2);
    assert_refused(unmix_scene(&s).status, PARHELION_ERROR_DATA, "no band is both");
    s.finds = true;
    for (int pixel = 0; pixel < 5; pixel++)
        s.cube[pixel * 3 + pixel % 2] = NAN;
    assert_refused(unmix_scene(&s).status, PARHELION_ERROR_DATA,
                   "4 materials need as many complete pixels, but cube has 3");
    s.cube[7 * 3 + 1] = -INFINITY;
    assert_refused(unmix_scene(&s).status, PARHELION_ERROR_DATA, "cube[3, 1, 1] is infinite");
    scale_all(s.cube, 8 * 3, NAN);
    assert_refused(unmix_scene(&s).status, PARHELION_ERROR_DATA, "nothing is left of cube");
    options = unmix_options_of(&s);
    options.materials = 0;
    assert_refused(try_unmix(&s, &options).status, PARHELION_ERROR_ARGUMENT,
                   "materials must be from 1 to 512");
    options.materials = 5;
    assert_refused(try_unmix(&s, &options).status, PARHELION_ERROR_DATA,
                   "spectra has the shape 3x4, but needs 3x5");
}

const struct CMUnitTest unmix_cases[] = {
    cmocka_unit_test(abundances_are_optimal),
    cmocka_unit_test(spectra_may_depend_on_each_other),
    cmocka_unit_test(the_most_materials_work),
    cmocka_unit_test(pixels_are_fitted_in_the_bands_that_they_have),
    cmocka_unit_test(units_do_not_matter),
    cmocka_unit_test(planted_pure_pixels_are_found),
    cmocka_unit_test(zero_pixels_and_patchy_bands_do_not_mislead_the_search),
    cmocka_unit_test(pixels_with_scattered_gaps_are_candidates),
    cmocka_unit_test(no_replacement_gains_volume),
    cmocka_unit_test(cubes_with_too_few_dimensions_give_finite_results),
    cmocka_unit_test(streaming_and_readers_change_nothing),
    cmocka_unit_test(stored_integers_with_masks_and_nodata_are_the_same_scene),
    cmocka_unit_test(bad_input_is_named_on_every_rank)};
const int unmix_case_count = COUNT(unmix_cases);
