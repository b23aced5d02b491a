"""Problems for the `image` task, SciPy's answers to them, and a way to hand them to the program.

A problem is a dict of job keys. Its arrays all have the axes frame, y, x and channel; a frame or
channel axis of length 1 is shared, and is left out of the file.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
import yaml
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from grid_systems import (
    PHOTOGRAPHS,
    SYSTEMS,
    grid_system,
    guide_weights,
    photograph,
    scribble_weights,
)

__all__ = ["PHOTOGRAPHS", "SYSTEMS", "photograph"]


def one_frame(array):
    return np.atleast_3d(array)[np.newaxis]


def named_problem(name, width, height, photo=""):
    system = grid_system(name, width, height, photo)
    return {key: one_frame(array) for key, array in vars(system).items()}


def scribble_without_floor(width, height):
    weight_x, weight_y = map(one_frame, scribble_weights(photograph(width, height) / 255, floor=0))
    assert weight_x.min() < 1e-100
    return {**named_problem("scribble", width, height), "weight_x": weight_x, "weight_y": weight_y}


def gradients_of(image):
    return {"gradient_x": np.diff(image, axis=2), "gradient_y": np.diff(image, axis=1)}


def cut_out(problem, inside):
    """Zeroes the weights between the pixels of a mask and the rest."""
    return {
        **problem,
        "weight_x": problem["weight_x"] * one_frame(~np.diff(inside, axis=1)),
        "weight_y": problem["weight_y"] * one_frame(~np.diff(inside, axis=0)),
    }


def with_island(problem, inside):
    data = np.where(one_frame(inside), np.nan, problem["data"])
    return {**cut_out(problem, inside), "data": data}


def snake(width, height):
    """A mask that winds from top to bottom and back, and so through every rank many times."""
    y, x = np.ogrid[:height, :width]
    return (x % 8 < 4) | np.where(x % 16 < 8, y == height - 1, y == 0)


def stack(problems):
    return {key: np.concatenate([problem[key] for problem in problems]) for key in problems[0]}


def result_shape(problem):
    shapes = {key: value.shape for key, value in problem.items() if isinstance(value, np.ndarray)}
    channels = max(shape[3] for key, shape in shapes.items() if key != "guide")
    return (*map(int, np.max(list(shapes.values()), axis=0)[:3]), channels)


def store(file, key, array):
    shared = tuple(axis for axis in (0, 3) if array.shape[axis] == 1)
    file[key] = array.squeeze(shared)
    axes = "".join(letter for axis, letter in enumerate("tyxc") if axis not in shared)
    return {"file": file.filename, "name": f"/{key}", "axes": axes}


def write_job(problem, **keys):
    job = {"task": "image", "output": "x.h5", "precision": "float64", **keys}
    with h5py.File("problem.h5", "w") as file:
        for key, value in problem.items():
            job[key] = store(file, key, value) if isinstance(value, np.ndarray) else value
    Path("job.yaml").write_text(yaml.safe_dump(job))


def solve(run, problem, *words, expect=0, ranks=None, launcher=(), **keys):
    """Runs the program, and returns what `run` does and the result, with all four axes."""
    write_job(problem, **keys)
    Path("x.h5").unlink(missing_ok=True)
    result = run("run", "job.yaml", *words, expect=expect, ranks=ranks, launcher=launcher)
    if not Path("x.h5").exists():
        return result, None
    with h5py.File("x.h5") as file:
        return result, file["x"][...].reshape(result_shape(problem))


def frame_of(array, frame):
    return array[frame % len(array)]


def plane(problem, key, default, frame, channel, shape):
    """One channel of one frame of an input, flattened."""
    value = problem.get(key, default)
    if isinstance(value, np.ndarray):
        value = frame_of(value, frame)[: shape[0], : shape[1], channel % value.shape[3]]
    return np.broadcast_to(np.asarray(value, np.float64), shape).ravel()


def weights_of_guide(problem, frame):
    guide = frame_of(problem["guide"], frame)
    guide = guide / (np.iinfo(guide.dtype).max if guide.dtype.kind == "u" else np.float64([1]))
    formula = {key: problem[key] for key in ("alpha", "epsilon") if key in problem}
    weight_x, weight_y = guide_weights(guide if guide.shape[2] == 3 else guide[..., 0], **formula)
    return {"weight_x": one_frame(weight_x), "weight_y": one_frame(weight_y)}


def edge_values(problem, prefix, default, frame, channel, shape):
    """The x edges' values and then the y edges', in the order of difference_matrix()."""
    height, width = shape
    along_x = plane(problem, f"{prefix}_x", default, frame, channel, (height, width - 1))
    along_y = plane(problem, f"{prefix}_y", default, frame, channel, (height - 1, width))
    return np.concatenate([along_x, along_y])


def difference_matrix(shape):
    pixel = np.arange(shape[0] * shape[1]).reshape(shape)
    identity = sparse.identity(pixel.size, format="csr")
    starts = np.concatenate([pixel[:, :-1].ravel(), pixel[:-1].ravel()])
    ends = np.concatenate([pixel[:, 1:].ravel(), pixel[1:].ravel()])
    return identity[ends] - identity[starts]


def least_squares(matrix, weights, targets, x, free):
    """Minimises over x[free]. Refining on the terms themselves restores what A'A rounds away."""
    columns = matrix[:, free]
    factor = splu((columns.T @ sparse.diags(weights) @ columns).tocsc())
    for _ in range(4):
        x[free] += factor.solve(columns.T @ (weights * (targets - matrix @ x)))


