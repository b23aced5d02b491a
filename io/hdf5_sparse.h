/* A sparse matrix as an HDF5 group of three datasets, in SciPy's names or in MATLAB's. */
#ifndef PARHELION_IO_HDF5_SPARSE_H
#define PARHELION_IO_HDF5_SPARSE_H

#include "io/hdf5_common.h"
#include "io/sparse.h"

typedef struct sparse_member {
    const char *name; /* within the file */
    hid_t dataset;
    int64_t length;
} sparse_member;

typedef struct sparse_group {
    hid_t file;
    const char *path; /* free of links */
    bool is_matlab;
    stored_matrix matrix;
    sparse_member starts, indices, values;
} sparse_group;

/* "row" or "column". */
static inline const char *line_word(bool by_columns) {
    return by_columns ? "column" : "row";
}

/* The entries of a sparse_reader, whose `file` is a sparse_group. */
parhelion_status sparse_group_entries_before(void *file, int64_t line, int64_t *entries,
                                             failure *why);
parhelion_status sparse_group_read(void *file, sparse_lines *part, failure *why);

#endif
