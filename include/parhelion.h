/* Parhelion's C API.
 *
 * Calls return a status, and parhelion_message() explains the last failure. The library never
 * prints or exits, and keeps no global state. A context and its plans serve one thread at a time.
 * No call is collective unless its comment says so. Indices are 0-based. */
#ifndef PARHELION_H
#define PARHELION_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PARHELION_API __attribute__((visibility("default")))

typedef enum parhelion_status {
    PARHELION_OK = 0,
    PARHELION_ERROR_INTERNAL, /* a fault of Parhelion's own */
    PARHELION_ERROR_ARGUMENT, /* a bad option, or a call that breaks its contract */
    PARHELION_ERROR_DATA,     /* an array with a bad shape or value, or a bad file */
    PARHELION_ERROR_MEMORY,   /* the problem does not fit */
    PARHELION_ERROR_DEVICE    /* the GPU or a module is not usable */
} parhelion_status;

PARHELION_API const char *parhelion_version(void);

/* ---- Arrays ---- */

enum { PARHELION_MAX_AXES = 8 };

typedef enum parhelion_type {
    PARHELION_ABSENT = 0, /* an array that is not given */
    PARHELION_UINT8,
    PARHELION_UINT16,
    PARHELION_FLOAT32,
    PARHELION_FLOAT64,
    PARHELION_INT32, /* these two only for indices */
    PARHELION_INT64,
    PARHELION_INT16 /* only for a parhelion_tensor */
} parhelion_type;

/* On the CPU, both spaces are the host's memory. */
typedef enum parhelion_space { PARHELION_HOST = 0, PARHELION_DEVICE } parhelion_space;

/* Describes memory that the caller owns. A zeroed descriptor is an absent array. */
typedef struct parhelion_array {
    void *data;
    parhelion_type type;
    parhelion_space space;
    int axes;
    int64_t shape[PARHELION_MAX_AXES];
    int64_t strides[PARHELION_MAX_AXES]; /* in elements; may be zero or negative in inputs */
    int64_t offset[PARHELION_MAX_AXES];  /* where this rank's part starts in the global array */
} parhelion_array;

PARHELION_API int64_t parhelion_type_size(parhelion_type type);

/* A dense row-major array. */
PARHELION_API parhelion_array parhelion_dense(void *data, parhelion_type type,
                                              parhelion_space space, int axes,
                                              const int64_t *shape);

/* ---- Communicators ---- */

typedef enum parhelion_reduction {
    PARHELION_SUM,
    PARHELION_MIN,
    PARHELION_MAX
} parhelion_reduction;

typedef struct parhelion_transfer {
    int peer;
    void *data;
    int64_t bytes;
} parhelion_transfer;

/* How ranks talk to each other. Buffers may be of any length. They are in host memory for every
 * communicator that a caller makes or gets, and in device memory for the one that a context makes
 * for itself from NCCL. Every entry is collective, but the exchange only among the ranks that name
 * each other. */
typedef struct parhelion_communicator parhelion_communicator;
struct parhelion_communicator {
    const char *name;
    int rank, size;
    int local_rank, local_size; /* among the ranks of this node */
    int node;                   /* equal in the ranks of one node, and only in those */
    void *state;
    parhelion_status (*all_reduce)(parhelion_communicator *self, double *values, int64_t count,
                                   parhelion_reduction reduction);
    /* `all` receives `bytes` from each rank, in rank order. */
    parhelion_status (*all_gather)(parhelion_communicator *self, const void *mine, void *all,
                                   int64_t bytes);
    /* Both buffers are packed in rank order, with one byte count for each rank. */
    parhelion_status (*all_to_all)(parhelion_communicator *self, const void *send,
                                   const int64_t *send_bytes, void *receive,
                                   const int64_t *receive_bytes);
    /* One exchange is in flight at a time. Transfers between two ranks pair up in order. */
    parhelion_status (*exchange_begin)(parhelion_communicator *self,
                                       const parhelion_transfer *sends, int send_count,
                                       const parhelion_transfer *receives, int receive_count);
    parhelion_status (*exchange_end)(parhelion_communicator *self);
    /* Ranks with equal `colour` (0 or more) form a new communicator, in their present order. */
    parhelion_status (*split)(parhelion_communicator *self, int colour,
                              parhelion_communicator *part);
    void (*destroy)(parhelion_communicator *self);
};

