/* What a back end gives the solvers: memory, queues, recordings, and the tables of kernels. */
#ifndef PH_BACKEND_H
#define PH_BACKEND_H

#include "core/error.h"

enum { PH_HARDWARE_NAME_SIZE = 256 };

/* Work on a queue runs in order, perhaps later. Queueing reports no errors: `wait` does. */
typedef struct ph_queue ph_queue;

/* Queues kernels on buffers that outlive it, with no wait, copy to the host or communication.
 * `side` may run beside `queue`: see `order`. Its work must be ordered back into `queue`. */
typedef void ph_sequence(const void *user, ph_queue *queue, ph_queue *side);

typedef struct ph_recording {
    ph_sequence *sequence;
    const void *user;
    void *graph; /* the back end's own form of the sequence, if it has one */
} ph_recording;

/* A rank's place on its node. */
typedef struct ph_seat {
    bool alone; /* there is no other rank, on any node */
    int local_rank;
    int core_sharers; /* the ranks that may run on its cores, itself included */
} ph_seat;

typedef struct ph_gpu_id {
    char bytes[16];
} ph_gpu_id;

typedef struct ph_backend {
    const char *version;       /* of the library that it was built with */
    bool own_memory;           /* kernels and the host cannot read each other's memory */
    const char *sparse_module; /* that has a ph_sparse_library, or NULL */

    /* `error` outlives the queue, and takes the messages of all later failures. */
    parhelion_status (*open)(const parhelion_context_options *options, ph_seat seat,
                             ph_error *error, char hardware[PH_HARDWARE_NAME_SIZE],
                             ph_queue **queue);
    void (*close)(ph_queue *queue);
    /* Set the calling thread up for the entries below, and put it back as it was. */
    void (*enter)(ph_queue *queue);
    void (*leave)(ph_queue *queue);

    /* Only for GPUs, which ranks may share: `device_bytes_free` then keeps to one rank's part. */
    ph_gpu_id (*identify)(const ph_queue *queue);
    void (*divide_memory)(ph_queue *queue, int ranks);

    int64_t (*device_bytes_free)(ph_queue *queue); /* only with `own_memory` */
    void *(*allocate)(ph_queue *queue, parhelion_space space, int64_t bytes); /* or NULL */
    void (*release)(ph_queue *queue, parhelion_space space, void *memory);
    void (*copy)(ph_queue *queue, void *to, const void *from, int64_t bytes);
    void (*fill)(ph_queue *queue, void *device_memory, int byte, int64_t bytes);

    /* Only for the CPU: each item of later launches touches about so many numbers, which decides
     * how many are worth a thread. Zero restores the default. */
    void (*weigh_items)(ph_queue *queue, int64_t numbers);

    /* What is queued on `later` from now on starts after all that is now on `earlier`. */
    void (*order)(ph_queue *earlier, ph_queue *later);
    parhelion_status (*wait)(ph_queue *queue);

    /* Back ends that gain nothing from a recording leave these NULL. */
    parhelion_status (*record)(ph_queue *queue, ph_recording *recording);
    void (*replay)(ph_queue *queue, const ph_recording *recording);
    void (*forget)(ph_recording *recording);

    const struct ph_factor_kernels *factor;
    const struct ph_substitute_kernels *substitute;
    const struct ph_image_kernels *image;
    const struct ph_region_kernels *region;
    const struct ph_move_kernels *move;
    const struct ph_coarsen_kernels *coarsen;
    const struct ph_cycle_kernels *cycle;
    const struct ph_conjugate_kernels *conjugate;
    const struct ph_keys_kernels *keys;
    const struct ph_pattern_kernels *pattern;
    const struct ph_values_kernels *values;
    const struct ph_residual_kernels *residual;
    const struct ph_lanes_kernels *lanes;
    const struct ph_krylov_kernels *krylov;
    const struct ph_tensor_kernels *tensor;
    const struct ph_contract_kernels *contract;
    const struct ph_ntf_kernels *ntf;
    const struct ph_model_kernels *model;
    const struct ph_nonnegative_kernels *nonnegative;
    const struct ph_unmix_kernels *unmix;
} ph_backend;

/* Built into the library. The other back ends are modules. */
extern const ph_backend ph_cpu_backend;

#endif
