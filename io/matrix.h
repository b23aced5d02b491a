/* An input of a job that is a matrix or a vector. However its file stores it, it can be read as
 * sparse lines or as dense rows: once, and then it is closed. */
#ifndef PARHELION_IO_MATRIX_H
#define PARHELION_IO_MATRIX_H

#include "io/source.h"
#include "io/sparse.h"

/* Starts zeroed, and must be closed even after a failure. */
typedef struct matrix_input {
    stored_matrix stored; /* with its sizes even if it is dense; the lines are then rows */
    bool has_one_axis;    /* and counts as a column */
    source origin;        /* reads a dense array, and otherwise only names the files */
    const char *path;
    const sparse_reader *reader;
    void *handle;
} matrix_input;

/* Reads and checks the header, and no entries. `spec` is borrowed. */
parhelion_status matrix_open(const array_spec *spec, bool wants_vectors, matrix_input *input,
                             failure *why);
void matrix_transpose(matrix_input *input);
void matrix_close(matrix_input *input);

/* Whether the file tells how many entries each line has. */
static inline bool matrix_counts_entries(const matrix_input *input) {
    return !input->stored.dense && input->reader->entries_before;
}

/* A rank's run of lines. Runs have about as many entries if those are counted, or else lines. */
parhelion_status matrix_share_lines(matrix_input *input, team ranks, parhelion_range *lines,
                                    failure *why);

/* Each adds the memory that reading takes to `*bytes`, with that of the result. */
parhelion_status matrix_lines_memory(matrix_input *input, parhelion_range lines, double *bytes,
                                     failure *why);
parhelion_status matrix_rows_memory(matrix_input *input, parhelion_range rows, double *bytes,
                                    failure *why);

/* Fills in the lines that `part` names. */
parhelion_status matrix_read_lines(matrix_input *input, sparse_lines *part, failure *why);
/* `values` is rows x columns. Those of a dense array are not checked. */
parhelion_status matrix_read_rows(matrix_input *input, parhelion_range rows, double *values,
                                  failure *why);

#endif
