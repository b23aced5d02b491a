#include "parhelion.h"

parhelion_range parhelion_share(int64_t total, int rank, int ranks) {
    const int64_t each = total / ranks, extra = total % ranks;
    return (parhelion_range){.first = each * rank + (rank < extra ? rank : extra),
                             .count = each + (rank < extra)};
}