/* The communicator of a process that runs alone. */
PARHELION_API parhelion_communicator parhelion_single_communicator(void);

typedef struct parhelion_range {
    int64_t first, count;
} parhelion_range;

/* A rank's share of `total` items. Shares lie in rank order, and differ by at most one item. */
PARHELION_API parhelion_range parhelion_share(int64_t total, int rank, int ranks);

/* ---- Contexts ---- */

typedef enum parhelion_device {
    PARHELION_DEVICE_AUTO = 0, /* the GPU if there is one; a GPU that is unusable is an error */
    PARHELION_DEVICE_CPU,
    PARHELION_DEVICE_CUDA,
    PARHELION_DEVICE_CHECKING /* slow; built with the tests, to find races without a GPU */
} parhelion_device;

/* What carries halos and sums between the ranks' devices. */
typedef enum parhelion_transport {
    PARHELION_TRANSPORT_AUTO = 0, /* NCCL if each of several ranks has a GPU of its own */
    PARHELION_TRANSPORT_NCCL,
    PARHELION_TRANSPORT_HOST /* the context's communicator, through host memory */
} parhelion_transport;

typedef struct parhelion_progress {
    int64_t iteration, max_iterations;
    double residual, tolerance;
} parhelion_progress;

/* Called between the steps of a solve, on the thread that runs it. Returns false to stop it,
 * on every rank if it is shared. */
typedef bool parhelion_monitor(void *user, const parhelion_progress *progress);

/* Zero is the default of every field. */
typedef struct parhelion_context_options {
    parhelion_device device;
    void *stream; /* the cudaStream_t that orders work on the caller's device arrays */
    int threads;  /* on the CPU; by default OMP_NUM_THREADS, or this rank's share of its cores */
    parhelion_communicator *communicator; /* borrowed; by default the single one */
    parhelion_transport transport;
    parhelion_monitor *monitor;
    void *monitor_user;
} parhelion_context_options;

typedef struct parhelion_context parhelion_context;

/* Collective: all ranks ask for the same device and transport, and get the same kind of device,
 * status and message. `options` may be NULL. A CUDA context of one rank, or with a `stream`, takes
 * the calling thread's current GPU. Otherwise ranks take their node's GPUs in turn, and a rank's
 * GPU stays current in the threads that use the context. Ranks divide the cores and the GPU memory
 * that they share. After a failure, `*context` still holds the message, and must be destroyed. */
PARHELION_API parhelion_status parhelion_context_create(const parhelion_context_options *options,
                                                        parhelion_context **context);
/* Destroy the context's plans and free its memory first. NULL is allowed. */
PARHELION_API void parhelion_context_destroy(parhelion_context *context);
PARHELION_API const char *parhelion_message(const parhelion_context *context);
/* The device in use: never PARHELION_DEVICE_AUTO. */
PARHELION_API parhelion_device parhelion_context_device(const parhelion_context *context);
/* For people: "NVIDIA H100 80GB HBM3", or "16 CPU threads". */
PARHELION_API const char *parhelion_context_hardware(const parhelion_context *context);

/* The name of what carries halos and sums: "single", "mpi" or "nccl". */
PARHELION_API const char *parhelion_context_transport(const parhelion_context *context);

/* ---- Memory ---- */

/* On the CPU everything counts as `host`. */
typedef struct parhelion_memory {
    int64_t host, device;
    int64_t neighbours; /* host bytes that other processes on this node are about to take */
} parhelion_memory;

