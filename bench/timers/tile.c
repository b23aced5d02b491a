#include "tile.h"

spectral_tile tile_read(const char *path) {
    image_shape shape = file_read_shape(path);
    int64_t bytes = shape.height * shape.width * shape.channels * (int64_t)sizeof(float);
    return (spectral_tile){.shape = shape, .values = file_read(path, 0, bytes)};
}
