#include "files.h"

#include "timer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LENGTH = 1 << 20 };

static FILE *open_at(const char *path, int64_t offset, bool to_write) {
    int descriptor = open(path, to_write ? O_WRONLY | O_CREAT : O_RDONLY, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, to_write ? "wb" : "rb");
    if (!file || fseeko(file, offset, SEEK_SET) != 0)
        timer_fail(path, strerror(errno));
    return file;
}

void file_read_into(const char *path, int64_t offset, void *values, size_t bytes) {
    FILE *file = open_at(path, offset, false);
    if (fread(values, 1, bytes, file) != bytes)
        timer_fail(path, "the file is truncated");
    fclose(file);
}

static bool is_length(int64_t length) {
    return length > 0 && length <= MAX_LENGTH;
}

image_shape file_read_shape(const char *path) {
    image_shape shape;
    file_read_into(path, 0, &shape, sizeof shape);
    if (!is_length(shape.height) || !is_length(shape.width) || !is_length(shape.channels))
        timer_fail(path, "not a problem that `bench/run --keep` wrote");
    return shape;
}

void *file_read(const char *path, int64_t offset, int64_t bytes) {
    void *values = timer_allocate((size_t)bytes, 1);
    file_read_into(path, (int64_t)sizeof(image_shape) + offset, values, (size_t)bytes);
    return values;
}

void file_write(const char *path, int64_t offset, const void *values, int64_t bytes) {
    FILE *file = open_at(path, offset, true);
    if (fwrite(values, 1, (size_t)bytes, file) != (size_t)bytes || fclose(file) != 0)
        timer_fail(path, strerror(errno));
}
