/* Tests the library's internals on all the ranks of an MPI job.
 *
 *     test_ranks cpu|checking|cuda host|nccl [TESTS] */
#include "tests/mpi/ranks.h"
#include "tests/library/lsq_support.h"
#include "tests/library/ntf_cases.h"
#include "tests/library/unmix_support.h"

#include "core/machine.h"
#include "parhelion_mpi.h"

#include <stdio.h>
#include <string.h>

enum { SKIPPED = 77, MOST_BUFFERS = 32 };

parhelion_communicator world;
parhelion_context_options world_options = {.communicator = &world};

static void *buffers[MOST_BUFFERS];
static int buffer_count;

void *on_device(const void *from, int64_t bytes) {
    if (buffer_count >= MOST_BUFFERS)
        abort();
    void **memory = &buffers[buffer_count++];
    assert_ok(parhelion_allocate(context, PARHELION_DEVICE, bytes, memory));
    if (from)
        assert_ok(ph_copy_now(context, *memory, from, bytes));
    return *memory;
}

void *on_host(const void *from, int64_t bytes) {
    void *copy = temporary(bytes);
    assert_ok(ph_wait(context));
    assert_ok(ph_copy_now(context, copy, from, bytes));
    return copy;
}

int free_device_memory(void **state) {
    (void)state;
    while (buffer_count > 0)
        parhelion_free(context, PARHELION_DEVICE, buffers[--buffer_count]);
    return 0;
}

/* NCCL lets ranks share a GPU only if it takes them for different hosts. */
static void pose_as_a_host(void) {
    char name[32];
    (void)snprintf(name, sizeof name, "rank-%d", world.rank);
    (void)setenv("NCCL_HOSTID", name, 1);
    (void)setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    (void)setenv("NCCL_IB_DISABLE", "1", 0);
}

static int run_suites(void) {
    int failures = 1;
    if (parhelion_context_create(&world_options, &context) == PARHELION_OK) {
        context->backend->enter(context->queue);
        failures = test_contexts();
        failures += test_regions();
        failures += test_shared_image();
        test_ranks = &world;
        failures += _cmocka_run_group_tests("lsq", lsq_cases, (size_t)lsq_case_count, NULL, NULL);
        failures += _cmocka_run_group_tests("ntf", ntf_cases, (size_t)ntf_case_count, NULL, NULL);
        failures +=
            _cmocka_run_group_tests("unmix", unmix_cases, (size_t)unmix_case_count, NULL, NULL);
        failures += test_exchanges();
        context->backend->leave(context->queue);
    } else {
        (void)fprintf(stderr, "%s\n", parhelion_message(context));
    }
    parhelion_context_destroy(context);
    return failures;
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4)
        return EXIT_FAILURE;
    const bool cuda = strcmp(argv[1], "cuda") == 0, nccl = strcmp(argv[2], "nccl") == 0;
    if ((cuda && !(ph_gpu_expected() && parhelion_module_exists("cuda"))) ||
        (nccl && !parhelion_module_exists("nccl")))
        return SKIPPED;
    world_options.device = cuda                          ? PARHELION_DEVICE_CUDA
                           : strcmp(argv[1], "cpu") == 0 ? PARHELION_DEVICE_CPU
                                                         : PARHELION_DEVICE_CHECKING;
    world_options.transport = nccl ? PARHELION_TRANSPORT_NCCL : PARHELION_TRANSPORT_HOST;
    /* A rank that went on after a failed assertion would leave the others waiting. */
    (void)setenv("CMOCKA_TEST_ABORT", "1", 1);
    cmocka_set_test_filter(argc > 3 ? argv[3] : "*");
    MPI_Init(NULL, NULL);
    if (parhelion_mpi_communicator(MPI_COMM_WORLD, &world) != PARHELION_OK)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    pose_as_a_host();
    const int failures = run_suites();
    world.destroy(&world);
    MPI_Finalize();
    return failures;
}
