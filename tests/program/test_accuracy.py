"""The `image` task against SciPy's direct solve, and against answers that are known."""

import numpy as np
import pytest
from random_problems import SHAPES, VARIANTS, Draw, separate_weights_and_gradients
from systems import (
    SYSTEMS,
    exact,
    gradients_of,
    held_pixels,
    named_problem,
    one_frame,
    photograph,
    scribble_without_floor,
    solve,
    stack,
)


def assert_close(x, expected, tolerance, message=""):
    """NaN must match NaN."""
    np.testing.assert_allclose(x, expected, rtol=0, atol=tolerance, err_msg=message)


@pytest.mark.parametrize(("width", "height"), [(161, 119), (23, 401), (333, 7)])
def test_five_systems_match_scipy(run, device, width, height):
    problem = stack([named_problem(name, width, height) for name in SYSTEMS])
    result, x = solve(run, problem, device=device)
    assert result.summary["stop_reason"] == "converged"
    for name, ours, expected in zip(SYSTEMS, x, exact(problem)[0], strict=True):
        assert_close(ours, expected, 1e-6 * np.ptp(problem["data"]), name)


def test_planted_image_is_recovered_from_its_gradients_and_one_pixel(run, device):
    problem = stack([named_problem(name, 203, 131) for name in ("poisson", "wls", "random")])
    planted = problem.pop("data")
    del problem["data_weight"]
    data = np.full_like(planted, np.nan)
    data[:, 17, 101] = planted[:, 17, 101]
    _, x = solve(run, {**problem, **gradients_of(planted), "data": data}, device=device)
    assert_close(x, planted, 1e-6)


def test_gradients_alone_give_the_planted_image_less_its_mean(run, device):
    planted = one_frame(photograph(203, 131) / 255)
    result, x = solve(run, gradients_of(planted), device=device)
    assert_close(x, planted - planted.mean(axis=(1, 2), keepdims=True), 1e-9)
    assert result.summary["floating_regions"] == 1


@pytest.mark.parametrize("keep_data", [False, True])
def test_constant_survives_scribble_weights_without_their_floor(run, device, keep_data):
    problem = scribble_without_floor(321, 239)
    constant = np.broadcast_to([0.7, -3.0, 1.0], problem["data"].shape)
    _, x = solve(run, {**problem, "data": constant, "keep_data": keep_data}, device=device)
    assert_close(x, constant, 1e-9)


def check_against_scipy(run, device, problem):
    expected, floating = exact(problem)
    result, x = solve(run, problem, device=device)
    assert_close(x, expected, 1e-8 * np.nanmax(np.abs(expected)))
    assert result.summary["floating_regions"] == floating.max()
    if problem.get("keep_data"):
        held = held_pixels(problem)
        assert np.array_equal(x[held], problem["data"][held])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_random_stacks_of_each_shape(run, device, shape):
    check_against_scipy(run, device, separate_weights_and_gradients(Draw(shape)))


@pytest.mark.parametrize("variant", VARIANTS)
def test_random_stacks_of_each_kind(run, device, variant):
    check_against_scipy(run, device, variant(Draw((37, 21, 4))))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_in_every_shape_on_the_cpu(run, variant, shape):
    """Starting CUDA this many times would take half a minute."""
    check_against_scipy(run, "cpu", variant(Draw(shape)))
