"""What `unmix` finds, how it takes several scenes, and how it refuses a bad job."""

from pathlib import Path

import numpy as np
import pytest
from files import load, load_png, noise, save, save_png
from numpy.testing import assert_array_equal
from scipy.io import loadmat, mmwrite
from tensors import (
    assert_close,
    best_matches,
    coordinates,
    cosines,
    load_arrays,
    material_spectra,
    mixed_scene,
    relative_error,
    with_holes,
    with_noise,
)

SPECTRA = material_spectra()
PURE = [(0, 3), (4, 10), (8, 0)]
CLEAN = mixed_scene(SPECTRA, pure=PURE)
NOISY = with_noise(CLEAN, 0.3)


def places(arrays):
    return sorted(map(tuple, arrays["pure_pixels"]))


def test_samson(unmix, device, real_spectra):
    stored = loadmat(real_spectra / "Samson.mat")["V"]
    form = ["cube.reshape=[156,95,95]", "cube.order=F", "cube.axes=cyx"]
    found = unmix(stored, *form, materials=3, device=device)
    true = loadmat(real_spectra / "Samson_GT.mat")["M"]
    assert np.arccos(best_matches(cosines(found["spectra"], true))).mean() <= 0.08
    cube = stored.T.reshape(95, 95, 156, order="F")
    assert_close(found["abundances"][::9], coordinates(cube[::9], found["spectra"]))


@pytest.mark.parametrize("flaw", ["zero pixel", "zero border", "patchy band", "scattered gaps"])
def test_samson_with_flaws(unmix, device, real_spectra, flaw):
    cube = loadmat(real_spectra / "Samson.mat")["V"].T.reshape(95, 95, 156, order="F").copy()
    if flaw == "zero pixel":
        cube[0, 0] = 0
    elif flaw == "zero border":
        cube[:5] = 0
    elif flaw == "patchy band":
        cube[:, 10:, 50] = np.nan
    else:
        cube = with_holes(cube, 0.05)
    found = unmix(cube, materials=3, device=device)
    kept = ~np.isnan(found["spectra"]).any(axis=1)
    assert (~kept).nonzero()[0].tolist() == ([50] if flaw == "patchy band" else [])
    true = loadmat(real_spectra / "Samson_GT.mat")["M"]
    assert np.arccos(best_matches(cosines(found["spectra"][kept], true[kept]))).mean() <= 0.08
    assert found.error < 0.045


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_the_pure_pixels_are_found(unmix, device, precision):
    found = unmix(CLEAN, materials=3, device=device, precision=precision)
    assert places(found) == PURE
    assert_close(found["spectra"], CLEAN[tuple(found["pure_pixels"].T)].T, 1e-6)
    assert found.error < 1e-6
    assert (found.summary["method"], found.summary["materials"]) == ("nfindr", 3)
    assert (
        found["abundances"].dtype == found["spectra"].dtype == found["residual"].dtype == precision
    )


@pytest.mark.parametrize("sum_to_one", [False, True])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_abundances_are_exact(unmix, device, sum_to_one, missing):
    spectra, cube = material_spectra(materials=8), with_holes(NOISY, missing)
    found = unmix(cube, spectra=spectra, sum_to_one=sum_to_one, device=device)
    expected = coordinates(cube, spectra, sum_to_one)
    assert (expected == 0).any()
    assert found["abundances"].min() >= 0
    assert_close(found["abundances"], expected)
    assert_close(found["spectra"], spectra, 1e-6)
    model = found["abundances"].astype(float) @ spectra.T
    assert_close(found["residual"], np.sqrt(np.nanmean((cube - model) ** 2, axis=-1)))
    assert found.error == pytest.approx(relative_error(cube, model), rel=5e-5)
    assert "pure_pixels" not in found.arrays


def test_missing_pixels_and_bands_keep_their_places(unmix, device):
    mask, cube = np.zeros((9, 11), bool), CLEAN.copy()
    mask[2, 2:5], cube[2, 2:5] = True, 100
    cube[5, 5] = cube[..., 7] = np.nan
    found = unmix(cube, mask=mask, materials=3, device=device)
    cube[mask] = np.nan
    assert (places(found), found.summary["missing_pixels"]) == (PURE, 4)
    assert np.isnan(found["spectra"]).any(axis=1).nonzero()[0].tolist() == [7]
    assert_close(found["abundances"], coordinates(cube, found["spectra"]))
    assert_array_equal(np.isnan(found["residual"]), np.isnan(cube).all(axis=2))


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_a_scale_leaves_the_abundances(unmix, device, scale):
    plain, scaled = (unmix(NOISY * by, materials=3, device=device) for by in (1, scale))
    assert_close(scaled["abundances"], plain["abundances"])
    assert_close(scaled["spectra"] / scale, plain["spectra"])


@pytest.mark.parametrize("sum_to_one", [False, True])
@pytest.mark.parametrize(
    "cube",
    [0 * CLEAN, 0 * CLEAN + 7, CLEAN * (np.arange(24) % 3 > 0)],
    ids=["zeros", "constant", "zero bands"],
)
def test_degenerate_data_give_finite_results(unmix, device, cube, sum_to_one):
    found = unmix(cube, materials=4, sum_to_one=sum_to_one, device=device)
    assert all(np.isfinite(array).all() for array in found.arrays.values())
    assert found.error < 1e-5


def test_spectra_come_from_any_matrix(unmix):
    first = unmix(NOISY, materials=3, output="first.h5")
    mmwrite("m.mtx", first["spectra"].astype(float))
    save("t.h5", t=first["spectra"].T)
    for words in ("spectra=first.h5:/spectra", "spectra=m.mtx", "spectra=t.h5 spectra.axes=xy"):
        assert_close(unmix(NOISY, *words.split())["abundances"], first["abundances"])


