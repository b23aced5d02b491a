/* The one file that is being written. It gets its real name only when it is whole. Each of its
 * writers can remove it, so it goes even if one of them is killed. */
#ifndef PARHELION_IO_TEMPORARY_H
#define PARHELION_IO_TEMPORARY_H

#include "io/team.h"

/* Collective, with one status. Creates an empty file in `folder`. `*path` is valid until the file
 * is committed or discarded. */
parhelion_status temporary_create(team writers, const char *folder, const char **path,
                                  failure *why);
/* Collective, with one status. Puts the file on the disk, and renames it to `destination`. */
parhelion_status temporary_commit(team writers, const char *destination, failure *why);
/* Removes the file, if there is one. A signal handler may call this. */
void temporary_discard(void);

#endif
