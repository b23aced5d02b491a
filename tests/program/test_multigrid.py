"""`method: multigrid` against direct solves, in one process and on ranks that share each frame."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from files import attributes, load
from random_problems import SHAPES, VARIANTS, Draw, separate_weights_and_gradients
from systems import (
    PHOTOGRAPHS,
    SYSTEMS,
    cut_out,
    exact,
    gradients_of,
    held_pixels,
    named_problem,
    result_shape,
    scribble_without_floor,
    snake,
    solve,
    stack,
    with_island,
    write_job,
)

ERROR_BOUND = 1e-5
MAX_ITERATIONS = 25
EXTRA_ITERATIONS_ON_RANKS = 3
RANKS = [2, 3, 4, 7]


class Frames(NamedTuple):
    x: np.ndarray
    iterations: np.ndarray
    floating_regions: list


def multigrid(run, problem, *words, ranks=None):
    """Writes a file for each frame, since the summary only tells of the worst."""
    write_job(problem, method="multigrid", output="x{frame}.h5", overwrite=True)
    summary = run("run", "job.yaml", *words, ranks=ranks).summary
    assert (summary["method"], summary["stop_reason"]) == ("multigrid", "converged")
    assert summary["ranks"] == (ranks or 1)
    shape = result_shape(problem)
    paths = [Path(f"x{frame}.h5") for frame in range(shape[0])]
    facts = [attributes(path) for path in paths]
    x = np.reshape([load(path) for path in paths], shape)
    for path in paths:
        path.unlink()
    iterations = np.array([frame["iterations"] for frame in facts])
    return Frames(x, iterations, [frame["floating_regions"] for frame in facts])


def over_mpi(device):
    return f"device={device}", "communicator=mpi"


def cholesky(run, problem):
    """Much faster than SciPy, which test_accuracy.py holds it to."""
    return solve(run, problem, method="cholesky", device="cpu")[1]


def assert_within_bound(x, expected, scale):
    """NaN must match NaN."""
    assert np.array_equal(np.isnan(x), np.isnan(expected))
    error = np.nan_to_num(np.abs(x - expected)).max(axis=(1, 2))
    assert (error <= ERROR_BOUND * scale).all(), f"errors by frame and channel:\n{error}"


def assert_matches_scipy(frames, problem):
    """Each channel is held to its own size, which gradients can take far from the data's."""
    expected, floating = exact(problem)
    assert_within_bound(frames.x, expected, np.nan_to_num(np.abs(expected)).max(axis=(1, 2)))
    assert frames.floating_regions == list(floating.max(axis=1))
    if problem.get("keep_data"):
        held = held_pixels(problem)
        assert np.array_equal(frames.x[held], problem["data"][held])


def five_systems(width, height, photos=PHOTOGRAPHS):
    return stack([named_problem(name, width, height, p) for p in photos for name in SYSTEMS])


@pytest.mark.parametrize(
    "size", [(64, 48), (320, 240), (601, 515), (23, 1001), (1333, 7), (100000, 1)], ids=str
)
def test_five_systems_on_both_photographs(run, device, size):
    problem = five_systems(*size)
    frames = multigrid(run, problem, f"device={device}")
    assert_within_bound(frames.x, cholesky(run, problem), np.ptp(problem["data"]))
    assert frames.iterations.max() <= MAX_ITERATIONS, frames.iterations


@pytest.mark.parametrize(
    ("size", "photos"),
    [((300, 400), PHOTOGRAPHS[1:]), ((97, 61), PHOTOGRAPHS), ((1500, 3), PHOTOGRAPHS[:1])],
    ids=["many shared levels", "small", "more ranks than rows"],
)
def test_five_systems_on_any_number_of_ranks(run, device, size, photos):
    problem = five_systems(*size, photos)
    expected, scale = cholesky(run, problem), np.ptp(problem["data"])
    alone = multigrid(run, problem, *over_mpi(device), ranks=1)
    assert_within_bound(alone.x, expected, scale)
    for ranks in RANKS:
        shared = multigrid(run, problem, *over_mpi(device), ranks=ranks)
        assert_within_bound(shared.x, expected, scale)
        assert_within_bound(shared.x, alone.x, scale)
        extra = shared.iterations - alone.iterations
        assert extra.max() <= EXTRA_ITERATIONS_ON_RANKS, (ranks, alone.iterations, extra)


