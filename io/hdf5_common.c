#include "io/hdf5_common.h"

#include <stdlib.h>
#include <string.h>

void hdf5_release(const hid_t *handle) {
    if (*handle > 0)
        H5Idec_ref(*handle);
}

void hdf5_start(void) {
    /* HDF5's exit handler crashes on a file that could not be closed, as on a full disk. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* What follows `label` in `text`, or NULL. */
static const char *after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : NULL;
}

static herr_t explain_innermost(unsigned depth, const H5E_error2_t *error, void *why) {
    (void)depth;
    const char *found = after(error->desc, "truncated file: eof = ");
    const char *expected = after(error->desc, "stored_eof = ");
    const char *system_error = after(error->desc, "error message = '");
    if (found && expected)
        failure_set(why, "the file is truncated: expected %lld bytes, found %lld",
                    strtoll(expected, NULL, 10), strtoll(found, NULL, 10));
    else if (system_error)
        failure_set(why, "%.*s", (int)strcspn(system_error, "'"), system_error);
    else if (error->min_num == H5E_WRITEERROR || error->min_num == H5E_MPI ||
             error->min_num == H5E_MPIERRSTR)
        failure_set(why, "%s", error->desc);
    else
        failure_set(why, "the file is damaged or incomplete (HDF5: %s)", error->desc);
    return H5_ITER_STOP;
}

void hdf5_explain(failure *why) {
    failure_set(why, "HDF5 failed, and gave no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, explain_innermost, why);
}

void hdf5_avoid_locks(hid_t file_access) {
    H5Pset_file_locking(file_access, false, true);
}

static hid_t access_without_locks(void) {
    hdf5_start();
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hdf5_avoid_locks(access);
    return access;
}

parhelion_status hdf5_open_file(const char *path, hid_t *file, failure *why) {
    HDF5_HANDLE access = access_without_locks();
    *file = H5Fopen(path, H5F_ACC_RDONLY, access);
    return *file < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

parhelion_status hdf5_create_file(const char *path, hid_t *file, failure *why) {
    HDF5_HANDLE access = access_without_locks();
    *file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    return *file < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

parhelion_status hdf5_reopen_file(const char *path, team writers, hid_t *file, failure *why) {
    HDF5_HANDLE access = access_without_locks();
    H5Pset_sieve_buf_size(access, 0); /* so that a write fails at once, and not when closing */
    if (writers.size > 1)
        H5Pset_fapl_mpio(access, writers.comm, MPI_INFO_NULL);
    *file = H5Fopen(path, H5F_ACC_RDWR, access);
    return *file < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

hid_t hdf5_native_type(parhelion_type type) {
    switch (type) {
    case PARHELION_UINT8:
        return H5T_NATIVE_UINT8;
    case PARHELION_UINT16:
        return H5T_NATIVE_UINT16;
    case PARHELION_INT16:
        return H5T_NATIVE_INT16;
    case PARHELION_FLOAT32:
        return H5T_NATIVE_FLOAT;
    case PARHELION_INT32:
        return H5T_NATIVE_INT32;
    case PARHELION_INT64:
        return H5T_NATIVE_INT64;
    default:
        return H5T_NATIVE_DOUBLE;
    }
}

const char *hdf5_text_attribute(hid_t object, const char *name) {
    if (H5Aexists(object, name) <= 0)
        return NULL;
    HDF5_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    HDF5_HANDLE type = H5Aget_type(attribute);
    HDF5_HANDLE space = H5Aget_space(attribute);
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1)
        return NULL;
    if (H5Tis_variable_str(type) <= 0) {
        char *text = pool_allocate(H5Tget_size(type) + 1);
        return H5Aread(attribute, type, text) < 0 ? NULL : text;
    }
    char *owned = NULL;
    if (H5Aread(attribute, type, (void *)&owned) < 0 || !owned)
        return NULL;
    const char *text = pool_format("%s", owned);
    H5free_memory(owned);
    return text;
}

parhelion_status hdf5_number_attribute(hid_t object, const char *name, number_list *list,
                                       failure *why) {
    if (H5Aexists(object, name) <= 0)
        return PARHELION_OK;
    HDF5_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    HDF5_HANDLE space = H5Aget_space(attribute);
    const int64_t added = H5Sget_simple_extent_npoints(space);
    if (added <= 0)
        return PARHELION_OK;
    double *items = pool_allocate((size_t)(list->count + added) * sizeof *items);
    for (int64_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    if (H5Aread(attribute, H5T_NATIVE_DOUBLE, items + list->count) < 0)
        return FAIL_DATA(why, "its attribute %s is not a number", name);
    *list = (number_list){list->count + added, items};
    return PARHELION_OK;
}

void hdf5_select(hid_t dataset, const slab *box, hid_t *file_space, hid_t *memory_space) {
    hsize_t start[PARHELION_MAX_AXES], count[PARHELION_MAX_AXES];
    for (int axis = 0; axis < PARHELION_MAX_AXES; axis++) {
        start[axis] = (hsize_t)box->start[axis];
        count[axis] = (hsize_t)box->count[axis];
    }
    *file_space = H5Dget_space(dataset);
    H5Sselect_hyperslab(*file_space, H5S_SELECT_SET, start, NULL, count, NULL);
    *memory_space = H5Screate_simple(H5Sget_simple_extent_ndims(*file_space), count, NULL);
}
