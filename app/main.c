#include <stdio.h>
#include <string.h>

#include "app/help.h"
#include "app/ranks.h"
#include "app/session.h"
#include "app/signals.h"

enum { EXIT_INTERNAL = 1, EXIT_JOB, EXIT_DATA, EXIT_RESOURCES, EXIT_MISSED };

/* Prints the one message of a failure. */
static int exit_code(parhelion_status status, const failure *why) {
    static const int codes[] = {
        [PARHELION_ERROR_INTERNAL] = EXIT_INTERNAL, [PARHELION_ERROR_ARGUMENT] = EXIT_JOB,
        [PARHELION_ERROR_DATA] = EXIT_DATA,         [PARHELION_ERROR_MEMORY] = EXIT_RESOURCES,
        [PARHELION_ERROR_DEVICE] = EXIT_RESOURCES,
    };
    if (status != PARHELION_OK)
        fprintf(stderr, "parhelion: %s\n", why->text);
    return codes[status];
}

static bool is(const char *word, const char *wanted) {
    return strcmp(word, wanted) == 0;
}

static bool is_help_option(const char *word) {
    return is(word, "--help") || is(word, "-h");
}

static parhelion_status show_help(const char *topic, failure *why) {
    const task *chosen = NULL;
    if (!topic || is(topic, "run") || is_help_option(topic)) {
        help_overview();
    } else if (is(topic, "--markdown")) {
        help_markdown();
    } else {
        TRY(task_find(topic, &chosen, why));
        help_task(chosen);
    }
    return PARHELION_OK;
}

static parhelion_status load_job(int count, char *const *words, job *loaded, failure *why) {
    static const char usage[] = "use `parhelion run JOB.yaml` or `parhelion TASK key=value`; "
                                "`parhelion help` says more";
    if (count == 0)
        return FAIL_JOB(why, "%s", usage);
    if (is(words[0], "run"))
        return count > 1 ? job_from_file(words[1], count - 2, words + 2, loaded, why)
                         : FAIL_JOB(why, "`run` needs a job file");
    const task *chosen = NULL;
    if (task_find(words[0], &chosen, why) != PARHELION_OK)
        return FAIL_JOB(why, "unknown command or task '%s'; %s", words[0], usage);
    return job_from_task(chosen, count - 1, words + 1, loaded, why);
}

static int run_job(const job *loaded, int ranks, failure *why) {
    if (ranks > 1)
        fprintf(stderr, "parhelion: rank 0 does this job alone, and the other %d wait\n",
                ranks - 1);
    signals_install();
    session run = {.job = loaded, .ranks = ranks};
    summary facts = {0};
    parhelion_status status = loaded->task->run(&run, &facts, why);
    session_end(&run);
    if (status == PARHELION_OK)
        status = summary_print(&facts, why);
    if (status != PARHELION_OK || !run.shortfall)
        return exit_code(status, why);
    fprintf(stderr, "parhelion: %s. The result is written, and marked by its stop_reason.\n",
            run.shortfall);
    return EXIT_MISSED;
}

static int run_command(int count, char *const *words, int ranks, failure *why) {
    if (count > 0 && is(words[0], "--version")) {
        help_version();
        return 0;
    }
    if (count > 0 && (is(words[0], "help") || is_help_option(words[0])))
        return exit_code(show_help(words[1], why), why);
    if (count > 1 && is_help_option(words[count - 1]))
        return exit_code(show_help(words[0], why), why);
    job loaded;
    const parhelion_status status = load_job(count, words, &loaded, why);
    return status == PARHELION_OK ? run_job(&loaded, ranks, why) : exit_code(status, why);
}

enum { OWN_THREADS = 1 }; /* as opposed to none, or OpenMP's */
extern int openblas_get_parallel(void) __attribute__((weak, visibility("default")));
extern void openblas_set_num_threads(int) __attribute__((weak, visibility("default")));
extern int blas_thread_shutdown_(void) __attribute__((weak, visibility("default")));

/* OpenBLAS starts threads that spin for 0.1 s and slow ours, though nothing here will use them. */
static void stop_blas_threads(void) {
    if (openblas_get_parallel && openblas_get_parallel() == OWN_THREADS && blas_thread_shutdown_) {
        openblas_set_num_threads(1);
        (void)blas_thread_shutdown_();
    }
}

int main(int argc, char **argv) {
    stop_blas_threads();
    failure why;
    parhelion_communicator ranks;
    int code = exit_code(ranks_start(&ranks, &why), &why);
    if (code == 0 && ranks.rank == 0)
        code = run_command(argc - 1, argv + 1, ranks.size, &why);
    code = ranks_finish(&ranks, code);
    pool_release();
    return code;
}
