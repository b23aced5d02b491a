/* The kernel tables of the back end that is being compiled. */
#ifndef PH_TABLES_H
#define PH_TABLES_H

#include "kernels/factor.h"
#include "kernels/image.h"
#include "kernels/region.h"
#include "kernels/substitute.h"

#define PH_KERNEL_TABLES                                                                           \
    .factor = &ph_factor_table, .substitute = &ph_substitute_table, .image = &ph_image_table,      \
    .region = &ph_region_table

#endif
