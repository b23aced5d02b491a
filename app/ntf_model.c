#include <inttypes.h>
#include <stdlib.h>

#include "app/ntf.h"

static parhelion_status open_array(const char *path, const char *name, matrix_input *input,
                                   failure *why) {
    array_spec *spec = pool_allocate(sizeof *spec);
    text_list_add(&spec->files, path);
    spec->name = name;
    const parhelion_status status = matrix_open(spec, true, input, why);
    if (status == PARHELION_OK && input->stored.dense)
        return PARHELION_OK;
    matrix_close(input);
    return status == PARHELION_OK ? FAIL_DATA(why, "%s: %s is not a dense array", path, name)
                                  : status;
}

/* Dense arrays hold no file open until they are read, so those that are not used need no closing.
 */
static parhelion_status open_factors(const char *path, int64_t rank, matrix_input *factors,
                                     int *count, failure *why) {
    for (*count = 0; *count < PARHELION_MAX_AXES; ++*count) {
        matrix_input *factor = &factors[*count];
        const parhelion_status status = open_array(path, ntf_factor_name(*count), factor, why);
        if (status != PARHELION_OK)
            return *count >= 2 ? PARHELION_OK : status;
        if (factor->stored.columns != rank)
            return FAIL_DATA(why,
                             "%s: %s has %" PRId64 " columns, but there are %" PRId64 " weights",
                             path, ntf_factor_name(*count), factor->stored.columns, rank);
    }
    return PARHELION_OK;
}

parhelion_status ntf_model_open(const char *path, const array_header *tensor, const bool *fixed,
                                ntf_model *model, failure *why) {
    TRY(open_array(path, NTF_WEIGHTS, &model->weights, why));
    model->rank = model->weights.stored.rows;
    if (!model->weights.has_one_axis || model->rank < 1 || model->rank > PARHELION_MAX_COMPONENTS)
        return FAIL_DATA(why, "%s: " NTF_WEIGHTS " is not a vector of 1 to %d values", path,
                         PARHELION_MAX_COMPONENTS);
    matrix_input stored[PARHELION_MAX_AXES] = {0};
    int count = 0;
    TRY(open_factors(path, model->rank, stored, &count, why));
    for (int axis = 0; axis < tensor->axes; axis++) {
        const int theirs = axis + count - tensor->axes;
        const int64_t length = theirs >= 0 ? stored[theirs].stored.rows : 0;
        if (theirs >= 0 && length == tensor->shape[axis])
            model->factors[axis] = stored[theirs];
        else if (fixed[axis])
            return FAIL_DATA(why,
                             "%s: axis %d is fixed, but has length %" PRId64
                             " in the tensor, and %s in the model",
                             path, axis, tensor->shape[axis],
                             theirs >= 0 ? pool_format("%" PRId64, length) : "none");
    }
    return PARHELION_OK;
}

parhelion_status ntf_model_read(ntf_model *model, spectral_work *work, parhelion_ntf_arrays *arrays,
                                failure *why) {
    for (int axis = 0; axis < PARHELION_MAX_AXES; axis++) {
        matrix_input *factor = &model->factors[axis];
        const parhelion_range rows =
            axis == 0 ? work->rows : (parhelion_range){0, factor->stored.rows};
        if (factor->path)
            TRY(spectral_read_matrix(work, factor, rows, &arrays->start[axis], why));
    }
    if (model->rank == 0)
        return PARHELION_OK;
    TRY(spectral_read_matrix(work, &model->weights, (parhelion_range){0, model->rank},
                             &arrays->start_weights, why));
    arrays->start_weights.axes = 1;
    return PARHELION_OK;
}

void ntf_model_close(ntf_model *model, parhelion_ntf_arrays *arrays) {
    for (int axis = 0; axis < PARHELION_MAX_AXES; axis++) {
        matrix_close(&model->factors[axis]);
        free(arrays->start[axis].data);
    }
    matrix_close(&model->weights);
    free(arrays->start_weights.data);
}
