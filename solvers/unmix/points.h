/* A cube's pixels as points in its leading principal components, and searches over all ranks. */
#ifndef PH_POINTS_H
#define PH_POINTS_H

#include "kernels/unmix.h"
#include "solvers/spectral/tensor.h"

/* Which pixels a search may find. */
typedef struct ph_admission {
    uint8_t *searched; /* for each band */
    int most_gaps;     /* in the searched bands */
    bool takes_zeros;  /* pixels that are zero in all of them */
} ph_admission;

typedef struct ph_cloud {
    ph_tensor *t;
    ph_search_args search;
    int dimensions; /* in which the points vary: perhaps none, though they are held in one */
    double *plane;  /* on the host, for the next search */
    double *device_plane, *offers;
} ph_cloud;

typedef struct ph_found {
    int64_t pixel, candidates; /* among all ranks'; the pixel is -1 if there is none */
    double score;
    const double *point; /* lasts until the next search */
} ph_found;

/* The device memory that a cloud takes from the workshop's scratch. */
int64_t ph_cloud_bytes(const ph_tensor *t, int dimensions);
/* Collective, as the search is. Keeps at most `dimensions`. The cloud lasts until the
 * workshop's scratch and host arenas are rewound. */
parhelion_status ph_make_cloud(ph_tensor *t, ph_admission admission, int dimensions,
                               ph_cloud *cloud);
/* Finds the candidate that scores most, from the pixel `first` on. */
parhelion_status ph_search_cloud(ph_cloud *cloud, ph_score score, int64_t first, ph_found *found);

#endif