/* Fails, with the bytes needed and available, unless this much can be had now. The host's figure
 * heeds the limits of the process and of its control group. */
PARHELION_API parhelion_status parhelion_require_memory(parhelion_context *context,
                                                        parhelion_memory needed);
/* Host memory is pinned if the context has a GPU, so that it copies at the speed of the bus. */
PARHELION_API parhelion_status parhelion_allocate(parhelion_context *context, parhelion_space space,
                                                  int64_t bytes, void **memory);
PARHELION_API void parhelion_free(parhelion_context *context, parhelion_space space, void *memory);
/* Copies between any two spaces, and waits for the copy. */
PARHELION_API parhelion_status parhelion_copy(parhelion_context *context, void *to,
                                              const void *from, int64_t bytes);

/* ---- Modules ---- */

/* A module is the file parhelion_NAME.so beside the library, and exports one table, under the
 * symbol `parhelion_module`. Once opened, it stays loaded until the process ends. */
PARHELION_API bool parhelion_module_exists(const char *name);
PARHELION_API parhelion_status parhelion_module_open(parhelion_context *context, const char *name,
                                                     const void **table);

/* ---- Pipelines ---- */

enum { PARHELION_PIPELINE_SLOTS = 2 };

/* `slot` says which of the caller's PARHELION_PIPELINE_SLOTS sets of buffers the chunk uses. */
typedef parhelion_status parhelion_stage(void *user, int64_t chunk, int slot);

typedef struct parhelion_pipeline {
    int64_t chunks;
    parhelion_stage *read, *compute, *write;
    void *user;
} parhelion_pipeline;

/* Takes each chunk through the three stages, in order. `read` and `write` run on the calling
 * thread while `compute` works on another chunk, on a thread of its own if there are several
 * chunks; so only `compute` may use the context. Stops at the first failure, and returns it. */
PARHELION_API parhelion_status parhelion_pipeline_run(const parhelion_pipeline *pipeline);

/* ---- Solvers ---- */

typedef enum parhelion_stop_reason {
    PARHELION_CONVERGED = 0,
    PARHELION_MAX_ITERATIONS,
    PARHELION_STALLED, /* rounding keeps further steps from reaching the tolerance */
    PARHELION_STOPPED  /* by the monitor */
} parhelion_stop_reason;

/* "converged", "max_iterations", "stalled" or "stopped". */
PARHELION_API const char *parhelion_stop_reason_name(parhelion_stop_reason reason);

typedef enum parhelion_method {
    PARHELION_METHOD_AUTO = 0,
    PARHELION_METHOD_CHOLESKY,
    PARHELION_METHOD_MULTIGRID,
    PARHELION_METHOD_LSMR, /* only for `lsq` */
    PARHELION_METHOD_HALS, /* these two only for `ntf` */
    PARHELION_METHOD_MU
} parhelion_method;

/* ---- image: least squares on a pixel grid ----
 *
 * For each channel, x minimises
 *     sum d (x - data)^2 + sum wx (x[i,j+1] - x[i,j] - gx)^2 + sum wy (x[i+1,j] - x[i,j] - gy)^2.
 * A connected region without data gets mean zero if a gradient is given, and NaN if none is. */

/* One frame. `x` gives H, W and C; only `x` is required. An array has two axes, or a third of
 * length C or 1; one channel is shared by all. Inputs are unsigned or real, and are never
 * changed. Their values lie within +-1e70, and weights are not negative. */
typedef struct parhelion_image_arrays {
    parhelion_array data;        /* H x W; NaN is unknown */
    parhelion_array data_weight; /* H x W */
    parhelion_array weight_x;    /* H x (W-1), or H x W with the last column unused */
    parhelion_array weight_y;    /* (H-1) x W, or H x W with the last row unused */
    parhelion_array guide;       /* H x W, grey or RGB, not negative; instead of weight_x and
                                    weight_y; integers are divided by their type's maximum */
    parhelion_array gradient_x;  /* shaped like weight_x */
    parhelion_array gradient_y;  /* shaped like weight_y */
    parhelion_array guess;       /* H x W; where `multigrid` starts, with NaN as zero */
    parhelion_array x;           /* the result: float32 or float64, dense in any order of axes, and
                                    not overlapping an input */
} parhelion_image_arrays;

