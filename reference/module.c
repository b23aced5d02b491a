/* Makes PETSc a quiet guest in the program: no signal handlers, no files of options, nothing on
 * standard output, and errors as statuses. */
#include "image.h"
#include "lsq.h"
#include "options.h"
#include "reference.h"
#include "spectral.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* PETSc and MPI belong to the whole process, and so does this. */
static bool owns_mpi;

/* hypre prints with printf(), so PETSc's own setting for its output would not be enough. */
static int divert_output(void) {
    (void)fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    if (saved >= 0)
        (void)dup2(STDERR_FILENO, STDOUT_FILENO);
    return saved;
}

static void restore_output(int saved) {
    (void)fflush(stdout);
    if (saved >= 0) {
        (void)dup2(saved, STDOUT_FILENO);
        (void)close(saved);
    }
}

static PetscErrorCode record_error(MPI_Comm comm, int line, const char *function, const char *file,
                                   PetscErrorCode error, PetscErrorType type, const char *detail,
                                   void *user) {
    (void)comm, (void)line, (void)function, (void)file;
    reference_outcome *outcome = user;
    if (type == PETSC_ERROR_INITIAL)
        (void)snprintf(outcome->message, sizeof outcome->message, "PETSc: %.*s",
                       (int)strcspn(detail, "\n"), detail);
    return error;
}

static int enter_petsc(reference_outcome *outcome) {
    *outcome = (reference_outcome){0};
    (void)PetscPushErrorHandler(record_error, outcome);
    return divert_output();
}

static parhelion_status leave_petsc(int saved_output, PetscErrorCode error,
                                    parhelion_status failure) {
    restore_output(saved_output);
    (void)PetscPopErrorHandler();
    if (error == PETSC_ERR_MEM)
        return PARHELION_ERROR_MEMORY;
    if (error == PETSC_ERR_FILE_READ)
        return PARHELION_ERROR_DATA;
    /* The trial of the options cannot tell that a solver they ask for works on one rank only. */
    if (error == PETSC_ERR_SUP || error == PETSC_ERR_MISSING_FACTOR)
        return PARHELION_ERROR_ARGUMENT;
    return error ? failure : PARHELION_OK;
}

static bool start_mpi(void) {
    int running = 0;
    MPI_Initialized(&running);
    if (running)
        return true;
    /* A lone Open MPI process would otherwise launch a daemon, for which it insists on ssh or rsh,
     * probe every network, and catch signals. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    setenv("OMPI_MCA_opal_signal", "", 0);
    int provided = 0;
    owns_mpi = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) == MPI_SUCCESS;
    return owns_mpi;
}

static bool start_petsc(void) {
    static char *words[] = {"parhelion", "-skip_petscrc", "-no_signal_handler", NULL};
    char **arguments = words;
    int count = (int)(sizeof words / sizeof *words) - 1;
    int saved_output = divert_output();
    PetscErrorCode error = PetscInitialize(&count, &arguments, NULL, NULL);
    restore_output(saved_output);
    return !error;
}

static parhelion_status start(const char *petsc_options, reference_outcome *outcome) {
    if (!start_mpi() || !start_petsc()) {
        *outcome = (reference_outcome){.message = "PETSc could not be started"};
        return PARHELION_ERROR_DEVICE;
    }
    int saved_output = enter_petsc(outcome);
    return leave_petsc(saved_output, options_apply(petsc_options), PARHELION_ERROR_ARGUMENT);
}

static parhelion_status compare_image(const parhelion_image_options *options,
                                      const parhelion_image_arrays *arrays,
                                      reference_outcome *outcome) {
    int saved_output = enter_petsc(outcome);
    return leave_petsc(saved_output, image_compare(options, arrays, outcome),
                       PARHELION_ERROR_INTERNAL);
}

static parhelion_status compare_lsq(const parhelion_lsq_options *options,
                                    const parhelion_lsq_arrays *arrays,
                                    reference_outcome *outcome) {
    int saved_output = enter_petsc(outcome);
    return leave_petsc(saved_output, lsq_compare(options, arrays, outcome),
                       PARHELION_ERROR_INTERNAL);
}

static parhelion_status compare_ntf(const parhelion_ntf_options *options,
                                    const parhelion_ntf_arrays *arrays, double error,
                                    reference_outcome *outcome) {
    int saved_output = enter_petsc(outcome);
    return leave_petsc(saved_output, ntf_compare(options, arrays, error, outcome),
                       PARHELION_ERROR_INTERNAL);
}

static parhelion_status compare_unmix(const parhelion_unmix_options *options,
                                      const parhelion_unmix_arrays *arrays, double error,
                                      reference_outcome *outcome) {
    int saved_output = enter_petsc(outcome);
    return leave_petsc(saved_output, unmix_compare(options, arrays, error, outcome),
                       PARHELION_ERROR_INTERNAL);
}

static void stop(void) {
    int saved_output = divert_output();
    if (PetscInitializeCalled)
        (void)PetscFinalize();
    restore_output(saved_output);
    if (owns_mpi)
        MPI_Finalize();
    owns_mpi = false;
}

PARHELION_API const reference_table parhelion_module = {.start = start,
                                                        .compare_image = compare_image,
                                                        .compare_lsq = compare_lsq,
                                                        .compare_ntf = compare_ntf,
                                                        .compare_unmix = compare_unmix,
                                                        .stop = stop};
