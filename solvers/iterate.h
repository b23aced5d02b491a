/* The one loop that steps every iterative solver. */
#ifndef PH_ITERATE_H
#define PH_ITERATE_H

#include "core/context.h"

typedef struct ph_iteration {
    parhelion_progress progress;
    bool converged, stalled;
    parhelion_stop_reason stop_reason;
} ph_iteration;

/* Takes one step, and updates the residual, `converged` and `stalled`. */
typedef parhelion_status ph_step(void *solver, ph_iteration *iteration);

/* Steps from the state that `iteration` describes, and sets its stop reason. */
parhelion_status ph_iterate(parhelion_context *context, ph_step *step, void *solver,
                            ph_iteration *iteration);

#endif
