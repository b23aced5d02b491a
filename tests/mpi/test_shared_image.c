/* Frames that ranks share, through the public API. Every rank makes the same whole problem. */
#include "ranks.h"
#include "tests/library/image_support.h"

enum { WIDTH = 29, CHANNELS = 2 };

static parhelion_image_options whole_problem(int height) {
    seed(height);
    parhelion_image_options options = image_of(height, WIDTH, CHANNELS);
    options.layout.data = random_array(height, WIDTH, CHANNELS, 0, 1);
    options.layout.data_weight = speckled(random_array(height, WIDTH, 1, 0, 0), 0.1, 1);
    options.layout.weight_x = weights_down_to(-3, height, WIDTH);
    options.layout.weight_y = weights_down_to(-3, height - 1, WIDTH);
    return options;
}

/* The inputs stay whole, which is more than a rank needs. */
static parhelion_image_options shared(parhelion_image_options options, parhelion_range rows) {
    options.shared_height = options.layout.x.shape[0];
    options.method = PARHELION_METHOD_MULTIGRID;
    options.layout.x = random_array((int)rows.count, WIDTH, CHANNELS, 7, 7);
    options.layout.x.offset[0] = rows.first;
    return options;
}

static parhelion_image_options evenly_shared(int height) {
    return shared(whole_problem(height), parhelion_share(height, world.rank, world.size));
}

/* The first rank and the third have no rows, if others can take them. */
static parhelion_range uneven_rows(int height) {
    const int64_t ends[][5] = {
        {0, height}, {0, 0, height}, {0, 1, 1, height}, {0, 0, 2, 2, height}};
    const int64_t *end = ends[world.size - 1] + world.rank;
    return (parhelion_range){end[0], end[1] - end[0]};
}

static void any_division_gives_the_direct_solution(void **state) {
    (void)state;
    enum { HEIGHT = 41 };
    const parhelion_image_options whole = whole_problem(HEIGHT);
    (void)solve_image(&whole);
    const parhelion_image_options parts[] = {evenly_shared(HEIGHT),
                                             shared(whole, uneven_rows(HEIGHT))};
    for (int i = 0; i < COUNT(parts); i++) {
        const parhelion_array *x = &parts[i].layout.x;
        (void)solve_image(&parts[i]);
        assert_near(x->data, (double *)whole.layout.x.data + x->offset[0] * WIDTH * CHANNELS,
                    elements(x), 1e-5);
    }
}

static void a_broken_contract_fails_on_every_rank(void **state) {
    (void)state;
    const bool is_last = world.rank == world.size - 1;
    parhelion_image_report report = {0};
    parhelion_image_options options = evenly_shared(12);
    options.layout.data.shape[0] -= is_last;
    assert_refused(try_image(&options, &report), PARHELION_ERROR_ARGUMENT, "but must hold");
    if (world.size == 1)
        return;
    options = evenly_shared(12);
    options.method = PARHELION_METHOD_CHOLESKY;
    assert_refused(try_image(&options, &report), PARHELION_ERROR_ARGUMENT, "only multigrid");
    options = evenly_shared(12);
    options.layout.x.offset[0] -= is_last;
    assert_refused(try_image(&options, &report), PARHELION_ERROR_ARGUMENT, "in rank order");
    options = evenly_shared(12);
    options.max_iterations -= is_last;
    assert_refused(try_image(&options, &report), PARHELION_ERROR_ARGUMENT, "must agree");
}

static bool stop_on_the_last_rank(void *user, const parhelion_progress *progress) {
    (void)user;
    return world.rank < world.size - 1 || progress->iteration < 2;
}

static void one_monitor_stops_every_rank(void **state) {
    (void)state;
    const parhelion_image_options options = evenly_shared(12);
    parhelion_image_report report = {0};
    context->monitor = stop_on_the_last_rank;
    assert_ok(try_image(&options, &report));
    context->monitor = NULL;
    assert_int_equal(report.stop_reason, PARHELION_STOPPED);
    assert_in_range(report.iterations, 2, 3);
}

int test_shared_image(void) {
    const struct CMUnitTest tests[] = {RANKS_TEST(any_division_gives_the_direct_solution),
                                       RANKS_TEST(a_broken_contract_fails_on_every_rank),
                                       RANKS_TEST(one_monitor_stops_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
