/* What the operating system and the scheduler say about this process's share of the machine. */
#ifndef PH_MACHINE_H
#define PH_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

/* A GPU is present or was granted. Loads no driver. */
bool ph_gpu_expected(void);

/* Bytes that the process can still use without swapping or being killed. */
int64_t ph_host_bytes_free(void);

#endif
