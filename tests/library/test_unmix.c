/* The `unmix` task on one rank, and the principal directions that it shares with `ntf`. */
#include "solvers/spectral/principal.h"

#include "unmix_support.h"

#include <math.h>
#include <string.h>

static void *on_device(const void *from, int64_t bytes) {
    void *memory = NULL;
    assert_ok(parhelion_allocate(context, PARHELION_DEVICE, bytes, &memory));
    assert_ok(parhelion_copy(context, memory, from, bytes));
    return memory;
}

static void a_plan_takes_new_cubes_on_the_device(void **state) {
    (void)state;
    enum { PIXELS = 21, BANDS = 9, MATERIALS = 4 };
    parhelion_unmix_plan *plan = NULL;
    for (int trial = 0; trial < 2; trial++) {
        seed(trial);
        const scene s = mixed_scene(PIXELS, 1, BANDS, MATERIALS);
        float cube[PIXELS * BANDS], backwards[MATERIALS * BANDS],
            abundances[PIXELS * MATERIALS] = {0};
        for (int i = 0; i < PIXELS * BANDS; i++)
            s.cube[i] = cube[i] = (float)s.cube[i];
        for (int i = 0; i < BANDS * MATERIALS; i++)
            s.spectra[i] = backwards[(MATERIALS - 1 - i % MATERIALS) * BANDS + i / MATERIALS] =
                (float)s.spectra[i];
        float *memory[] = {on_device(cube, sizeof cube), on_device(backwards, sizeof backwards),
                           on_device(abundances, sizeof abundances)};
        parhelion_unmix_options options = unmix_options_of(&s);
        parhelion_unmix_arrays *arrays = &options.layout;
        parhelion_array *moved[] = {&arrays->cube.array, &arrays->given_spectra,
                                    &arrays->abundances};
        for (int i = 0; i < COUNT(moved); i++)
            *moved[i] = parhelion_dense(memory[i], PARHELION_FLOAT32, PARHELION_DEVICE,
                                        moved[i]->axes, moved[i]->shape);
        arrays->given_spectra.data = memory[1] + (MATERIALS - 1) * BANDS;
        arrays->given_spectra.strides[0] = 1;
        arrays->given_spectra.strides[1] = -BANDS;
        arrays->residual = (parhelion_array){0};
        options.precision = PARHELION_FLOAT32;
        if (!plan)
            assert_ok(parhelion_unmix_create(context, &options, &plan));
        parhelion_unmix_report report;
        assert_ok(parhelion_unmix_execute(plan, arrays, &report));
        assert_null(report.pure_pixels);
        assert_ok(parhelion_copy(context, abundances, memory[2], sizeof abundances));
        const double *expected = unmix_scene(&s).abundances;
        for (int i = 0; i < PIXELS * MATERIALS; i++)
            assert_true(abundances[i] == (float)expected[i]);
        arrays->spectra.data = NULL;
        assert_refused(parhelion_unmix_execute(plan, arrays, &report), PARHELION_ERROR_ARGUMENT,
                       "spectra has a null pointer");
        for (int i = 0; i < COUNT(memory); i++)
            parhelion_free(context, PARHELION_DEVICE, memory[i]);
    }
    parhelion_unmix_destroy(plan);
}

/* It is sampled, and takes several chunks. With most pixels missing, the sample would be empty. */
static void a_large_scene_works(void **state) {
    (void)state;
    if (parhelion_context_device(context) == PARHELION_DEVICE_CHECKING)
        skip();
    seed(1);
    scene s = mixed_scene(901, 601, 4, 3);
    const int64_t *pure = plant_pure_pixels(&s);
    for (int trial = 0; trial < 2; trial++) {
        const unmixed result = unmix_scene(&s);
        assert_optimal(&s, result, 1e-9);
        assert_memory_equal(result.report.pure_pixels, pure, 3 * sizeof *pure);
        for (int i = 4; i < s.pixels * 4; i++)
            s.cube[i] = i / 4 == pure[0] || i / 4 == pure[1] || i / 4 == pure[2] ? s.cube[i] : NAN;
    }
}

static void find_principal(const scene *s, ph_principal *principal) {
    const parhelion_tensor cube = unmix_options_of(s).layout.cube;
    ph_workshop w;
    ph_tensor t;
    context->backend->enter(context->queue);
    assert_ok(ph_workshop_open(&w, context, false));
    assert_ok(ph_tensor_create(&t, &w, "cube", &cube, PARHELION_FLOAT64));
    assert_ok(ph_tensor_load(&t, &cube));
    assert_ok(ph_find_principal(&t, principal));
    ph_tensor_destroy(&t);
    ph_workshop_close(&w);
    context->backend->leave(context->queue);
}

static double *moments_of(const scene *s, bool centred) {
    const int n = s->bands;
    double *mean = doubles(n), *moments = doubles(n * n);
    for (int i = 0; centred && i < s->pixels * n; i++)
        mean[i % n] += s->cube[i] / s->pixels;
    for (const double *x = s->cube; x < s->cube + s->pixels * n; x += n)
        for (int i = 0; i < n * n; i++)
            moments[i] += (x[i / n] - mean[i / n]) * (x[i % n] - mean[i % n]);
    return moments;
}

static void assert_eigenpair(const ph_principal *p, const double *moments, int n, int j) {
    double *image = doubles(n), *overlaps = doubles(p->count);
    for (int i = 0; i < n * n; i++)
        image[i / n] +=
            (moments[i] - (i / n == i % n ? p->values[j] : 0)) * p->vectors[i % n * p->count + j];
    for (int i = 0; i < n * p->count; i++)
        overlaps[i % p->count] += p->vectors[i] * p->vectors[i - i % p->count + j];
    overlaps[j] -= 1;
    assert_near(image, doubles(n), n, 1e-9);
    assert_near(overlaps, doubles(p->count), p->count, 1e-13);
    assert_true(j == 0 || p->values[j] <= p->values[j - 1]);
}

static void principal_directions_are_the_leading_eigenvectors(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(24); trial++) {
        seed(trial);
        const int n = pick(1, 90), pixels = pick(1, 400), materials = pick(1, 12);
        const scene s = mixed_scene(pixels, 1, n, materials);
        ph_principal p = {.count = PH_MIN(n, materials + 2),
                          .centred = trial % 2,
                          .vectors = doubles(n * n),
                          .values = doubles(n)};
        find_principal(&s, &p);
        const double *moments = moments_of(&s, p.centred);
        double trace = 0, sum = 0;
        for (int i = 0; i < n; i++)
            trace += moments[i * (n + 1)];
        for (int j = 0; j < p.count; j++) {
            assert_eigenpair(&p, moments, n, j);
            sum += p.values[j];
        }
        assert_near((double[]){p.trace, sum, p.sampled}, (double[]){trace, trace, pixels}, 3, 1e-9);
    }
}

int main(int argc, char **argv) {
    enum { OWN = 3 };
    struct CMUnitTest tests[32] = {
        cmocka_unit_test(a_plan_takes_new_cubes_on_the_device),
        cmocka_unit_test(a_large_scene_works),
        cmocka_unit_test(principal_directions_are_the_leading_eigenvectors)};
    memcpy(tests + OWN, unmix_cases, sizeof *tests * (size_t)unmix_case_count);
    return run_on_device(argc, argv, tests, OWN + unmix_case_count);
}
