#include <string.h>
#include <strings.h>

#include "io/market.h"
#include "io/text_numbers.h"

parhelion_status market_next_line(market_file *file, const char **line, failure *why) {
    do {
        TRY(text_lines_next(&file->text, line, why));
        if (*line)
            *line = skip_blanks(*line);
    } while (*line && (**line == '%' || **line == '\n'));
    return PARHELION_OK;
}

/* Moves past the word and the blanks after it, if it is next. */
static bool take_word(const char **at, const char *word) {
    const size_t length = strcspn(*at, " \t\r\n");
    if (length != strlen(word) || strncasecmp(*at, word, length) != 0)
        return false;
    *at = skip_blanks(*at + length);
    return true;
}

static parhelion_status refuse_word(const market_file *file, const char *at, const char *expected,
                                    failure *why) {
    return FAIL_LINE(file, why, "expected %s, but found '%s'", expected, text_line_excerpt(at));
}

static parhelion_status read_field(market_file *file, const char **at, failure *why) {
    if (take_word(at, "complex"))
        return FAIL_LINE(file, why, "the matrix is complex, and real numbers are needed");
    file->is_pattern = !file->is_array && take_word(at, "pattern");
    if (file->is_pattern || take_word(at, "real") || take_word(at, "double") ||
        take_word(at, "integer") || take_word(at, "unsigned-integer"))
        return PARHELION_OK;
    return refuse_word(file, *at, file->is_array ? "real or integer" : "real, integer or pattern",
                       why);
}

static parhelion_status read_banner(market_file *file, failure *why) {
    const char *at = NULL;
    TRY(text_lines_next(&file->text, &at, why));
    if (!at)
        return FAIL_DATA(why, "the file is empty");
    if (!take_word(&at, "%%MatrixMarket") || !take_word(&at, "matrix"))
        return refuse_word(file, at, "%%MatrixMarket matrix", why);
    file->is_array = take_word(&at, "array");
    if (!file->is_array && !take_word(&at, "coordinate"))
        return refuse_word(file, at, "coordinate or array", why);
    TRY(read_field(file, &at, why));
    if (take_word(&at, "symmetric") || take_word(&at, "hermitian"))
        file->symmetry = MARKET_SYMMETRIC;
    else if (take_word(&at, "skew-symmetric"))
        file->symmetry = MARKET_SKEW;
    else if (!take_word(&at, "general"))
        return refuse_word(file, at, "general, symmetric or skew-symmetric", why);
    return PARHELION_OK;
}

static int64_t array_entries(const market_file *file) {
    if (file->symmetry == MARKET_GENERAL)
        return file->rows * file->columns;
    return file->rows * (file->rows + (file->symmetry == MARKET_SKEW ? -1 : 1)) / 2;
}

static parhelion_status read_sizes(market_file *file, failure *why) {
    const char *line = NULL;
    TRY(market_next_line(file, &line, why));
    if (!line)
        return FAIL_LINE(file, why, "the file ends before the line of sizes");
    const char *at = line;
    if (!take_integer(&at, &file->rows) || !take_integer(&at, &file->columns) ||
        (!file->is_array && !take_integer(&at, &file->listed)) || *at != '\n' || file->listed < 0)
        return refuse_word(file, line,
                           file->is_array ? "the numbers of rows and columns"
                                          : "the numbers of rows, columns and entries",
                           why);
    TRY_IN(check_matrix_size((double)file->rows, (double)file->columns, why), why, "line %" PRId64,
           file->text.number);
    if (file->symmetry != MARKET_GENERAL && file->rows != file->columns)
        return FAIL_LINE(file, why,
                         "only a square matrix has a symmetry, not %" PRId64 " x %" PRId64,
                         file->rows, file->columns);
    if (file->is_array)
        file->listed = array_entries(file);
    if (file->listed > file->text.file_bytes)
        return FAIL_LINE(file, why,
                         "it promises %" PRId64 " entries, but the file has only %" PRId64 " bytes",
                         file->listed, file->text.file_bytes);
    return PARHELION_OK;
}

parhelion_status market_read_header(market_file *file, failure *why) {
    TRY(read_banner(file, why));
    return read_sizes(file, why);
}
