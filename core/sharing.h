/* How many of a node's ranks use the same hardware. The calls are collective, and the counts
 * include the caller. */
#ifndef PH_SHARING_H
#define PH_SHARING_H

#include "core/context.h"

/* Ranks whose affinity masks have a core in common with this one's. */
parhelion_status ph_count_core_sharers(parhelion_context *context, int *count);
parhelion_status ph_count_gpu_sharers(parhelion_context *context, ph_gpu_id gpu, int *count);

#endif
