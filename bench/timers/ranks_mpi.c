#include "ranks.h"

#include "parhelion_mpi.h"
#include "timer.h"

parhelion_communicator ranks_start(void) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    parhelion_communicator ranks;
    if (parhelion_mpi_communicator(MPI_COMM_WORLD, &ranks) != PARHELION_OK)
        timer_fail("MPI", "cannot make the communicator");
    return ranks;
}

void ranks_stop(parhelion_communicator *ranks) {
    ranks->destroy(ranks);
    MPI_Finalize();
}
