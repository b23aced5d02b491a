/* Outputs are contiguous and native-typed, which is what writes and reads fastest. Strings cannot
 * be written in parallel, so rank 0 lays the file out, all ranks fill it, and rank 0 finishes it.
 *
 * A rank's slab is one run of bytes, and is transferred independently. When a collective transfer
 * fails on one rank, Open MPI's OMPIO reports success, and ROMIO leaves the other ranks waiting. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/hdf5_common.h"
#include "io/paths.h"

typedef struct hdf5_output {
    const char *path;
    int home; /* the working directory to go back to, or -1 */
    hid_t file, datasets[MAX_RESULT_ARRAYS], types[MAX_RESULT_ARRAYS];
} hdf5_output;

static hid_t text_type(void) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static parhelion_status write_values(hid_t object, const char *name, hid_t type, hid_t space,
                                     const void *value, failure *why) {
    HDF5_HANDLE attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return attribute < 0 || H5Awrite(attribute, type, value) < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

static parhelion_status write_attribute(hid_t object, const char *name, hid_t type,
                                        const void *value, failure *why) {
    HDF5_HANDLE space = H5Screate(H5S_SCALAR);
    return write_values(object, name, type, space, value, why);
}

static parhelion_status write_list(hid_t file, const summary_entry *entry, failure *why) {
    const hsize_t length = (hsize_t)entry->length;
    HDF5_HANDLE space = H5Screate_simple(1, &length, NULL);
    return entry->kind == SUMMARY_INTEGERS
               ? write_values(file, entry->key, H5T_NATIVE_INT64, space, entry->integers, why)
               : write_values(file, entry->key, H5T_NATIVE_DOUBLE, space, entry->reals, why);
}

static parhelion_status write_text(hid_t object, const char *name, const char *text, failure *why) {
    HDF5_HANDLE type = text_type();
    return write_attribute(object, name, type, (const void *)&text, why);
}

static parhelion_status write_entry(hid_t file, const summary_entry *entry, failure *why) {
    if (entry->kind == SUMMARY_INTEGERS || entry->kind == SUMMARY_REALS)
        return write_list(file, entry, why);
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

static parhelion_status create_dataset(hid_t file, const array_header *header, failure *why) {
    hsize_t shape[PARHELION_MAX_AXES];
    for (int axis = 0; axis < header->axes; axis++)
        shape[axis] = (hsize_t)header->shape[axis];
    HDF5_HANDLE space = H5Screate_simple(header->axes, shape, NULL);
    HDF5_HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    HDF5_HANDLE dataset = H5Dcreate2(file, header->name, hdf5_native_type(header->type), space,
                                     H5P_DEFAULT, creation, H5P_DEFAULT);
    if (dataset < 0)
        return FAIL_HDF5(why);
    return *header->axis_names ? write_text(dataset, HDF5_AXES, header->axis_names, why)
                               : PARHELION_OK;
}

static parhelion_status close_file(hid_t *file, failure *why) {
    const herr_t closed = H5Fclose(*file);
    *file = H5I_INVALID_HID;
    return closed < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

/* MPI reports a full disk badly, so the space is taken first, where the file system can do that. */
static parhelion_status reserve_space(const char *path, failure *why) {
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_DATA(why, "%s", strerror(errno));
    const int error = fallocate(descriptor, 0, 0, lseek(descriptor, 0, SEEK_END)) ? errno : 0;
    close(descriptor);
    return error == ENOSPC || error == EDQUOT ? FAIL_DATA(why, "%s", strerror(error))
                                              : PARHELION_OK;
}

static parhelion_status lay_out(const char *path, const result_layout *layout, team writers,
                                failure *why) {
    HDF5_HANDLE file = H5I_INVALID_HID;
    TRY(hdf5_create_file(path, &file, why));
    for (int i = 0; i < layout->count; i++)
        TRY(create_dataset(file, &layout->arrays[i], why));
    TRY(close_file(&file, why));
    return writers.size > 1 ? reserve_space(path, why) : PARHELION_OK;
}

/* OMPIO overflows a buffer with a path of 250 bytes, and ROMIO takes what precedes a colon for a
 * type of file system. So MPI gets the bare name, and works in the folder until it has closed it.
 */
static parhelion_status enter_folder(hdf5_output *output, failure *why) {
    output->home = open(".", O_PATH | O_CLOEXEC);
    if (output->home < 0 || chdir(path_folder(output->path)) != 0)
        return FAIL_DATA(why, "%s", strerror(errno));
    return PARHELION_OK;
}

static void leave_folder(const hdf5_output *output) {
    if (output->home < 0)
        return;
    /* The job's paths are absolute, so it can go on even if this fails. */
    (void)!fchdir(output->home);
    close(output->home);
}

static parhelion_status open_for_all(hdf5_output *output, team writers, failure *why) {
    if (writers.size == 1)
        return hdf5_reopen_file(output->path, writers, &output->file, why);
    TRY_ALL(writers, enter_folder(output, why), why);
    return hdf5_reopen_file(path_file_name(output->path), writers, &output->file, why);
}

static parhelion_status check(const result_layout *layout, int64_t *row_bytes, failure *why) {
    (void)layout, (void)why;
    *row_bytes = 0;
    return PARHELION_OK;
}

static parhelion_status create(const char *path, const result_layout *layout, file_share share,
                               void **file, failure *why) {
    const team writers = share.writers;
    hdf5_output *output = *file = pool_allocate(sizeof *output);
    *output = (hdf5_output){.path = path, .home = -1};
    TRY_ALL(writers, writers.rank == 0 ? lay_out(path, layout, writers, why) : PARHELION_OK, why);
    TRY(open_for_all(output, writers, why));
    for (int i = 0; i < layout->count; i++) {
        output->types[i] = hdf5_native_type(layout->arrays[i].type);
        output->datasets[i] = H5Dopen2(output->file, layout->arrays[i].name, H5P_DEFAULT);
        if (output->datasets[i] < 0)
            return FAIL_HDF5(why);
    }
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
    return close_file(&output->file, why);
}

static parhelion_status finish(void *file, const summary *facts, const char *job, failure *why) {
    hdf5_output *output = file;
    TRY(hdf5_reopen_file(output->path, TEAM_OF_ONE, &output->file, why));
    TRY(write_job(output->file, job, why));
    for (int i = 0; i < facts->count; i++)
        TRY(write_entry(output->file, &facts->entries[i], why));
    return close_file(&output->file, why);
}

static void close_output(void *file) {
    hdf5_output *output = file;
    close_datasets(output);
    hdf5_release(&output->file);
    leave_folder(output);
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
