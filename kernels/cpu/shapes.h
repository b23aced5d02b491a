/* Launch shapes on the CPU, where a team is one thread. See kernels/launch.h. */
#ifndef PH_CPU_SHAPES_H
#define PH_CPU_SHAPES_H

#include "kernels/cpu/cpu.h"
#include "kernels/host.h"

enum { TILE = 64, WIDE_TILE = 256, TEAMS_SHARE_WORK = 0 };

// NOLINTBEGIN(bugprone-macro-parentheses): the indices are declared here
#define INDEPENDENT_FOR(i, first, end) _Pragma("GCC ivdep") for (int i = (first); i < (end); i++)
#define TEAM_FOR(team, i, count) INDEPENDENT_FOR (i, ((void)(team), 0), count)
#define TEAM_FOR_2D(team, i, rows, j, columns)                                                     \
    TEAM_FOR (team, j, columns)                                                                    \
        TEAM_FOR (team, i, rows)
#define TEAM_FOR_LOWER(team, i, rows, j, columns, shift)                                           \
    TEAM_FOR (team, j, columns)                                                                    \
        INDEPENDENT_FOR (i, PH_MAX(0, j + 1 - (shift)), rows)
// NOLINTEND(bugprone-macro-parentheses)

#define team_barrier(team) ((void)(team))
#define team_sum(team, value) ((void)(team), (value))
#define team_largest(team, key) ((void)(team), (key))
#define team_staged(team) ((void)(team))
#define team_stage(team, room, from, count) ((void)(room), (from))
#define team_product(team, tile, ...)                                                              \
    ph_cpu_product((team)->scratch, PRODUCT_STRIDE(tile), __VA_ARGS__)
#define team_apply(team, ...) ph_cpu_apply(__VA_ARGS__)

static inline bool teams_suffice(const ph_queue *queue, ph_teams teams) {
    return (int64_t)teams.items * teams.parts >= 4 * (int64_t)ph_cpu_threads(queue);
}

#endif
