/* Carries device buffers over the context's communicator, through pinned host memory. */
#ifndef PH_STAGING_H
#define PH_STAGING_H

#include "core/context.h"

/* Makes a carrier: see core/transport.h. */
parhelion_status ph_open_staging(parhelion_context *context, parhelion_communicator *carrier);

#endif