typedef struct parhelion_image_options {
    parhelion_image_arrays layout; /* the arrays that execute will get; `data` pointers unused */
    /* Zero if this rank solves whole frames by itself. Otherwise all ranks share each frame, which
     * has this many rows, and the plan's calls are collective. `x` then holds this rank's rows,
     * from offset[0] on; the ranks' rows lie in rank order, and a rank may have none. Each input
     * holds, from its own offset[0] on, those rows and the one before and after them, as far as the
     * image has them; weight_y and gradient_y need not hold the one after. The inputs of a rank
     * with no rows may have none. */
    int64_t shared_height;
    /* Each number stands in for the array of its name, where that is absent. Without data, d is 0.
     * A gradient counts as given if it is an array or not zero. */
    double data_weight, weight_x, weight_y, gradient_x, gradient_y;
    double smoothness;     /* multiplies wx and wy */
    double alpha, epsilon; /* a guide gives w = 1 / (|delta log(L + 1e-4)|^alpha + epsilon) */
    bool keep_data;        /* hold each pixel that is not NaN, unless its data_weight entry is 0 */
    parhelion_method method;
    double tolerance;
    int64_t max_iterations;
} parhelion_image_options;

typedef struct parhelion_image_report {
    parhelion_method method;
    parhelion_stop_reason stop_reason;
    int64_t iterations;       /* for `cholesky`, the steps of refinement */
    double residual;          /* |A'b - A'Ax| / |A'b| in the worst channel, over pixels not held */
    int64_t floating_regions; /* in the channel that has most */
} parhelion_image_report;

typedef struct parhelion_image_plan parhelion_image_plan;

PARHELION_API parhelion_image_options parhelion_image_defaults(void);
/* What `options->method` comes to. PARHELION_METHOD_AUTO is multigrid for a frame that several
 * ranks share, and otherwise the faster method that fits in memory beside `other` bytes. */
PARHELION_API parhelion_status parhelion_image_method(parhelion_context *context,
                                                      const parhelion_image_options *options,
                                                      parhelion_memory other,
                                                      parhelion_method *method);
/* Checks the options and shapes, and states what a plan would allocate on a GPU or on the CPU. The
 * context only takes the message: it may be a CPU context in either case. PARHELION_METHOD_AUTO
 * counts as multigrid for a shared frame, and else as cholesky. */
PARHELION_API parhelion_status parhelion_image_memory(parhelion_context *context,
                                                      const parhelion_image_options *options,
                                                      bool on_gpu, parhelion_memory *memory);
/* Allocates all that execute needs, unless the weights give multigrid unusually large levels. Only
 * multigrid can share a frame among several ranks; all of them then get the same status, message
 * and report from create and from execute. */
PARHELION_API parhelion_status parhelion_image_create(parhelion_context *context,
                                                      const parhelion_image_options *options,
                                                      parhelion_image_plan **plan);
/* `arrays` match the layout in all but their pointers. Returns when `x` is complete. A bad value is
 * an error that names its array and position, and leaves `x` untouched. Not converging is not an
 * error: `report` tells. */
PARHELION_API parhelion_status parhelion_image_execute(parhelion_image_plan *plan,
                                                       const parhelion_image_arrays *arrays,
                                                       parhelion_image_report *report);
PARHELION_API void parhelion_image_destroy(parhelion_image_plan *plan);

/* ---- lsq: least squares for any sparse matrix ----
 *
 * For each column b of `rhs`, x minimises |A x - b|^2 + damping^2 |x|^2. If several do, it is the
 * one nearest the guess, or of least norm without one. */

/* The most rows and columns of a matrix, and the most entries on one rank. */
enum { PARHELION_LSQ_LIMIT = 2147483000 };

