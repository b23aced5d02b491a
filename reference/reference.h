/* The table of the module "petsc", which checks a result by solving the same problem with PETSc.
 *
 * Open it with parhelion_module_open(context, REFERENCE_MODULE, &table). Call `start` once, then
 * compare any number of frames, then `stop`: all on the thread that calls MPI. `start` and `stop`
 * are collective over MPI_COMM_WORLD. The module writes nothing to standard output. */
#ifndef PARHELION_REFERENCE_H
#define PARHELION_REFERENCE_H

#include "parhelion.h"

#define REFERENCE_MODULE "petsc"

enum { REFERENCE_MESSAGE_SIZE = 512 };

typedef struct reference_outcome {
    /* |ours - PETSc's| / |PETSc's| over all channels. It is infinite, and `message` says why, if
     * PETSc did not converge or the two results are NaN at different pixels. */
    double difference;
    double seconds;                       /* PETSc's set-up and solves */
    char message[REFERENCE_MESSAGE_SIZE]; /* also explains a failed call; otherwise empty */
} reference_outcome;

typedef struct reference_table {
    /* Starts PETSc, and MPI unless it is running. `petsc_options` is NULL, or a command line such
     * as "-pc_type gamg -ksp_rtol 1e-12". They are tried on a tiny system at once, and one that
     * PETSc rejects or does not use is a PARHELION_ERROR_ARGUMENT. */
    parhelion_status (*start)(const char *petsc_options, reference_outcome *outcome);
    /* `arrays` are one frame in host memory that parhelion_image_execute() has solved into `x`.
     * Each rank works alone, unless the frame has a `shared_height`: then the call is collective,
     * and all ranks get the same status and outcome. Only a rank that fails alone in the middle of
     * PETSc's own communication cannot tell the others; it prints its message and aborts MPI. */
    parhelion_status (*compare_image)(const parhelion_image_options *options,
                                      const parhelion_image_arrays *arrays,
                                      reference_outcome *outcome);
    /* The same for a problem that parhelion_lsq_execute() has solved, with every array in host
     * memory. It is collective if `options->shared`. */
    parhelion_status (*compare_lsq)(const parhelion_lsq_options *options,
                                    const parhelion_lsq_arrays *arrays, reference_outcome *outcome);
    /* Recomputes the error of a model that parhelion_ntf_execute() has fitted, with the tensor read
     * again and all else in host memory. `difference` is between that and `error`, relative to the
     * larger of PETSc's and 1e-6. It is collective if `options->shared`. */
    parhelion_status (*compare_ntf)(const parhelion_ntf_options *options,
                                    const parhelion_ntf_arrays *arrays, double error,
                                    reference_outcome *outcome);
    /* The same for the spectra and abundances of parhelion_unmix_execute(). */
    parhelion_status (*compare_unmix)(const parhelion_unmix_options *options,
                                      const parhelion_unmix_arrays *arrays, double error,
                                      reference_outcome *outcome);
    /* Follows every `start`, even a failed one, and precedes the caller's MPI_Finalize(). */
    void (*stop)(void);
} reference_table;

#endif
