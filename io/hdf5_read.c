#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/hdf5_common.h"
#include "io/paths.h"

typedef struct hdf5_input {
    hid_t file, dataset;
    parhelion_type type;
} hdf5_input;

static bool recognises(const char *path, const unsigned char signature[SIGNATURE_BYTES]) {
    /* A MATLAB 7.3 file is HDF5 with its axes reversed, and would be misread. */
    if (is_matlab_signature(signature))
        return false;
    hdf5_start();
    return H5Fis_hdf5(path) > 0;
}

/* ---- Describing an array ---- */

static void describe_integer(hid_t type, stored_array *array) {
    const bool is_signed = H5Tget_sign(type) != H5T_SGN_NONE;
    const size_t bytes = H5Tget_size(type);
    array->integer_maximum = ldexp(1, (int)H5Tget_precision(type) - is_signed) - 1;
    if (bytes > 2)
        array->header.type = PARHELION_FLOAT64;
    else if (is_signed)
        array->header.type = PARHELION_INT16;
    else
        array->header.type = bytes == 1 ? PARHELION_UINT8 : PARHELION_UINT16;
}

static parhelion_status describe_type(hid_t dataset, stored_array *array, failure *why) {
    HDF5_HANDLE type = H5Dget_type(dataset);
    const H5T_class_t kind = H5Tget_class(type);
    if (kind == H5T_INTEGER) {
        describe_integer(type, array);
    } else if (kind == H5T_FLOAT) {
        array->header.type = H5Tget_size(type) <= 4 ? PARHELION_FLOAT32 : PARHELION_FLOAT64;
        array->is_float16 = H5Tget_size(type) == 2 && H5Tget_ebias(type) == 15;
    } else if (kind == H5T_ENUM && H5Tget_nmembers(type) == 2) { /* NumPy's bool */
        array->header.type = PARHELION_UINT8;
        array->integer_maximum = 1;
    } else {
        return FAIL_DATA(why, "it holds %s, and real numbers are needed",
                         kind == H5T_COMPOUND ? "complex numbers or records" : "no numbers");
    }
    return PARHELION_OK;
}

static parhelion_status describe_shape(hid_t dataset, array_header *header, failure *why) {
    HDF5_HANDLE space = H5Dget_space(dataset);
    hsize_t shape[H5S_MAX_RANK];
    header->axes = H5Sget_simple_extent_dims(space, shape, NULL);
    if (header->axes < 1 || header->axes > PARHELION_MAX_AXES)
        return FAIL_DATA(why, "it has %d axes, and an array has 1 to %d", header->axes,
                         PARHELION_MAX_AXES);
    for (int axis = 0; axis < header->axes; axis++)
        header->shape[axis] = shape[axis] < INT64_MAX ? (int64_t)shape[axis] : INT64_MAX;
    const char *names = hdf5_text_attribute(dataset, HDF5_AXES);
    if (names && strlen(names) == (size_t)header->axes)
        snprintf(header->axis_names, sizeof header->axis_names, "%s", names);
    return PARHELION_OK;
}

static parhelion_status read_number(hid_t dataset, const char *name, double *value, failure *why) {
    number_list list = {0};
    TRY(hdf5_number_attribute(dataset, name, &list, why));
    if (list.count == 0)
        return PARHELION_OK;
    if (list.count > 1 || !isfinite(list.items[0]))
        return FAIL_DATA(why, "its attribute %s is not one finite number", name);
    *value = list.items[0];
    return PARHELION_OK;
}

/* A chunk is decoded whole, beside its compressed form and the cache. */
static int64_t chunk_memory(hid_t dataset, const array_header *header) {
    HDF5_HANDLE creation = H5Dget_create_plist(dataset);
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return 0;
    hsize_t chunk[PARHELION_MAX_AXES] = {0};
    H5Pget_chunk(creation, header->axes, chunk);
    double bytes = (double)parhelion_type_size(header->type), all_bytes = bytes;
    for (int axis = 0; axis < header->axes; axis++) {
        bytes *= (double)chunk[axis];
        all_bytes *= (double)header->shape[axis];
    }
    return (int64_t)(2 * fmin(bytes, UINT32_MAX) + fmin(all_bytes, HDF5_CACHE_BYTES));
}

parhelion_status hdf5_describe(hid_t dataset, stored_array *array, failure *why) {
    array->scale = 1;
    TRY(describe_type(dataset, array, why));
    TRY(describe_shape(dataset, &array->header, why));
    TRY(read_number(dataset, "scale_factor", &array->scale, why));
    TRY(read_number(dataset, "add_offset", &array->offset, why));
    TRY(hdf5_number_attribute(dataset, "_FillValue", &array->nodata, why));
    TRY(hdf5_number_attribute(dataset, "missing_value", &array->nodata, why));
    array->reader_bytes = chunk_memory(dataset, &array->header);
    return PARHELION_OK;
}

/* ---- The reader ---- */

static parhelion_status open_input(const array_choice *choice, stored_array *array, void **file,
                                   failure *why) {
    const char *path = path_resolve(choice->path), *name = choice->name;
    if (!path)
        return FAIL_DATA(why, "%s", strerror(errno));
    hdf5_input *input = *file = pool_allocate(sizeof *input);
    TRY(hdf5_open_file(path, &input->file, why));
    if (!name)
        TRY(hdf5_only_name(hdf5_find(input->file, hdf5_is_array, choice), choice, &name, why));
    *array = (stored_array){.header.name = name};
    const parhelion_status status =
        hdf5_open_dataset(input->file, path, name, &input->dataset, &array->other_files, why);
    if (status != PARHELION_OK && input->dataset <= 0) {
        const failure cause = *why;
        failure_set(why, "%s (the file's arrays that fit: %s)", cause.text,
                    hdf5_list_names(hdf5_find(input->file, hdf5_is_array, choice)));
    }
    TRY_IN(status, why, "%s", name);
    TRY_IN(hdf5_describe(input->dataset, array, why), why, "%s", name);
    input->type = array->header.type;
    return PARHELION_OK;
}

parhelion_status hdf5_read_slab(hid_t dataset, const slab *box, parhelion_type type, void *values,
                                failure *why) {
    HDF5_HANDLE file_space = H5I_INVALID_HID;
    HDF5_HANDLE memory_space = H5I_INVALID_HID;
    hdf5_select(dataset, box, &file_space, &memory_space);
    if (H5Dread(dataset, hdf5_native_type(type), memory_space, file_space, H5P_DEFAULT, values) < 0)
        return FAIL_HDF5(why);
    return PARHELION_OK;
}

static parhelion_status read_slab(void *file, const slab *box, void *values, failure *why) {
    const hdf5_input *input = file;
    return hdf5_read_slab(input->dataset, box, input->type, values, why);
}

static void close_input(void *file) {
    const hdf5_input *input = file;
    hdf5_release(&input->dataset);
    hdf5_release(&input->file);
}

const slab_reader hdf5_reader = {recognises, open_input, read_slab, close_input};
