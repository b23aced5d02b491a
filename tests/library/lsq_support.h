/* Hands a problem to the library in any of its forms. Every rank makes the same whole problem. */
#ifndef TEST_LSQ_SUPPORT_H
#define TEST_LSQ_SUPPORT_H

#include "sparse_problems.h"

typedef struct lsq_form {
    bool by_columns, wide_indices;
    bool sorted; /* each line, though repeats stay */
} lsq_form;

lsq_form any_form(void);
/* This rank's part of a random division, with host arrays in the layout. */
parhelion_lsq_options lsq_options_of(const sparse_problem *problem, lsq_form form);

typedef struct lsq_result {
    parhelion_status status;
    parhelion_lsq_report report;
    double *x; /* all ranks' rows */
} lsq_result;

lsq_result execute_lsq(parhelion_lsq_plan *plan, const parhelion_lsq_options *options);
lsq_result try_lsq(const parhelion_lsq_options *options);
/* Asserts convergence to `expected`, within `tolerance` of its largest element. */
void assert_solved(const sparse_problem *problem, lsq_result result, const double *expected,
                   double tolerance);

/* The tests that hold on any number of ranks. */
extern const struct CMUnitTest lsq_cases[];
extern const int lsq_case_count;

#endif
