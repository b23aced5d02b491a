/* Times a sweep of the classical multiplicative rule in plain loops on one thread: the kind of
 * program that Antikainen and others (IEEE TPDS, 2011) measured their GPU against.
 *
 *     time_plain_ntf [-r REPEATS] [-o SOLUTION] TILE [rank=N]
 *
 * The solution holds the three factors before the last sweep, and then after it. */
#include "settings.h"
#include "tile.h"

#include <stdlib.h>
#include <string.h>

enum { AXES = 3 };

typedef struct plain_fit {
    const float *tensor;
    int64_t shape[AXES], rank;
    float *factors[AXES]; /* each length x rank, one after the other */
    float *before;
    size_t bytes; /* of all the factors */
    float *numerators, *gram, *denominators;
} plain_fit;

static void contract_with_others(const plain_fit *fit, int axis) {
    int one = (axis + 1) % AXES;
    int other = (axis + 2) % AXES;
    int64_t rank = fit->rank;
    memset(fit->numerators, 0, (size_t)(fit->shape[axis] * rank) * sizeof(float));
    const float *entry = fit->tensor;
    int64_t at[AXES];
    for (at[0] = 0; at[0] < fit->shape[0]; at[0]++)
        for (at[1] = 0; at[1] < fit->shape[1]; at[1]++)
            for (at[2] = 0; at[2] < fit->shape[2]; at[2]++) {
                float value = *entry++;
                float *restrict sums = fit->numerators + at[axis] * rank;
                const float *u = fit->factors[one] + at[one] * rank;
                const float *v = fit->factors[other] + at[other] * rank;
                for (int64_t r = 0; r < rank; r++)
                    sums[r] += value * u[r] * v[r];
            }
}

static float column_product(const plain_fit *fit, int axis, int64_t r, int64_t s) {
    const float *factor = fit->factors[axis];
    float sum = 0;
    for (int64_t i = 0; i < fit->shape[axis]; i++)
        sum += factor[i * fit->rank + r] * factor[i * fit->rank + s];
    return sum;
}

static void update_factor(const plain_fit *fit, int axis) {
    int64_t rank = fit->rank;
    contract_with_others(fit, axis);
    for (int64_t r = 0; r < rank; r++)
        for (int64_t s = 0; s < rank; s++)
            fit->gram[r * rank + s] = column_product(fit, (axis + 1) % AXES, r, s) *
                                      column_product(fit, (axis + 2) % AXES, r, s);
    for (int64_t i = 0; i < fit->shape[axis]; i++) {
        float *row = fit->factors[axis] + i * rank;
        for (int64_t r = 0; r < rank; r++) {
            fit->denominators[r] = 1e-20F;
            for (int64_t s = 0; s < rank; s++)
                fit->denominators[r] += fit->gram[r * rank + s] * row[s];
        }
        for (int64_t r = 0; r < rank; r++)
            row[r] *= fit->numerators[i * rank + r] / fit->denominators[r];
    }
}

static void sweep(void *user, int frame) {
    (void)frame;
    const plain_fit *fit = user;
    memcpy(fit->before, fit->factors[0], fit->bytes);
    for (int axis = 0; axis < AXES; axis++)
        update_factor(fit, axis);
}

static plain_fit start_fit(const spectral_tile *tile, int64_t rank) {
    plain_fit fit = {.tensor = tile->values,
                     .shape = {tile->shape.height, tile->shape.width, tile->shape.channels},
                     .rank = rank};
    size_t count = (size_t)((fit.shape[0] + fit.shape[1] + fit.shape[2]) * rank);
    fit.bytes = count * sizeof(float);
    fit.factors[0] = timer_allocate(count, sizeof(float));
    for (int axis = 1; axis < AXES; axis++)
        fit.factors[axis] = fit.factors[axis - 1] + fit.shape[axis - 1] * rank;
    fit.before = timer_allocate(count, sizeof(float));
    fit.numerators = timer_allocate(count, sizeof(float));
    fit.gram = timer_allocate((size_t)(rank * rank), sizeof(float));
    fit.denominators = timer_allocate((size_t)rank, sizeof(float));
    unsigned short random[3] = {1, 2, 3};
    for (size_t i = 0; i < count; i++)
        fit.factors[0][i] = (float)erand48(random);
    return fit;
}

int main(int argc, char **argv) {
    timer_options options;
    timer_settings settings = settings_start(argc, argv, &options);
    int64_t rank = (int64_t)settings_number(&settings, "rank", 32);
    settings_refuse_unread(&settings);
    spectral_tile tile = tile_read(options.problem);
    plain_fit fit = start_fit(&tile, rank);
    timer_print(&options, timer_measure(&options, 0, sweep, &fit));
    if (options.solution) {
        file_write(options.solution, 0, fit.before, (int64_t)fit.bytes);
        file_write(options.solution, (int64_t)fit.bytes, fit.factors[0], (int64_t)fit.bytes);
    }
    free(fit.factors[0]);
    free(fit.before);
    free(fit.numerators);
    free(fit.gram);
    free(fit.denominators);
    free(tile.values);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
