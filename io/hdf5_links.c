/* Finds where a dataset's values really lie. Left alone, HDF5 follows external links, external
 * storage and virtual datasets to any file, and reads a missing source as zeros. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "io/hdf5_common.h"
#include "io/paths.h"

enum { MAX_VIRTUAL_DEPTH = 8, CACHE_SLOTS = 100003 };

typedef struct search {
    const char *tree; /* the input's folder, with a closing slash */
    text_list *files;
    int depth;
    const char *refused_parent, *refused_link; /* NULL unless a link was refused */
    failure *why;
} search;

typedef struct admitted_file {
    const char *path;
    int64_t bytes;
} admitted_file;

static parhelion_status open_dataset(search *state, hid_t file, const char *name, hid_t *dataset);

/* Checks the file that `parent` refers to as `name`. */
static parhelion_status admit(search *state, const char *parent, const char *name,
                              admitted_file *file) {
    file->path = path_join(path_folder(parent), name);
    const char *resolved = path_resolve(file->path);
    struct stat facts;
    if (!resolved || stat(resolved, &facts) != 0 || !S_ISREG(facts.st_mode))
        return FAIL_DATA(state->why, "its values lie in %s, which is missing", file->path);
    if (strncmp(resolved, state->tree, strlen(state->tree)) != 0)
        return FAIL_DATA(state->why, "its values lie in %s, which is outside the file's folder",
                         resolved);
    file->bytes = facts.st_size;
    text_list_add(state->files, resolved);
    return PARHELION_OK;
}

static parhelion_status open_source(search *state, const char *parent, const char *name,
                                    hid_t *file) {
    admitted_file source;
    TRY(admit(state, parent, name, &source));
    TRY_IN(hdf5_open_file(source.path, file, state->why), state->why, "source %s", source.path);
    return PARHELION_OK;
}

/* NOLINTBEGIN(readability-non-const-parameter): HDF5 sets the signature. */
static herr_t admit_link(const char *parent, const char *group, const char *name,
                         const char *object, unsigned *flags, hid_t access, void *user) {
    (void)group, (void)object, (void)flags;
    hdf5_avoid_locks(access); /* a file that is open twice must be locked alike */
    search *state = user;
    HDF5_HANDLE file = H5I_INVALID_HID;
    if (open_source(state, parent, name, &file) == PARHELION_OK)
        return 0;
    state->refused_parent = pool_format("%s", parent);
    state->refused_link = pool_format("%s", name);
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

/* HDF5 2 records no errors while it looks a name up, so the file is opened again for the reason. */
static parhelion_status explain_refused_link(search *state) {
    HDF5_HANDLE file = H5I_INVALID_HID;
    (void)open_source(state, state->refused_parent, state->refused_link, &file);
    return PARHELION_ERROR_DATA;
}

static parhelion_status check_filters(hid_t creation, failure *why) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return FAIL_DATA(why,
                             "it needs the filter '%s' (%d), which this HDF5 lacks; save it with "
                             "gzip compression, or point HDF5_PLUGIN_PATH at the filter",
                             name, filter);
    }
    return PARHELION_OK;
}

static parhelion_status check_external_storage(search *state, hid_t dataset, hid_t creation,
                                               const char *parent) {
    HDF5_HANDLE space = H5Dget_space(dataset);
    HDF5_HANDLE type = H5Dget_type(dataset);
    hsize_t remaining = (hsize_t)H5Sget_simple_extent_npoints(space) * H5Tget_size(type);
    for (int i = 0; i < H5Pget_external_count(creation) && remaining > 0; i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t bytes = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &bytes);
        admitted_file file;
        TRY(admit(state, parent, name, &file));
        bytes = bytes < remaining ? bytes : remaining;
        remaining -= bytes;
        const uint64_t expected = (uint64_t)offset + bytes;
        if (expected > (uint64_t)file.bytes)
            return FAIL_DATA(state->why,
                             "%s is truncated: expected %" PRIu64 " bytes, found %" PRId64,
                             file.path, expected, file.bytes);
    }
    return PARHELION_OK;
}

static parhelion_status check_virtual_source(search *state, hid_t creation, size_t index,
                                             const char *parent) {
    char file_name[PATH_MAX] = "", name[PATH_MAX] = "";
    H5Pget_virtual_filename(creation, index, file_name, sizeof file_name - 1);
    H5Pget_virtual_dsetname(creation, index, name, sizeof name - 1);

    HDF5_HANDLE file = H5I_INVALID_HID;
    HDF5_HANDLE dataset = H5I_INVALID_HID;
    TRY(open_source(state, parent, strcmp(file_name, ".") == 0 ? parent : file_name, &file));
    TRY_IN(open_dataset(state, file, name, &dataset), state->why, "source %s:%s", file_name, name);
    return PARHELION_OK;
}

static parhelion_status check_virtual_sources(search *state, hid_t creation, const char *parent) {
    if (++state->depth > MAX_VIRTUAL_DEPTH)
        return FAIL_DATA(state->why, "virtual datasets nest over %d deep", MAX_VIRTUAL_DEPTH);
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++)
        TRY(check_virtual_source(state, creation, i, parent));
    state->depth--;
    return PARHELION_OK;
}

/* Leaves `access` such that it follows only the links that are admitted. */
static parhelion_status look_up(search *state, hid_t file, const char *name, hid_t access) {
    H5Pset_elink_cb(access, admit_link, state);
    if (H5Oexists_by_name(file, name, access) > 0)
        return PARHELION_OK;
    return state->refused_link ? explain_refused_link(state)
                               : FAIL_DATA(state->why, "no such array");
}

static parhelion_status open_dataset(search *state, hid_t file, const char *name, hid_t *dataset) {
    HDF5_HANDLE access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_efile_prefix(access, "${ORIGIN}");
    H5Pset_chunk_cache(access, CACHE_SLOTS, HDF5_CACHE_BYTES, H5D_CHUNK_CACHE_W0_DEFAULT);
    TRY(look_up(state, file, name, access));
    *dataset = H5Dopen2(file, name, access);
    if (*dataset < 0)
        return FAIL_DATA(state->why, "not an array");

    char parent[PATH_MAX] = "";
    H5Fget_name(*dataset, parent, sizeof parent);
    HDF5_HANDLE creation = H5Dget_create_plist(*dataset);
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        return check_virtual_sources(state, creation, parent);
    TRY(check_filters(creation, state->why));
    return check_external_storage(state, *dataset, creation, parent);
}

static search search_beside(const char *path, text_list *other_files, failure *why) {
    return (search){.tree = path_join(path_folder(path), ""), .files = other_files, .why = why};
}

parhelion_status hdf5_open_object(hid_t file, const char *path, const char *name, hid_t *object,
                                  text_list *other_files, failure *why) {
    search state = search_beside(path, other_files, why);
    HDF5_HANDLE access = H5Pcreate(H5P_LINK_ACCESS);
    TRY(look_up(&state, file, name, access));
    *object = H5Oopen(file, name, access);
    return *object < 0 ? FAIL_HDF5(why) : PARHELION_OK;
}

parhelion_status hdf5_open_dataset(hid_t file, const char *path, const char *name, hid_t *dataset,
                                   text_list *other_files, failure *why) {
    search state = search_beside(path, other_files, why);
    return open_dataset(&state, file, name, dataset);
}
