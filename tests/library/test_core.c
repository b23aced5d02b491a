/* Contexts, modules and the pipeline. */
#include "support.h"

#include <pthread.h>
#include <stdlib.h>

static void a_missing_module_is_an_error(void **state) {
    (void)state;
    const void *table = NULL;
    assert_true(parhelion_module_exists("checking"));
    assert_false(parhelion_module_exists("absent"));
    assert_refused(parhelion_module_open(context, "absent", &table), PARHELION_ERROR_DEVICE,
                   "no absent module");
}

static parhelion_status open_automatically(parhelion_device *device) {
    parhelion_context *opened = NULL;
    const parhelion_status status = parhelion_context_create(NULL, &opened);
    *device = parhelion_context_device(opened);
    parhelion_context_destroy(opened);
    return status;
}

static void a_granted_gpu_is_never_passed_over(void **state) {
    (void)state;
    parhelion_device device = PARHELION_DEVICE_AUTO;
    assert_int_equal(setenv("CUDA_VISIBLE_DEVICES", "", 1), 0);
    assert_int_equal(setenv("SLURM_JOB_GPUS", "0", 1), 0);
    assert_int_equal(open_automatically(&device), PARHELION_ERROR_DEVICE);
    assert_int_equal(unsetenv("SLURM_JOB_GPUS") | unsetenv("SLURM_STEP_GPUS"), 0);
    assert_int_equal(open_automatically(&device), PARHELION_OK);
    assert_int_equal(device, PARHELION_DEVICE_CPU);
}

static void too_much_memory_is_refused_with_both_figures(void **state) {
    (void)state;
    assert_ok(parhelion_require_memory(context, (parhelion_memory){.host = 1000}));
    assert_refused(parhelion_require_memory(context, (parhelion_memory){.host = 4000000000000000}),
                   PARHELION_ERROR_MEMORY, "4000000000000000 bytes (4e+06 GB) are needed, and");
}

enum { READ, COMPUTE, WRITE, STAGES };

typedef struct relay {
    pthread_t caller;
    int64_t input[PARHELION_PIPELINE_SLOTS], output[PARHELION_PIPELINE_SLOTS];
    int64_t done[STAGES], failing_chunk;
    int failing_stage;
} relay;

static parhelion_status finish(relay *r, int stage, int64_t chunk) {
    if (chunk != r->done[stage] || (stage != COMPUTE && !pthread_equal(pthread_self(), r->caller)))
        return PARHELION_ERROR_INTERNAL;
    if (stage == r->failing_stage && chunk == r->failing_chunk)
        return PARHELION_ERROR_DATA;
    r->done[stage]++;
    return PARHELION_OK;
}

static parhelion_status read_chunk(void *user, int64_t chunk, int slot) {
    ((relay *)user)->input[slot] = chunk;
    return finish(user, READ, chunk);
}

static parhelion_status square_chunk(void *user, int64_t chunk, int slot) {
    relay *r = user;
    r->output[slot] = r->input[slot] * r->input[slot];
    return finish(r, COMPUTE, chunk);
}

static parhelion_status write_chunk(void *user, int64_t chunk, int slot) {
    relay *r = user;
    return r->output[slot] == chunk * chunk ? finish(r, WRITE, chunk) : PARHELION_ERROR_INTERNAL;
}

static parhelion_status run_relay(relay *r, int64_t chunks) {
    r->caller = pthread_self();
    const parhelion_pipeline pipeline = {chunks, read_chunk, square_chunk, write_chunk, r};
    return parhelion_pipeline_run(&pipeline);
}

static void a_pipeline_passes_every_chunk_in_order(void **state) {
    (void)state;
    const int lengths[] = {0, 1, 2, 3, 200};
    for (int i = 0; i < COUNT(lengths); i++) {
        relay r = {.failing_chunk = -1};
        assert_int_equal(run_relay(&r, lengths[i]), PARHELION_OK);
        assert_int_equal(r.done[WRITE], lengths[i]);
    }
}

static void a_pipeline_stops_at_a_failure(void **state) {
    (void)state;
    for (int stage = 0; stage < STAGES; stage++)
        for (int chunk = 0; chunk < 5; chunk++) {
            relay r = {.failing_stage = stage, .failing_chunk = chunk};
            assert_int_equal(run_relay(&r, 5), PARHELION_ERROR_DATA);
            assert_true(r.done[WRITE] <= chunk && r.done[READ] <= chunk + 2);
        }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_module_is_an_error),
        cmocka_unit_test(a_granted_gpu_is_never_passed_over),
        cmocka_unit_test(too_much_memory_is_refused_with_both_figures),
        cmocka_unit_test(a_pipeline_passes_every_chunk_in_order),
        cmocka_unit_test(a_pipeline_stops_at_a_failure)};
    return run_on_device(argc, argv, tests, COUNT(tests));
}
