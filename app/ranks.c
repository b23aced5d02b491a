#include "app/ranks.h"

#include <stdlib.h>

#include "io/slab.h"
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

static team team_of(MPI_Comm comm) {
    team ranks = {.comm = comm};
    MPI_Comm_rank(comm, &ranks.rank);
    MPI_Comm_size(comm, &ranks.size);
    return ranks;
}

static void start_mpi(job_ranks *ranks) {
    formats_start();
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    ranks->all = team_of(MPI_COMM_WORLD);
    ranks->node = team_of(node);
}

static parhelion_status make_communicator(job_ranks *ranks, failure *why) {
    parhelion_communicator made;
    TRY_ELSE(parhelion_mpi_communicator(ranks->all.comm, &made),
             failure_set(why, "cannot make the MPI communicator"));
    ranks->communicator = made;
    return PARHELION_OK;
}

parhelion_status ranks_start(job_ranks *ranks, failure *why) {
    *ranks = (job_ranks){TEAM_OF_ONE, TEAM_OF_ONE, parhelion_single_communicator()};
    const long launched = launched_processes();
    if (launched <= 1)
        return PARHELION_OK;
    start_mpi(ranks);
    if (ranks->all.size != launched)
        return FAIL_JOB(why, "%ld processes were started, but MPI sees %d; try srun --mpi=pmix",
                        launched, ranks->all.size);
    return team_agree(ranks->all, make_communicator(ranks, why), why);
}

int ranks_finish(job_ranks *ranks, int exit_code) {
    team_broadcast(ranks->all, 0, &exit_code, sizeof exit_code);
    ranks->communicator.destroy(&ranks->communicator);
    if (launched_processes() > 1) {
        MPI_Comm_free(&ranks->node.comm);
        MPI_Finalize();
    }
    return exit_code;
}
