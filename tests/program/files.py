"""Makes and reads the files of a job, with writers that are independent of the program's."""

import struct
import zlib
from pathlib import Path

import h5py
import numpy as np

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]

# With every known pixel held and no edges, the result is the data as the program has read it.
AS_READ = ("keep_data=true", "smoothness=0")


def noise(*shape, top=None, seed=0):
    """Reals in [0, 1), or integers up to `top`."""
    generator = np.random.default_rng(seed)
    if top is None:
        return generator.random(shape)
    return generator.integers(0, top, shape, np.min_scalar_type(top), endpoint=True)


def save(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def load(path="x.h5", name="x"):
    with h5py.File(path) as file:
        return file[name][()]


def attributes(path="x.h5"):
    with h5py.File(path) as file:
        return dict(file.attrs)


def folder_contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def png_chunk(kind, data):
    body = kind + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))


def png_file(height, width, depth, colour, data, interlaced=False, chunks=()):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    parts = [(b"IHDR", header), *chunks, (b"IDAT", zlib.compress(data)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*part) for part in parts)


def pack_row(row, depth):
    if depth >= 8:
        return row.astype(f">u{depth // 8}").tobytes()
    return np.packbits(np.unpackbits(row.astype(np.uint8)[:, None], axis=1)[:, -depth:]).tobytes()


def save_png(path, samples, depth=None, colour=None, interlaced=False, chunks=()):
    """Pillow cannot write 16-bit colour, few-bit grey or interlaced files."""
    depth = depth or 8 * samples.itemsize
    if colour is None:
        colour = [GREY, GREY_ALPHA, RGB, RGBA][np.atleast_3d(samples).shape[2] - 1]
    passes = [samples[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [samples]
    rows = (row.ravel() for part in passes if part.size for row in part)
    data = b"".join(b"\0" + pack_row(row, depth) for row in rows)
    Path(path).write_bytes(png_file(*samples.shape[:2], depth, colour, data, interlaced, chunks))


def load_png(path="x.png"):
    """Reads the program's own pictures, whose rows have the Sub filter. Pillow drops to 8 bits."""
    content = Path(path).read_bytes()
    width, height, depth, colour = struct.unpack(">IIBB", content[16:26])
    data, at = b"", 8
    while at < len(content):
        length, kind = struct.unpack(">I4s", content[at : at + 8])
        data += content[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    rows = np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, -1)
    assert width == 1 or (rows[:, 0] == 1).all()
    pixels = rows[:, 1:].reshape(height, width, -1).cumsum(axis=1, dtype=np.uint8)
    samples = pixels.view(f">u{depth // 8}").astype(f"u{depth // 8}")
    return samples[..., 0] if colour == GREY else samples
