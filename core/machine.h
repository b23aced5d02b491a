/* What the operating system and the scheduler say about this process's share of the machine. */
#ifndef PH_MACHINE_H
#define PH_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

/* A GPU is present or was granted. Loads no driver. */
bool ph_gpu_expected(void);

/* Bytes that can still be used without swapping or being killed: by the processes of the node and
 * its control group together, and under this process's own limits. */
int64_t ph_shared_bytes_free(void);
int64_t ph_own_bytes_free(void);

#endif
