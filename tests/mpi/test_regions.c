/* Floating regions over several ranks, against a flood fill of the whole grid. */
#include "tests/mpi/ranks.h"

#include "solvers/regions/regions.h"

#include <math.h>
#include <string.h>

/* Every rank holds all of it, on the host. */
typedef struct grid {
    ph_stencil stencil;
    int pixels;
    double *x; /* PH_LANES for each pixel */
} grid;

static grid unconnected_grid(int height, int width, int planes) {
    const int pixels = height * width;
    return (grid){.stencil = {height, width, planes, doubles(planes * pixels), pixels},
                  .pixels = pixels,
                  .x = random_doubles(PH_LANES * pixels, -1, 1)};
}

static double *weight(const grid *g, int plane, int y, int x) {
    return ph_plane(&g->stencil, plane) + y * g->stencil.width + x;
}

static bool inside(const grid *g, int y, int x) {
    return y >= 0 && y < g->stencil.height && x >= 0 && x < g->stencil.width;
}

/* Lists the region of members[0] after it, and returns its size. */
static int flood(const grid *g, bool *seen, int *members) {
    const int width = g->stencil.width;
    int size = 1;
    seen[members[0]] = true;
    for (int i = 0; i < size; i++)
        for (int way = 2 * PH_EAST; way < 2 * g->stencil.planes; way++) {
            const int plane = way / 2, sign = way % 2 ? -1 : 1;
            const int y = members[i] / width + sign * ph_plane_dy(plane);
            const int x = members[i] % width + sign * ph_plane_dx(plane), other = y * width + x;
            if (!inside(g, y, x) || seen[other] ||
                ph_plane(&g->stencil, plane)[sign < 0 ? other : members[i]] == 0)
                continue;
            seen[other] = true;
            members[size++] = other;
        }
    return size;
}

static void settle_region(double *x, const int *members, int size, bool centre) {
    for (int l = 0; l < PH_LANES; l++) {
        double sum = centre ? 0 : NAN;
        for (int i = 0; i < size; i++)
            sum += x[members[i] * PH_LANES + l];
        for (int i = 0; i < size; i++)
            x[members[i] * PH_LANES + l] -= sum / size;
    }
}

static double *settle_by_flooding(const grid *g, bool centre, int64_t *count) {
    const size_t bytes = (size_t)g->pixels * sizeof(ph_lanes);
    double *x = memcpy(temporary((int64_t)bytes), g->x, bytes);
    bool *seen = temporary(g->pixels);
    int *members = temporary(g->pixels * (int64_t)sizeof(int));
    *count = 0;
    for (int pixel = 0; pixel < g->pixels; pixel++) {
        if (seen[pixel])
            continue;
        members[0] = pixel;
        const int size = flood(g, seen, members);
        bool floats = true;
        for (int i = 0; i < size; i++)
            floats &= ph_plane(&g->stencil, PH_MASS)[members[i]] == 0;
        if (floats)
            settle_region(x, members, size, centre);
        *count += floats;
    }
    return x;
}

/* Returns the settled rows. */
static double *settle(const grid *g, parhelion_range rows, bool shared, bool centre,
                      int64_t *count) {
    const int64_t first = rows.first * g->stencil.width, pixels = rows.count * g->stencil.width;
    const int64_t bytes = pixels * (int64_t)sizeof(ph_lanes);
    ph_regions regions = {.context = context,
                          .shared = shared,
                          .stencil = g->stencil,
                          .x = on_device(g->x + first * PH_LANES, bytes),
                          .parents = on_device(NULL, (pixels + 1) * (int64_t)sizeof(int32_t)),
                          .sums = centre ? on_device(NULL, bytes) : NULL,
                          .sizes = on_device(NULL, bytes / PH_LANES),
                          .count = on_device(NULL, sizeof(uint64_t)),
                          .largest_x = {1, 2, 1, 8},
                          .all_pixels = g->pixels};
    double *weights = doubles(g->stencil.planes * pixels);
    for (int plane = 0; plane < g->stencil.planes; plane++)
        memcpy(weights + plane * pixels, ph_plane(&g->stencil, plane) + first,
               (size_t)pixels * sizeof(double));
    regions.stencil.height = (int)rows.count;
    regions.stencil.plane_stride = pixels;
    regions.stencil.weights =
        on_device(weights, g->stencil.planes * pixels * (int64_t)sizeof(double));
    assert_ok(ph_settle_regions(&regions, count));
    double *x = on_host(regions.x, bytes);
    (void)free_device_memory(NULL);
    return x;
}

