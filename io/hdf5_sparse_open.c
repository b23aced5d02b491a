/* Finds and describes a matrix in an HDF5 or MATLAB 7.3 file. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/hdf5_sparse.h"
#include "io/paths.h"

#define MATLAB_ROWS "MATLAB_sparse"

/* Byte counts of this many entries cannot overflow. */
#define MAX_ENTRIES 1e16

/* ---- Choosing a matrix ---- */

static bool is_sparse(hid_t object, const array_choice *choice) {
    (void)choice;
    return H5Iget_type(object) == H5I_GROUP &&
           (H5Aexists(object, MATLAB_ROWS) > 0 || H5Lexists(object, "indptr", H5P_DEFAULT) > 0);
}

/* MATLAB stores text, objects and the shapes of empty arrays as integers too. NULL for numbers. */
static const char *matlab_oddity(hid_t dataset) {
    const char *kind = hdf5_text_attribute(dataset, "MATLAB_class");
    if (H5Aexists(dataset, "MATLAB_empty") > 0)
        return "empty";
    const bool is_odd = kind && (strcmp(kind, "char") == 0 || strcmp(kind, "cell") == 0 ||
                                 H5Aexists(dataset, "MATLAB_object_decode") > 0);
    return is_odd ? pool_format("a MATLAB %s", kind) : NULL;
}

static bool is_dense(hid_t object, const array_choice *choice) {
    return hdf5_is_array(object, choice) && !matlab_oddity(object);
}

