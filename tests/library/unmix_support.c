#include "unmix_support.h"

#include <math.h>
#include <string.h>

scene mixed_scene(int height, int width, int bands, int materials) {
    scene s = {height, width, height * width, bands, materials, NULL, NULL, false, false};
    s.spectra = random_doubles(bands * materials, 0.1, 1);
    s.cube = doubles(s.pixels * bands);
    for (int pixel = 0; pixel < s.pixels; pixel++) {
        const double *shares = random_doubles(materials, 0.05, 1);
        double sum = 0;
        for (int j = 0; j < materials; j++)
            sum += shares[j];
        for (int i = 0; i < bands * materials; i++)
            s.cube[pixel * bands + i / materials] += s.spectra[i] * shares[i % materials] / sum;
    }
    return s;
}

int64_t *plant_pure_pixels(scene *s) {
    int64_t *pixels = temporary(s->materials * (int64_t)sizeof *pixels);
    const int run = s->pixels / s->materials;
    for (int j = 0; j < s->materials; j++) {
        pixels[j] = j * run + pick(0, run - 1);
        for (int band = 0; band < s->bands; band++)
            s->cube[pixels[j] * s->bands + band] = s->spectra[band * s->materials + j];
    }
    s->finds = true;
    return pixels;
}

static parhelion_range any_share(int rows) {
    parhelion_range own = {0, rows};
    for (int rank = 0, first = 0; test_ranks && rank < test_ranks->size; rank++) {
        const int end = rank + 1 == test_ranks->size ? rows
                        : chance(0.2)                ? first
                                                     : pick(first, rows);
        if (rank == test_ranks->rank)
            own = (parhelion_range){first, end - first};
        first = end;
    }
    return own;
}

static parhelion_array host_array(double *data, int axes, const int64_t *shape) {
    return parhelion_dense(data, PARHELION_FLOAT64, PARHELION_HOST, axes, shape);
}

/* Results lie in arrays for all ranks' pixels, and the offset says where. */
parhelion_unmix_options unmix_options_of(const scene *s) {
    const parhelion_range rows = any_share(s->height);
    const int64_t first = rows.first * s->width, spectra[] = {s->bands, s->materials};
    const int64_t cube[] = {rows.count, s->width, s->bands};
    const int64_t image[] = {rows.count, s->width, s->materials};
    parhelion_unmix_options options = parhelion_unmix_defaults();
    parhelion_unmix_arrays *layout = &options.layout;
    options.shared = test_ranks;
    options.precision = PARHELION_FLOAT64;
    options.materials = s->materials;
    options.sum_to_one = s->sum_to_one;
    layout->cube.array = host_array(s->cube + first * s->bands, 3, cube);
    layout->cube.array.offset[0] = rows.first;
    if (!s->finds)
        layout->given_spectra = host_array(s->spectra, 2, spectra);
    layout->spectra = host_array(doubles(s->bands * s->materials), 2, spectra);
    layout->abundances =
        host_array(doubles(s->pixels * s->materials) + first * s->materials, 3, image);
    layout->residual = host_array(doubles(s->pixels) + first, 2, image);
    return options;
}

static double *gathered(const parhelion_array *own, int64_t first, int64_t count) {
    double *all = (double *)own->data - first;
    if (test_ranks)
        assert_ok(test_ranks->all_reduce(test_ranks, all, count, PARHELION_SUM));
    return all;
}

unmixed try_unmix(const scene *s, const parhelion_unmix_options *options) {
    const parhelion_unmix_arrays *arrays = &options->layout;
    const int64_t first = arrays->cube.array.offset[0] * s->width;
    parhelion_unmix_plan *plan = NULL;
    unmixed result = {.status = parhelion_unmix_create(context, options, &plan)};
    if (result.status == PARHELION_OK)
        result.status = parhelion_unmix_execute(plan, arrays, &result.report);
    const size_t bytes = sizeof(int64_t) * (size_t)s->materials;
    if (result.report.pure_pixels)
        result.report.pure_pixels =
            memcpy(temporary((int64_t)bytes), result.report.pure_pixels, bytes);
    parhelion_unmix_destroy(plan);
    result.spectra = arrays->spectra.data;
    result.abundances =
        gathered(&arrays->abundances, first * s->materials, s->pixels * s->materials);
    result.residual = gathered(&arrays->residual, first, s->pixels);
    return result;
}