def held_pixels(problem):
    """The pixels that `keep_data` holds: only an array's zeros release one, not the number 0."""
    weight = problem.get("data_weight")
    released = weight == 0 if isinstance(weight, np.ndarray) else False
    return ~(np.isnan(problem["data"]) | released)


def solve_channel(problem, frame, channel, shape):
    """Returns the answer and the number of floating regions."""
    data = plane(problem, "data", np.nan, frame, channel, shape)
    mass = np.where(np.isnan(data), 0, plane(problem, "data_weight", 1, frame, channel, shape))
    weights = problem.get("smoothness", 1) * edge_values(
        problem, "weight", 1, frame, channel, shape
    )
    gradients = edge_values(problem, "gradient", 0, frame, channel, shape)
    differences = difference_matrix(shape)

    links = differences[np.flatnonzero(weights)]
    _, region = connected_components(links.T @ links, directed=False)
    free = plane(problem, "held", False, frame, channel, shape) == 0
    floats = np.bincount(region, mass + ~free) == 0
    free[np.unique(region, return_index=True)[1][floats]] = False

    x = np.nan_to_num(data)
    if free.any():
        matrix = sparse.vstack([sparse.identity(x.size), differences], format="csr")
        least_squares(matrix, np.r_[mass, weights], np.r_[x, gradients], x, np.flatnonzero(free))
    has_gradients = any(np.ndim(v) or v for k, v in problem.items() if k.startswith("gradient"))
    mean = np.bincount(region, x) / np.bincount(region) if has_gradients else np.nan
    return (x - np.where(floats, mean, 0)[region]).reshape(shape), int(floats.sum())


def exact(problem):
    """SciPy's answer, and the number of floating regions in each frame and channel."""
    frames, height, width, channels = result_shape(problem)
    x = np.empty((frames, height, width, channels))
    floating = np.empty((frames, channels), int)
    if problem.get("keep_data"):
        problem = {**problem, "held": held_pixels(problem)}
    for frame, channel in np.ndindex(frames, channels):
        weights = weights_of_guide(problem, frame) if "guide" in problem else {}
        answer = solve_channel({**problem, **weights}, frame, channel, (height, width))
        x[frame, ..., channel], floating[frame, channel] = answer
    return x, floating
