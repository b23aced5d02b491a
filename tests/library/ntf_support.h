/* Tensors with planted factors, and fits of them. Every rank makes the same whole tensor. */
#ifndef TEST_NTF_SUPPORT_H
#define TEST_NTF_SUPPORT_H

#include "support.h"

typedef struct cp_model {
    int axes, rank;
    int64_t shape[PARHELION_MAX_AXES];
    double *factors[PARHELION_MAX_AXES], *weights; /* whole, and row-major */
} cp_model;

int64_t entries_of(const cp_model *model);
/* Its columns are far from parallel, so that it is quick to find. */
cp_model planted_model(int axes, const int64_t *shape, int rank);
double *tensor_of(const cp_model *model, double noise);
/* Over the entries where both are known. */
double error_of(const cp_model *model, const double *tensor);
/* The worst component's product of cosines with its best match. */
double likeness(const cp_model *a, const cp_model *b);

/* For this rank's rows of the tensor, held in the given precision, with results in float64. */
parhelion_ntf_options ntf_options_of(const cp_model *shape, const double *tensor, int rank,
                                     parhelion_type precision);
void start_from(parhelion_ntf_options *options, const cp_model *model, int axis);

typedef struct ntf_result {
    parhelion_status status;
    parhelion_ntf_report report;
    cp_model model;
} ntf_result;

ntf_result try_ntf(const parhelion_ntf_options *options);
/* Asserts what every result promises: its error, unit columns, and a history that never rises. */
ntf_result fit_ntf(const parhelion_ntf_options *options, const double *tensor);

#endif
