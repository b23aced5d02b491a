/* What the PNG reader and writer share. */
#ifndef PARHELION_IO_PNG_COMMON_H
#define PARHELION_IO_PNG_COMMON_H

#include <png.h>
#include <stdio.h>

#include "io/slab.h"

/* libpng's handlers. Its error pointer is a `failure`; after an error it jumps to png_jmpbuf(). */
void picture_on_error(png_structp png, png_const_charp text);
void picture_on_warning(png_structp png, png_const_charp text);

/* Has libpng exchange 16-bit samples in the host's byte order. */
void picture_use_host_order(png_structp png);

/* Goes through the file's chunks without decoding them, and fails if it ends early. Unless
 * `keyword` is NULL, `*text` gets the text chunk of that name, if there is one. */
parhelion_status picture_scan(FILE *stream, const char *keyword, const char **text, failure *why);

#endif