/* Rank `idle` gets no rows, if there is such a rank. */
static parhelion_range rows_without(int height, int idle) {
    if (idle >= world.size || world.size == 1)
        return parhelion_share(height, world.rank, world.size);
    if (world.rank == idle)
        return (parhelion_range){0};
    return parhelion_share(height, world.rank - (world.rank > idle), world.size - 1);
}

/* Returns the number of floating regions. */
static int64_t check(const grid *g) {
    const int height = g->stencil.height, row = g->stencil.width * PH_LANES;
    int64_t expected = -1, count = -1;
    for (int centre = 0; centre < 2; centre++) {
        const double *flooded = settle_by_flooding(g, centre, &expected);
        const double *whole = settle(g, (parhelion_range){0, height}, false, centre, &count);
        assert_int_equal(count, expected);
        assert_near(whole, flooded, height * row, 1e-12);
        for (int idle = 0; idle <= world.size; idle++) {
            const parhelion_range rows = rows_without(height, idle);
            const double *part = settle(g, rows, true, centre, &count);
            assert_int_equal(count, expected);
            assert_near(part, whole + rows.first * row, rows.count * row, 0);
        }
    }
    return expected;
}

static void a_spiral_is_one_region(void **state) {
    (void)state;
    enum { SIDE = 11 };
    const grid g = unconnected_grid(SIDE, SIDE, PH_FIVE_POINT_PLANES);
    int y = 0, x = 0, dy = 0, dx = 1;
    for (int leg = 0; leg < 2 * SIDE - 1; leg++) {
        for (int step = 0; step < SIDE - PH_MAX(1, (leg + 1) / 2); step++, y += dy, x += dx)
            *weight(&g, dy ? PH_SOUTH : PH_EAST, PH_MIN(y, y + dy), PH_MIN(x, x + dx)) = 1;
        const int turned = dx;
        dx = -dy;
        dy = turned;
    }
    assert_int_equal(check(&g), 1);
    *weight(&g, PH_MASS, y, x) = 1;
    assert_int_equal(check(&g), 0);
}

/* One comb hangs from the first row, and the other stands on the last. */
static void interlocking_combs_stay_apart(void **state) {
    (void)state;
    enum { HEIGHT = 9, WIDTH = 14 };
    const grid g = unconnected_grid(HEIGHT, WIDTH, PH_FIVE_POINT_PLANES);
    for (int x = 0; x < WIDTH; x++) {
        *weight(&g, PH_EAST, 0, x) = *weight(&g, PH_EAST, HEIGHT - 1, x) = x < WIDTH - 1;
        for (int y = x % 2; y < HEIGHT - 2 + x % 2; y++)
            *weight(&g, PH_SOUTH, y, x) = 1;
    }
    assert_int_equal(check(&g), 2);
    *weight(&g, PH_MASS, HEIGHT - 1, 3) = 1;
    assert_int_equal(check(&g), 1);
}

static grid random_grid(int height, int width, int planes, double density) {
    const grid g = unconnected_grid(height, width, planes);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            *weight(&g, PH_MASS, y, x) = chance(0.02);
            for (int plane = PH_EAST; plane < planes; plane++)
                *weight(&g, plane, y, x) =
                    inside(&g, y + ph_plane_dy(plane), x + ph_plane_dx(plane)) && chance(density);
        }
    return g;
}

static void random_grids_match_the_flood(void **state) {
    (void)state;
    const grid grids[] = {random_grid(1, 1, PH_FIVE_POINT_PLANES, 0),
                          random_grid(2, 30, PH_FIVE_POINT_PLANES, 0.6),
                          random_grid(13, 1, PH_FIVE_POINT_PLANES, 0.8),
                          random_grid(5, 7, PH_FIVE_POINT_PLANES, 0),
                          random_grid(21, 37, PH_FIVE_POINT_PLANES, 0.48),
                          random_grid(10, 23, PH_NINE_POINT_PLANES, 0.23)};
    for (int i = 0; i < COUNT(grids); i++)
        assert_true(check(&grids[i]) > 0);
}

static void a_rank_may_settle_a_grid_by_itself(void **state) {
    (void)state;
    if (world.rank > 0)
        return;
    const grid g = unconnected_grid(2, 3, PH_FIVE_POINT_PLANES);
    int64_t count = 0;
    assert_true(isnan(*settle(&g, (parhelion_range){0, 2}, false, false, &count)));
    assert_int_equal(count, 6);
}

int test_regions(void) {
    const struct CMUnitTest tests[] = {
        RANKS_TEST(a_spiral_is_one_region), RANKS_TEST(interlocking_combs_stay_apart),
        RANKS_TEST(random_grids_match_the_flood), RANKS_TEST(a_rank_may_settle_a_grid_by_itself)};
    seed(1); /* the same grids on every rank */
    return cmocka_run_group_tests_name("regions", tests, NULL, NULL);
}