unmixed unmix_scene(const scene *s) {
    const parhelion_unmix_options options = unmix_options_of(s);
    return try_unmix(s, &options);
}

typedef struct pixel_fit {
    int present;
    double squares, residual_squares;
    double *slopes, *lengths; /* of each spectrum; a slope is positive downhill */
} pixel_fit;

static pixel_fit measure_fit(const scene *s, const double *spectra, const double *values,
                             const double *abundances) {
    pixel_fit fit = {.slopes = doubles(s->materials), .lengths = doubles(s->materials)};
    for (int band = 0; band < s->bands; band++, spectra += s->materials) {
        if (isnan(values[band]) || isnan(spectra[0]))
            continue;
        double left = values[band];
        for (int j = 0; j < s->materials; j++)
            left -= abundances[j] * spectra[j];
        for (int j = 0; j < s->materials; j++) {
            fit.slopes[j] += left * spectra[j];
            fit.lengths[j] = hypot(fit.lengths[j], spectra[j]);
        }
        fit.present++;
        fit.squares += values[band] * values[band];
        fit.residual_squares += left * left;
    }
    return fit;
}

/* Returns the size of the pixel and of its model's terms. */
static double assert_minimum(const scene *s, pixel_fit fit, const double *abundances,
                             double tolerance) {
    double size = sqrt(fit.squares), sum = 0, multiplier = 0, longest = 0;
    for (int j = 0; j < s->materials; j++) {
        assert_true(abundances[j] >= 0 && isfinite(abundances[j]));
        size += abundances[j] * fit.lengths[j];
        sum += abundances[j];
        multiplier += s->sum_to_one ? abundances[j] * fit.slopes[j] : 0;
        longest = fmax(longest, fit.lengths[j]);
    }
    if (s->sum_to_one)
        assert_near(&sum, &(double){1}, 1, 1e-13);
    for (int j = 0; j < s->materials; j++) {
        const double slope = fit.slopes[j] - multiplier;
        const double scale = s->sum_to_one ? (size + longest) * longest : size * fit.lengths[j];
        if ((abundances[j] > 0 ? fabs(slope) : slope) > tolerance * scale)
            fail_msg("material %d of %d, in %d bands, has the abundance %g and the slope %g", j,
                     s->materials, fit.present, abundances[j], slope / scale);
    }
    return size;
}

void assert_optimal(const scene *s, unmixed result, double tolerance) {
    assert_ok(result.status);
    double squares = 0, residual_squares = 0;
    int missing = 0;
    for (int pixel = 0; pixel < s->pixels; pixel++) {
        const double *abundances = result.abundances + pixel * s->materials;
        const pixel_fit fit =
            measure_fit(s, result.spectra, s->cube + pixel * s->bands, abundances);
        if (fit.present == 0) {
            for (int j = 0; j < s->materials; j++)
                assert_true(isnan(abundances[j]) && isnan(result.residual[pixel]));
            missing++;
            continue;
        }
        const double size = assert_minimum(s, fit, abundances, tolerance);
        const double residual = sqrt(fit.residual_squares / fit.present);
        assert_near(result.residual + pixel, &residual, 1, 1e-13 * size);
        squares += fit.squares;
        residual_squares += fit.residual_squares;
    }
    const double error = squares > 0 ? sqrt(residual_squares / squares) : 0;
    assert_near(&result.report.error, &error, 1, 1e-9 * (1 + error));
    assert_int_equal(result.report.missing_pixels, missing);
}
