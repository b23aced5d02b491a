#include "ranks.h"

parhelion_communicator ranks_start(void) {
    return parhelion_single_communicator();
}

void ranks_stop(parhelion_communicator *ranks) {
    ranks->destroy(ranks);
}
