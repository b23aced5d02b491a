/* The list of file formats. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "io/hdf5_common.h"
#include "io/paths.h"
#include "io/sparse.h"

static const slab_reader *const readers[] = {&png_reader, &hdf5_reader, NULL};
static const sparse_reader *const sparse_readers[] = {&market_reader, &matlab_sparse_reader,
                                                      &hdf5_sparse_reader, NULL};

static const struct {
    const char *extension;
    const slab_writer *writer;
} writers[] = {{".h5", &hdf5_writer}, {".hdf5", &hdf5_writer}, {".png", &png_writer}, {0}};

/* If HDF5 starts after MPI, it has MPI_Finalize() run the exit handler that hdf5_start() avoids. */
void formats_start(void) {
    hdf5_start();
}

static parhelion_status read_signature(const char *path, unsigned char *signature, failure *why) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return FAIL_DATA(why, "%s", strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return FAIL_DATA(why, "is %s", S_ISDIR(facts.st_mode) ? "a folder" : "not a regular file");
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return FAIL_DATA(why, "%s", strerror(errno));
    const size_t found = fread(signature, 1, SIGNATURE_BYTES, stream);
    fclose(stream);
    if (found < SIGNATURE_BYTES)
        return FAIL_DATA(why, "the file is empty or truncated: it has %zu bytes", found);
    return PARHELION_OK;
}

parhelion_status reader_for(const char *path, const slab_reader **reader, failure *why) {
    unsigned char signature[SIGNATURE_BYTES];
    TRY(read_signature(path, signature, why));
    for (int i = 0; readers[i]; i++) {
        *reader = readers[i];
        if (readers[i]->recognises(path, signature))
            return PARHELION_OK;
    }
    return FAIL_DATA(why, "not a PNG or plain HDF5 file. Convert a picture to PNG (ImageMagick: "
                          "convert IN OUT.png), or an array to HDF5 (Python: h5py.File('OUT.h5', "
                          "'w')['a'] = array; MATLAB: h5create and h5write)");
}

static const char *advice_for_matrix(const unsigned char signature[SIGNATURE_BYTES]) {
    if (is_matlab_signature(signature))
        return "a MATLAB file from before version 7.3. Save it again: save('OUT.mat', 'A', 'b', "
               "'-v7.3')";
    if (memcmp(signature, "PK", 2) == 0)
        return "a ZIP archive. If it is SciPy's .npz, convert it: scipy.io.mmwrite('OUT.mtx', "
               "scipy.sparse.load_npz('IN.npz'))";
    if (memcmp(signature, "\x1f\x8b", 2) == 0)
        return "a compressed file. Unpack it with gunzip";
    return "not an HDF5 or MATLAB 7.3 file, nor one that starts with %%MatrixMarket. Convert it "
           "(Python: scipy.io.mmwrite('OUT.mtx', A), or h5py.File('OUT.h5', 'w')['b'] = b)";
}

parhelion_status sparse_reader_for(const char *path, const sparse_reader **reader, failure *why) {
    unsigned char signature[SIGNATURE_BYTES];
    TRY(read_signature(path, signature, why));
    for (int i = 0; sparse_readers[i]; i++) {
        *reader = sparse_readers[i];
        if (sparse_readers[i]->recognises(path, signature))
            return PARHELION_OK;
    }
    return FAIL_DATA(why, "%s", advice_for_matrix(signature));
}

parhelion_status writer_for(const char *path, const slab_writer **writer, failure *why) {
    for (int i = 0; writers[i].writer; i++) {
        *writer = writers[i].writer;
        if (strcasecmp(path_extension(path), writers[i].extension) == 0)
            return PARHELION_OK;
    }
    return FAIL_JOB(why, "the name must end in .h5 or .png; for another format, convert the .h5 "
                         "file (Python: h5py.File('OUT.h5')['x'][:]; MATLAB: h5read)");
}
