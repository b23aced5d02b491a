#include "timer.h"

#include "ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MIN_REPEATS = 3, MAX_REPEATS = 1000 };
static const double budget_seconds = 1;
static const char *const method_names[] = {
    [PARHELION_METHOD_AUTO] = "auto",           [PARHELION_METHOD_CHOLESKY] = "cholesky",
    [PARHELION_METHOD_MULTIGRID] = "multigrid", [PARHELION_METHOD_LSMR] = "lsmr",
    [PARHELION_METHOD_HALS] = "hals",           [PARHELION_METHOD_MU] = "mu"};

void timer_fail(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

void *timer_allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        timer_fail("calloc", "out of memory");
    return memory;
}

static _Noreturn void show_usage(const char *program) {
    timer_fail(program, "takes [-d cpu|cuda] [-m auto|cholesky|multigrid|lsmr|hals|mu] "
                        "[-i ITERATIONS] [-r REPEATS] [-o SOLUTION] PROBLEM");
}

static int limit_repeats(double wanted, int least) {
    return wanted < least ? least : wanted > MAX_REPEATS ? MAX_REPEATS : (int)wanted;
}

static bool is_second(const char *program, const char *first, const char *second) {
    if (strcmp(optarg, first) != 0 && strcmp(optarg, second) != 0)
        show_usage(program);
    return strcmp(optarg, second) == 0;
}

static parhelion_method chosen_method(const char *program) {
    for (size_t method = 0; method < sizeof method_names / sizeof *method_names; method++)
        if (strcmp(optarg, method_names[method]) == 0)
            return (parhelion_method)method;
    show_usage(program);
}

const char *timer_method_name(parhelion_method method) {
    return method_names[method];
}

timer_options timer_start(int argc, char **argv) {
    timer_options options = {0};
    for (int letter = 0; (letter = getopt(argc, argv, "d:m:i:r:o:")) != -1;) {
        if (letter == 'd')
            options.on_gpu = is_second(argv[0], "cpu", "cuda");
        else if (letter == 'm')
            options.method = chosen_method(argv[0]);
        else if (letter == 'i')
            options.iterations = (int)strtol(optarg, NULL, 10);
        else if (letter == 'r')
            options.repeats = limit_repeats(strtod(optarg, NULL), 0);
        else if (letter == 'o')
            options.solution = optarg;
        else
            show_usage(argv[0]);
    }
    if (optind != argc - 1)
        show_usage(argv[0]);
    options.problem = argv[optind];
    options.ranks = ranks_start();
    return options;
}

void timer_stop(timer_options *options) {
    ranks_stop(&options->ranks);
}

double timer_over_ranks(timer_options *options, parhelion_reduction reduction, double value) {
    if (options->ranks.all_reduce(&options->ranks, &value, 1, reduction) != PARHELION_OK)
        timer_fail(options->ranks.name, "a reduction failed");
    return value;
}

double timer_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_step(timer_options *options, timer_step *step, void *solver, int steps_left) {
    double start = timer_now();
    step(solver, steps_left % TIMER_FRAMES);
    return timer_over_ranks(options, PARHELION_MAX, timer_now() - start);
}

static int compare_seconds(const void *one, const void *other) {
    double a = *(const double *)one;
    double b = *(const double *)other;
    return (a > b) - (a < b);
}

timer_report timer_measure(timer_options *options, double setup_seconds, timer_step *step,
                           void *solver) {
    double first = time_step(options, step, solver, 1);
    int repeats = options->repeats;
    if (repeats == 0)
        repeats = limit_repeats(budget_seconds / time_step(options, step, solver, 0), MIN_REPEATS);
    double seconds[MAX_REPEATS];
    for (int left = repeats - 1; left >= 0; left--)
        seconds[left] = time_step(options, step, solver, left);
    qsort(seconds, (size_t)repeats, sizeof *seconds, compare_seconds);
    return (timer_report){.setup = timer_over_ranks(options, PARHELION_MAX, setup_seconds),
                          .first = first,
                          .median = seconds[repeats / 2],
                          .fastest = seconds[0],
                          .repeats = repeats};
}

void timer_print(const timer_options *options, timer_report report) {
    if (options->ranks.rank > 0)
        return;
    printf("{\"setup\": %.6g, \"first\": %.6g, \"median\": %.6g, \"fastest\": %.6g, "
           "\"repeats\": %d, \"iterations\": %d, \"bytes_per_pixel\": %.1f, "
           "\"method\": \"%s\", \"structure\": \"%s\"}\n",
           report.setup, report.first, report.median, report.fastest, report.repeats,
           report.iterations, report.bytes_per_pixel, report.method ? report.method : "",
           report.structure ? report.structure : "");
}
