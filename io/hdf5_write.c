/* Outputs are contiguous and native-typed, which is what writes and reads fastest. */
#include "io/hdf5_common.h"

typedef struct hdf5_output {
    hid_t file, datasets[MAX_RESULT_ARRAYS], types[MAX_RESULT_ARRAYS];
} hdf5_output;

static hid_t text_type(void) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static parhelion_status write_attribute(hid_t object, const char *name, hid_t type,
                                        const void *value, failure *why) {
    HDF5_HANDLE space = H5Screate(H5S_SCALAR);
    HDF5_HANDLE attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return attribute < 0 || H5Awrite(attribute, type, value) < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

static parhelion_status write_text(hid_t object, const char *name, const char *text, failure *why) {
    HDF5_HANDLE type = text_type();
    return write_attribute(object, name, type, (const void *)&text, why);
}

static parhelion_status write_entry(hid_t file, const summary_entry *entry, failure *why) {
    if (entry->kind == SUMMARY_INTEGER)
        return write_attribute(file, entry->key, H5T_NATIVE_INT64, &entry->integer, why);
    if (entry->kind == SUMMARY_REAL)
        return write_attribute(file, entry->key, H5T_NATIVE_DOUBLE, &entry->real, why);
    return write_text(file, entry->key, entry->text, why);
}

static parhelion_status write_job(hid_t file, const char *job, failure *why) {
    HDF5_HANDLE type = text_type();
    HDF5_HANDLE space = H5Screate(H5S_SCALAR);
    HDF5_HANDLE dataset =
        H5Dcreate2(file, "job", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (dataset < 0 ||
        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (const void *)&job) < 0)
        return FAIL_HDF5(why);
    return PARHELION_OK;
}

static parhelion_status create_dataset(hdf5_output *output, int index, const array_header *header,
                                       failure *why) {
    hsize_t shape[PARHELION_MAX_AXES];
    for (int axis = 0; axis < header->axes; axis++)
        shape[axis] = (hsize_t)header->shape[axis];
    HDF5_HANDLE space = H5Screate_simple(header->axes, shape, NULL);
    output->types[index] = hdf5_native_type(header->type);
    output->datasets[index] = H5Dcreate2(output->file, header->name, output->types[index], space,
                                         H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (output->datasets[index] < 0)
        return FAIL_HDF5(why);
    return write_text(output->datasets[index], HDF5_AXES, header->axis_names, why);
}

static parhelion_status check(const result_layout *layout, int64_t *writer_bytes, failure *why) {
    (void)layout, (void)why;
    *writer_bytes = 0;
    return PARHELION_OK;
}

static parhelion_status create(const char *path, const result_layout *layout, void **file,
                               failure *why) {
    hdf5_output *output = *file = pool_allocate(sizeof *output);
    TRY(hdf5_create_file(path, &output->file, why));
    for (int i = 0; i < layout->count; i++)
        TRY(create_dataset(output, i, &layout->arrays[i], why));
    return PARHELION_OK;
}

static parhelion_status write_slab(void *file, int array, const slab *box, const void *values,
                                   failure *why) {
    const hdf5_output *output = file;
    HDF5_HANDLE in_file = H5I_INVALID_HID;
    HDF5_HANDLE in_memory = H5I_INVALID_HID;
    hdf5_select(output->datasets[array], box, &in_file, &in_memory);
    const herr_t written = H5Dwrite(output->datasets[array], output->types[array], in_memory,
                                    in_file, H5P_DEFAULT, values);
    return written < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

static void close_datasets(hdf5_output *output) {
    for (int i = 0; i < MAX_RESULT_ARRAYS; i++) {
        hdf5_release(&output->datasets[i]);
        output->datasets[i] = H5I_INVALID_HID;
    }
}

static parhelion_status flush(void *file, int64_t *clipped_pixels, failure *why) {
    hdf5_output *output = file;
    *clipped_pixels = 0;
    close_datasets(output);
    return H5Fflush(output->file, H5F_SCOPE_LOCAL) < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

static parhelion_status finish(void *file, const summary *facts, const char *job, failure *why) {
    hdf5_output *output = file;
    TRY(write_job(output->file, job, why));
    for (int i = 0; i < facts->count; i++)
        TRY(write_entry(output->file, &facts->entries[i], why));
    const herr_t closed = H5Fclose(output->file);
    output->file = H5I_INVALID_HID;
    return closed < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

static void close_output(void *file) {
    hdf5_output *output = file;
    close_datasets(output);
    hdf5_release(&output->file);
}

static const char *recall(const char *path, const char *key) {
    HDF5_HANDLE file = H5I_INVALID_HID;
    failure ignored;
    return hdf5_open_file(path, &file, &ignored) == PARHELION_OK ? hdf5_text_attribute(file, key)
                                                                 : NULL;
}

const slab_writer hdf5_writer = {
    .check = check,
    .create = create,
    .write = write_slab,
    .flush = flush,
    .finish = finish,
    .close = close_output,
    .recall = recall,
};
