/* Finds the arrays of an HDF5 file, for a job that names none. */
#include "io/hdf5_common.h"

enum { MAX_LISTED = 12 };

typedef struct candidates {
    hdf5_test *passes;
    const array_choice *choice;
    text_list names;
} candidates;

bool hdf5_is_array(hid_t object, const array_choice *choice) {
    if (H5Iget_type(object) != H5I_DATASET)
        return false;
    HDF5_HANDLE space = H5Dget_space(object);
    HDF5_HANDLE type = H5Dget_type(object);
    const int axes = H5Sget_simple_extent_ndims(space);
    return axes >= choice->min_axes && axes <= choice->max_axes && H5Tget_class(type) != H5T_STRING;
}

static void consider(candidates *found, hid_t file, const char *name) {
    HDF5_HANDLE object = H5Oopen(file, name, H5P_DEFAULT);
    if (found->passes(object, found->choice))
        text_list_add(&found->names, name);
}

static herr_t visit(hid_t root, const char *name, const H5L_info_t *link, void *found) {
    if (link->type == H5L_TYPE_HARD)
        consider(found, root, pool_format("/%s", name));
    return H5_ITER_CONT;
}

text_list hdf5_find(hid_t file, hdf5_test *passes, const array_choice *choice) {
    candidates found = {.passes = passes, .choice = choice};
    consider(&found, file, "/");
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit, &found);
    return found.names;
}

const char *hdf5_list_names(text_list names) {
    const char *list = "";
    for (int i = 0; i < names.count && i < MAX_LISTED; i++)
        list = text_join(list, ", ", names.items[i]);
    if (names.count > MAX_LISTED)
        list = text_join(list, ", ", "...");
    return names.count ? list : "none";
}

parhelion_status hdf5_only_name(text_list names, const array_choice *choice, const char **name,
                                failure *why) {
    if (names.count == 0)
        return FAIL_DATA(why, "found no array with %s axes; name one, as FILE:NAME",
                         choice->min_axes == choice->max_axes
                             ? pool_format("%d", choice->min_axes)
                             : pool_format("%d to %d", choice->min_axes, choice->max_axes));
    if (names.count > 1)
        return FAIL_DATA(why, "several arrays fit; name one, as FILE:NAME: %s",
                         hdf5_list_names(names));
    *name = names.items[0];
    return PARHELION_OK;
}
