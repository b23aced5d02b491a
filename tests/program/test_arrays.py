"""Arrays: names, the long form, frames, and the forms that HDF5 files take."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from files import load, noise, save, save_png
from numpy.testing import assert_allclose, assert_array_equal

IMAGE = noise(4, 5)


@pytest.fixture
def unreadable(refused):
    def message_for(array, *words, code=3):
        return refused(code, "image", f"data={array}", *words, "output=x.h5")

    return message_for


def save_dataset(path, attributes=(), **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("a", **options).attrs.update(attributes)


def test_the_only_array_that_fits_needs_no_name(read):
    save("a.h5", **{"group/image": IMAGE, "wavelengths": np.arange(3), "title": "text"})
    for array in ("a.h5", "a.h5:/group/image", "a.h5:group/image"):
        assert_array_equal(read(array), IMAGE)


def test_a_wrong_or_missing_name_lists_the_candidates(unreadable):
    save("a.h5", **{"b": IMAGE, "g/c": IMAGE})
    assert "several arrays fit; name one, as FILE:NAME: /b, /g/c" in unreadable("a.h5")
    for name in ("/d", "/h/d"):
        assert "no such array (the file's arrays that fit: /b, /g/c)" in unreadable(f"a.h5:{name}")
    assert "not an array" in unreadable("a.h5:/g")


def test_colons_and_brackets_in_names(read):
    save("12:30 [a].h5", **{"t:1": IMAGE})
    assert_array_equal(read("12:30 [a].h5"), IMAGE)
    assert_array_equal(read("12:30 [a].h5:t:1"), IMAGE)


@pytest.mark.parametrize("kind", ["u1", "i1", ">u2", "i2", "u4", ">i8", "f2", "f4", ">f8", "?"])
def test_every_real_type(read, kind):
    values = (np.array([[0, 1, 100], [-100, 3, 127]]) * (1.5 if "f" in kind else 1)).astype(kind)
    save_dataset("a.h5", data=values, compression="gzip", shuffle=True, chunks=(1, 2))
    assert_array_equal(read("a.h5"), values)


def test_declared_nodata_and_scale_and_their_overrides(read):
    declared = {"_FillValue": np.int16(-9), "scale_factor": 0.5, "add_offset": 10}
    save_dataset("a.h5", declared, data=np.int16([[-9, 0, 4]]))
    assert_array_equal(read("a.h5"), [[np.nan, 10, 12]])
    assert_array_equal(read("a.h5", "data.scale=2", "data.nodata=0"), [[np.nan, np.nan, 18]])


def test_nodata_is_rounded_as_the_stored_values_were(read):
    save("a.h5", a=np.float32([[-9999.9, 1]]))
    assert_array_equal(read("a.h5", "data.nodata=-9999.9"), [[np.nan, 1]])


@pytest.mark.parametrize("nodata", [-9999, -999.9, 2049, 0, 1e-7, 65519, 1e20, -np.inf])
def test_nodata_is_rounded_to_half_precision(read, nodata):
    with np.errstate(over="ignore"):
        save("a.h5", a=np.float16([[nodata, 1]]))
    assert_array_equal(read("a.h5", f"data.nodata={nodata}"), [[np.nan, 1]])


@pytest.mark.parametrize("seed", range(40))
def test_any_long_form_agrees_with_numpy(read, seed):
    draw = np.random.default_rng(seed)
    letters = [letter for letter in "tyxc" if letter in "yx" or draw.random() < 0.6]
    image = noise(*draw.integers(1, 6, len(letters)), top=9, seed=seed)
    order = draw.permutation(len(letters))
    stored = image.transpose(order)
    form = {"file": "a.h5", "axes": "".join(letters[i] for i in order), "window": {}}
    if draw.random() < 0.4:
        form |= {"reshape": stored.shape, "order": draw.choice(["C", "F"])}
        stored = stored.reshape(stored.shape[-1], -1, order=form["order"])
    for axis, (letter, length) in enumerate(zip(letters, image.shape, strict=True)):
        if draw.random() < 0.5:
            continue
        if letter == "c":
            taken = form["bands"] = draw.integers(length, size=3).tolist()
        else:
            form["window"][letter] = sorted(draw.choice(length + 1, 2, replace=False).tolist())
            taken = range(*form["window"][letter])
        image = image.take(taken, axis)
    if draw.random() < 0.5:
        form |= {"scale": 0.1, "offset": -3, "nodata": [2, 7]}
        image = np.where(np.isin(image, [2, 7]), np.nan, image * 0.1 - 3)
    save("a.h5", a=stored)
    seen = read(json.dumps(form))
    assert seen.shape == image.shape
    assert_allclose(seen, image, rtol=1e-15)


def test_a_result_reads_back_with_its_axes(read):
    stack = noise(2, 3, 9)
    save("a.h5", a=stack)
    read("a.h5", "data.axes=tyx")
    Path("x.h5").rename("result.h5")
    assert_array_equal(read("result.h5", "data.window.t=[1, 2]"), stack[1:])


def test_three_axes_with_two_readings_are_refused(unreadable):
    save("a.h5", a=noise(3, 4, 5))
    assert "5 channels (axes: yxc) or 3 frames (axes: tyx)" in unreadable("a.h5")


@pytest.mark.parametrize(
    ("word", "code", "cause"),
    [
        ("axes=yxc", 3, "axes 'yxc' do not fit an array of 4 x 5"),
        ("axes=yy", 2, "once each"),
        ("reshape=[3, 7]", 3, "cannot reshape 4 x 5 to 3 x 7"),
        ("reshape=[20]", 3, "2 to 4 axes"),
        ("order=F", 2, "`order` is for `reshape`"),
        ("window.x=[2, 6]", 3, "window.x ends at 6, but that axis has length 5"),
        ("window.x=[2, 2]", 2, "start < end"),
        ("window.z=[0, 1]", 2, "unknown key 'z'"),
        ("bands=[1]", 3, "there is no band 1"),
        ("scale=nan", 2, "finite"),
    ],
)
def test_a_long_form_that_does_not_fit(unreadable, word, code, cause):
    save("a.h5", a=IMAGE)
    assert cause in unreadable("a.h5", f"data.{word}", code=code)


def test_a_glob_is_in_natural_order_and_a_list_in_its_own(read):
    for number, name in enumerate(["f1", "f02", "f9", "f10"]):
        save(f"{name}.h5", a=IMAGE + number, other=IMAGE)
    stack = IMAGE + np.arange(4)[:, None, None]
    assert_array_equal(read("f*.h5:a"), stack)
    assert_array_equal(read("[f10.h5, f?.h5]", "data.name=a"), stack[[3, 0, 2]])


def test_stacks_and_formats_join_into_one_sequence(read):
    stack = noise(5, 2, 3, 3, top=255)
    save("f0.h5", a=stack[:2])
    save_png("f1.png", stack[2])
    save("f2.h5", a=stack[3:])
    assert_array_equal(read("f*", "data.window.t=[1, 4]"), stack[1:4])


@pytest.mark.parametrize("other", [noise(4, 6, top=255), noise(4, 5, top=65535)])
def test_frames_must_be_alike(unreadable, other):
    save_png("f1.png", noise(4, 5, top=255))
    save_png("f2.png", other)
    assert "f1.png has 4 x 5 x 1 integers up to 255" in unreadable("f*.png")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty or truncated"),
        (b"\x93NUMPY" + bytes(200), "h5py"),
        (b"\xff\xd8\xff\xe0" + bytes(200), "Convert a picture to PNG"),
    ],
)
def test_another_format_is_told_how_to_convert(unreadable, content, cause):
    Path("a.bin").write_bytes(content)
    assert cause in unreadable("a.bin")


def test_a_matlab_file_is_not_read_transposed(unreadable):
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file["a"] = IMAGE.T
    assert_array_equal(load("a.mat", "a"), IMAGE.T)
    with Path("a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert "h5write" in unreadable("a.mat")


def test_missing_files(unreadable):
    assert "absent.h5: no such file" in unreadable("absent.h5")
    assert "f*.png: no such file" in unreadable("f*.png")
    assert "is a folder" in unreadable(".")


def test_a_truncated_file_states_both_sizes(unreadable):
    save("a.h5", a=noise(40, 50))
    whole = Path("a.h5").read_bytes()
    Path("a.h5").write_bytes(whole[:9000])
    assert f"truncated: expected {len(whole)} bytes, found 9000" in unreadable("a.h5")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"data": IMAGE * 1j}, "complex"),
        ({"data": np.full((2, 2), b"a")}, "no numbers"),
        ({"data": 1.0}, "0 axes"),
        ({"data": noise(0, 3)}, "not empty"),
        ({"data": noise(0, 3, 3, 1)}, "no frames"),
        ({"data": IMAGE, "compression": "lzf"}, "filter 'lzf'"),
        ({"data": IMAGE, "attributes": {"scale_factor": "big"}}, "scale_factor is not a number"),
        ({"shape": (2**31, 2**31), "dtype": "u1", "chunks": (1, 1)}, "the limit is 1e+16"),
    ],
)
def test_a_dataset_that_cannot_be_used(unreadable, options, cause):
    save_dataset("a.h5", **options)
    assert cause in unreadable("a.h5:a")


def by_link(path, source):
    save(path.parent / source, a=IMAGE)
    save(path, a=h5py.ExternalLink(source, "/a"))


def by_external_storage(path, source):
    IMAGE.tofile(path.parent / source)
    save_dataset(path, shape=IMAGE.shape, dtype=float, external=[(source, 0, h5py.h5f.UNLIMITED)])


def save_virtual(path, source):
    layout = h5py.VirtualLayout(IMAGE.shape, float)
    layout[:] = h5py.VirtualSource(source, "a", IMAGE.shape)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("a", layout)


def by_virtual_dataset(path, source):
    save(path.parent / source, a=IMAGE)
    save_virtual(path, source)


@pytest.mark.parametrize("refer", [by_link, by_external_storage, by_virtual_dataset])
def test_other_files_are_followed_only_within_the_folder(read, refused, unreadable, refer):
    Path("in/parts").mkdir(parents=True)
    refer(Path("in/a.h5"), "parts/b.h5")
    assert_array_equal(read("in/a.h5:a"), IMAGE)
    words = ["image", "data=in/a.h5:a", "output=in/parts/b.h5", "overwrite=true"]
    assert "never replaced" in refused(2, *words)

    Path("in/parts/b.h5").write_bytes(Path("in/parts/b.h5").read_bytes()[:-8])
    assert "truncated" in unreadable("in/a.h5:a")
    Path("in/parts/b.h5").unlink()
    assert "b.h5, which is missing" in unreadable("in/a.h5:a")
    refer(Path("in/a.h5"), "../b.h5")
    assert "outside the file's folder" in unreadable("in/a.h5:a")


def test_a_virtual_dataset_needs_its_source_array(unreadable):
    save("b.h5", other=IMAGE)
    save_virtual("a.h5", "b.h5")
    assert "source b.h5:a: no such array" in unreadable("a.h5")
    save_virtual("a.h5", ".")
    assert "nest over 8 deep" in unreadable("a.h5")
