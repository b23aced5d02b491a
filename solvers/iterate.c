#include "solvers/iterate.h"

#include <time.h>

double ph_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *parhelion_stop_reason_name(parhelion_stop_reason reason) {
    switch (reason) {
    case PARHELION_CONVERGED:
        return "converged";
    case PARHELION_MAX_ITERATIONS:
        return "max_iterations";
    case PARHELION_STALLED:
        return "stalled";
    case PARHELION_STOPPED:
        return "stopped";
    default:
        return "unknown";
    }
}

static bool is_stopped(parhelion_context *context, ph_iteration *iteration) {
    if (context->monitor && !iteration->asked_to_stop)
        iteration->asked_to_stop = !context->monitor(context->monitor_user, &iteration->progress);
    return iteration->shared ? iteration->stopped : iteration->asked_to_stop;
}

static bool stops(parhelion_context *context, ph_iteration *iteration) {
    const parhelion_progress *progress = &iteration->progress;
    if (iteration->converged)
        iteration->stop_reason = PARHELION_CONVERGED;
    else if (iteration->stalled)
        iteration->stop_reason = PARHELION_STALLED;
    else if (progress->iteration >= progress->max_iterations)
        iteration->stop_reason = PARHELION_MAX_ITERATIONS;
    else if (is_stopped(context, iteration))
        iteration->stop_reason = PARHELION_STOPPED;
    else
        return false;
    return true;
}

parhelion_status ph_iterate(parhelion_context *context, ph_step *step, void *solver,
                            ph_iteration *iteration) {
    for (; !stops(context, iteration); iteration->progress.iteration++)
        PH_TRY(step(solver, iteration));
    return PARHELION_OK;
}
