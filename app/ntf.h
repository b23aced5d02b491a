/* The `ntf` task: non-negative CP factorisation. */
#ifndef PARHELION_APP_NTF_H
#define PARHELION_APP_NTF_H

#include "app/spectral.h"

typedef struct ntf_settings {
    spectral_settings spectral;
    number_list ranks, fixed;
    enum { NTF_HALS, NTF_MU } method;
    int64_t max_iterations, seed, restarts;
    double tolerance, target_error;
    bool compress;
    const char *model;
} ntf_settings;

extern const char *const ntf_methods[];

#define NTF_WEIGHTS "weights"

static inline const char *ntf_factor_name(int axis) {
    return pool_format("factor_%d", axis);
}

parhelion_status ntf_run(session *run, summary *facts, failure *why);

/* ---- ntf_model.c ---- */

/* An earlier output that a fit starts from. Starts zeroed, and must be closed even after a failure.
 */
typedef struct ntf_model {
    int64_t rank; /* 0 without a model */
    /* By the tensor's axes. One without a path starts afresh. */
    matrix_input factors[PARHELION_MAX_AXES];
    matrix_input weights;
} ntf_model;

/* Matches the model's axes to the tensor's, from the last one back. Reads no values. */
parhelion_status ntf_model_open(const char *path, const array_header *tensor, const bool *fixed,
                                ntf_model *model, failure *why);
/* Fills in the arrays that the fit starts from. */
parhelion_status ntf_model_read(ntf_model *model, spectral_work *work, parhelion_ntf_arrays *arrays,
                                failure *why);
void ntf_model_close(ntf_model *model, parhelion_ntf_arrays *arrays);

#endif
