/* What the HDF5 reader and writer share. */
#ifndef PARHELION_IO_HDF5_COMMON_H
#define PARHELION_IO_HDF5_COMMON_H

#include <hdf5.h>

#include "io/slab.h"

/* Declares a handle that is closed at the end of its block. */
#define HDF5_HANDLE __attribute__((cleanup(hdf5_release))) hid_t
void hdf5_release(const hid_t *handle);

/* The attribute that names a dataset's axes. */
#define HDF5_AXES "axes"

/* Precedes any other use of HDF5. */
void hdf5_start(void);
/* Explains the HDF5 call that has just failed; the next call would clear its record. */
void hdf5_explain(failure *why);
#define FAIL_HDF5(why) (hdf5_explain(why), PARHELION_ERROR_DATA)

/* Many cluster file systems lack them. */
void hdf5_avoid_locks(hid_t file_access);
/* Opens for reading, creates, or opens for writing, which is collective. None takes a lock. */
parhelion_status hdf5_open_file(const char *path, hid_t *file, failure *why);
parhelion_status hdf5_create_file(const char *path, hid_t *file, failure *why);
parhelion_status hdf5_reopen_file(const char *path, team writers, hid_t *file, failure *why);

hid_t hdf5_native_type(parhelion_type type);
/* NULL unless the attribute is there, and is one string. */
const char *hdf5_text_attribute(hid_t object, const char *name);
/* Appends the attribute's values, if there is such an attribute. */
parhelion_status hdf5_number_attribute(hid_t object, const char *name, number_list *list,
                                       failure *why);
/* Selects `box` in the dataset, and makes a dense space like it. The caller closes both. */
void hdf5_select(hid_t dataset, const slab *box, hid_t *file_space, hid_t *memory_space);

/* Opens a dataset in the file that was opened as `path`, which is free of links. Refuses it unless
 * all its values can be read, from files within that file's folder tree, which join `other_files`.
 * The caller closes `*dataset`, even after a failure. */
parhelion_status hdf5_open_dataset(hid_t file, const char *path, const char *name, hid_t *dataset,
                                   text_list *other_files, failure *why);
/* The same for a group or a dataset that is only looked at: just the way to it is checked. */
parhelion_status hdf5_open_object(hid_t file, const char *path, const char *name, hid_t *object,
                                  text_list *other_files, failure *why);

/* Fills in all but the name and the other files. */
parhelion_status hdf5_describe(hid_t dataset, stored_array *array, failure *why);
/* Integers beyond the range of `type` become its largest or smallest. */
parhelion_status hdf5_read_slab(hid_t dataset, const slab *box, parhelion_type type, void *values,
                                failure *why);

typedef bool hdf5_test(hid_t object, const array_choice *choice);
/* Whether it is a dataset, not of text, with as many axes as the choice allows. */
bool hdf5_is_array(hid_t object, const array_choice *choice);
/* The names of the objects that pass, the root among them. No link to another file is followed. */
text_list hdf5_find(hid_t file, hdf5_test *passes, const array_choice *choice);
/* The first few, for a message. */
const char *hdf5_list_names(text_list names);
/* Fails unless there is exactly one. */
parhelion_status hdf5_only_name(text_list names, const array_choice *choice, const char **name,
                                failure *why);

/* Enough for compressed chunks that span several frames to be decoded once. */
enum { HDF5_CACHE_BYTES = 64 << 20 };

#endif
