#include "comparison.h"

#include "agreement.h"

#include <math.h>

comparison_tally comparison_begin(bool shared, reference_outcome *outcome) {
    comparison_tally tally = {.comm = shared ? PETSC_COMM_WORLD : PETSC_COMM_SELF,
                              .outcome = outcome};
    MPI_Comm_dup(tally.comm, &tally.verdicts);
    return tally;
}

bool comparison_is_possible(const comparison_tally *tally) {
    return tally->outcome->message[0] == '\0';
}

bool comparison_survives(comparison_tally *tally, PetscErrorCode error) {
    tally->error = agree(tally->verdicts, error, tally->outcome);
    return !tally->error && comparison_is_possible(tally);
}

void comparison_add(comparison_tally *tally, double ours, double theirs) {
    tally->squared_difference += (ours - theirs) * (ours - theirs);
    tally->squared_norm += theirs * theirs;
}

double comparison_over_ranks(const comparison_tally *tally, MPI_Op reduction, double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, reduction, tally->comm);
    return value;
}

static double relative_difference(const comparison_tally *tally) {
    if (!comparison_is_possible(tally))
        return INFINITY;
    double squared_difference = comparison_over_ranks(tally, MPI_SUM, tally->squared_difference);
    double squared_norm = comparison_over_ranks(tally, MPI_SUM, tally->squared_norm);
    return squared_difference == 0 ? 0 : sqrt(squared_difference / squared_norm);
}

PetscErrorCode comparison_end(comparison_tally *tally, double seconds) {
    MPI_Comm_free(&tally->verdicts);
    tally->outcome->difference = relative_difference(tally);
    tally->outcome->seconds = comparison_over_ranks(tally, MPI_MAX, seconds);
    return tally->error;
}
