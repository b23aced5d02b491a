#include "spectral.h"

#include "comparison.h"
#include "elements.h"
#include "misfit.h"
#include "pixels.h"

#include <math.h>

/* Smaller errors are mostly rounding, and have no digits to agree in. */
static const double least_meaningful_error = 1e-6;

static PetscErrorCode compare_error(const mixing_model *model, bool shared, double ours,
                                    reference_outcome *outcome) {
    comparison_tally tally = comparison_begin(shared, outcome);
    double start = MPI_Wtime();
    misfit_sums sums;
    PetscErrorCode error = misfit_measure(model, &sums);
    /* No rank is stuck inside PETSc, so one that failed can wait however long the others take. */
    MPI_Barrier(tally.verdicts);
    if (comparison_survives(&tally, error)) {
        double residual = comparison_over_ranks(&tally, MPI_SUM, sums.squared_residual);
        double data = comparison_over_ranks(&tally, MPI_SUM, sums.squared_data);
        double theirs = residual == 0 ? 0 : sqrt(residual / data);
        tally.squared_difference = pow(ours - theirs, 2);
        tally.squared_norm = pow(fmax(theirs, least_meaningful_error), 2);
    }
    return comparison_end(&tally, MPI_Wtime() - start);
}

static double weighted_product(const void *user, int64_t pixel, int64_t component) {
    const parhelion_ntf_arrays *arrays = user;
    const parhelion_array *tensor = &arrays->tensor.array;
    double product = element_in_column(&arrays->weights, component, 0);
    for (int axis = tensor->axes - 2; axis >= 0; axis--) {
        product *=
            element_in_column(&arrays->factors[axis], pixel % tensor->shape[axis], component);
        pixel /= tensor->shape[axis];
    }
    return product;
}

PetscErrorCode ntf_compare(const parhelion_ntf_options *options, const parhelion_ntf_arrays *arrays,
                           double our_error, reference_outcome *outcome) {
    mixing_model model = {.tensor = &arrays->tensor,
                          .spectra = &arrays->factors[arrays->tensor.array.axes - 1],
                          .amount = weighted_product,
                          .arrays = arrays};
    return compare_error(&model, options->shared, our_error, outcome);
}

static double abundance(const void *user, int64_t pixel, int64_t material) {
    const parhelion_array *abundances = user;
    int last = abundances->axes - 1;
    return element_at(abundances, pixel_position(abundances, last, pixel) +
                                      material * abundances->strides[last]);
}

PetscErrorCode unmix_compare(const parhelion_unmix_options *options,
                             const parhelion_unmix_arrays *arrays, double our_error,
                             reference_outcome *outcome) {
    mixing_model model = {.tensor = &arrays->cube,
                          .spectra = &arrays->spectra,
                          .amount = abundance,
                          .arrays = &arrays->abundances};
    return compare_error(&model, options->shared, our_error, outcome);
}
