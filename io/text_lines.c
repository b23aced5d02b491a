#include "io/text_lines.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "io/pool.h"

enum { EXCERPT_BYTES = 60 };

parhelion_status text_lines_open(text_lines *lines, const char *path, failure *why) {
    struct stat facts;
    lines->stream = fopen(path, "rb");
    if (!lines->stream || fstat(fileno(lines->stream), &facts) != 0)
        return FAIL_DATA(why, "%s", strerror(errno));
    lines->file_bytes = facts.st_size;
    lines->buffer = lines->next = lines->end = pool_allocate(TEXT_BUFFER_BYTES + 1);
    return PARHELION_OK;
}

/* Keeps the line that is begun, and ends the file's last line if the file does not. */
static parhelion_status refill(text_lines *lines, failure *why) {
    const size_t begun = (size_t)(lines->end - lines->next);
    if (begun == TEXT_BUFFER_BYTES)
        return FAIL_DATA(why, "line %" PRId64 " is longer than %d bytes", lines->number + 1,
                         TEXT_BUFFER_BYTES);
    lines->next = memmove(lines->buffer, lines->next, begun);
    lines->end = lines->next + begun;
    lines->end += fread(lines->end, 1, TEXT_BUFFER_BYTES - begun, lines->stream);
    if (ferror(lines->stream))
        return FAIL_DATA(why, "%s", strerror(errno));
    if (feof(lines->stream) && lines->end > lines->next && lines->end[-1] != '\n')
        *lines->end++ = '\n';
    return PARHELION_OK;
}

parhelion_status text_lines_next(text_lines *lines, const char **line, failure *why) {
    *line = NULL;
    char *newline = NULL;
    while (!(newline = memchr(lines->next, '\n', (size_t)(lines->end - lines->next)))) {
        if (feof(lines->stream))
            return PARHELION_OK;
        TRY(refill(lines, why));
    }
    *line = lines->next;
    lines->next = newline + 1;
    lines->number++;
    return PARHELION_OK;
}

void text_lines_close(text_lines *lines) {
    if (lines->stream)
        fclose(lines->stream);
    lines->stream = NULL;
}

const char *text_line_excerpt(const char *line) {
    char *excerpt = pool_allocate(EXCERPT_BYTES + 1);
    for (int i = 0; i < EXCERPT_BYTES && line[i] != '\n' && line[i] != '\r'; i++)
        excerpt[i] = (char)(isprint((unsigned char)line[i]) ? line[i] : '?');
    return excerpt;
}