/* Where a matrix has entries. A line is a row, or a column if `by_columns`. Entries may lie in any
 * order within a line, and repeated ones add up. Both arrays have one axis, and an index type. */
typedef struct parhelion_pattern {
    int64_t rows, columns; /* of the whole matrix */
    bool by_columns;
    parhelion_array starts;  /* lines + 1: from 0, never falling, up to the length of `indices` */
    parhelion_array indices; /* of each entry: its column, or its row if `by_columns` */
} parhelion_pattern;

/* All are float32 or float64, with any strides. The last three have one axis, or all a second of
 * length k. Inputs are finite, and are never changed. */
typedef struct parhelion_lsq_arrays {
    parhelion_array values; /* one for each of the pattern's `indices` */
    parhelion_array rhs;    /* rows x k */
    parhelion_array guess;  /* columns x k; may be absent */
    parhelion_array x;      /* columns x k: dense in any order of axes, not overlapping an input */
} parhelion_lsq_arrays;

typedef struct parhelion_lsq_options {
    parhelion_pattern pattern;   /* read by create, and not needed afterwards */
    parhelion_lsq_arrays layout; /* the arrays that execute will get; `data` pointers unused */
    /* All ranks share the problem, and the plan's calls are collective. Each then holds a run of
     * the pattern's lines, a run of the rows of `rhs`, and a run of the rows of `x` and `guess`.
     * Runs lie in rank order, and may be empty. Indices are those of the whole matrix; offsets are
     * unused. */
    bool shared;
    /* The matrix and `rhs` are A'A and A'b. One triangle is enough, and two must agree. Each rank
     * holds the same rows of `rhs` as of `x`. */
    bool normal;
    double damping;
    parhelion_method method;
    double tolerance;       /* if negative: 1e-12 for LSMR, and otherwise 1e-8 */
    int64_t max_iterations; /* if negative: max(1000, 50 min(rows, columns)) for LSMR, or 200 */
} parhelion_lsq_options;

/* What A'A was found to be. */
typedef enum parhelion_structure {
    PARHELION_STRUCTURE_GENERAL = 0,
    PARHELION_STRUCTURE_M_MATRIX, /* diagonally dominant, with no positive entry off the diagonal */
    PARHELION_STRUCTURE_FIVE_POINT,
    PARHELION_STRUCTURE_NINE_POINT
} parhelion_structure;

typedef struct parhelion_lsq_report {
    parhelion_method method; /* that gave the result */
    parhelion_stop_reason stop_reason;
    int64_t iterations;   /* the most of any column; for `cholesky`, the steps of refinement */
    double residual;      /* |A'b - A'Ax - damping^2 x| / |A'b| in the worst column */
    double residual_norm; /* |Ax - b| over all columns; if `normal`, |A'b - A'Ax - damping^2 x| */
    double condition;     /* LSMR's estimate for A with its damping; otherwise, or if `normal`, 0 */
    parhelion_structure structure;
    char description[96]; /* "general", "M-matrix", "5-point grid, 240x320, 3 planar channels" */
} parhelion_lsq_report;

typedef struct parhelion_lsq_plan parhelion_lsq_plan;

PARHELION_API parhelion_lsq_options parhelion_lsq_defaults(void);
/* Checks and analyses the pattern, in which a stored zero counts as an entry. `cholesky` is refused
 * unless A'A is a grid. Ranks that share the problem all get the same status, message and report
 * from create and from execute. */
PARHELION_API parhelion_status parhelion_lsq_create(parhelion_context *context,
                                                    const parhelion_lsq_options *options,
                                                    parhelion_lsq_plan **plan);
/* `arrays` match the layout in all but their pointers. Returns when `x` is complete. The values
 * decide which methods fit, so the first call that needs a method may allocate its memory. A method
 * that was asked for and does not fit is an error. A bad value is an error that names its array and
 * position, and leaves `x` untouched. Not converging is not an error: `report` tells. */
