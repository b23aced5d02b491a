/* A term that is a product needs a file that is compiled without fused multiply-add. */
#ifndef PH_EXACT_SUM_H
#define PH_EXACT_SUM_H

#include "shapes.h"

/* Knuth's exact sum. Flows that nearly cancel must leave no noise for a weak edge to magnify. */
BODY void add_exactly(double *sum, double *lost, double term) {
    const double total = *sum + term, taken = total - *sum;
    *lost += (*sum - (total - taken)) + (term - taken);
    *sum = total;
}

#endif
