"""How `ntf` reads tensors, writes its output, and refuses a bad job."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from files import attributes, load, load_png, noise, save, save_png
from numpy.testing import assert_array_equal
from tensors import assert_close, load_arrays

CUBE = noise(6, 7, 9, top=200)
JOB = ("ntf", "tensor=a.h5", "rank=2", "max_iterations=3")


@pytest.fixture
def assert_reads(ntf, device):
    """assert_reads(expected, array, *words): the array gives the fit of the expected values."""
    keys = {"rank": 2, "max_iterations": 2, "precision": "float64", "device": device}

    def check(expected, array, *words):
        found, plain = ntf(array, *words, **keys), ntf(np.asarray(expected, float), **keys)
        assert found.error == pytest.approx(plain.error, rel=1e-9)
        assert_close(found["features"], plain["features"], 1e-9)

    return check


def without(values, *nodata):
    return np.where(np.isin(values, nodata), np.nan, values)


@pytest.mark.parametrize("stored", ["u1", "u2", "i1", "i2", ">i2", "i4", "f4"])
def test_stored_values_are_converted(assert_reads, stored):
    values = (CUBE // 2).astype(int) - (0 if "u" in stored else 30)
    with h5py.File("a.h5", "w") as file:
        file["a"] = values.astype(stored)
        file["a"].attrs.update(scale_factor=0.5, add_offset=3.0, _FillValue=values[0, 0, 0])
    assert_reads(without(values, values[0, 0, 0]) * 0.5 + 3, "a.h5")


MANY_AXES = noise(2, 3, 2, 4, 5, 6, top=200)
LONG_FORMS = {
    "axes=cyx": (CUBE.transpose(2, 0, 1).astype("i2"), CUBE),
    "axes=cy": (CUBE[0].T, CUBE[0]),
    "axes=ytxc": (MANY_AXES[0, 0], MANY_AXES[0, 0].transpose(1, 0, 2, 3)),
    "window.y=[1,4] window.x=[2,7] bands=[8,0,3]": (CUBE, CUBE[1:4, 2:7, [8, 0, 3]]),
    "window.y=[1,5] bands=[2,3]": (CUBE[0], CUBE[0, 1:5, 2:4]),
    "window.t=[1,2]": (MANY_AXES[0, 0], MANY_AXES[0, 0, 1:]),
    "window.x=[1,4]": (MANY_AXES, MANY_AXES[..., 1:4, :]),
    "nodata=[5,6,7] scale=2": (CUBE, 2 * without(CUBE, 5, 6, 7)),
    "scale=0 offset=2": (CUBE, 0 * CUBE + 2),
    "reshape=[42,9]": (CUBE, CUBE.reshape(42, 9)),
    "reshape=[9,6,7] order=F axes=cyx": (CUBE.reshape(42, 9, order="F").T, CUBE),
    "reshape=[2,3,2,4,5,6]": (MANY_AXES.ravel(), MANY_AXES),
    "reshape=[2,3,2,4,5,6] order=F": (MANY_AXES.ravel("F"), MANY_AXES),
}


@pytest.mark.parametrize("form", LONG_FORMS)
def test_the_long_form(assert_reads, form):
    stored, expected = LONG_FORMS[form]
    save("a.h5", a=stored)
    assert_reads(expected, "a.h5", *(f"tensor.{word}" for word in form.split()))


def test_files_are_frames_even_if_their_types_and_scales_differ(assert_reads):
    frames = noise(3, 4, 5, 6, top=200)
    for index, frame in enumerate(frames):
        with h5py.File(f"f{index}.h5", "w") as file:
            file["a"] = frame
            file["a"].attrs["scale_factor"] = index + 1.0
    assert_reads(frames * np.arange(1, 4)[:, None, None, None], "f*.h5")


def test_pictures(assert_reads):
    samples = noise(6, 7, 4, top=65535)
    samples[2, 3, 3] = 0
    save_png("rgb.png", samples[..., :3])
    save_png("rgba.png", samples)
    for channel in range(3):
        save_png(f"grey{channel}.png", samples[..., channel])
    assert_reads(samples[..., :3], "rgb.png")
    assert_reads(np.where(samples[..., 3:] > 0, samples[..., :3], np.nan), "rgba.png")
    assert_reads(samples[..., 0], "grey0.png")
    assert_reads(samples[..., :3].transpose(2, 0, 1), "grey?.png")


@pytest.mark.parametrize(
    ("shape", "mask_shape"),
    [((9, 4), (9,)), ((3, 5, 6, 4), (5, 6)), ((3, 5, 6, 4), (3, 5, 6)), ((2, 2, 5, 6, 4), (5, 6))],
)
def test_a_mask_is_for_all_frames_or_for_each(assert_reads, shape, mask_shape):
    tensor, mask = noise(*shape), (noise(*mask_shape, seed=1) < 0.3) * -0.5
    save("a.h5", a=tensor)
    save("m.h5", m=mask)
    assert_reads(np.where(mask[..., None], np.nan, tensor), "a.h5", "mask=m.h5")


def test_a_mask_may_be_painted_in_colour(assert_reads):
    mask = np.zeros((6, 7, 3), np.uint8)
    mask[1, 2, 0] = mask[4, 5, 2] = 255
    save("a.h5", a=CUBE)
    save_png("m.png", mask)
    assert_reads(np.where(mask.any(axis=2)[..., None], np.nan, CUBE), "a.h5", "mask=m.png")


def test_the_output_has_the_summary_and_repeats_its_job(run):
    save("a.h5", a=CUBE)
    summary = run(*JOB[:2], "rank=[1,2]", "max_iterations=3", "output=x.h5").summary
    stored = attributes()
    assert {key: np.asarray(stored[key]).tolist() for key in summary} == summary
    assert (summary["task"], summary["stop_reason"]) == ("ntf", "max_iterations")
    with h5py.File("x.h5") as file:
        assert (file["features"].attrs["axes"], file["features"].dtype) == ("yxc", "float32")

    Path("again.yaml").write_bytes(load(name="job"))
    run("run", "again.yaml", "output=again.h5")
    for name, array in load_arrays("again.h5").items():
        assert_array_equal(array, load(name=name))


def test_a_fit_that_used_all_its_sweeps_is_done(run, refused):
    for name in ("f1.h5", "f2.h5"):
        save(name, a=CUBE)
    words = ["ntf", "tensor=f?.h5", *JOB[2:], "output=x.h5"]
    assert run(*words).summary["stop_reason"] == "max_iterations"
    assert run(*words, "tensor_memory=1 GiB").summary["stop_reason"] == "already_done"
    assert "not the result of this job" in refused(3, *words, "seed=1")
    save("f2.h5", a=CUBE + 1)
    assert "not the result of this job" in refused(3, *words)


def test_a_picture_shows_the_features(run):
    save("a.h5", a=CUBE)
    words = [*JOB[:2], "rank=3", "max_iterations=3"]
    run(*words, "output=x.h5")
    summary = run(*words, "output=x.png", "output_range=[0,255]").summary
    features = load(name="features")
    assert np.abs(load_png() - features.clip(0, 255)).max() <= 0.5
    assert summary["clipped_pixels"] == (features > 255.5).any(axis=2).sum()


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("a.h5:cube", 2, "'rank' is required"),
        ("a.h5:cube rank=0", 2, "rank must be a whole number from 1 to 512"),
        ("a.h5:cube rank=[2,-1]", 2, "rank must be"),
        ("a.h5:cube rank=1.5", 2, "rank must be"),
        ("a.h5:cube rank=513", 2, "rank must be"),
        (f"a.h5:cube rank=[{','.join(map(str, range(1, 66)))}]", 2, "65 ranks"),
        ("a.h5:cube rank=2 restarts=0", 2, "restarts must be a whole number > 0"),
        ("a.h5:cube rank=2 method=als", 2, "hals or mu"),
        ("a.h5:cube rank=2 tensor_memory=2GHz", 2, "such as 500MB"),
        ("a.h5:cube rank=2 fixed=-1", 2, "fixed needs a model"),
        ("a.h5:cube model=model.h5 fixed=3", 2, "no axis 3"),
        ("a.h5:cube model=model.h5 rank=3", 2, "has rank 2"),
        ("a.h5:cube model=model.h5 fixed=0", 3, "length 6 in the tensor, and 5 in the model"),
        ("a.h5:frames model=model.h5 fixed=0", 3, "axis 0 is fixed"),
        ("a.h5:cube model=a.h5", 3, "model: "),
        ("a.h5:cube model=absent.h5", 3, "no such file"),
        ("a.h5:cube model=model.h5 output=model.h5 overwrite=true", 2, "never replaced"),
        ("a.h5:line rank=2", 3, "a tensor has 2 to 8 axes, not 1"),
        ("a.h5:empty rank=2", 3, "it is empty"),
        ("a.h5:infinite rank=2", 3, "tensor[4, 5, 6] is infinite"),
        ("a.h5:cube rank=2 tensor.scale=1e40", 3, "use precision float64"),
        ("a.h5:cube rank=2 mask=a.h5:ones", 3, "nothing is left"),
        ("a.h5:cube rank=2 mask=a.h5:ones mask.window.y=[0,5]", 3, "is 5 x 7, but the pixels"),
        ("a.h5:huge rank=500", 4, "host memory"),
        ("a.h5:frames rank=2 output={frame}.h5", 2, "writes one file"),
        ("a.h5:cube rank=2 output=x.png output_range=[0,1]", 2, "1 or 3 channels, not 2"),
        ("a.h5:cube rank=3 output=x.png", 2, "output_range"),
        ("a.h5:frames rank=3 output=x.png output_range=[0,1]", 2, "one frame, not 2"),
        ("a.h5:ones rank=3 output=x.png output_range=[0,1]", 2, "no picture"),
    ],
)
def test_a_bad_job(refused, words, code, cause):
    infinite = CUBE.astype(float)
    infinite[4, 5, 6] = np.inf
    shapes = {"line": (5,), "empty": (0, 3, 4), "ones": (6, 7), "frames": (2, 6, 7, 9)}
    save("a.h5", cube=CUBE, infinite=infinite, **{k: np.ones(v) for k, v in shapes.items()})
    with h5py.File("a.h5", "a") as file:
        file.create_dataset("huge", (10**6, 10**6, 100), np.uint16, chunks=(1, 1, 100))
    factors = {f"factor_{axis}": noise(length, 2) for axis, length in enumerate((5, 7, 9))}
    save("model.h5", weights=[2.0, 1], **factors)
    output = [] if "output=" in words else ["output=x.h5"]
    assert cause in refused(code, "ntf", *f"tensor={words}".split(), *output)
