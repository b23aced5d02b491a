/* The kernel tables of the back end that is being compiled. */
#ifndef PH_TABLES_H
#define PH_TABLES_H

#include "kernels/coarsen.h"
#include "kernels/conjugate.h"
#include "kernels/contract.h"
#include "kernels/cycle.h"
#include "kernels/factor.h"
#include "kernels/image.h"
#include "kernels/keys.h"
#include "kernels/krylov.h"
#include "kernels/lanes.h"
#include "kernels/model.h"
#include "kernels/nonnegative.h"
#include "kernels/ntf.h"
#include "kernels/pattern.h"
#include "kernels/region.h"
#include "kernels/residual.h"
#include "kernels/scan.h"
#include "kernels/substitute.h"
#include "kernels/tensor.h"
#include "kernels/unmix.h"
#include "kernels/values.h"

#define PH_KERNEL_TABLES                                                                           \
    .factor = &ph_factor_table, .substitute = &ph_substitute_table, .image = &ph_image_table,      \
    .region = &ph_region_table, .move = &ph_move_table, .coarsen = &ph_coarsen_table,              \
    .cycle = &ph_cycle_table, .conjugate = &ph_conjugate_table, .keys = &ph_keys_table,            \
    .pattern = &ph_pattern_table, .values = &ph_values_table, .residual = &ph_residual_table,      \
    .lanes = &ph_lanes_table, .krylov = &ph_krylov_table, .tensor = &ph_tensor_table,              \
    .contract = &ph_contract_table, .nonnegative = &ph_nonnegative_table,                          \
    .model = &ph_model_table, .ntf = &ph_ntf_table, .unmix = &ph_unmix_table

#endif
