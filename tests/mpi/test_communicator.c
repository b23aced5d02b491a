/* What every communicator must do, on any number of ranks. With --single it tests the library's own
 * communicator, and otherwise MPI's. Lengths are chosen to span several of the tests' pieces. */
#include "parhelion_mpi.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MAX_RANKS = 8, MAX_BYTES = 3 * PIECE_BYTES + 5, VALUES = MAX_BYTES / sizeof(double) };

static const int64_t lengths[] = {0, 1, PIECE_BYTES, MAX_BYTES};
enum { LENGTHS = sizeof lengths / sizeof *lengths };

static parhelion_communicator world;

static uint8_t message_byte(int from, int label, int64_t at) {
    return (uint8_t)(1 + (((37 * from) + (11 * label) + at) % 251));
}

static void write_message(uint8_t *buffer, int64_t bytes, int from, int label) {
    for (int64_t at = 0; at < bytes; at++)
        buffer[at] = message_byte(from, label, at);
}

static void assert_message(const uint8_t *buffer, int64_t bytes, int from, int label) {
    for (int64_t at = 0; at < bytes; at++)
        assert_int_equal(buffer[at], message_byte(from, label, at));
}

static void ranks_of_one_node_are_all_local(void **state) {
    (void)state;
    assert_true(world.rank >= 0 && world.rank < world.size);
    assert_int_equal(world.local_rank, world.rank);
    assert_int_equal(world.local_size, world.size);
    assert_int_equal(world.node, 0);
}

/* Rank r offers r + i at index i, so the result there is `first` + `step` i. */
static void check_reduction(parhelion_reduction reduction, int first, int step) {
    double values[VALUES];
    for (int i = 0; i < VALUES; i++)
        values[i] = world.rank + i;
    assert_int_equal(world.all_reduce(&world, values, VALUES, reduction), PARHELION_OK);
    for (int i = 0; i < VALUES; i++)
        assert_true(values[i] == first + (step * i));
}

static void all_reduce_combines_each_value(void **state) {
    (void)state;
    check_reduction(PARHELION_SUM, world.size * (world.size - 1) / 2, world.size);
    check_reduction(PARHELION_MIN, 0, 1);
    check_reduction(PARHELION_MAX, world.size - 1, 1);
    assert_int_equal(world.all_reduce(&world, NULL, 0, PARHELION_SUM), PARHELION_OK);
}

static void all_gather_is_in_rank_order(void **state) {
    (void)state;
    for (int i = 0; i < LENGTHS; i++) {
        uint8_t mine[MAX_BYTES];
        uint8_t all[(MAX_RANKS * MAX_BYTES) + 1] = {0};
        write_message(mine, lengths[i], world.rank, i);
        assert_int_equal(world.all_gather(&world, mine, all, lengths[i]), PARHELION_OK);
        for (int rank = 0; rank < world.size; rank++)
            assert_message(all + (rank * lengths[i]), lengths[i], rank, i);
        assert_int_equal(all[world.size * lengths[i]], 0);
    }
}

static int64_t bytes_between(int from, int to) {
    return lengths[(from + (2 * to) + 3) % LENGTHS];
}

static void all_to_all_takes_uneven_counts(void **state) {
    (void)state;
    uint8_t sent[MAX_RANKS * MAX_BYTES];
    uint8_t received[(MAX_RANKS * MAX_BYTES) + 1] = {0};
    int64_t send_bytes[MAX_RANKS];
    int64_t receive_bytes[MAX_RANKS];
    uint8_t *next = sent;
    for (int peer = 0; peer < world.size; peer++) {
        send_bytes[peer] = bytes_between(world.rank, peer);
        receive_bytes[peer] = bytes_between(peer, world.rank);
        write_message(next, send_bytes[peer], world.rank, peer);
        next += send_bytes[peer];
    }
    assert_int_equal(world.all_to_all(&world, sent, send_bytes, received, receive_bytes),
                     PARHELION_OK);
    next = received;
    for (int peer = 0; peer < world.size; peer++) {
        assert_message(next, bytes_between(peer, world.rank), peer, world.rank);
        next += bytes_between(peer, world.rank);
    }
    assert_int_equal(*next, 0);
}

