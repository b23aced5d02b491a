/* The one loop that steps every iterative solver. */
#ifndef PH_ITERATE_H
#define PH_ITERATE_H

#include "core/context.h"

#include <float.h>
#include <math.h>

typedef struct ph_iteration {
    parhelion_progress progress;
    bool converged, stalled;
    /* Ranks that share a solve must stop together. Their step sets `stopped` if the monitor of any
     * has `asked_to_stop`, which it can learn along with its sums. */
    bool shared, asked_to_stop, stopped;
    parhelion_stop_reason stop_reason;
} ph_iteration;

/* Unlike fmax(), keeps a NaN. */
static inline double ph_worse(double a, double b) {
    return isnan(a) || a > b ? a : b;
}

static inline double ph_relative_residual(double residual_squared, double rhs_squared) {
    return sqrt(residual_squared) / (rhs_squared > 0 ? sqrt(rhs_squared) : 1);
}

/* Of a steady clock. */
double ph_seconds(void);

/* Takes one step, and updates the residual, `converged` and `stalled`. */
typedef parhelion_status ph_step(void *solver, ph_iteration *iteration);

/* Steps from the state that `iteration` describes, and sets its stop reason. */
parhelion_status ph_iterate(parhelion_context *context, ph_step *step, void *solver,
                            ph_iteration *iteration);

#endif