static bool is_listed(text_list names, const char *name) {
    for (int64_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

static bool is_member(text_list groups, const char *name) {
    const char *last = path_file_name(name);
    const text_list members = {5, (const char *[]){"data", "indices", "indptr", "ir", "jc"}};
    return is_listed(groups, path_folder(name)) && is_listed(members, last);
}

static array_choice dense_choice(const matrix_choice *choice) {
    return (array_choice){.min_axes = choice->wants_vectors ? 1 : 2, .max_axes = 2};
}

static text_list find_matrices(hid_t file, const matrix_choice *choice) {
    const array_choice axes = dense_choice(choice);
    const text_list sparse = hdf5_find(file, is_sparse, &axes);
    const text_list arrays = hdf5_find(file, is_dense, &axes);
    text_list dense = {0};
    for (int64_t i = 0; i < arrays.count; i++) {
        const bool is_internal = arrays.items[i][1] == '#'; /* MATLAB's #refs# and #subsystem# */
        if (!is_internal && !is_member(sparse, arrays.items[i]))
            text_list_add(&dense, arrays.items[i]);
    }
    return sparse.count == 0 || (choice->wants_vectors && dense.count > 0) ? dense : sparse;
}

/* ---- The three datasets ---- */

static parhelion_status describe_member(sparse_group *group, bool holds_indices,
                                        sparse_member *member, failure *why) {
    TRY(hdf5_open_dataset(group->file, group->path, member->name, &member->dataset,
                          &group->matrix.other_files, why));
    stored_array array = {0};
    TRY(hdf5_describe(member->dataset, &array, why));
    if (array.header.axes != 1)
        return FAIL_DATA(why, "it has %d axes, and one is needed", array.header.axes);
    if (holds_indices && array.integer_maximum == 0)
        return FAIL_DATA(why, "it holds real numbers, and integers are needed");
    if (array.scale != 1 || array.offset != 0)
        return FAIL_DATA(why,
                         "it declares a scale or an offset, which a sparse matrix cannot have");
    member->length = array.header.shape[0];
    if ((double)member->length > MAX_ENTRIES)
        return FAIL_DATA(why, "it claims %" PRId64 " values, and the limit is %g", member->length,
                         MAX_ENTRIES);
    group->matrix.reader_bytes += array.reader_bytes;
    return PARHELION_OK;
}

static parhelion_status open_member(sparse_group *group, hid_t object, const char *name,
                                    sparse_member *member, failure *why) {
    member->name = path_join(group->matrix.name, name);
    /* MATLAB leaves out the entries of a matrix that has none. */
    if (group->is_matlab && member != &group->starts && H5Lexists(object, name, H5P_DEFAULT) <= 0)
        return PARHELION_OK;
    TRY_IN(describe_member(group, member != &group->values, member, why), why, "%s", member->name);
    return PARHELION_OK;
}

static parhelion_status check_line_count(const sparse_group *group, failure *why) {
    const stored_matrix *matrix = &group->matrix;
    const int64_t lines = line_count(matrix), length = group->starts.length;
    if (length == lines + 1)
        return PARHELION_OK;
    return FAIL_DATA(why, "%s has %" PRId64 " values, but %" PRId64 " %ss need %" PRId64 "%s",
                     group->starts.name, length, lines, line_word(matrix->by_columns), lines + 1,
                     length == matrix->columns + 1
                         ? "; if it is CSC, give the group the attribute encoding-type = csc_matrix"
                         : "");
}

static parhelion_status count_entries(sparse_group *group, failure *why) {
    const sparse_member *starts = &group->starts, *values = &group->values;
    if (group->indices.length != values->length)
        return FAIL_DATA(why, "%s has %" PRId64 " values, but %s has %" PRId64, group->indices.name,
                         group->indices.length, values->name, values->length);
    int64_t first = 0, end = 0;
    TRY(sparse_group_entries_before(group, 0, &first, why));
    TRY(sparse_group_entries_before(group, starts->length - 1, &end, why));
    if (first != 0)
        return FAIL_DATA(why, "%s[0] is %" PRId64 ", and must be 0", starts->name, first);
    /* A MATLAB variable may have room for more entries than it has. */
    if (end < 0 || end > values->length || (end < values->length && !group->is_matlab))
        return FAIL_DATA(why,
                         "%s[%" PRId64 "] is %" PRId64 ", but must be the length of %s, %" PRId64,
                         starts->name, starts->length - 1, end, values->name, values->length);
    group->matrix.entries = end;
    return PARHELION_OK;
}

/* ---- The group's attributes ---- */

/* AnnData's attribute, h5sparse's, or one named after SciPy's property. */
static parhelion_status read_orientation(hid_t object, stored_matrix *matrix, failure *why) {
    static const char *const names[] = {"encoding-type", "h5sparse_format", "format", NULL};
    for (const char *const *name = names; *name; name++) {
        const char *format = hdf5_text_attribute(object, *name);
        if (!format)
            continue;
        matrix->by_columns = strncmp(format, "csc", 3) == 0;
        if (!matrix->by_columns && strncmp(format, "csr", 3) != 0)
            return FAIL_DATA(why, "its %s is '%.40s', and CSR or CSC is needed", *name, format);
        break;
    }
    return PARHELION_OK;
}

static parhelion_status read_shape(const sparse_group *group, hid_t object, double shape[2],
                                   failure *why) {
    const bool is_h5sparse = H5Aexists(object, "h5sparse_shape") > 0;
    const char *name = group->is_matlab ? MATLAB_ROWS : is_h5sparse ? "h5sparse_shape" : "shape";
    number_list numbers = {0};
    TRY(hdf5_number_attribute(object, name, &numbers, why));
    if (numbers.count != (group->is_matlab ? 1 : 2))
        return FAIL_DATA(why, "it needs an attribute %s that gives its size", name);
    shape[0] = numbers.items[0];
    shape[1] = group->is_matlab ? (double)group->starts.length - 1 : numbers.items[1];
    if (shape[0] != floor(shape[0]) || shape[1] != floor(shape[1]))
        return FAIL_DATA(why, "its attribute %s must hold whole numbers", name);
    return check_matrix_size(shape[0], shape[1], why);
}

static parhelion_status describe_sparse(sparse_group *group, hid_t object, failure *why) {
    stored_matrix *matrix = &group->matrix;
    const bool is_matlab = group->is_matlab = H5Aexists(object, MATLAB_ROWS) > 0;
    matrix->by_columns = is_matlab;
    TRY_IN(read_orientation(object, matrix, why), why, "%s", matrix->name);
    TRY(open_member(group, object, is_matlab ? "jc" : "indptr", &group->starts, why));
    TRY(open_member(group, object, is_matlab ? "ir" : "indices", &group->indices, why));
    TRY(open_member(group, object, "data", &group->values, why));
    double shape[2];
    TRY_IN(read_shape(group, object, shape, why), why, "%s", matrix->name);
    matrix->rows = (int64_t)shape[0];
    matrix->columns = (int64_t)shape[1];
    TRY(check_line_count(group, why));
    return count_entries(group, why);
}

/* ---- The readers ---- */

static parhelion_status open_object(sparse_group *group, hid_t *object, failure *why) {
    stored_matrix *matrix = &group->matrix;
    TRY(hdf5_open_object(group->file, group->path, matrix->name, object, &matrix->other_files,
                         why));
    if (is_sparse(*object, NULL))
        return PARHELION_OK;
    if (H5Iget_type(*object) != H5I_DATASET)
        return FAIL_DATA(why, "not an array, nor a group with data, indices and indptr");
    const char *oddity = matlab_oddity(*object);
    return oddity ? FAIL_DATA(why, "it is %s, and numbers are needed", oddity) : PARHELION_OK;
}

static parhelion_status open_hdf5(const matrix_choice *choice, stored_matrix *matrix, void **file,
                                  failure *why) {
    sparse_group *group = *file = pool_allocate(sizeof *group);
    group->path = path_resolve(choice->path);
    if (!group->path)
        return FAIL_DATA(why, "%s", strerror(errno));
    TRY(hdf5_open_file(group->path, &group->file, why));
    const char *name = choice->name;
    const array_choice axes = dense_choice(choice);
    if (!name)
        TRY(hdf5_only_name(find_matrices(group->file, choice), &axes, &name, why));
    group->matrix.name = name = path_join("/", name);

    HDF5_HANDLE object = H5I_INVALID_HID;
    const parhelion_status status = open_object(group, &object, why);
    if (status != PARHELION_OK) {
        const failure cause = *why;
        failure_set(why, "%s: %s (the file's arrays that fit: %s)", name, cause.text,
                    hdf5_list_names(find_matrices(group->file, choice)));
        return status;
    }
    if (is_sparse(object, NULL))
        TRY(describe_sparse(group, object, why));
    else
        group->matrix.dense = &hdf5_reader;
    *matrix = group->matrix;
    return PARHELION_OK;
}

static parhelion_status open_matlab(const matrix_choice *choice, stored_matrix *matrix, void **file,
                                    failure *why) {
    TRY(open_hdf5(choice, matrix, file, why));
    matrix->by_columns |= matrix->dense != NULL;
    matrix->lacks_vectors = true;
    return PARHELION_OK;
}

static void close_group(void *file) {
    const sparse_group *group = file;
    hdf5_release(&group->starts.dataset);
    hdf5_release(&group->indices.dataset);
    hdf5_release(&group->values.dataset);
    hdf5_release(&group->file);
}

static bool recognises_hdf5(const char *path, const unsigned char signature[SIGNATURE_BYTES]) {
    return hdf5_reader.recognises(path, signature);
}

static bool recognises_matlab(const char *path, const unsigned char signature[SIGNATURE_BYTES]) {
    hdf5_start();
    return is_matlab_signature(signature) && H5Fis_hdf5(path) > 0;
}

const sparse_reader hdf5_sparse_reader = {recognises_hdf5, open_hdf5, sparse_group_entries_before,
                                          sparse_group_read, close_group};
const sparse_reader matlab_sparse_reader = {
    recognises_matlab, open_matlab, sparse_group_entries_before, sparse_group_read, close_group};
