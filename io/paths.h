/* File names. All results live in the pool. */
#ifndef PARHELION_IO_PATHS_H
#define PARHELION_IO_PATHS_H

#include "io/pool.h"

#include <stdbool.h>

/* `path` itself if it is absolute. */
const char *path_join(const char *folder, const char *path);
const char *path_folder(const char *path);
const char *path_file_name(const char *path);
/* With its dot; empty if there is none. */
const char *path_extension(const char *path);
/* The file's name without folder and extension. */
const char *path_stem(const char *path);
/* Absolute and free of links; NULL, with errno set, if there is no such file. */
const char *path_resolve(const char *path);

typedef struct file_matches {
    text_list paths;  /* in natural order: frame2 comes before frame10 */
    const char *name; /* what followed the colon, or NULL */
    bool is_glob;
} file_matches;

/* Finds the files of an absolute FILE or FILE:NAME, where FILE may be a glob. Whatever exists is
 * taken literally, so that names may hold colons and brackets. */
file_matches path_match(const char *text);

#endif
