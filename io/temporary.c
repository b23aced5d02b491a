#include "io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char name[PATH_MAX];
static atomic_bool in_use;
static int descriptor;

static parhelion_status checked(int result, failure *why) {
    return result < 0 ? FAIL_DATA(why, "%s", strerror(errno)) : PARHELION_OK;
}

static parhelion_status open_file(int flags, failure *why) {
    in_use = true;
    descriptor = open(name, O_WRONLY | O_CLOEXEC | flags, 0666);
    in_use = descriptor >= 0;
    return checked(descriptor, why);
}

parhelion_status temporary_create(team writers, const char *folder, const char **path,
                                  failure *why) {
    /* Unlike mkstemp(), this knows the name before the file exists, so no signal comes too early,
     * and it heeds the umask. The time tells apart equal process numbers on different nodes. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, sizeof name, "%s/.parhelion-%d-%ld.part", folder, getpid(), now.tv_nsec);
    team_broadcast(writers, 0, name, sizeof name);
    *path = name;
    const bool creates = writers.rank == 0;
    TRY_ALL(writers, creates ? open_file(O_CREAT | O_EXCL, why) : PARHELION_OK, why);
    TRY_IN(team_agree(writers, creates ? PARHELION_OK : open_file(0, why), why), why,
           "all ranks must see the same folder");
    return PARHELION_OK;
}

parhelion_status temporary_commit(team writers, const char *destination, failure *why) {
    TRY_ALL(writers, checked(fsync(descriptor), why), why);
    TRY_ALL(writers, checked(writers.rank == 0 ? rename(name, destination) : 0, why), why);
    in_use = false;
    close(descriptor);
    return PARHELION_OK;
}

void temporary_discard(void) {
    if (!in_use)
        return;
    unlink(name);
    in_use = false;
    close(descriptor);
}
