/* Ranks make their contexts together, and divide what they share. */
#include "tests/mpi/ranks.h"

#include "core/sharing.h"

#include <omp.h>
#include <sched.h>
#include <string.h>

static void assert_no_context(parhelion_context_options options, parhelion_status expected,
                              const char *words) {
    parhelion_context *made = NULL;
    assert_int_equal(parhelion_context_create(&options, &made), expected);
    if (!strstr(parhelion_message(made), words))
        fail_msg("\"%s\" does not say \"%s\"", parhelion_message(made), words);
    parhelion_context_destroy(made);
}

static void shares_are_even_and_in_order(void **state) {
    (void)state;
    const int64_t totals[] = {0, 1, 6, 7, 100, INT64_MAX};
    for (int i = 0; i < COUNT(totals); i++) {
        int64_t end = 0;
        for (int rank = 0; rank < 7; rank++) {
            const parhelion_range share = parhelion_share(totals[i], rank, 7);
            assert_int_equal(share.first, end);
            assert_in_range(share.count, totals[i] / 7, totals[i] / 7 + 1);
            end += share.count;
        }
        assert_int_equal(end, totals[i]);
    }
}

static void the_transport_is_named(void **state) {
    (void)state;
    assert_string_equal(parhelion_context_transport(context),
                        world_options.transport == PARHELION_TRANSPORT_NCCL ? "nccl" : "mpi");
}

static void one_ranks_bad_option_fails_all(void **state) {
    (void)state;
    parhelion_context_options options = world_options;
    options.threads = world.rank == world.size - 1 ? -1 : 0;
    assert_no_context(options, PARHELION_ERROR_ARGUMENT, "threads must not be negative");
}

static void ranks_must_ask_for_the_same_device(void **state) {
    (void)state;
    if (world.size == 1)
        skip();
    const parhelion_context_options options = {.communicator = &world,
                                               .device = world.rank ? PARHELION_DEVICE_CPU
                                                                    : PARHELION_DEVICE_AUTO};
    assert_no_context(options, PARHELION_ERROR_ARGUMENT, "the same device");
}

static void nccl_needs_a_gpu(void **state) {
    (void)state;
    const parhelion_context_options options = {.communicator = &world,
                                               .device = PARHELION_DEVICE_CPU,
                                               .transport = PARHELION_TRANSPORT_NCCL};
    assert_no_context(options, PARHELION_ERROR_ARGUMENT, "needs device=cuda");
}

static void one_ranks_granted_gpu_binds_all(void **state) {
    (void)state;
    if (world_options.device == PARHELION_DEVICE_CUDA)
        skip(); /* CUDA has started, so its GPUs can no longer be hidden */
    assert_int_equal(setenv("CUDA_VISIBLE_DEVICES", "", 1), 0);
    if (world.rank == world.size - 1)
        assert_int_equal(setenv("SLURM_JOB_GPUS", "0", 1), 0);
    assert_no_context((parhelion_context_options){.communicator = &world}, PARHELION_ERROR_DEVICE,
                      "cannot use a GPU");
    assert_int_equal(unsetenv("SLURM_JOB_GPUS"), 0);
}

/* Of a CPU context, if every rank may run on the given core alone, and OpenMP offers 12. */
static int threads_on_core(int core, parhelion_communicator ranks, int asked) {
    cpu_set_t before, mask;
    CPU_ZERO(&mask);
    CPU_SET(core, &mask);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(sched_setaffinity(0, sizeof mask, &mask), 0);
    omp_set_num_threads(12);
    const parhelion_context_options options = {
        .communicator = &ranks, .device = PARHELION_DEVICE_CPU, .threads = asked};
    parhelion_context *made = NULL;
    assert_int_equal(parhelion_context_create(&options, &made), PARHELION_OK);
    const int threads = (int)strtol(parhelion_context_hardware(made), NULL, 10);
    parhelion_context_destroy(made);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    return threads;
}

static void ranks_divide_only_the_cores_that_they_share(void **state) {
    (void)state;
    const int core = sched_getcpu();
    double cores[] = {core, -core};
    assert_ok(world.all_reduce(&world, cores, 2, PARHELION_MAX));
    const int high = (int)cores[0], low = (int)-cores[1];
    parhelion_communicator apart = world;
    apart.node = world.rank;

    assert_int_equal(unsetenv("OMP_NUM_THREADS"), 0);
    assert_int_equal(threads_on_core(low, world, 0), 12 / world.size);
    assert_int_equal(threads_on_core(low, apart, 0), 12);
    assert_int_equal(threads_on_core(low, world, 5), 5);
    if (low != high)
        assert_int_equal(threads_on_core(world.rank ? high : low, world, 0),
                         world.rank ? 12 / (world.size - 1) : 12);
    assert_int_equal(setenv("OMP_NUM_THREADS", "12", 1), 0);
    assert_int_equal(threads_on_core(low, world, 0), 12);
}

static void gpus_are_told_apart_by_their_ids(void **state) {
    (void)state;
    ph_gpu_id gpu = {0};
    gpu.bytes[sizeof gpu.bytes - 1] = (char)(world.rank % 2);
    int sharers = 0;
    assert_ok(ph_count_gpu_sharers(context, gpu, &sharers));
    assert_int_equal(sharers, (world.size + 1 - world.rank % 2) / 2);
}

static int64_t device_bytes_free(const parhelion_context *of) {
    return of->backend->device_bytes_free(of->queue);
}

static void ranks_that_share_a_gpu_divide_it_and_avoid_nccl(void **state) {
    (void)state;
    if (world_options.device != PARHELION_DEVICE_CUDA)
        skip();
    int sharers = 0;
    assert_ok(ph_count_gpu_sharers(context, context->backend->identify(context->queue), &sharers));
    parhelion_context *alone = NULL, *together = NULL;
    assert_int_equal(parhelion_context_create(NULL, &alone), PARHELION_OK);
    const parhelion_context_options options = {.communicator = &world};
    assert_int_equal(parhelion_context_create(&options, &together), PARHELION_OK);
    const double part = (double)device_bytes_free(together) / (double)device_bytes_free(alone);
    assert_near(&part, (double[]){1.0 / sharers}, 1, 0.1);
    if (sharers > 1 || world.size == 1)
        assert_string_equal(parhelion_context_transport(together), "mpi");
    parhelion_context_destroy(together);
    parhelion_context_destroy(alone);
}

int test_contexts(void) {
    const struct CMUnitTest tests[] = {RANKS_TEST(shares_are_even_and_in_order),
                                       RANKS_TEST(the_transport_is_named),
                                       RANKS_TEST(one_ranks_bad_option_fails_all),
                                       RANKS_TEST(ranks_must_ask_for_the_same_device),
                                       RANKS_TEST(nccl_needs_a_gpu),
                                       RANKS_TEST(one_ranks_granted_gpu_binds_all),
                                       RANKS_TEST(ranks_divide_only_the_cores_that_they_share),
                                       RANKS_TEST(gpus_are_told_apart_by_their_ids),
                                       RANKS_TEST(ranks_that_share_a_gpu_divide_it_and_avoid_nccl)};
    return cmocka_run_group_tests_name("contexts", tests, NULL, NULL);
}
