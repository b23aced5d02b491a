/* The grid factorisation, on planted solutions of stencils that the `image` task never makes. */
#include "kernels/factor.h"
#include "solvers/grid/cholesky.h"
#include "support.h"

typedef struct problem {
    ph_stencil stencil;
    int64_t pixels;
    double *x, *b;
} problem;

static problem empty_problem(int height, int width, int planes) {
    const int64_t pixels = (int64_t)height * width;
    return (problem){.stencil = {height, width, planes, doubles(planes * pixels), pixels},
                     .pixels = pixels,
                     .x = random_doubles(PH_LANES * pixels, -1, 1),
                     .b = doubles(PH_LANES * pixels)};
}

/* The pixel at the other end of an edge, or -1. */
static int64_t neighbour(const problem *s, int64_t pixel, int plane) {
    const int64_t y = pixel / s->stencil.width + ph_plane_dy(plane);
    const int64_t x = pixel % s->stencil.width + ph_plane_dx(plane);
    return y < s->stencil.height && x >= 0 && x < s->stencil.width ? y * s->stencil.width + x : -1;
}

static void add_edge(const problem *s, int64_t p, int64_t q, int plane, double weight) {
    ph_plane(&s->stencil, plane)[p] += weight;
    for (int l = 0; l < PH_LANES; l++) {
        const double flow = weight * (s->x[p * PH_LANES + l] - s->x[q * PH_LANES + l]);
        s->b[p * PH_LANES + l] += flow;
        s->b[q * PH_LANES + l] -= flow;
    }
}

static void add_mass(const problem *s, int64_t p, double mass) {
    s->stencil.weights[p] += mass;
    for (int l = 0; l < PH_LANES; l++)
        s->b[p * PH_LANES + l] += mass * s->x[p * PH_LANES + l];
}

/* A'A, for an A with a row (u at p, v at q) for each edge. Equal signs give a positive entry. */
static problem random_problem(int height, int width, int planes, double share_positive) {
    const problem s = empty_problem(height, width, planes);
    for (int64_t p = 0; p < s.pixels; p++) {
        add_mass(&s, p, uniform(1e-4, 2e-4));
        for (int plane = PH_EAST; plane < planes; plane++) {
            const int64_t q = neighbour(&s, p, plane);
            if (q < 0)
                continue;
            const double u = uniform(0.1, 2), v = chance(share_positive) ? uniform(0.1, 2) : -u;
            add_edge(&s, p, q, plane, -u * v);
            add_mass(&s, p, u * (u + v));
            add_mass(&s, q, v * (u + v));
        }
    }
    return s;
}

/* Solves twice: while factoring, and again with the stored factor. Returns the dropped pivots. */
static uint64_t solve(const problem *s, double *first, double *second) {
    ph_cholesky *solver = temporary(sizeof *solver);
    ph_pool pool = {.context = context, .own_memory = context->backend->own_memory};
    ph_cholesky_reserve(solver, &pool, s->stencil.height, s->stencil.width, s->stencil.planes);
    uint64_t *counter = ph_pool_take(&pool, PARHELION_DEVICE, 1, sizeof *counter), dropped = 0;
    assert_ok(pool.status);
    assert_ok(ph_cholesky_prepare(solver, context, counter));
    const int64_t bytes = s->pixels * (int64_t)sizeof(ph_lanes);
    assert_ok(ph_copy_now(context, solver->stencil.weights, s->stencil.weights,
                          s->stencil.planes * s->pixels * (int64_t)sizeof(double)));
    assert_ok(ph_copy_now(context, solver->x, s->b, bytes));
    ph_cholesky_factor_and_solve(solver);
    assert_ok(ph_copy_now(context, first, solver->x, bytes));
    assert_ok(ph_copy_now(context, solver->x, s->b, bytes));
    ph_cholesky_solve(solver, solver->x);
    assert_ok(ph_copy_now(context, second, solver->x, bytes));
    assert_ok(ph_copy_now(context, &dropped, counter, sizeof dropped));
    ph_cholesky_forget(solver);
    ph_pool_release(&pool);
    return dropped;
}

