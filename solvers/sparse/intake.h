/* Checks a caller's pattern, and copies it into 32 bits. */
#ifndef PH_INTAKE_H
#define PH_INTAKE_H

#include "kernels/pattern.h"
#include "solvers/workshop.h"

/* The descriptors and sizes, on one rank. */
parhelion_status ph_check_pattern(ph_error *error, const parhelion_pattern *pattern);

/* Fills the arrays of `args` but for the keys, in scratch memory. `entries` must be the partition
 * of the pattern's entries. `*unsorted` speaks for this rank. */
parhelion_status ph_take_pattern(ph_workshop *w, const parhelion_pattern *pattern,
                                 const ph_partition *entries, ph_intake_args *args, bool *unsorted);

#endif
