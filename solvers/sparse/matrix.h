/* A sparse matrix whose rows lie over the ranks, each sorted and without repeats, whatever form it
 * was given in. A rank has ghosts of the columns that its rows reach on other ranks. */
#ifndef PH_MATRIX_H
#define PH_MATRIX_H

#include "kernels/values.h"
#include "solvers/sparse/ghosts.h"
#include "solvers/sparse/route.h"

typedef struct ph_symmetry_findings {
    ph_symmetry_signs signs;
    uint64_t fault;
} ph_symmetry_findings;

typedef struct ph_matrix {
    ph_partition rows, columns, given_entries;
    bool symmetric;
    int32_t entries;
    int64_t all_entries;
    ph_ghosts ghosts;
    ph_lines by_row;
    /* Of this rank's rows alone, with the ghosts' columns and no values. Absent if `symmetric`. */
    ph_lines by_column;
    int32_t *column_entries;
    int32_t longest_row, longest_column; /* on any rank */

    double *given; /* the caller puts new values here, in the pattern's order */
    double *values, *halves;
    ph_symmetry_findings *findings;
    bool is_rounded; /* a symmetric matrix's row sums show the rounding of float32 */
    ph_route route;  /* from `given` to `values`, unless those are the same */
} ph_matrix;

/* The caller makes the partitions of the rows and columns first. A `symmetric` matrix may lack a
 * triangle, and has the same partition for both. */
parhelion_status ph_matrix_create(ph_workshop *w, const parhelion_pattern *pattern,
                                  ph_matrix *matrix);
/* Takes over the values in `given`. A message undoes the factor 2^exponent that they carry. */
parhelion_status ph_matrix_update(ph_workshop *w, ph_matrix *matrix, int exponent);
/* Frees only the partitions: the rest is the workshop's. */
void ph_matrix_destroy(ph_matrix *matrix);

#endif
