/* Arrays that are float32 if `single`, and otherwise float64. */
#ifndef PH_REALS_H
#define PH_REALS_H

#include "kernels/launch.h"

PH_ANYWHERE int64_t ph_real_size(bool single) {
    return single ? sizeof(float) : sizeof(double);
}

PH_ANYWHERE double ph_real_at(const void *reals, bool single, int64_t i) {
    return single ? ((const float *)reals)[i] : ((const double *)reals)[i];
}

PH_ANYWHERE void ph_set_real(void *reals, bool single, int64_t i, double value) {
    if (single)
        ((float *)reals)[i] = (float)value;
    else
        ((double *)reals)[i] = value;
}

PH_ANYWHERE void *ph_reals_from(const void *reals, bool single, int64_t i) {
    return (char *)reals + i * ph_real_size(single);
}

#endif
