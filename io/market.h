/* A Matrix Market file: a banner, comments, a line of sizes, and then an entry on each line. */
#ifndef PARHELION_IO_MARKET_H
#define PARHELION_IO_MARKET_H

#include <inttypes.h>

#include "io/sparse.h"
#include "io/text_lines.h"

typedef enum market_symmetry { MARKET_GENERAL, MARKET_SYMMETRIC, MARKET_SKEW } market_symmetry;

typedef struct market_file {
    text_lines text;
    bool is_array;   /* values without positions, column after column */
    bool is_pattern; /* positions without values, which are 1 */
    market_symmetry symmetry;
    int64_t rows, columns;
    int64_t listed; /* the entries that the file promises */
} market_file;

/* Fails, naming the line that was read last. */
#define FAIL_LINE(file, why, ...)                                                                  \
    (failure_set(why, __VA_ARGS__), failure_prefix(why, "line %" PRId64, (file)->text.number),     \
     PARHELION_ERROR_DATA)

/* Skips comments, empty lines and leading blanks. `*line` is NULL at the end of the file. */
parhelion_status market_next_line(market_file *file, const char **line, failure *why);
/* Reads up to the first entry. */
parhelion_status market_read_header(market_file *file, failure *why);

#endif
