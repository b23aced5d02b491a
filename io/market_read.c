/* Every rank goes through the whole file, but converts and keeps only the values of its rows. */
#include <stdlib.h>
#include <strings.h>

#include "io/market.h"
#include "io/text_numbers.h"

typedef struct entry_scan {
    market_file *file;
    parhelion_range own_rows;
    entry_list kept;
    const char *line;
    int64_t row, column; /* of the present entry, from 0 */
} entry_scan;

static parhelion_status refuse_line(const entry_scan *scan, failure *why) {
    const market_file *file = scan->file;
    const char *expected = file->is_array     ? "one value"
                           : file->is_pattern ? "a row and a column"
                                              : "a row, a column and a value";
    return FAIL_LINE(file, why, "expected %s, but found '%s'", expected,
                     text_line_excerpt(scan->line));
}

static parhelion_status take_index(const entry_scan *scan, const char **at, const char *axis,
                                   int64_t length, int64_t *index, failure *why) {
    int64_t number = 0;
    if (!take_integer(at, &number))
        return refuse_line(scan, why);
    if (number == 0)
        return FAIL_LINE(
            scan->file, why,
            "the %s is 0, but Matrix Market counts from 1; if the file is 0-based, add 1 "
            "to every row and column",
            axis);
    if (number < 0 || number > length)
        return FAIL_LINE(scan->file, why,
                         "the %s is %" PRId64 ", but the %ss run from 1 to %" PRId64, axis, number,
                         axis, length);
    *index = number - 1;
    return PARHELION_OK;
}

/* An array with a symmetry lists only its lower triangle, and a skew one no diagonal. */
static int64_t first_listed_row(const market_file *file, int64_t column) {
    return file->symmetry == MARKET_GENERAL ? 0 : column + (file->symmetry == MARKET_SKEW);
}

static parhelion_status take_position(entry_scan *scan, const char **at, failure *why) {
    const market_file *file = scan->file;
    if (!file->is_array) {
        TRY(take_index(scan, at, "row", file->rows, &scan->row, why));
        return take_index(scan, at, "column", file->columns, &scan->column, why);
    }
    if (++scan->row == file->rows)
        scan->row = first_listed_row(file, ++scan->column);
    return PARHELION_OK;
}

static parhelion_status take_value(const entry_scan *scan, const char *at, double *value,
                                   failure *why) {
    const market_file *file = scan->file;
    *value = 1;
    if ((!file->is_pattern && !take_real(&at, value)) || *at != '\n')
        return refuse_line(scan, why);
    if (!isfinite(*value))
        return FAIL_LINE(file, why, "the value at row %" PRId64 ", column %" PRId64 " is %s",
                         scan->row + 1, scan->column + 1, non_finite_name(*value));
    if (file->symmetry == MARKET_SKEW && scan->row == scan->column && *value != 0)
        return FAIL_LINE(file, why, "a skew-symmetric matrix has only zeros on its diagonal");
    return PARHELION_OK;
}

static parhelion_status take_entry(entry_scan *scan, failure *why) {
    const market_symmetry symmetry = scan->file->symmetry;
    const char *at = scan->line;
    TRY(take_position(scan, &at, why));
    const int64_t row = scan->row, column = scan->column;
    const bool is_own = range_holds(scan->own_rows, row);
    const bool mirror_is_own =
        symmetry != MARKET_GENERAL && row != column && range_holds(scan->own_rows, column);
    if (!is_own && !mirror_is_own)
        return PARHELION_OK;
    double value = 0;
    TRY(take_value(scan, at, &value, why));
    if (is_own)
        TRY(entry_list_add(&scan->kept, row, column, value, why));
    if (mirror_is_own)
        TRY(entry_list_add(&scan->kept, column, row, symmetry == MARKET_SKEW ? -value : value,
                           why));
    return PARHELION_OK;
}

static parhelion_status scan_entries(entry_scan *scan, failure *why) {
    market_file *file = scan->file;
    for (int64_t found = 0; found < file->listed; found++) {
        TRY(market_next_line(file, &scan->line, why));
        if (!scan->line)
            return FAIL_LINE(file, why,
                             "the file ends after %" PRId64 " of its %" PRId64 " entries", found,
                             file->listed);
        TRY(take_entry(scan, why));
    }
    TRY(market_next_line(file, &scan->line, why));
    if (scan->line)
        return FAIL_LINE(file, why,
                         "the file goes on after the %" PRId64 " entries that it promises",
                         file->listed);
    return PARHELION_OK;
}

static parhelion_status read_rows(void *file, sparse_lines *part, failure *why) {
    entry_scan scan = {.file = file, .own_rows = part->lines, .row = first_listed_row(file, 0) - 1};
    parhelion_status status = scan_entries(&scan, why);
    if (status == PARHELION_OK)
        status = sparse_lines_from_list(&scan.kept, part, why);
    free(scan.kept.items);
    return status;
}

static parhelion_status open_market(const matrix_choice *choice, stored_matrix *matrix, void **file,
                                    failure *why) {
    if (choice->name)
        return FAIL_DATA(why,
                         "a Matrix Market file holds one matrix, which has no name such as '%s'",
                         choice->name);
    market_file *market = *file = pool_allocate(sizeof *market);
    TRY(text_lines_open(&market->text, choice->path, why));
    TRY(market_read_header(market, why));
    *matrix = (stored_matrix){
        .lacks_vectors = true,
        .rows = market->rows,
        .columns = market->columns,
        .entries = market->listed * (market->symmetry == MARKET_GENERAL ? 1 : 2),
        .entry_bytes = sizeof(loose_entry),
    };
    return PARHELION_OK;
}

static void close_market(void *file) {
    text_lines_close(&((market_file *)file)->text);
}

static bool recognises(const char *path, const unsigned char signature[SIGNATURE_BYTES]) {
    (void)path;
    return strncasecmp((const char *)signature, "%%Matrix", SIGNATURE_BYTES) == 0;
}

const sparse_reader market_reader = {
    .recognises = recognises, .open = open_market, .read = read_rows, .close = close_market};
