/* The `lsq` task: least squares for any sparse matrix. */
#ifndef PARHELION_APP_LSQ_H
#define PARHELION_APP_LSQ_H

#include "app/session.h"
#include "app/targets.h"
#include "io/matrix.h"

enum { LSQ_MATRIX, LSQ_RHS, LSQ_GUESS, LSQ_INPUTS };

typedef struct lsq_settings {
    array_spec inputs[LSQ_INPUTS];
    bool normal;
    double damping;
    parhelion_method method;
    optional_number tolerance, max_iterations;
} lsq_settings;

extern const char *const lsq_methods[];
extern const char *const lsq_input_names[LSQ_INPUTS];

parhelion_status lsq_run(session *run, summary *facts, failure *why);

/* ---- lsq_problem.c ---- */

/* Starts zeroed, and must be closed even after a failure. */
typedef struct lsq_problem {
    const lsq_settings *settings;
    matrix_input inputs[LSQ_INPUTS]; /* one without a path is not given */
    source origins[LSQ_INPUTS];
    array_header x;
    task_files files;
} lsq_problem;

/* Opens the inputs and checks their sizes. Reads no entries. */
parhelion_status lsq_problem_open(const job *loaded, lsq_problem *problem, failure *why);
void lsq_problem_close(lsq_problem *problem);

/* ---- lsq_part.c ---- */

/* What one rank holds of a problem. Starts zeroed, and must be freed even after a failure. */
typedef struct lsq_part {
    sparse_lines matrix;
    parhelion_range rhs_rows, x_rows;
    parhelion_lsq_options options; /* whose layout has the arrays themselves */
} lsq_part;

/* Collective, with one status. Chooses the rank's lines and rows, and checks that they fit. */
parhelion_status lsq_part_choose(session *run, lsq_problem *problem, parhelion_range x_rows,
                                 lsq_part *part, failure *why);
parhelion_status lsq_part_read(lsq_problem *problem, lsq_part *part, failure *why);
void lsq_part_free(lsq_part *part);

#endif
