/* A large text file, a line at a time. */
#ifndef PARHELION_IO_TEXT_LINES_H
#define PARHELION_IO_TEXT_LINES_H

#include <stdio.h>

#include "io/failure.h"

/* Also the length of the longest line. */
enum { TEXT_BUFFER_BYTES = 1 << 20 };

/* Starts zeroed, and must be closed even after a failure. */
typedef struct text_lines {
    FILE *stream;
    int64_t file_bytes;
    int64_t number; /* of the last line given, from 1 */
    char *buffer;
    char *next, *end; /* of what is read and not yet given */
} text_lines;

parhelion_status text_lines_open(text_lines *lines, const char *path, failure *why);
/* `*line` ends with '\n', and lasts until the next call. It is NULL at the end of the file. */
parhelion_status text_lines_next(text_lines *lines, const char **line, failure *why);
void text_lines_close(text_lines *lines);

/* The start of a line, fit for a message. */
const char *text_line_excerpt(const char *line);

#endif
