#include "io/png_common.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A chunk is its length, its type, its data and a checksum. */
enum { CHUNK_HEAD = 8, CHUNK_OVERHEAD = 12, MAX_TEXT = 256 };

void picture_on_error(png_structp png, png_const_charp text) {
    failure_set(png_get_error_ptr(png), "%s", text);
    png_longjmp(png, 1);
}

void picture_on_warning(png_structp png, png_const_charp text) {
    (void)png, (void)text; /* they are about colour profiles and the like, which are not used */
}

void picture_use_host_order(png_structp png) {
    if (BYTE_ORDER == LITTLE_ENDIAN)
        png_set_swap(png);
}

static void match_text(int descriptor, int64_t start, int64_t length, const char *keyword,
                       const char **text) {
    char data[MAX_TEXT + 2] = "";
    if (length <= MAX_TEXT && pread(descriptor, data, (size_t)length, start) == length &&
        strcmp(data, keyword) == 0)
        *text = pool_format("%s", data + strlen(keyword) + 1);
}

parhelion_status picture_scan(FILE *stream, const char *keyword, const char **text, failure *why) {
    const int descriptor = fileno(stream);
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return FAIL_DATA(why, "%s", strerror(errno));
    int64_t at = SIGNATURE_BYTES;
    while (at + CHUNK_OVERHEAD <= facts.st_size) {
        png_byte head[CHUNK_HEAD];
        if (pread(descriptor, head, sizeof head, at) != CHUNK_HEAD)
            return FAIL_DATA(why, "%s", strerror(errno));
        const int64_t length = png_get_uint_32(head);
        if (memcmp(head + 4, "IEND", 4) == 0)
            return PARHELION_OK;
        if (keyword && memcmp(head + 4, "tEXt", 4) == 0)
            match_text(descriptor, at + CHUNK_HEAD, length, keyword, text);
        at += length + CHUNK_OVERHEAD;
    }
    return FAIL_DATA(why,
                     "the file is truncated: expected at least %" PRId64 " bytes, found %" PRId64,
                     at + CHUNK_OVERHEAD, (int64_t)facts.st_size);
}
