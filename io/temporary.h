/* The one file that is being written. It gets its real name only when it is whole. */
#ifndef PARHELION_IO_TEMPORARY_H
#define PARHELION_IO_TEMPORARY_H

#include "io/failure.h"

/* Creates an empty file in `folder`. `*path` is valid until the file is committed or discarded. */
parhelion_status temporary_create(const char *folder, const char **path, failure *why);
/* Puts the file on the disk, and renames it to `destination`. */
parhelion_status temporary_commit(const char *destination, failure *why);
/* Removes the file, if there is one. A signal handler may call this. */
void temporary_discard(void);

#endif
