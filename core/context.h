/* All that a solver sees of the outside world. */
#ifndef PH_CONTEXT_H
#define PH_CONTEXT_H

#include "core/backend.h"
#include "core/transport.h"

struct parhelion_context {
    ph_error error;
    parhelion_device device;
    const ph_backend *backend;
    ph_queue *queue;
    char hardware[PH_HARDWARE_NAME_SIZE];
    parhelion_communicator *communicator;
    parhelion_communicator alone;
    ph_transport transport;
    parhelion_monitor *monitor;
    void *monitor_user;
};

/* Opens a module whose table begins with its version, which must be the library's. */
parhelion_status ph_open_own_module(parhelion_context *context, const char *name,
                                    const void **table);

/* Copies from or to the device, and waits for all queued work. */
parhelion_status ph_copy_now(parhelion_context *context, void *to, const void *from, int64_t bytes);

/* `user` must stay where it is until the recording is forgotten. */
parhelion_status ph_record(parhelion_context *context, ph_sequence *sequence, const void *user,
                           ph_recording *recording);
void ph_replay(parhelion_context *context, const ph_recording *recording);
void ph_forget(parhelion_context *context, ph_recording *recording);

#endif
