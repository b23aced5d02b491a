/* Launch shapes that expose mistakes which a GPU would punish. See kernels/launch.h. A team is
 * three fibres, each loop deals its iterations differently, and tiles are small enough for small
 * tests. */
#ifndef PH_CHECKING_SHAPES_H
#define PH_CHECKING_SHAPES_H

#define ENTRY static

#include "kernels/host.h"

enum { TILE = 16, WIDE_TILE = 24, TEAMS_SHARE_WORK = 1, MEMBERS = 3 };

// NOLINTBEGIN(bugprone-macro-parentheses): the indices are declared here
#define DEAL(team, i, first, end, salt)                                                            \
    for (int i = (first) + ((team)->member + (salt) + __LINE__) % MEMBERS; i < (end); i += MEMBERS)
#define TEAM_FOR(team, i, count) DEAL (team, i, 0, count, 0)
#define TEAM_FOR_2D(team, i, rows, j, columns)                                                     \
    for (int j = 0; j < (columns); j++)                                                            \
        DEAL (team, i, 0, rows, j)
#define TEAM_FOR_LOWER(team, i, rows, j, columns, shift)                                           \
    for (int j = 0; j < (columns); j++)                                                            \
        DEAL (team, i, PH_MAX(0, j + 1 - (shift)), rows, j)
// NOLINTEND(bugprone-macro-parentheses)

void team_barrier(ph_team *team);
double team_sum(ph_team *team, double value);
uint64_t team_largest(ph_team *team, uint64_t key);
const double *team_stage(ph_team *team, double *room, const double *from, int count);
void team_staged(ph_team *team);

static inline void team_product(ph_team *team, int tile, int m, int n, int k, const double *a,
                                int a_stride, const double *b, int b_stride) {
    team_barrier(team);
    TEAM_FOR_2D (team, i, m, j, n) {
        double sum = a == b && i < j ? NAN : 0;
        for (ptrdiff_t p = 0; p < k; p++)
            sum += a[i + p * a_stride] * b[j + p * b_stride];
        team->scratch[i + j * PRODUCT_STRIDE(tile)] = sum;
    }
    team_barrier(team);
}

static inline void team_apply(ph_team *team, ph_lanes *sums, int m, int k, const double *a,
                              ptrdiff_t m_stride, ptrdiff_t k_stride, const ph_lanes *inputs) {
    TEAM_FOR_2D (team, l, PH_LANES, i, m)
        for (int p = 0; p < k; p++)
            sums[i].lane[l] += a[i * m_stride + p * k_stride] * inputs[p].lane[l];
}

#define teams_suffice(queue, teams) ((teams).items >= 8)

#endif
