#include "misfit.h"

#include "elements.h"
#include "pixels.h"

#include <math.h>
#include <petscmat.h>

enum { ENTRIES_PER_CHUNK = 1 << 17 };

/* `data`, `amounts` and `residual` have a column for each pixel of a chunk. */
typedef struct misfit_work {
    const mixing_model *model;
    pixel_source pixels;
    PetscInt bands, components, chunk;
    double *values; /* the chunk's data, with NaN for all that is left out */
    bool *band_is_left_out;
    Mat spectra, amounts, data, residual;
} misfit_work;

static PetscErrorCode create_matrix(PetscInt rows, PetscInt columns, Mat *matrix) {
    PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, rows, columns, NULL, matrix));
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY);
}

static PetscErrorCode allocate(misfit_work *work) {
    PetscCall(PetscMalloc1((size_t)work->bands * (size_t)work->chunk, &work->values));
    PetscCall(PetscCalloc1(work->bands, &work->band_is_left_out));
    PetscCall(create_matrix(work->bands, work->components, &work->spectra));
    PetscCall(create_matrix(work->components, work->chunk, &work->amounts));
    PetscCall(create_matrix(work->bands, work->chunk, &work->data));
    return create_matrix(work->bands, work->chunk, &work->residual);
}

/* Notes a NaN, and keeps it out of the products. */
static double number_or_zero(double value, bool *left_out) {
    *left_out |= isnan(value) != 0;
    return isnan(value) ? 0 : value;
}

static PetscErrorCode load_spectra(misfit_work *work) {
    PetscScalar *entries = NULL;
    PetscCall(MatDenseGetArrayWrite(work->spectra, &entries));
    for (PetscInt component = 0; component < work->components; component++)
        for (PetscInt band = 0; band < work->bands; band++)
            entries[component * work->bands + band] =
                number_or_zero(element_in_column(work->model->spectra, band, component),
                               &work->band_is_left_out[band]);
    return MatDenseRestoreArrayWrite(work->spectra, &entries);
}

static PetscErrorCode load_pixel(misfit_work *work, int64_t pixel, PetscScalar *amounts,
                                 double *values) {
    const mixing_model *model = work->model;
    bool left_out = pixel >= work->pixels.count;
    for (PetscInt component = 0; component < work->components; component++)
        amounts[component] =
            left_out ? 0
                     : number_or_zero(model->amount(model->arrays, pixel, component), &left_out);
    if (!left_out)
        PetscCall(pixels_read(&work->pixels, pixel, values));
    for (PetscInt band = 0; band < work->bands; band++)
        if (left_out || work->band_is_left_out[band])
            values[band] = NAN;
    return 0;
}

static PetscErrorCode load_chunk(misfit_work *work, int64_t first) {
    PetscScalar *amounts = NULL;
    PetscCall(MatDenseGetArrayWrite(work->amounts, &amounts));
    for (int64_t i = 0; i < work->chunk; i++)
        PetscCall(load_pixel(work, first + i, amounts + i * work->components,
                             work->values + i * work->bands));
    return MatDenseRestoreArrayWrite(work->amounts, &amounts);
}

/* Puts the data in its matrix, and zeroes it and the model's prediction where it is left out. */
static PetscErrorCode keep_present_entries(misfit_work *work) {
    PetscScalar *data = NULL;
    PetscScalar *predicted = NULL;
    PetscCall(MatDenseGetArrayWrite(work->data, &data));
    PetscCall(MatDenseGetArray(work->residual, &predicted));
    for (PetscInt i = 0; i < work->bands * work->chunk; i++) {
        bool left_out = false;
        data[i] = number_or_zero(work->values[i], &left_out);
        if (left_out)
            predicted[i] = 0;
    }
    PetscCall(MatDenseRestoreArray(work->residual, &predicted));
    return MatDenseRestoreArrayWrite(work->data, &data);
}

static PetscErrorCode add_squared_norm(Mat matrix, double *sum) {
    PetscReal norm = 0;
    PetscCall(MatNorm(matrix, NORM_FROBENIUS, &norm));
    *sum += norm * norm;
    return 0;
}

static PetscErrorCode add_chunks(misfit_work *work, misfit_sums *sums) {
    PetscCall(allocate(work));
    PetscCall(load_spectra(work));
    for (int64_t first = 0; first < work->pixels.count; first += work->chunk) {
        PetscCall(load_chunk(work, first));
        PetscCall(MatMatMult(work->spectra, work->amounts, MAT_REUSE_MATRIX, PETSC_DEFAULT,
                             &work->residual));
        PetscCall(keep_present_entries(work));
        PetscCall(MatAXPY(work->residual, -1, work->data, SAME_NONZERO_PATTERN));
        PetscCall(add_squared_norm(work->residual, &sums->squared_residual));
        PetscCall(add_squared_norm(work->data, &sums->squared_data));
    }
    return 0;
}

PetscErrorCode misfit_measure(const mixing_model *model, misfit_sums *sums) {
    misfit_work work = {.model = model,
                        .pixels = pixels_open(model->tensor),
                        .bands = (PetscInt)model->spectra->shape[0],
                        .components = (PetscInt)model->spectra->shape[1]};
    work.chunk = PetscMax(ENTRIES_PER_CHUNK / (work.bands + work.components), 1);
    *sums = (misfit_sums){0};
    PetscErrorCode error = add_chunks(&work, sums);
    (void)MatDestroy(&work.residual);
    (void)MatDestroy(&work.data);
    (void)MatDestroy(&work.amounts);
    (void)MatDestroy(&work.spectra);
    (void)PetscFree(work.band_is_left_out);
    (void)PetscFree(work.values);
    pixels_close(&work.pixels);
    return error;
}
