#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77, MOST_TESTS = 64 };

typedef struct block {
    struct block *next;
    max_align_t memory[];
} block;

parhelion_context *context;
parhelion_communicator *test_ranks;
static block *blocks;
static uint64_t state;

/* Ranks that share a core or a GPU are slow, and so is the checking back end. */
int case_count(int alone) {
    const char *factor = getenv("PARHELION_TEST_EFFORT");
    const bool is_slow =
        test_ranks || parhelion_context_device(context) == PARHELION_DEVICE_CHECKING;
    const int count = is_slow ? (alone + 7) / 8 : alone;
    return factor ? (int)ceil(count * strtod(factor, NULL)) : count;
}

void *temporary(int64_t bytes) {
    block *added = calloc(1, sizeof *added + (size_t)bytes);
    if (!added)
        abort();
    added->next = blocks;
    blocks = added;
    return added->memory;
}

static int free_temporaries(void **unused) {
    (void)unused;
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    return 0;
}

double *doubles(int64_t count) {
    return temporary(count * (int64_t)sizeof(double));
}

void seed(uint64_t value) {
    state = value * 0x9E3779B97F4A7C15U;
}

double uniform(double low, double high) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * ldexp((double)(state >> 11), -53);
}

int pick(int low, int high) {
    return low + (int)uniform(0, high - low + 1);
}

bool chance(double probability) {
    return uniform(0, 1) < probability;
}

double *random_doubles(int64_t count, double low, double high) {
    double *values = doubles(count);
    for (int64_t i = 0; i < count; i++)
        values[i] = uniform(low, high);
    return values;
}

void assert_ok(parhelion_status status) {
    if (status != PARHELION_OK)
        fail_msg("status %d: %s", (int)status, parhelion_message(context));
}

void assert_refused(parhelion_status status, parhelion_status expected, const char *words) {
    assert_int_equal(status, expected);
    if (!strstr(parhelion_message(context), words))
        fail_msg("\"%s\" does not say \"%s\"", parhelion_message(context), words);
}

void assert_near(const double *actual, const double *expected, int64_t count, double tolerance) {
    for (int64_t i = 0; i < count; i++)
        if (isnan(expected[i]) ? !isnan(actual[i]) : !(fabs(actual[i] - expected[i]) <= tolerance))
            fail_msg("element %ld of %ld is %.17g, not %.17g", (long)i, (long)count, actual[i],
                     expected[i]);
}

static parhelion_device device_named(const char *name) {
    if (strcmp(name, "checking") == 0)
        return PARHELION_DEVICE_CHECKING;
    return strcmp(name, "cuda") == 0 ? PARHELION_DEVICE_AUTO : PARHELION_DEVICE_CPU;
}

int run_on_device(int argc, char **argv, const struct CMUnitTest *tests, int count) {
    const parhelion_context_options options = {.device = device_named(argc > 1 ? argv[1] : "cpu")};
    int code = EXIT_FAILURE;
    if (options.device == PARHELION_DEVICE_AUTO && !parhelion_module_exists("cuda"))
        return SKIPPED;
    if (parhelion_context_create(&options, &context) != PARHELION_OK) {
        (void)fprintf(stderr, "%s\n", parhelion_message(context));
    } else if (options.device == PARHELION_DEVICE_AUTO &&
               parhelion_context_device(context) != PARHELION_DEVICE_CUDA) {
        code = SKIPPED;
    } else {
        struct CMUnitTest tidy[MOST_TESTS];
        for (int i = 0; i < count; i++) {
            tidy[i] = tests[i];
            tidy[i].teardown_func = free_temporaries;
        }
        cmocka_set_test_filter(argc > 2 ? argv[2] : "*");
        code = _cmocka_run_group_tests(argv[0], tidy, (size_t)count, NULL, NULL);
    }
    parhelion_context_destroy(context);
    return code;
}
