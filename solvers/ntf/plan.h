/* A plan of the `ntf` task, and one fit by it. Calls that return a status are collective, and so
 * are those that queue a sweep or a pass over the tensor. A model is fitted to the tensor over its
 * norm. */
#ifndef PH_NTF_PLAN_H
#define PH_NTF_PLAN_H

#include "kernels/contract.h"
#include "kernels/ntf.h"
#include "solvers/iterate.h"
#include "solvers/spectral/tensor.h"

enum { PH_PLAIN, PH_AHEAD, PH_BEST, PH_WINNER, PH_MODELS };

/* The tensor on its leading principal bands. */
typedef struct ph_compression {
    int bands;   /* 0 until it is made */
    double tail; /* the share of the tensor's squares that it lacks */
    void *basis; /* on the device: the tensor's bands x `bands` */
    void *tensor, *factor;
    double *products;
    ph_pool pool;
} ph_compression;

typedef struct ph_history {
    double *errors;
    int64_t count, room;
} ph_history;

struct parhelion_ntf_plan {
    parhelion_ntf_options options;
    ph_workshop w;
    ph_tensor tensor;
    int32_t first_rows[PARHELION_MAX_AXES + 1]; /* of each factor, in a model's one array */
    int contracted[2];                          /* the axes of a sweep's two halves */
    int32_t parts[2];

    void *models[PH_MODELS], *half; /* a half's contracted tensor */
    double *products, *partial, *grams, *normal;
    double *live, *spectra, *work, *squares, *totals;
    int32_t teams;
    ph_fit_state *state, *device_state;
    /* For each component: a scale for each axis, a weight, and its place in the order. */
    double *scales, *device_scales;
    int32_t *order, *device_order;
    uint64_t *faults;
    ph_stage start_stages[PARHELION_MAX_AXES], factor_stages[PARHELION_MAX_AXES];
    ph_history history, winning_history;

    /* What the present tensor needs. */
    double norm; /* 1 if it is zero */
    bool is_zero, has_holes, imputes;
    uint32_t *holes[2]; /* of the block that stays, and of one that streams */
    ph_pool hole_pool;
    ph_compression compression;
};

typedef struct ph_fit {
    parhelion_ntf_plan *plan;
    int rank, columns;
    uint64_t seed;
    bool held[PARHELION_MAX_AXES];
    bool is_explicit, is_compressed;
    ph_recording recording;
} ph_fit;

/* ---- sweep.c ---- */

/* Chooses the contractions, and takes the memory of a sweep with so many columns. Returns the most
 * rows of a contracted tensor. */
int64_t ph_reserve_sweep(parhelion_ntf_plan *plan, int columns);
ph_model ph_model_of(const ph_fit *fit, int which);
ph_factor_step ph_step_of(const ph_fit *fit, int axis);
void ph_copy_model(const ph_fit *fit, int to, int from);
void ph_find_grams(const ph_fit *fit);
/* Records a sweep for the fit as it now is, unless it has to wait or to talk. */
parhelion_status ph_record_sweep(ph_fit *fit);

/* ---- holes.c ---- */

/* Follows a load, and the clearing of rows in `live` that fixed factors lack. */
parhelion_status ph_find_holes(parhelion_ntf_plan *plan, bool lacks_rows);
/* The block with no NaN: its holes are zero, or if they stream have the best model's values. */
ph_tensor_block ph_filled_block(const ph_fit *fit, int index);
/* Queues the squares of the tensor minus a model into `total`. The model is in the tensor's own
 * units if it has `weights`, and otherwise also fills the holes. */
void ph_queue_deviation(const ph_fit *fit, ph_queue *queue, const ph_model *model,
                        const double *weights, double *total);
parhelion_status ph_find_error(const ph_fit *fit, int which, const double *weights, double *error);
/* Makes the holes NaN again. */
void ph_reveal_holes(const parhelion_ntf_plan *plan);

/* ---- compress.c ---- */

bool ph_may_compress(const parhelion_ntf_plan *plan);
/* Leaves `bands` at 0 unless a few hold enough of the tensor for a model with this error. */
parhelion_status ph_compress(const ph_fit *fit, double error);
/* Below this error, the compressed tensor is no longer a fair stand-in. */
double ph_least_compressed_error(const ph_compression *compression);
void ph_release_compression(parhelion_ntf_plan *plan);

/* ---- fit.c ---- */

/* Improves the best model from where it is. If `given` is not NULL, it says which factors are not
 * random. Appends to the plan's history. */
parhelion_status ph_fit_model(ph_fit *fit, const bool *given, ph_iteration *iteration);

/* ---- factors.c ---- */

/* Refuses bad starts, and clears in `live` the rows that a fixed one lacks. */
parhelion_status ph_check_starts(parhelion_ntf_plan *plan, const parhelion_ntf_arrays *arrays,
                                 bool *lacks_rows);
/* Makes the best model a start: from `arrays` as far as they go, which may be NULL, and else
 * random. */
parhelion_status ph_start_model(const ph_fit *fit, const parhelion_ntf_arrays *arrays);
/* Turns the best model into the results, and finds the error of exactly those. The model that is
 * ahead keeps a copy. */
parhelion_status ph_deliver_model(const ph_fit *fit, const parhelion_ntf_arrays *arrays,
                                  double *error);

#endif