static void assert_recovered(int height, int width, int planes, double share_positive) {
    const problem s = random_problem(height, width, planes, share_positive);
    double *first = doubles(PH_LANES * s.pixels), *second = doubles(PH_LANES * s.pixels);
    assert_int_equal(solve(&s, first, second), 0);
    assert_near(first, s.x, PH_LANES * s.pixels, 1e-10);
    assert_near(second, first, PH_LANES * s.pixels, 0);
}

static int random_planes(void) {
    return chance(0.5) ? PH_FIVE_POINT_PLANES : PH_NINE_POINT_PLANES;
}

static void every_tiny_shape(void **state) {
    (void)state;
    seed(1);
    for (int height = 1; height <= 9; height++)
        for (int width = 1; width <= 9; width++)
            assert_recovered(height, width, random_planes(), chance(0.5) ? 0.3 : 0);
}

static void thin_shapes(void **state) {
    (void)state;
    seed(2);
    const int sides[][2] = {{1, 17}, {1, 300}, {2, 131}, {3, 97}, {17, 150}};
    for (int i = 0; i < 2 * COUNT(sides); i++)
        assert_recovered(sides[i / 2][i % 2], sides[i / 2][1 - i % 2], random_planes(), 0.1);
}

static void random_shapes(void **state) {
    (void)state;
    for (int round = 0; round < 8; round++) {
        seed(100 + round);
        const int height = pick(10, 70), width = pick(10, 70);
        assert_recovered(height, width, random_planes(), round % 2 ? 0.2 : 0);
    }
}

/* Fronts of one depth differ by a pivot, and here that pivot is a block of its own. */
static void fronts_that_straddle_a_block(void **state) {
    (void)state;
    seed(3);
    const int block = context->backend->factor->block;
    assert_recovered(2 * block + 2, 2 * block + 2, PH_FIVE_POINT_PLANES, 0);
    assert_recovered(block + 2, 3 * block, PH_NINE_POINT_PLANES, 0.2);
}

static void fronts_of_many_blocks(void **state) {
    (void)state;
    seed(4);
    const int block = context->backend->factor->block;
    assert_recovered(5 * block + 3, 5 * block + 7, PH_NINE_POINT_PLANES, 0.05);
}

static void a_grid_that_fills_a_gpu(void **state) {
    (void)state;
    if (parhelion_context_device(context) != PARHELION_DEVICE_CUDA)
        skip();
    seed(5);
    assert_recovered(1701, 1903, PH_FIVE_POINT_PLANES, 0);
}

static void each_floating_region_drops_one_pivot(void **state) {
    (void)state;
    seed(6);
    enum { HEIGHT = 37, WIDTH = 41 };
    const problem s = empty_problem(HEIGHT, WIDTH, PH_FIVE_POINT_PLANES);
    for (int64_t p = 0; p < s.pixels; p++)
        if (neighbour(&s, p, PH_EAST) >= 0)
            add_edge(&s, p, p + 1, PH_EAST, uniform(1, 2));
    add_mass(&s, 5, 1);
    double *first = doubles(PH_LANES * s.pixels), *second = doubles(PH_LANES * s.pixels);
    assert_int_equal(solve(&s, first, second), HEIGHT - 1);
    assert_near(first, s.x, (int64_t)PH_LANES * WIDTH, 1e-12);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_tiny_shape),
                                       cmocka_unit_test(thin_shapes),
                                       cmocka_unit_test(random_shapes),
                                       cmocka_unit_test(fronts_that_straddle_a_block),
                                       cmocka_unit_test(fronts_of_many_blocks),
                                       cmocka_unit_test(a_grid_that_fills_a_gpu),
                                       cmocka_unit_test(each_floating_region_drops_one_pivot)};
    return run_on_device(argc, argv, tests, COUNT(tests));
}