PARHELION_API parhelion_status parhelion_lsq_execute(parhelion_lsq_plan *plan,
                                                     const parhelion_lsq_arrays *arrays,
                                                     parhelion_lsq_report *report);
PARHELION_API void parhelion_lsq_destroy(parhelion_lsq_plan *plan);

/* ---- Spectral tensors ----
 *
 * A tensor has two or more axes. The last holds its bands, and the others its pixels. A row is one
 * index of the first axis. Ranks that share a tensor each hold a run of its rows, in rank order and
 * perhaps empty; the plan's calls are then collective, and give all the same status, message and
 * report. Rows that do not fit on the device stream through it. */

/* Puts some of this rank's rows, counted from its first, in dense row-major host memory. It is
 * called on the thread that executes the plan, while the device works on the rows before. Rows that
 * fit neither on the device nor in host memory are asked for again and again. */
typedef parhelion_status parhelion_reader(void *user, parhelion_range rows, void *values);

typedef struct parhelion_tensor {
    /* Of any type but an index's, with any strides, and never changed. NaN is missing. Values lie
     * within +-1e30 for work in float32, and +-1e150 for float64. */
    parhelion_array array;
    parhelion_reader *read; /* if not NULL, `array` gives only the type and shape */
    void *user;
    /* A value is scale * stored + offset, with a scale of zero taken for 1. */
    double scale, offset;
    bool has_nodata;
    double nodata; /* a stored value that is missing */
    /* May be absent. It is uint8, with the shape of the pixels; those not zero are missing. */
    parhelion_array mask;
} parhelion_tensor;

/* ---- ntf: non-negative CP factorisation ----
 *
 * The model is the sum over r of weights[r] times the outer product of column r of every factor. It
 * is fitted in least squares to the entries that are present. */

enum { PARHELION_MAX_COMPONENTS = 512, PARHELION_MAX_COMPARED_RANKS = 64 };

/* All but the tensor are float32 or float64. Results are dense and row-major. The first factor and
 * its start have only this rank's rows; the other factors are whole on every rank. */
typedef struct parhelion_ntf_arrays {
    parhelion_tensor tensor;
    /* Each may be absent, and otherwise is length x rank, with any strides, and not negative. A row
     * with a NaN is unknown; if its factor is fixed, that slice of the tensor is left out. */
    parhelion_array start[PARHELION_MAX_AXES];
    parhelion_array start_weights; /* rank; ones if absent */

    /* One for each axis, length x rank, with unit columns. A row is NaN if its whole slice of the
     * tensor is missing. Components are ordered by falling weight, unless a factor is fixed. */
    parhelion_array factors[PARHELION_MAX_AXES];
    parhelion_array weights; /* rank */
    /* May be absent. Pixels x rank: the non-negative least squares fit of each pixel by the last
     * factor's columns, or NaN if the pixel is missing. */
    parhelion_array features;
} parhelion_ntf_arrays;

typedef struct parhelion_ntf_options {
    parhelion_ntf_arrays layout; /* the arrays that execute will get; pointers unused */
    bool shared;
    parhelion_type precision; /* of the work: float32 or float64 */
    int rank;                 /* from 1 to PARHELION_MAX_COMPONENTS */
    /* Other ranks that are fitted only for their errors, from random starts. */
    int compared_count, compared_ranks[PARHELION_MAX_COMPARED_RANKS];
    parhelion_method method; /* HALS, which is `auto`, or MU */
    int64_t max_iterations;
    double tolerance; /* stop once the error's relative change is below this five times running */
    double target_error;            /* or once the error is at most this */
    uint64_t seed;                  /* gives the same start on any number of ranks and any device */
    int restarts;                   /* fits from so many starts, and keeps the best */
    bool fixed[PARHELION_MAX_AXES]; /* factors that stay as they start */
    bool compress;        /* a large tensor may take most of its sweeps on its principal bands */
    int64_t tensor_bytes; /* the most of the tensor to keep on the device; 0 for all that fits */
} parhelion_ntf_options;

