#include "resident.h"

#include "files.h"

#include <stdlib.h>

void resident_check(const resident_arrays *resident, parhelion_status status) {
    if (status != PARHELION_OK)
        timer_fail("Parhelion", parhelion_message(resident->context));
}

resident_arrays resident_create(timer_options *options) {
    resident_arrays resident = {0};
    parhelion_context_options context_options = {.device = options->on_gpu ? PARHELION_DEVICE_CUDA
                                                                           : PARHELION_DEVICE_CPU,
                                                 .communicator = &options->ranks};
    resident_check(&resident, parhelion_context_create(&context_options, &resident.context));
    return resident;
}

parhelion_array resident_array(resident_arrays *resident, parhelion_type type, int axes,
                               const int64_t *shape, const void *values) {
    parhelion_array array = parhelion_dense(NULL, type, PARHELION_DEVICE, axes, shape);
    int64_t bytes = parhelion_type_size(type);
    for (int axis = 0; axis < axes; axis++)
        bytes *= shape[axis];
    resident_check(resident,
                   parhelion_allocate(resident->context, array.space, bytes, &array.data));
    resident->allocations[resident->count++] = array.data;
    if (values)
        resident_check(resident, parhelion_copy(resident->context, array.data, values, bytes));
    return array;
}

void resident_write_solution(const resident_arrays *resident, const timer_options *options,
                             int64_t offset, const void *on_device, int64_t bytes) {
    if (!options->solution)
        return;
    void *on_host = timer_allocate((size_t)bytes, 1);
    resident_check(resident, parhelion_copy(resident->context, on_host, on_device, bytes));
    file_write(options->solution, offset, on_host, bytes);
    free(on_host);
}

void resident_release(resident_arrays *resident, int kept) {
    while (resident->count > kept)
        parhelion_free(resident->context, PARHELION_DEVICE,
                       resident->allocations[--resident->count]);
}

void resident_destroy(resident_arrays *resident) {
    resident_release(resident, 0);
    parhelion_context_destroy(resident->context);
}
