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

/* Opens for reading, creates, or opens for writing, which is collective. None takes a lock, which
 * many cluster file systems lack. */
parhelion_status hdf5_open_file(const char *path, hid_t *file, failure *why);
parhelion_status hdf5_create_file(const char *path, hid_t *file, failure *why);
parhelion_status hdf5_reopen_file(const char *path, team writers, hid_t *file, failure *why);

hid_t hdf5_native_type(parhelion_type type);
/* NULL unless the attribute is there, and is one string. */
const char *hdf5_text_attribute(hid_t object, const char *name);
/* Selects `box` in the dataset, and makes a dense space like it. The caller closes both. */
void hdf5_select(hid_t dataset, const slab *box, hid_t *file_space, hid_t *memory_space);

/* Opens a dataset in the file that was opened as `path`, which is free of links. Refuses it unless
 * all its values can be read, from files within that file's folder tree, which join `other_files`.
 * The caller closes `*dataset`, even after a failure. */
parhelion_status hdf5_open_dataset(hid_t file, const char *path, const char *name, hid_t *dataset,
                                   text_list *other_files, failure *why);

/* Enough for compressed chunks that span several frames to be decoded once. */
enum { HDF5_CACHE_BYTES = 64 << 20 };

#endif
