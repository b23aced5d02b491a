/* What `ntf` and `unmix` share: a tensor that the ranks divide, and the results that go with it.
 * Calls that take a `why` are collective, with one status, unless they say otherwise. */
#ifndef PARHELION_APP_SPECTRAL_H
#define PARHELION_APP_SPECTRAL_H

#include "app/session.h"
#include "app/targets.h"
#include "io/matrix.h"
#include "io/tensor.h"

typedef struct spectral_settings {
    array_spec tensor, mask;
    int64_t tensor_bytes;
} spectral_settings;

/* The key that both tasks have for `tensor_bytes`. */
#define TENSOR_MEMORY_KEY(field_offset)                                                            \
    {"tensor_memory",                                                                              \
     &bytes_value,                                                                                 \
     field_offset,                                                                                 \
     .incidental = true,                                                                           \
     .default_note = "all that fits",                                                              \
     .meaning = "The most of its part of the data that a rank keeps on the device. The rest "      \
                "streams through it."}

/* Which rank has which part of a result. */
typedef enum result_spread {
    SPREAD_NONE,  /* the first rank has it all */
    SPREAD_ROWS,  /* each has the rows that it has of the tensor */
    SPREAD_PIXELS /* each has its pixels, whose axes go before those of the header */
} result_spread;

typedef struct spectral_result {
    array_header header;
    result_spread spread;
    const void *values;
    parhelion_array *array; /* if not NULL, it gets memory for the library to fill */
} spectral_result;

enum { SPECTRAL_TENSOR, SPECTRAL_MASK, SPECTRAL_GIVEN, SPECTRAL_INPUTS };

/* Starts zeroed but for the first five fields, and must be closed even after a failure. */
typedef struct spectral_work {
    session *run;
    const spectral_settings *settings;
    const char *const *input_names;
    bool takes_scenes; /* frames may differ in size, so the library gets a list of their pixels */
    parhelion_tensor *given; /* where the task's options describe this rank's part */

    parhelion_type precision;
    tensor_input tensor;
    source inputs[SPECTRAL_INPUTS]; /* the task fills in the last, if it has one */
    target_list targets;
    parhelion_range rows, pixels; /* of this rank */
    int result_count;
    spectral_result results[MAX_RESULT_ARRAYS];
    parhelion_status read_status;
    failure why_unread;
    double started;
    tally counted;
} spectral_work;

/* ---- spectral.c ---- */

/* Not collective. Opens the tensor and the mask, and divides them. Reads no values. */
parhelion_status spectral_open(spectral_work *work, failure *why);
/* Opens the device, checks that the results and `other_bytes` fit, allocates, and reads the mask.
 */
parhelion_status spectral_prepare(spectral_work *work, double other_bytes, failure *why);
/* Not collective. Reads some rows of a matrix into an array of float64, which the caller frees. */
parhelion_status spectral_read_matrix(spectral_work *work, matrix_input *input,
                                      parhelion_range rows, parhelion_array *array, failure *why);
/* Follows the creation of the plan, with its status. */
parhelion_status spectral_planned(spectral_work *work, parhelion_status status, failure *why);
/* Follows its execution, of which `seconds_load` count as reading. */
parhelion_status spectral_solved(spectral_work *work, parhelion_status status, double seconds_load,
                                 failure *why);
/* Follows a comparison with PETSc. */
parhelion_status spectral_compared(spectral_work *work, parhelion_status status,
                                   const reference_outcome *outcome, failure *why);
void spectral_close(spectral_work *work);

/* ---- spectral_results.c ---- */

/* Adds the task's own entries to a summary. */
typedef void spectral_summariser(const void *user, summary *facts);

/* The first result is the one that a picture shows. */
void spectral_add_result(spectral_work *work, spectral_result result);
/* This rank's part of a result, without its data. */
parhelion_array spectral_own_part(const spectral_work *work, const spectral_result *result);
/* `files` has only what the task decides. */
parhelion_status spectral_plan_targets(spectral_work *work, task_files files, failure *why);
parhelion_status spectral_write(spectral_work *work, spectral_summariser *summarise,
                                const void *user, summary *facts, failure *why);

#endif
