/* How far this rank's pixels are from a model that mixes spectra, by PETSc's dense matrices. */
#ifndef PARHELION_REFERENCE_MISFIT_H
#define PARHELION_REFERENCE_MISFIT_H

#include "parhelion.h"

#include <petscsys.h>

/* A band with a NaN in `spectra` is left out, and so is a pixel with a NaN among its amounts. */
typedef struct mixing_model {
    const parhelion_tensor *tensor;
    const parhelion_array *spectra; /* bands x components */
    double (*amount)(const void *arrays, int64_t pixel, int64_t component);
    const void *arrays;
} mixing_model;

typedef struct misfit_sums {
    double squared_residual, squared_data;
} misfit_sums;

/* Not collective. */
PetscErrorCode misfit_measure(const mixing_model *model, misfit_sums *sums);

#endif
