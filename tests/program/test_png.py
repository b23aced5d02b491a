"""PNG in and out."""

import struct
from pathlib import Path

import numpy as np
import pytest
from files import AS_READ, PALETTE, RGB, load, load_png, noise, png_file, save, save_png
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image


@pytest.fixture
def to_png(run):
    def write_png(array, *words):
        return run("image", f"data={array}", *AS_READ, *words, "output=x.png").summary

    return write_png


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("depth", "channels"), [(1, 1), (2, 1), (4, 1), (8, 3), (16, 1), (16, 3)])
def test_samples_are_read_as_stored(read, depth, channels, interlaced):
    samples = noise(11, 13, channels, top=2**depth - 1).squeeze()
    gamma = (b"gAMA", struct.pack(">I", 20000))
    save_png("a.png", samples, depth, interlaced=interlaced, chunks=[gamma])
    assert_array_equal(read("a.png"), samples)
    assert_array_equal(read("a.png", "data.window.y=[3, 8]"), samples[3:8])
    assert_array_equal(read("a.png", "data.window={y: [1, 2], x: [4, 9]}"), samples[1:2, 4:9])


def test_the_photograph_matches_pillow(read, root):
    photo = root / "configs/coffee.png"
    corner = np.asarray(Image.open(photo))[:40, :60, ::-1]
    words = ["data.window={y: [0, 40], x: [0, 60]}", "data.bands=[2, 1, 0]"]
    assert_array_equal(read(photo, *words), corner)


@pytest.mark.parametrize("depth", [2, 8])
def test_a_palette_with_transparency(read, depth):
    indices, palette, alpha = noise(6, 7, top=3), noise(4, 3, top=255), np.uint8([0, 99, 255, 255])
    chunks = [(b"PLTE", palette.tobytes()), (b"tRNS", alpha[:2].tobytes())]
    save_png("a.png", indices, depth, PALETTE, chunks=chunks)
    assert_array_equal(read("a.png"), np.where(indices[..., None] == 0, np.nan, palette[indices]))
    assert_array_equal(load(name="alpha"), alpha[indices])


@pytest.mark.parametrize("depth", [2, 8, 16])
def test_a_transparent_grey(read, depth):
    samples = noise(6, 7, top=3)
    save_png("a.png", samples, depth, chunks=[(b"tRNS", struct.pack(">H", 2))])
    assert_array_equal(read("a.png"), np.where(samples == 2, np.nan, samples))


@pytest.mark.parametrize("top", [255, 65535])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_picture_comes_back_in_its_own_depth(to_png, channels, top):
    samples = noise(9, 8, channels, top=top).squeeze() | 1
    save_png("a.png", samples)
    assert to_png("a.png")["clipped_pixels"] == 0
    assert load_png().dtype == samples.dtype
    assert_array_equal(load_png(), samples)
    Image.open("x.png").verify()


def test_alpha_is_copied_or_dropped_but_never_solved(run):
    samples = np.uint8([[[10, 200], [77, 0], [30, 255]]])
    save_png("a.png", samples)
    run("image", "data=a.png", "keep_data=true", "output=x.png")
    assert load_png().tolist() == [[[10, 200], [20, 0], [30, 255]]]
    run("image", "data=a.png", "keep_data=true", "keep_alpha=false", "output=filled.png")
    assert load_png("filled.png").tolist() == [[10, 20, 30]]


def test_a_frame_without_alpha_is_opaque(read):
    save_png("f1.png", np.uint8([[5, 6]]))
    save_png("f2.png", np.uint8([[[7, 0], [8, 9]]]))
    assert_array_equal(read("f*.png"), [[[5, 6]], [[np.nan, 8]]])
    assert load(name="alpha").tolist() == [[[255, 255]], [[0, 9]]]


@pytest.mark.parametrize(("bits", "top"), [("auto", 255), (16, 65535)])
def test_a_range_is_rounded_and_clipped_and_nan_is_transparent(to_png, bits, top):
    save("a.h5", a=[[-5, -1, -1 - 0.8 / top, -1 + 1.2 / top, 1, 1 + 1.2 / top, np.nan]])
    assert to_png("a.h5", "output_range=[-1, 1]", f"output_bits={bits}")["clipped_pixels"] == 2
    assert load_png()[0, :, 0].tolist() == [0, 0, 0, 1, top, top, 0]
    assert load_png()[0, :, 1].tolist() == [top] * 6 + [0]


def test_few_bits_are_stretched_to_eight(to_png):
    save_png("a.png", np.uint8([[0, 1, 2, 3]]), depth=2)
    to_png("a.png")
    assert load_png().tolist() == [[0, 85, 170, 255]]


@pytest.mark.parametrize(
    ("array", "words", "cause"),
    [
        (noise(3, 4), [], "output_range"),
        (noise(3, 4, top=255), ["data.scale=2"], "output_range"),
        (noise(3, 4, 2, top=255), [], "1 or 3 channels, not 2"),
        (noise(2, 3, 4, 3, top=255), [], "{frame}"),
    ],
)
def test_a_result_that_does_not_fit_is_refused(refused, array, words, cause):
    save("a.h5", a=array)
    assert cause in refused(2, "image", "data=a.h5", *words, "output=x.png")


def test_damaged_files(refused):
    words = ["image", "data=a.png", "output=x.h5"]
    save_png("a.png", noise(30, 40, top=255))
    whole = Path("a.png").read_bytes()
    Path("a.png").write_bytes(whole[:500])
    assert f"truncated: expected at least {len(whole)} bytes, found 500" in refused(3, *words)
    Path("a.png").write_bytes(whole[:500] + b"oops" + whole[504:])
    assert "a.png: the PNG file is damaged" in refused(3, *words)
    Path("a.png").write_bytes(png_file(2**31 - 1, 2**31 - 1, 16, RGB, b""))
    assert "the limit is" in refused(3, *words)


def test_every_kind_of_guide_is_divided_by_its_maximum(run):
    def smoothed(*guide):
        run("image", "data=a.h5", *guide, "output=x.h5", "overwrite=true")
        return load()

    grey = noise(6, 7, top=3)
    save("a.h5", a=noise(6, 7))
    save("g.h5", real=grey / 3, signed=np.int32(grey / 3 * (2**31 - 1)), byte=grey * 85)
    save_png("2.png", grey, depth=2)
    save_png("16.png", grey * np.uint16(21845))
    save_png("alpha.png", np.dstack([grey * 85] * 3 + [noise(6, 7, top=1)]))
    expected = smoothed("guide=g.h5:real")
    for guide in ("2.png", "16.png", "alpha.png", "g.h5:signed", "g.h5:byte"):
        assert_allclose(smoothed(f"guide={guide}"), expected, rtol=1e-7, err_msg=guide)
    assert_allclose(smoothed("guide=g.h5:byte", "guide.nodata=1"), expected, rtol=1e-9)
    assert_allclose(smoothed("guide=2.png", f"guide.scale={1 / 3}"), expected, rtol=1e-9)

    save("g.h5", real=grey * 1.0, byte=grey, long=np.int64(grey))
    as_stored = smoothed("guide=g.h5:real")
    for guide in ("g.h5:byte", "g.h5:long"):
        assert_allclose(smoothed(f"guide={guide}", "guide.scale=1"), as_stored, rtol=1e-9)
