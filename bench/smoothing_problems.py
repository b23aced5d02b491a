"""Smoothing on a grid, a masked grid or a volume, written as a sparse A and a b."""

from collections.abc import Sequence

import numpy as np
from grid_systems import Array, GridSystem, grid_system, log_luminance, photograph, step_weight
from harness import Size
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sparse_problems import SparseProblem


def smoothing(
    inside: NDArray[np.bool_], data_weight: Array, data: Array, weights: Sequence[Array]
) -> SparseProblem:
    """A row sqrt(d) for each point inside, then a row ±sqrt(w) for each edge between two of them.

    `weights` has an array for each axis. If `data` has channels, b has a column for each.
    """
    numbers = np.cumsum(inside, dtype=np.int32).reshape(inside.shape) - 1
    roots = np.sqrt(data_weight[inside])
    points = len(roots)
    indices, values = [np.arange(points, dtype=np.int32)], [roots]
    for axis, weight in enumerate(weights):
        before, after = ((*[slice(None)] * axis, part) for part in (slice(-1), slice(1, None)))
        kept = inside[before] & inside[after]
        root = np.sqrt(weight[kept])
        indices.append(np.column_stack([numbers[before][kept], numbers[after][kept]]).ravel())
        values.append(np.column_stack([-root, root]).ravel())
    entries = sum(map(len, indices))
    starts = np.concatenate([indices[0], np.arange(points, entries + 1, 2, dtype=np.int32)])
    matrix = csr_matrix(
        (np.concatenate(values), np.concatenate(indices), starts), (len(starts) - 1, points)
    )
    rhs = np.zeros((matrix.shape[0], *data.shape[inside.ndim :]))
    rhs[:points] = (data[inside].T * roots).T
    return SparseProblem(matrix, rhs)


def on_grid(
    system: GridSystem, data: Array, inside: NDArray[np.bool_] | None = None
) -> SparseProblem:
    inside = np.ones(system.data_weight.shape, bool) if inside is None else inside
    return smoothing(inside, system.data_weight, data, [system.weight_y, system.weight_x])


def disc(size: Size) -> SparseProblem:
    """One channel of wls, on the largest disc that fits."""
    system = grid_system("wls", *size)
    y, x = (np.arange(length) - (length - 1) / 2 for length in (size.height, size.width))
    return on_grid(system, system.data[..., 1], y[:, None] ** 2 + x**2 <= (min(size) / 2) ** 2)


def volume(side: int) -> SparseProblem:
    """wls on a cube, whose slices are a window that slides diagonally over a photograph."""
    plane = log_luminance(photograph(2 * side, 2 * side) / 255.0)
    guide = np.stack([plane[z : z + side, z : z + side] for z in range(side)])
    weights = [step_weight(np.diff(guide, axis=axis)) for axis in range(guide.ndim)]
    return smoothing(np.ones(guide.shape, bool), np.ones(guide.shape), np.exp(guide), weights)
