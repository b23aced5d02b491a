/* The interface that every format of matrices implements: a matrix is read a run of lines at a
 * time. All calls are for the main thread. Messages leave out the file's name, which the caller
 * adds. */
#ifndef PARHELION_IO_SPARSE_H
#define PARHELION_IO_SPARSE_H

#include "io/slab.h"
#include "io/sparse_lines.h"

/* Which matrix of a file: the one called `name`, or else the only one that fits. */
typedef struct matrix_choice {
    const char *path, *name;
    /* Vectors then fit too, and a dense array goes before a sparse one instead of after it. */
    bool wants_vectors;
} matrix_choice;

/* What a file says about one of its matrices. */
typedef struct stored_matrix {
    const char *name;   /* NULL if the format holds one matrix */
    bool by_columns;    /* its lines are columns, and not rows */
    bool lacks_vectors; /* the format stores a vector as a matrix */
    /* If not NULL, the matrix is a dense array of lines that this reads, and the rest is unset. */
    const slab_reader *dense;
    int64_t rows, columns;
    int64_t entries;      /* at most */
    int64_t reader_bytes; /* the memory that reading takes, besides the lines */
    int64_t entry_bytes;  /* the same for each entry that is read */
    text_list other_files;
} stored_matrix;

static inline int64_t line_count(const stored_matrix *matrix) {
    return matrix->by_columns ? matrix->columns : matrix->rows;
}

typedef struct sparse_reader {
    bool (*recognises)(const char *path, const unsigned char signature[SIGNATURE_BYTES]);
    /* Reads no entries. Unless `*file` is still NULL it must be closed, even after a failure. */
    parhelion_status (*open)(const matrix_choice *choice, stored_matrix *matrix, void **file,
                             failure *why);
    /* Unchecked, and NULL if the format cannot tell without reading the entries. */
    parhelion_status (*entries_before)(void *file, int64_t line, int64_t *entries, failure *why);
    /* Once for each `open`. Fills in the lines that `part` names. */
    parhelion_status (*read)(void *file, sparse_lines *part, failure *why);
    void (*close)(void *file);
} sparse_reader;

/* Picks the reader by the file's contents. */
parhelion_status sparse_reader_for(const char *path, const sparse_reader **reader, failure *why);

extern const sparse_reader hdf5_sparse_reader, matlab_sparse_reader, market_reader;

#endif
