#include "app/ranks.h"

#include <stdlib.h>

#include "parhelion_mpi.h"

/* How many processes the launcher started: Open MPI's mpirun, MPICH's, or Slurm's srun. */
static long launched_processes(void) {
    const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        if (value)
            return strtol(value, NULL, 10);
    }
    return 1;
}

parhelion_status ranks_start(parhelion_communicator *ranks, failure *why) {
    *ranks = parhelion_single_communicator();
    const long launched = launched_processes();
    if (launched <= 1)
        return PARHELION_OK;
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    parhelion_communicator world;
    TRY_ELSE(parhelion_mpi_communicator(MPI_COMM_WORLD, &world),
             failure_set(why, "cannot make the MPI communicator"));
    *ranks = world;
    if (ranks->size != launched)
        return FAIL_JOB(why, "%ld processes were started, but MPI sees %d; try srun --mpi=pmix",
                        launched, ranks->size);
    return PARHELION_OK;
}

int ranks_finish(parhelion_communicator *ranks, int exit_code) {
    double highest = exit_code;
    if (ranks->all_reduce(ranks, &highest, 1, PARHELION_MAX) != PARHELION_OK)
        highest = EXIT_FAILURE;
    ranks->destroy(ranks);
    if (launched_processes() > 1)
        MPI_Finalize();
    return (int)highest;
}