/* Sends one message of each length round the ring, and calls `meanwhile` while they travel. */
static void check_ring(CMUnitTestFunction meanwhile) {
    int next = (world.rank + 1) % world.size;
    int previous = (world.rank + world.size - 1) % world.size;
    uint8_t sent[LENGTHS][MAX_BYTES];
    uint8_t received[LENGTHS][MAX_BYTES] = {0};
    parhelion_transfer sends[LENGTHS];
    parhelion_transfer receives[LENGTHS];
    for (int i = 0; i < LENGTHS; i++) {
        write_message(sent[i], lengths[i], world.rank, i);
        sends[i] = (parhelion_transfer){next, sent[i], lengths[i]};
        receives[i] = (parhelion_transfer){previous, received[i], lengths[i]};
    }
    assert_int_equal(world.exchange_begin(&world, sends, LENGTHS, receives, LENGTHS), PARHELION_OK);
    if (meanwhile)
        meanwhile(NULL);
    assert_int_equal(world.exchange_end(&world), PARHELION_OK);
    for (int i = 0; i < LENGTHS; i++)
        assert_message(received[i], lengths[i], previous, i);
}

static void transfers_pair_up_in_order(void **state) {
    (void)state;
    check_ring(NULL);
}

static void a_collective_may_run_during_an_exchange(void **state) {
    (void)state;
    check_ring(all_to_all_takes_uneven_counts);
}

static void one_rank_may_exchange_nothing(void **state) {
    (void)state;
    if (world.rank == 0) {
        assert_int_equal(world.exchange_begin(&world, NULL, 0, NULL, 0), PARHELION_OK);
        assert_int_equal(world.exchange_end(&world), PARHELION_OK);
    }
}

static void an_unknown_peer_is_an_error(void **state) {
    (void)state;
    uint8_t byte = 0;
    parhelion_transfer transfer = {world.size, &byte, 1};
    assert_int_not_equal(world.exchange_begin(&world, &transfer, 1, &transfer, 1), PARHELION_OK);
}

static void split_keeps_the_order_of_ranks(void **state) {
    (void)state;
    int colour = world.rank % 2;
    parhelion_communicator part;
    assert_int_equal(world.split(&world, colour, &part), PARHELION_OK);
    assert_int_equal(part.size, (world.size + 1 - colour) / 2);
    assert_int_equal(part.rank, world.rank / 2);
    assert_int_equal(part.local_size, part.size);
    int members[MAX_RANKS];
    assert_int_equal(part.all_gather(&part, &world.rank, members, sizeof *members), PARHELION_OK);
    for (int rank = 0; rank < part.size; rank++)
        assert_int_equal(members[rank], (2 * rank) + colour);
    part.destroy(&part);
}

static int test_world(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_of_one_node_are_all_local),
        cmocka_unit_test(all_reduce_combines_each_value),
        cmocka_unit_test(all_gather_is_in_rank_order),
        cmocka_unit_test(all_to_all_takes_uneven_counts),
        cmocka_unit_test(transfers_pair_up_in_order),
        cmocka_unit_test(a_collective_may_run_during_an_exchange),
        cmocka_unit_test(one_rank_may_exchange_nothing),
        cmocka_unit_test(an_unknown_peer_is_an_error),
        cmocka_unit_test(split_keeps_the_order_of_ranks),
    };
    int failures = cmocka_run_group_tests_name(world.name, tests, NULL, NULL);
    world.destroy(&world);
    return failures;
}

static void a_communicator_needs_a_running_mpi(void **state) {
    (void)state;
    assert_int_equal(parhelion_mpi_communicator(MPI_COMM_WORLD, &world), PARHELION_ERROR_ARGUMENT);
}

static int test_mpi(void) {
    const struct CMUnitTest without_mpi[] = {cmocka_unit_test(a_communicator_needs_a_running_mpi)};
    int failures = cmocka_run_group_tests(without_mpi, NULL, NULL);

    /* The tests then show that the communicator outlives the one that it was made from. */
    MPI_Comm short_lived = MPI_COMM_NULL;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &short_lived);
    if (parhelion_mpi_communicator(short_lived, &world) || world.size > MAX_RANKS)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    MPI_Comm_free(&short_lived);
    failures += test_world();
    MPI_Finalize();
    return failures;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "--single") == 0) {
        world = parhelion_single_communicator();
        return test_world();
    }
    return test_mpi();
}
