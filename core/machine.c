#include "core/machine.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

bool ph_gpu_expected(void) {
    if (is_set("SLURM_JOB_GPUS") || is_set("SLURM_STEP_GPUS"))
        return true;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && (!*visible || *visible == '-' || strcmp(visible, "NoDevFiles") == 0))
        return false;
    /* A job that was granted none still sees the device files of its node's GPUs. */
    if (is_set("SLURM_JOB_ID") && !visible)
        return false;
    glob_t files;
    const bool found = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &files) == 0;
    globfree(&files);
    return found || access("/usr/lib/wsl/lib/libcuda.so.1", F_OK) == 0;
}

/* Finds the first line of a file that holds `key`, and returns what follows it there. */
static const char *find_text(const char *path, const char *key, char line[PATH_MAX]) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    const char *found = NULL;
    while (!found && fgets(line, PATH_MAX, file))
        found = strstr(line, key);
    (void)fclose(file);
    if (!found)
        return NULL;
    *strchrnul(line, '\n') = '\0';
    return found + strlen(key);
}

/* The number after `key` in a file, or -1. */
static int64_t find_number(const char *folder, const char *name, const char *key) {
    char path[2 * PATH_MAX], line[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    const char *text = find_text(path, key, line);
    if (!text)
        return -1;
    char *end = NULL;
    const int64_t number = strtoll(text, &end, 10);
    return end == text ? -1 : number;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

typedef struct group_files {
    const char *root, *membership, *limit, *resident;
} group_files;

/* Every enclosing control group has its say. File caches give way, so they do not count. */
static int64_t group_bytes_free(group_files files) {
    char line[PATH_MAX], folder[PATH_MAX];
    int64_t bytes = INT64_MAX;
    const char *group = find_text("/proc/self/cgroup", files.membership, line);
    if (!group)
        return bytes;
    (void)snprintf(folder, sizeof folder, "%s%s", files.root, group);
    while (strlen(folder) >= strlen(files.root)) {
        const int64_t limit = find_number(folder, files.limit, "");
        const int64_t resident = find_number(folder, "memory.stat", files.resident);
        if (limit >= 0 && resident >= 0)
            bytes = least(bytes, limit - resident);
        *strrchr(folder, '/') = '\0';
    }
    return bytes;
}

static int64_t limit_bytes_free(int resource, const char *usage) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - 1024 * find_number("/proc/self", "status", usage);
}

int64_t ph_shared_bytes_free(void) {
    const group_files version_1 = {"/sys/fs/cgroup/memory", ":memory:", "memory.limit_in_bytes",
                                   "total_rss "};
    const group_files version_2 = {"/sys/fs/cgroup", "0::", "memory.max", "anon "};
    const int64_t kilobytes = find_number("/proc", "meminfo", "MemAvailable:");
    int64_t bytes = kilobytes < 0 ? INT64_MAX : 1024 * kilobytes;
    bytes = least(bytes, least(group_bytes_free(version_1), group_bytes_free(version_2)));
    return bytes < 0 ? 0 : bytes;
}

int64_t ph_own_bytes_free(void) {
    const int64_t bytes =
        least(limit_bytes_free(RLIMIT_AS, "VmSize:"), limit_bytes_free(RLIMIT_DATA, "VmData:"));
    return bytes < 0 ? 0 : bytes;
}
