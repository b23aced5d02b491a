/* Kernels of a sweep of the `ntf` task, but for its contractions. They compute in float64. */
#ifndef PH_NTF_H
#define PH_NTF_H

#include "kernels/contract.h"
#include "kernels/model.h"

enum { PH_LONGEST_SWEEP_BATCH = 16 };

typedef enum ph_fit_verdict {
    PH_FIT_GOES_ON,
    PH_FIT_CONVERGED,
    PH_FIT_AT_LIMIT,
    PH_FIT_TOO_FINE
} ph_fit_verdict;

/* Errors are relative. Once there is a verdict, neither this nor the best model changes. */
typedef struct ph_fit_state {
    double sums[2]; /* of the last sweep: the explicit squares, or <X, model> and |model|^2 */
    double error, best, mark;
    double beta, beta_limit; /* of the extrapolation */
    int64_t sweeps, max_sweeps, marked_sweep;
    double tolerance, target;
    double least; /* an estimate below this is too fine to trust */
    int32_t verdict, calm_sweeps, restarts, improves;
    int32_t recorded;
    double history[PH_LONGEST_SWEEP_BATCH];
} ph_fit_state;

/* One of the other axes of a contracted tensor. */
typedef struct ph_other_axis {
    int32_t length;
    int64_t stride;     /* in rows */
    const void *factor; /* NULL for the contraction's parts */
} ph_other_axis;

/* Sums a contracted tensor, times the other factors, onto one axis: `chunks` partial sums. */
typedef struct ph_reduce_args {
    const void *contracted;
    bool single;
    int columns, count;
    ph_other_axis others[PARHELION_MAX_AXES];
    int64_t stride;
    int32_t length, terms, chunks;
    double scale;
    double *out;
} ph_reduce_args;

/* out[i][r] = sum over j of basis[i][j] * in[j][r] */
typedef struct ph_expand_args {
    const void *basis;
    bool single;
    int32_t terms, columns;
    const double *in;
    double *out;
} ph_expand_args;

/* One factor. `ahead` is extrapolated from `plain`, and is what the other factors see. */
typedef struct ph_factor_step {
    int axis, axes, rank, columns;
    bool single;
    int32_t length, first_row, all_rows;
    void *plain, *ahead;
    const double *live; /* may be NULL */
    uint64_t seed;
    double size;  /* of a random entry */
    double faint; /* a component's square matters above this share of the squared error */

    /* For each axis, the Gram matrices of `ahead` and then of `plain`, columns x columns each. */
    double *grams;
    double *partial_grams;
    int32_t chunks;
    double *normal;         /* the product of the others' Gram matrices */
    const double *products; /* of the tensor with the other factors: length x columns */
    int passes;             /* of HALS; 0 for the multiplicative rule */
    const ph_fit_state *state;
} ph_factor_step;

/* All factors lie in one array for each of the three models. */
typedef struct ph_settle_args {
    void *plain, *ahead, *best;
    bool single;
    int32_t rows, columns, axes, rank;
    int32_t last_first, last_end; /* the rows of the factor that is updated last */
    double *grams;
    ph_fit_state *state;
    bool is_explicit;
    double faint;
    double squares, inverse_squares; /* the tensor's, as it is fitted and as it is stored */
} ph_settle_args;

/* Between a caller's matrix and a factor: to[row][r] = from[row][order[r]] * scales[r]. */
typedef struct ph_copy_args {
    const void *from;
    void *to;
    bool from_single, to_single, rounds; /* to float32, whatever `to` is */
    int64_t from_strides[2], to_stride;
    int rank;
    const int32_t *order; /* may be NULL, as `scales` and `live` may */
    const double *scales;
    double *live;
    double filler; /* stands for a column of zeros, whose scale is 0 */
    uint64_t *fault;
} ph_copy_args;

typedef void ph_step_map(ph_queue *queue, const ph_factor_step *step, int height, int width);

typedef struct ph_ntf_kernels {
    ph_step_map *randomise; /* `plain`, over length x columns */
    /* Rows with a NaN are skipped, and cleared in `live`. Notes the first element below 0 or
     * infinite. */
    void (*adopt)(ph_queue *queue, const ph_copy_args *args, int rows);
    void (*emit)(ph_queue *queue, const ph_copy_args *args, int rows,
                 int rank); /* `filler` if not live */

    void (*reduce)(ph_queue *queue, const ph_reduce_args *args);
    /* out[i] = the sum of `chunks` arrays of `count` */
    void (*total)(ph_queue *queue, double *out, const double *partial, int chunks, int count);
    void (*expand)(ph_queue *queue, const ph_expand_args *args, int rows, int columns);
    void (*gram)(ph_queue *queue, const ph_factor_step *step); /* into `partial_grams` */
    ph_step_map *combine; /* `normal`, over columns x columns */
    void (*update)(ph_queue *queue, const ph_factor_step *step);

    void (*estimate)(ph_queue *queue, const ph_factor_step *step, double *sums);
    void (*judge)(ph_queue *queue, const ph_settle_args *args, int one);
    void (*settle)(ph_queue *queue, const ph_settle_args *args, int rows_and_grams, int columns);
} ph_ntf_kernels;

PH_DECLARE_TABLE ph_ntf_kernels ph_ntf_table;

#endif
