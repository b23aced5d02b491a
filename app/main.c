#include <stdio.h>
#include <string.h>

#include "app/help.h"
#include "app/ranks.h"
#include "app/session.h"
#include "app/signals.h"

enum { EXIT_INTERNAL = 1, EXIT_JOB, EXIT_DATA, EXIT_RESOURCES, EXIT_MISSED };

/* Prints the one message of a run that has failed or fallen short. */
static int exit_code(parhelion_status status, const char *shortfall, const failure *why) {
    static const int codes[] = {
        [PARHELION_ERROR_INTERNAL] = EXIT_INTERNAL, [PARHELION_ERROR_ARGUMENT] = EXIT_JOB,
        [PARHELION_ERROR_DATA] = EXIT_DATA,         [PARHELION_ERROR_MEMORY] = EXIT_RESOURCES,
        [PARHELION_ERROR_DEVICE] = EXIT_RESOURCES,
    };
    if (status != PARHELION_OK) {
        fprintf(stderr, "parhelion: %s\n", why->text);
        return codes[status];
    }
    if (!shortfall)
        return 0;
    fprintf(stderr, "parhelion: %s. The result is written, and marked by its stop_reason.\n",
            shortfall);
    return EXIT_MISSED;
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

/* False if the words ask for a job. Only rank 0 `speaks`. */
static bool answers_question(int count, char *const *words, bool speaks, parhelion_status *status,
                             failure *why) {
    const bool version = count > 0 && is(words[0], "--version");
    const bool help_first = count > 0 && (is(words[0], "help") || is_help_option(words[0]));
    const bool help_last = count > 1 && is_help_option(words[count - 1]);
    if (speaks && version)
        help_version();
    else if (speaks && (help_first || help_last))
        *status = show_help(words[help_first ? 1 : 0], why);
    return version || help_first || help_last;
}

static parhelion_status run_job(const job *loaded, job_ranks *ranks, const char **shortfall,
                                failure *why) {
    signals_install();
    session run = {.job = loaded, .ranks = ranks};
    summary facts = {0};
    const parhelion_status status = loaded->task->run(&run, &facts, why);
    session_end(&run);
    TRY(status);
    *shortfall = run.shortfall;
    return ranks->all.rank == 0 ? summary_print(&facts, why) : PARHELION_OK;
}

static parhelion_status run_words(int count, char *const *words, job_ranks *ranks,
                                  const char **shortfall, failure *why) {
    job loaded;
    const parhelion_status own = load_job(count, words, &loaded, why);
    TRY_ALL(ranks->all, own, why);
    return own == PARHELION_OK ? run_job(&loaded, ranks, shortfall, why) : own;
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
    job_ranks ranks;
    parhelion_status status = ranks_start(&ranks, &why);
    const bool speaks = ranks.all.rank == 0;
    const char *shortfall = NULL;
    if (status == PARHELION_OK && !answers_question(argc - 1, argv + 1, speaks, &status, &why))
        status = run_words(argc - 1, argv + 1, &ranks, &shortfall, &why);
    const int code = ranks_finish(&ranks, speaks ? exit_code(status, shortfall, &why) : 0);
    pool_release();
    return code;
}
