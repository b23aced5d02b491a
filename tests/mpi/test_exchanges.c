/* Agreements, sums and exchanges of device memory. */
#include "tests/mpi/ranks.h"

#include <string.h>

static void success_is_agreed(void **state) {
    (void)state;
    assert_ok(ph_agree(context, PARHELION_OK));
}

static void the_lowest_failure_is_everyones(void **state) {
    (void)state;
    for (int lowest = 0; lowest < world.size; lowest++) {
        parhelion_status status = PARHELION_OK;
        if (world.rank >= lowest)
            status = PH_FAIL(&context->error,
                             world.rank == lowest ? PARHELION_ERROR_DATA : PARHELION_ERROR_MEMORY,
                             "%900s × %d", "rank", world.rank);
        ph_error expected;
        ph_set_message(&expected, "%900s × %d", "rank", lowest);
        assert_int_equal(ph_agree(context, status), PARHELION_ERROR_DATA);
        assert_string_equal(parhelion_message(context), expected.message);
    }
}

/* Rank r offers r + i at index i, so the result there is `first` + `step` i. */
static void check_reduction(int count, parhelion_reduction reduction, int first, int step) {
    const int64_t bytes = count * (int64_t)sizeof(double);
    double *values = doubles(count), *expected = doubles(count);
    for (int i = 0; i < count; i++) {
        values[i] = world.rank + i;
        expected[i] = first + step * i;
    }
    double *reduced = on_device(values, bytes);
    ph_all_reduce(context, reduced, count, reduction);
    assert_near(on_host(reduced, bytes), expected, count, 0);
}

static void reductions_combine_each_value(void **state) {
    (void)state;
    const int counts[] = {0, 1, 1001};
    for (int i = 0; i < COUNT(counts); i++) {
        check_reduction(counts[i], PARHELION_SUM, world.size * (world.size - 1) / 2, world.size);
        check_reduction(counts[i], PARHELION_MIN, 0, 1);
        check_reduction(counts[i], PARHELION_MAX, world.size - 1, 1);
    }
}

static void all_ranks_get_the_same_bits(void **state) {
    (void)state;
    enum { VALUES = 16, BYTES = VALUES * sizeof(double) };
    seed(1 + world.rank);
    double *values = random_doubles(VALUES, -1, 1);
    for (int i = 0; i < VALUES; i++)
        values[i] /= 1 + 10 * world.rank;
    double *sums = on_device(values, BYTES), *all = doubles(world.size * VALUES);
    ph_all_reduce(context, sums, VALUES, PARHELION_SUM);
    assert_ok(world.all_gather(&world, on_host(sums, BYTES), all, BYTES));
    assert_memory_equal(all, all + world.rank * VALUES, BYTES);
}

static uint8_t *message(int from, int label, int64_t bytes) {
    uint8_t *text = temporary(bytes);
    for (int64_t at = 0; at < bytes; at++)
        text[at] = (uint8_t)((37 * from + 11 * label + at) % 251);
    return text;
}

/* The first `ranks` ranks send messages both ways round a ring, and the others send none. */
static void check_ring(int ranks, int64_t longest, CMUnitTestFunction meanwhile) {
    const int64_t lengths[] = {3, 0, longest, 1};
    enum { MESSAGES = COUNT(lengths) };
    const int count = world.rank < ranks ? MESSAGES : 0;
    const int peers[] = {(world.rank + 1) % ranks, (world.rank + ranks - 1) % ranks};
    parhelion_transfer sends[MESSAGES] = {0}, receives[MESSAGES] = {0};
    void *arrivals[MESSAGES];
    for (int i = 0; i < count; i++) {
        void *sent = on_device(message(world.rank, i, lengths[i]), lengths[i]);
        arrivals[i] = on_device(temporary(lengths[i]), lengths[i]);
        sends[i] = (parhelion_transfer){peers[i / 3], sent, lengths[i]};
        receives[i] = (parhelion_transfer){peers[1 - i / 3], arrivals[i], lengths[i]};
    }
    ph_exchange_begin(context, sends, count, receives, count);
    for (int i = 0; i < count; i++)
        sends[i] = receives[i] = (parhelion_transfer){0};
    if (meanwhile)
        meanwhile(NULL);
    ph_exchange_end(context);
    for (int i = 0; i < count; i++)
        assert_memory_equal(on_host(arrivals[i], lengths[i]),
                            message(peers[1 - i / 3], i, lengths[i]), lengths[i]);
}

static void messages_may_grow_and_shrink(void **state) {
    (void)state;
    check_ring(world.size, 100, NULL);
    check_ring(world.size, 1000001, NULL);
    check_ring(world.size, 7, NULL);
}

static void a_rank_may_stay_out(void **state) {
    (void)state;
    check_ring(world.size > 1 ? world.size - 1 : 1, 100, NULL);
}

static void a_sum_may_be_taken_during_an_exchange(void **state) {
    (void)state;
    check_ring(world.size, 100, reductions_combine_each_value);
}

/* With no wait anywhere, each step must still see the one before it. */
static void exchanges_are_ordered_on_the_queue(void **state) {
    (void)state;
    enum { BYTES = 1 << 20, STEPS = 5 };
    const int next = (world.rank + 1) % world.size;
    const int previous = (world.rank + world.size - 1) % world.size;
    const parhelion_transfer out = {next, on_device(NULL, BYTES), BYTES};
    const parhelion_transfer in = {previous, on_device(message(world.rank, 0, BYTES), BYTES),
                                   BYTES};
    for (int step = 0; step < STEPS; step++) {
        context->backend->copy(context->queue, out.data, in.data, BYTES);
        ph_exchange_begin(context, &out, 1, &in, 1);
        ph_exchange_end(context);
        context->backend->fill(context->queue, out.data, 0, BYTES);
    }
    const int origin = (world.rank + STEPS * (world.size - 1)) % world.size;
    assert_memory_equal(on_host(in.data, BYTES), message(origin, 0, BYTES), BYTES);
}

static void the_next_wait_reports_a_failure(void **state) {
    (void)state;
    parhelion_context *spare = NULL;
    assert_int_equal(parhelion_context_create(&world_options, &spare), PARHELION_OK);
    parhelion_transfer astray = {.peer = world.size, .bytes = 1};
    assert_int_equal(parhelion_allocate(spare, PARHELION_DEVICE, 1, &astray.data), PARHELION_OK);
    ph_exchange_begin(spare, &astray, 1, NULL, 0);
    ph_exchange_end(spare);
    assert_int_not_equal(ph_wait(spare), PARHELION_OK);
    assert_non_null(strstr(parhelion_message(spare), "failed"));
    parhelion_free(spare, PARHELION_DEVICE, astray.data);
    parhelion_context_destroy(spare);
}

int test_exchanges(void) {
    const struct CMUnitTest tests[] = {RANKS_TEST(success_is_agreed),
                                       RANKS_TEST(the_lowest_failure_is_everyones),
                                       RANKS_TEST(reductions_combine_each_value),
                                       RANKS_TEST(all_ranks_get_the_same_bits),
                                       RANKS_TEST(messages_may_grow_and_shrink),
                                       RANKS_TEST(a_rank_may_stay_out),
                                       RANKS_TEST(a_sum_may_be_taken_during_an_exchange),
                                       RANKS_TEST(exchanges_are_ordered_on_the_queue),
                                       RANKS_TEST(the_next_wait_reports_a_failure)};
    return cmocka_run_group_tests_name("exchanges", tests, NULL, NULL);
}
