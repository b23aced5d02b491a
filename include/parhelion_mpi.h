/* Parhelion over MPI. This is a library of its own, so that libparhelion needs no MPI. */
#ifndef PARHELION_MPI_H
#define PARHELION_MPI_H

#include "parhelion.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Collective over `comm`, which is duplicated, so the caller may go on using it or free it. MPI's
 * errors come back as statuses. Call the table's `destroy` before MPI_Finalize(). After a failure
 * there is nothing to destroy; without a running MPI, or with MPI_COMM_NULL, the failure is
 * PARHELION_ERROR_ARGUMENT. */
PARHELION_API parhelion_status parhelion_mpi_communicator(MPI_Comm comm,
                                                          parhelion_communicator *communicator);

#ifdef __cplusplus
}
#endif
#endif