typedef struct parhelion_ntf_report {
    parhelion_method method;
    parhelion_stop_reason stop_reason; /* PARHELION_MAX_ITERATIONS is an ordinary end */
    int64_t iterations;                /* sweeps of the fit that was kept */
    double error; /* |X - model| / |X| over the entries present, from an explicit pass in float64 */
    /* The least error so far after each sweep, mostly estimated. It lasts until the next call. */
    const double *history;
    double compared_errors[PARHELION_MAX_COMPARED_RANKS];
    int64_t missing_entries;
    int64_t streamed_bytes; /* of the tensor in each pass, over all ranks */
    int compressed_bands;   /* or 0 */
    double seconds_load, seconds_fit, seconds_features;
} parhelion_ntf_report;

typedef struct parhelion_ntf_plan parhelion_ntf_plan;

PARHELION_API parhelion_ntf_options parhelion_ntf_defaults(void);
PARHELION_API parhelion_status parhelion_ntf_create(parhelion_context *context,
                                                    const parhelion_ntf_options *options,
                                                    parhelion_ntf_plan **plan);
/* A dense tensor on the device, in the plan's precision and with nothing missing, is used where it
 * is. Any other is copied, and the first call that needs memory for that allocates it. The
 * monitor's `residual` is the error. */
PARHELION_API parhelion_status parhelion_ntf_execute(parhelion_ntf_plan *plan,
                                                     const parhelion_ntf_arrays *arrays,
                                                     parhelion_ntf_report *report);
PARHELION_API void parhelion_ntf_destroy(parhelion_ntf_plan *plan);

/* ---- unmix: materials and their abundances ----
 *
 * Several scenes that share their materials are one tensor of pixels x bands. A band that is
 * missing in every pixel, or NaN in a given spectrum, is left out. */

/* All but the cube are float32 or float64. Results are dense and row-major, and NaN at missing
 * pixels and bands. Spectra are whole on every rank. */
typedef struct parhelion_unmix_arrays {
    parhelion_tensor cube;
    parhelion_array
        given_spectra;          /* bands x materials, with any strides; if absent they are found */
    parhelion_array spectra;    /* bands x materials */
    parhelion_array abundances; /* pixels x materials */
    parhelion_array residual;   /* pixels: the RMS over each one's bands; may be absent */
} parhelion_unmix_arrays;

typedef struct parhelion_unmix_options {
    parhelion_unmix_arrays layout; /* the arrays that execute will get; pointers unused */
    bool shared;
    parhelion_type precision; /* in which the cube is held: float32 or float64 */
    int materials;            /* from 1 to PARHELION_MAX_COMPONENTS */
    bool sum_to_one;
    int64_t tensor_bytes; /* as for `ntf` */
} parhelion_unmix_options;

typedef struct parhelion_unmix_report {
    double error; /* |X - abundances spectra'| / |X| over the entries that were used */
    /* Of each material that was found: its pixel, counted row-major over all ranks; otherwise NULL.
     * It lasts until the next call. */
    const int64_t *pure_pixels;
    int64_t missing_pixels, streamed_bytes;
    double seconds_load, seconds_find, seconds_abundances;
} parhelion_unmix_report;

typedef struct parhelion_unmix_plan parhelion_unmix_plan;

PARHELION_API parhelion_unmix_options parhelion_unmix_defaults(void);
PARHELION_API parhelion_status parhelion_unmix_create(parhelion_context *context,
                                                      const parhelion_unmix_options *options,
                                                      parhelion_unmix_plan **plan);
PARHELION_API parhelion_status parhelion_unmix_execute(parhelion_unmix_plan *plan,
                                                       const parhelion_unmix_arrays *arrays,
                                                       parhelion_unmix_report *report);
PARHELION_API void parhelion_unmix_destroy(parhelion_unmix_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
