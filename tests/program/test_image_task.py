"""The keys of `image`, and stacks of frames. test_accuracy.py tests the solver itself."""

import re

import h5py
import numpy as np
import pytest
from files import attributes, load, noise, save, save_png
from numpy.testing import assert_allclose, assert_array_equal


def words_for(keys):
    """Saves the arrays among the values."""
    arrays = {key: value for key, value in keys.items() if isinstance(value, np.ndarray)}
    save("in.h5", **arrays)
    values = keys | {key: f"in.h5:{key}" for key in arrays}
    return ["image", "output=x.h5", *(f"{key}={value}" for key, value in values.items())]


@pytest.fixture
def solve(run):
    def solve_keys(**keys):
        run(*words_for(keys), "overwrite=true")
        return load()

    return solve_keys


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (4, 5, 1), (4, 5, 3), (1, 4, 5, 6)])
def test_the_result_has_the_axes_of_the_data(solve, device, shape):
    x = solve(data=np.full(shape, 3.0), device=device)
    assert x.shape == shape
    assert_allclose(x, 3)


def test_each_number_reaches_its_term(solve):
    # Two pixels at 0 and 1, whose difference s minimises d (s - 1)^2 / 2 + w (s - g)^2.
    d, w, g = 3, 5 * 0.5, 7
    step = (d / 2 + w * g) / (d / 2 + w)
    shared = {"data_weight": d, "smoothness": 0.5}
    across = solve(data=np.array([[0.0, 1]]), weight_x=5, gradient_x=g, weight_y=9, **shared)
    down = solve(data=np.array([[0.0], [1]]), weight_y=5, gradient_y=g, weight_x=9, **shared)
    assert np.ptp(across) == pytest.approx(step)
    assert_allclose(down.T, across)


def test_a_row_takes_weights_with_no_rows(solve):
    data = noise(1, 5)
    assert_allclose(solve(data=data, weight_y=noise(0, 5)), solve(data=data))


def test_precision_sets_only_what_is_stored(solve):
    data = noise(6, 7).astype(np.float32)
    wide, narrow = solve(data=data), solve(data=data, precision="float32")
    assert (wide.dtype, narrow.dtype) == (np.float64, np.float32)
    assert_array_equal(narrow, wide.astype(np.float32))


@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 3), (2, 5, 6, 3)])
@pytest.mark.parametrize("padded", [False, True])
def test_without_data_the_gradients_give_the_shape(solve, shape, padded):
    planted, y = noise(*shape), len(shape) // 4
    padding = {"append": 0} if padded else {}
    gx, gy = np.diff(planted, axis=y + 1, **padding), np.diff(planted, axis=y, **padding)
    x = solve(gradient_x=gx, gradient_y=gy)
    assert_allclose(x, planted - planted.mean(axis=(y, y + 1), keepdims=True), atol=1e-12)
    assert attributes()["floating_regions"] == 1


def test_one_gradient_alone_lies_between_the_pixels(solve):
    assert_allclose(solve(gradient_x=np.array([[1.0, 1]])), [[-1, 0, 1]], atol=1e-14)


def test_a_stack_equals_its_frames_solved_alone(solve, device):
    data, weight_x = noise(5, 6, 7, 3), noise(5, 6, 6, seed=1)
    data[2, :3] = np.nan
    shared = {"weight_y": noise(5, 7), "gradient_x": noise(6, 6, 3), "device": device}
    stack = solve(data=data, weight_x=weight_x, **shared)
    assert attributes()["frames"] == 5
    for t in range(5):
        assert_array_equal(stack[t], solve(data=data[t], weight_x=weight_x[t], **shared))


def test_shared_data_and_its_alpha_meet_a_stack_of_weights(solve):
    picture, weights = noise(4, 5, 2, top=255), noise(3, 4, 5, 1)
    save_png("a.png", picture)
    stack = solve(data="a.png", data_weight=weights)
    assert_array_equal(load(name="alpha"), [picture[..., 1]] * 3)
    assert_array_equal(stack, [solve(data="a.png", data_weight=frame) for frame in weights])


def test_a_guide_from_the_datas_file_may_be_another_part_of_it(solve):
    picture = noise(8, 5, 3, top=255)
    save_png("a.png", picture)
    top, bottom = (f"{{file: a.png, window: {{y: [{y}, {y + 4}]}}}}" for y in (0, 4))
    assert_array_equal(solve(data=top, guide=top), solve(data=picture[:4], guide=picture[:4]))
    assert_array_equal(solve(data=top, guide=bottom), solve(data=picture[:4], guide=picture[4:]))


def spoiled(value, *shape):
    array = np.ones(shape)
    array[..., 2, 1] = value
    return array


DATA = noise(4, 5)


@pytest.mark.parametrize(
    ("keys", "code", "cause"),
    [
        ({"weight_x": -1}, 2, "weight_x must be a number >= 0 or an array, not '-1'"),
        ({"data_weight": "nan"}, 2, "data_weight must be"),
        ({"weight_x": spoiled(-1, 4, 4)}, 3, "weight_x is negative at row 2, column 1"),
        ({"weight_y": spoiled(np.nan, 3, 5)}, 3, "weight_y is NaN at row 2, column 1"),
        ({"data": spoiled(np.inf, 4, 5)}, 3, "data is infinite at row 2, column 1"),
        ({"weight_x": noise(5, 4)}, 3, "weight_x has the shape 5x4"),
        ({"guide": noise(4, 5, 2)}, 3, "guide has the shape 4x5x2"),
        ({"guess": noise(4, 4)}, 3, "guess has the shape 4x4"),
        ({"guide": DATA, "weight_y": 1}, 2, "give weight_y or guide, not both"),
        ({"data": "null", "gradient_x": DATA, "data_weight": 1}, 2, "data_weight needs data"),
        ({"data": "null", "gradient_x": 1}, 2, "nothing gives the image's shape"),
        ({"data": noise(3, 4, 5, 1), "guide": noise(2, 4, 5, 1)}, 3, "guide has 2 frames, but"),
        ({"method": "jacobi"}, 2, "method must be auto, cholesky or multigrid"),
    ],
)
def test_a_bad_problem_is_refused(refused, keys, code, cause):
    assert cause in refused(code, *words_for({"data": DATA} | keys))


def test_a_bad_frame_is_named_with_its_file(refused):
    for t in range(4):
        save(f"w{t}.h5", w=spoiled(-1 if t == 2 else 1, 4, 5))
    message = refused(3, *words_for({"data": DATA, "weight_x": "w*.h5"}))
    assert re.search(r"weight_x is negative .*frame 2: .*/w2\.h5", message)


def test_a_problem_too_large_states_the_bytes_before_reading(refused, device):
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("a", (40_000, 40_000, 300), "f8", chunks=(64, 64, 1))
    words = ["data=huge.h5", "data.axes=yxc", f"device={device}", "output=x.h5"]
    message = refused(4, "image", *words)
    assert "available" in message
    assert len(re.findall(r"\d{7,}", message)) >= 2