@pytest.mark.parametrize(("offset", "most_iterations"), [(-1e3, MAX_ITERATIONS), (1e6, 35)])
def test_an_offset_in_the_data_costs_no_accuracy(run, device, offset, most_iterations):
    """Near 1e6 the rounding of x itself slows the last steps."""
    problem = five_systems(320, 240)
    frames = multigrid(run, {**problem, "data": problem["data"] + offset}, f"device={device}")
    assert_within_bound(frames.x - offset, cholesky(run, problem), np.ptp(problem["data"]))
    assert frames.iterations.max() <= most_iterations, frames.iterations


def awkward_frames(width, height):
    wls, fill = (named_problem(name, width, height) for name in ("wls", "fill"))
    y, x = np.ogrid[:height, :width]
    disc = np.hypot(y / height - 0.5, x / width - 0.5) < 0.4
    quarters = (y < height // 2) ^ (x < width // 3)
    return stack(
        [
            with_island(wls, disc),
            with_island(wls, snake(width, height)),
            with_island(wls, (y % 9 < 4) & (x % 7 < 2)),
            {**wls, "data": np.full_like(wls["data"], np.nan)},
            cut_out(fill, quarters),
            cut_out(wls, np.broadcast_to(y % 2 == 0, disc.shape)),
            {**fill, "data": np.zeros_like(fill["data"])},
            # Channels that are done at once, or small enough to look so beside the others.
            {**fill, "data": fill["data"] * [1, 0, 1e-9]},
            {**wls, "data": wls["data"] * [0, 1, 1] + [0.5, 0, 0]},
        ]
    )


def with_gradients(problem):
    """Those of a picture at half strength, so that they disagree with the data."""
    _, height, width, _ = result_shape(problem)
    return {**problem, **gradients_of(named_problem("wls", width, height)["data"] / 2)}


def with_kept_data(problem):
    known = np.random.default_rng(0).random(problem["data_weight"].shape) < 0.3
    return {**problem, "data_weight": problem["data_weight"] * known, "keep_data": True}


def with_separate_weights(problem):
    factors = {"weight_x": [1, 30, 0], "weight_y": [1, 0.01, 1], "data_weight": [1, 5, 0.2]}
    return {**problem, **{key: problem[key] * factor for key, factor in factors.items()}}


@pytest.mark.parametrize("ranks", [None, 2, 7])
@pytest.mark.parametrize("change", [dict, with_gradients, with_kept_data, with_separate_weights])
def test_islands_cuts_and_unequal_channels(run, device, change, ranks):
    problem = change(awkward_frames(101, 84))
    frames = multigrid(
        run, problem, *(over_mpi(device) if ranks else [f"device={device}"]), ranks=ranks
    )
    assert_matches_scipy(frames, problem)
    assert frames.iterations.max() <= MAX_ITERATIONS, frames.iterations


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_random_stacks_of_each_shape(run, device, shape):
    problem = separate_weights_and_gradients(Draw(shape))
    assert_matches_scipy(multigrid(run, problem, f"device={device}"), problem)


@pytest.mark.parametrize(("shape", "ranks"), [((71, 53, 2), 3), ((3, 40, 4), 4)], ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_random_stacks_of_each_kind_on_ranks(run, device, variant, shape, ranks):
    problem = variant(Draw(shape))
    assert_matches_scipy(multigrid(run, problem, *over_mpi(device), ranks=ranks), problem)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_zero_right_hand_side_gives_zero_whatever_the_guess(run, device, ranks):
    problem = named_problem("fill", 97, 61)
    guess = np.concatenate([0 * problem["data"], problem["data"]])
    problem = {**problem, "data": np.zeros_like(guess), "guess": guess}
    frames = multigrid(run, problem, *over_mpi(device), ranks=ranks)
    assert frames.iterations[0] == 0
    assert not frames.x[0].any()
    assert np.abs(frames.x[1]).max() <= ERROR_BOUND


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_exact_guess_takes_no_iterations(run, device, ranks):
    """The island's answer, and so its guess, is NaN."""
    island = with_island(named_problem("wls", 97, 61), snake(97, 61))
    problem = stack([five_systems(97, 61, PHOTOGRAPHS[:1]), island])
    expected = cholesky(run, problem)
    frames = multigrid(run, {**problem, "guess": expected}, *over_mpi(device), ranks=ranks)
    assert_within_bound(frames.x, expected, 1)
    assert not frames.iterations.any(), frames.iterations


def test_a_guess_may_be_exact_in_one_channel_and_far_off_in_the_others(run, device):
    problem = five_systems(97, 61, PHOTOGRAPHS[:1])
    expected = cholesky(run, problem)
    guess = expected * [1, -100, np.nan]
    frames = multigrid(run, {**problem, "guess": guess}, f"device={device}")
    assert_within_bound(frames.x, expected, np.ptp(problem["data"]))


@pytest.mark.parametrize("ranks", [1, 3])
def test_running_out_of_iterations_is_said_and_marked(run, device, ranks):
    keys = {"method": "multigrid", "max_iterations": 2, "expect": 5, "ranks": ranks}
    result, x = solve(run, named_problem("fill", 161, 119), *over_mpi(device), **keys)
    assert result.summary["stop_reason"] == attributes()["stop_reason"] == "max_iterations"
    assert result.summary["iterations"] == 2
    assert result.summary["residual"] > 1e-8
    assert result.stderr.count("was not reached") == 1
    assert np.isfinite(x).all()


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("keep_data", [False, True])
def test_weights_too_weak_to_resolve_never_pass_for_converged(run, device, keep_data, ranks):
    problem = {**scribble_without_floor(161, 119), "keep_data": keep_data}
    noting_codes = ("sh", "-c", '"$@"; echo $? >>codes', "sh")
    keys = {"method": "multigrid", "ranks": ranks, "launcher": noting_codes}
    result, x = solve(run, problem, *over_mpi(device), **keys)
    converged = result.summary["stop_reason"] == "converged"
    assert Path("codes").read_text().split() == ["0" if converged else "5"] * ranks
    if converged:
        assert_within_bound(x, cholesky(run, problem), np.ptp(problem["data"]))
    else:
        assert "was not reached" in result.stderr


@pytest.mark.parametrize("ranks", RANKS)
def test_five_systems_on_each_link(run, link, ranks):
    problem = five_systems(47, 31, PHOTOGRAPHS[:1])
    alone, shared = multigrid(run, problem, link[0]), multigrid(run, problem, *link, ranks=ranks)
    assert_within_bound(shared.x, cholesky(run, problem), np.ptp(problem["data"]))
    assert (shared.iterations - alone.iterations).max() <= EXTRA_ITERATIONS_ON_RANKS


ONE_FRAME_CASES = {
    "shared levels": (named_problem("fill", 150, 200), 2),
    "island": (with_gradients(with_island(named_problem("wls", 30, 41), snake(30, 41))), 3),
    "kept data": (with_kept_data(named_problem("scribble", 61, 47)), 2),
    "more ranks than rows": (named_problem("wls", 90, 3), 4),
}


@pytest.mark.parametrize("case", ONE_FRAME_CASES)
def test_each_link_carries_a_shared_frame(run, link, case):
    """Few and small, since NCCL between ranks on one GPU takes many milliseconds a call."""
    problem, ranks = ONE_FRAME_CASES[case]
    frames = multigrid(run, problem, *link, ranks=ranks)
    assert_matches_scipy(frames, problem)
    assert frames.iterations.max() <= MAX_ITERATIONS
