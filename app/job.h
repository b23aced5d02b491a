/* A job: a task, and the values of its keys. */
#ifndef PARHELION_APP_JOB_H
#define PARHELION_APP_JOB_H

#include "app/keys.h"

typedef struct session session;

typedef struct task {
    const char *name;
    const char *purpose; /* one line */
    const char *details;
    const char *example; /* a job file */
    const key *keys;
    size_t settings_bytes; /* of the struct that the keys fill */
    /* Collective, with one status. Does the job, and fills in rank 0's summary. Missing the
     * tolerance is not a failure. */
    parhelion_status (*run)(session *run, summary *facts, failure *why);
} task;

extern const task image_task, lsq_task, ntf_task, unmix_task;
extern const task *const tasks[]; /* ends with NULL */

/* Fails with the list of tasks. */
parhelion_status task_find(const char *name, const task **found, failure *why);

/* The keys of every task. */
extern const key job_keys[];

typedef struct job {
    const char *task_name, *output;
    bool overwrite;
    number_list output_range;
    enum { BITS_AUTO, BITS_8, BITS_16 } output_bits;
    parhelion_device device;
    parhelion_transport communicator;
    enum { PRECISION_AUTO, PRECISION_FLOAT32, PRECISION_FLOAT64 } precision;
    enum { COMPARE_NONE, COMPARE_PETSC } compare;
    optional_number compare_tolerance;
    const char *petsc_options;

    const task *task;
    void *settings;        /* the values of the task's own keys */
    const char *file;      /* NULL without a job file */
    const char *resolved;  /* as YAML, from which the run can be repeated */
    const char *essential; /* the same without the incidental keys */
} job;

/* Of a result that is computed in float64. */
static inline parhelion_type job_stored_type(const job *loaded) {
    return loaded->precision == PRECISION_FLOAT32 ? PARHELION_FLOAT32 : PARHELION_FLOAT64;
}

/* The words override the job. Both only check keys and values, and open no input. */
parhelion_status job_from_file(const char *path, int count, char *const *words, job *loaded,
                               failure *why);
parhelion_status job_from_task(const task *named, int count, char *const *words, job *loaded,
                               failure *why);

#endif