def test_a_list_of_pixels(unmix):
    found = unmix(CLEAN.reshape(99, 24), materials=3)
    assert places(found) == [(11 * y + x,) for y, x in PURE]
    assert (found["abundances"].shape, found["residual"].shape) == ((99, 3), (99,))


def test_scenes_of_one_size_get_a_frame_axis(unmix, device):
    scenes = np.stack([mixed_scene(SPECTRA, seed=1), CLEAN, mixed_scene(SPECTRA, seed=2)])
    for index, scene in enumerate(scenes):
        save(f"s{index}.h5", a=scene)
    for cube in ("s?.h5", scenes):
        found = unmix(cube, materials=3, device=device)
        assert places(found) == [(1, *place) for place in PURE]
        assert_close(found["abundances"], coordinates(scenes, found["spectra"]))
    later = unmix("s?.h5", "cube.window.t=[1,3]", materials=3, device=device)
    assert places(later) == [(0, *place) for place in PURE]
    assert later["residual"].shape == (2, 9, 11)


@pytest.fixture
def scenes(run):
    """Three files of different sizes, none of which has all materials pure."""
    made = {
        "a": mixed_scene(SPECTRA, (5, 7), [(4, 6)]),
        "b": mixed_scene(SPECTRA, (2, 3), [None, (0, 1)]),
        "c": mixed_scene(SPECTRA, (6, 13), [None, None, (3, 0)]),
    }
    for name, scene in made.items():
        save(f"{name}.h5", a=scene)
    return made


SCENES = ("unmix", "cube=?.h5", "materials=3")


@pytest.mark.parametrize(("ranks", "memory"), [(None, "1GB"), (None, "4kB"), (3, "4kB")])
def test_scenes_of_different_sizes_share_their_spectra(run, scenes, device, ranks, memory):
    masks = {name: np.zeros(scene.shape[:2], np.uint8) for name, scene in scenes.items()}
    for name, mask in masks.items():
        mask[1, 2] = 255
        save_png(f"{name}.png", mask)
    words = [*SCENES, "mask=?.png", f"device={device}", "communicator=mpi"]
    summary = run(*words, f"tensor_memory={memory}", "output={name}_x.h5", ranks=ranks).summary
    assert (summary["frames"], summary["streamed_bytes"] > 0) == (3, memory == "4kB")
    for name, scene in scenes.items():
        found = load_arrays(f"{name}_x.h5")
        assert places(found) == [(0, 4, 6), (1, 0, 1), (2, 3, 0)]
        scene[masks[name] > 0] = np.nan
        assert_close(found["abundances"], coordinates(scene, found["spectra"]))


def test_each_scene_s_output_depends_on_all_scenes(run, refused, scenes):
    words = [*SCENES, "output={name}_x.h5"]
    run(*words)
    assert run(*words).summary["stop_reason"] == "already_done"
    before = load("b_x.h5", "abundances")
    Path("b_x.h5").unlink()
    summary = run(*words).summary
    assert (summary["frames"], summary["frames_already_done"]) == (1, 2)
    assert_array_equal(load("b_x.h5", "abundances"), before)
    save("c.h5", a=2 * scenes["c"])
    assert "a_x.h5: it exists, and is not the result" in refused(3, *words)


@pytest.mark.parametrize("ranks", [None, 4])
def test_pictures_show_the_abundances(run, scenes, ranks):
    run(*SCENES, "output={name}_x.h5")
    run(*SCENES, "output={name}.png", "device=cpu", ranks=ranks)
    for name in scenes:
        expected = 255 * load(f"{name}_x.h5", "abundances")
        assert np.abs(load_png(f"{name}.png") - expected).max() < 0.51


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("a.h5:cube", 2, "give materials"),
        ("a.h5:cube materials=3 spectra=a.h5:spectra", 2, "materials or spectra, not both"),
        ("a.h5:cube materials=0", 2, "materials must be a whole number from 1 to 512"),
        ("a.h5:cube spectra=a.h5:ones", 3, "a row for each of the cube's 24 bands"),
        ("a.h5:cube spectra=a.h5:spectra spectra.axes=xy", 3, "transposes it"),
        ("a.h5:infinite materials=3", 3, "cube[4, 5, 6] is infinite"),
        ("a.h5:cube materials=3 mask=a.h5:ones", 3, "nothing is left"),
        ("a.h5:ones materials=3 cube.axes=yx", 3, "no axis c"),
        ("[a.h5:cube,a.h5:small] materials=3", 2, "put {name} in the name"),
        ("[a.h5:cube,a.h5:few_bands] materials=3", 3, "must have the same bands"),
        ("[a.h5:cube,a.h5:small] materials=3 mask=a.h5:ones", 3, "is 9 x 11, but the pixels"),
        ("a.h5:cube materials=4 output=x.png", 2, "1 or 3 channels, not 4"),
    ],
)
def test_a_bad_job(refused, words, code, cause):
    infinite = CLEAN.copy()
    infinite[4, 5, 6] = -np.inf
    others = {"small": CLEAN[:4], "few_bands": noise(9, 11, 5), "ones": np.ones((9, 11))}
    save("a.h5", cube=CLEAN, infinite=infinite, spectra=SPECTRA, **others)
    output = [] if "output=" in words else ["output=x.h5"]
    assert cause in refused(code, "unmix", *f"cube={words}".split(), *output)
