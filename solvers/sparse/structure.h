/* What the pattern of A'A is: channels that nothing couples, and whether their nodes form a grid.
 * A grid in column-major order is found as its transpose. */
#ifndef PH_STRUCTURE_H
#define PH_STRUCTURE_H

#include "kernels/pattern.h"
#include "solvers/sparse/matrix.h"

/* A'A is examined only if it is about as sparse as A. */
enum { PH_LONGEST_EXAMINED_ROW = 8 };

typedef struct ph_structure {
    bool examined;
    ph_layout layout;
    int planes;         /* of a grid's stencil; otherwise 0 */
    ph_pair_args pairs; /* without keys */
} ph_structure;

parhelion_status ph_find_structure(ph_workshop *w, const ph_matrix *matrix,
                                   ph_structure *structure);

/* Gives the pairs their keys, in scratch memory with room for `lists` times as many. */
parhelion_status ph_list_pairs(ph_workshop *w, ph_pair_args *pairs, int lists);

#endif
