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

parhelion_status temporary_create(const char *folder, const char **path, failure *why) {
    /* Unlike mkstemp(), this knows the name before the file exists, so no signal comes too early,
     * and it heeds the umask. The time tells apart equal process numbers on different nodes. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, sizeof name, "%s/.parhelion-%d-%ld.part", folder, getpid(), now.tv_nsec);
    in_use = true;
    descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        in_use = false;
        return FAIL_DATA(why, "%s", strerror(errno));
    }
    *path = name;
    return PARHELION_OK;
}

parhelion_status temporary_commit(const char *destination, failure *why) {
    if (fsync(descriptor) != 0 || rename(name, destination) != 0)
        return FAIL_DATA(why, "%s", strerror(errno));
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
