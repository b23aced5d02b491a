#include "io/paths.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *path_join(const char *folder, const char *path) {
    if (path[0] == '/')
        return path;
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    return pool_format("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

const char *path_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : pool_format("%.*s", (int)(slash - path), path);
}

const char *path_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path) {
    const char *dot = strrchr(path_file_name(path), '.');
    return dot ? dot : path + strlen(path);
}

const char *path_stem(const char *path) {
    const char *name = path_file_name(path);
    return pool_format("%.*s", (int)(path_extension(path) - name), name);
}

const char *path_resolve(const char *path) {
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? pool_format("%s", resolved) : NULL;
}

/* Compares the runs of digits at `*a` and `*b` by value, and moves past them. */
static int compare_numbers(const char **a, const char **b) {
    const char *digits_a = *a + strspn(*a, "0"), *digits_b = *b + strspn(*b, "0");
    const size_t length_a = strspn(digits_a, "0123456789");
    const size_t length_b = strspn(digits_b, "0123456789");
    *a = digits_a + length_a;
    *b = digits_b + length_b;
    if (length_a != length_b)
        return length_a < length_b ? -1 : 1;
    return memcmp(digits_a, digits_b, length_a);
}

/* strverscmp() would take 02 for a fraction, and put it before 1. */
static int compare_naturally(const void *left, const void *right) {
    const char *first = *(const char *const *)left, *second = *(const char *const *)right;
    const char *a = first, *b = second;
    int order = 0;
    while (order == 0 && (*a || *b)) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b))
            order = compare_numbers(&a, &b);
        else
            order = (unsigned char)*a++ - (unsigned char)*b++;
    }
    return order ? order : strcmp(first, second);
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

/* Escapes the leading folders that exist, whose names are not patterns. */
static const char *glob_pattern(const char *path) {
    const char *folder = path_folder(path);
    while (!exists(folder) && strrchr(folder, '/') > folder)
        folder = path_folder(folder);
    const size_t literal = exists(folder) ? strlen(folder) : 0;
    char *pattern = pool_allocate(literal + strlen(path) + 1), *end = pattern;
    for (size_t i = 0; path[i]; i++) {
        if (i < literal && strchr("*?[\\", path[i]))
            *end++ = '\\';
        *end++ = path[i];
    }
    return pattern;
}

static file_matches match_file(const char *path) {
    file_matches matches = {.is_glob = !exists(path)};
    if (!matches.is_glob) {
        text_list_add(&matches.paths, path);
        return matches;
    }
    glob_t found = {0};
    if (glob(glob_pattern(path), GLOB_NOSORT, NULL, &found) == 0) {
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_naturally);
        for (size_t i = 0; i < found.gl_pathc; i++)
            text_list_add(&matches.paths, pool_format("%s", found.gl_pathv[i]));
    }
    globfree(&found);
    return matches;
}

file_matches path_match(const char *text) {
    if (strlen(text) >= PATH_MAX)
        return (file_matches){0};
    char *file = pool_format("%s", text);
    file_matches matches = match_file(file);
    for (char *colon; matches.paths.count == 0 && (colon = strrchr(file, ':'));) {
        *colon = '\0';
        matches = match_file(file);
        matches.name = text + (colon + 1 - file);
    }
    return matches;
}
