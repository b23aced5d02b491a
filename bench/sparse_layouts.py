"""The ways in which people put the channels of an image into one sparse problem.

Each takes the matrix of one channel, with a column of b for every channel.
"""

from dataclasses import replace

import numpy as np
from grid_systems import Array
from numpy.typing import NDArray
from sparse_problems import SparseProblem


def planar(problem: SparseProblem) -> SparseProblem:
    """scipy.sparse.block_diag() would take several times as long."""
    block, channels = problem.matrix, problem.rhs.shape[1]
    rows, columns = block.shape
    channel = np.arange(channels, dtype=np.int32)[:, None]
    indices = block.indices + channel * np.int32(rows if block.format == "csc" else columns)
    starts = np.insert(block.indptr[1:] + channel * np.int32(block.nnz), 0, 0)
    arrays = np.tile(block.data, channels), indices.ravel(), starts
    matrix = type(block)(arrays, (channels * rows, channels * columns))
    return replace(problem, matrix=matrix, rhs=problem.rhs.T.ravel())


def with_rows(problem: SparseProblem, order: NDArray[np.int32]) -> SparseProblem:
    return SparseProblem(problem.matrix[order], problem.rhs[order])


def interleaved(problem: SparseProblem) -> SparseProblem:
    whole, channels = planar(problem), problem.rhs.shape[1]
    channel = np.arange(channels, dtype=np.int32)[:, None]
    whole.matrix.indices = (channels * problem.matrix.indices + channel).ravel()
    order = np.arange(len(whole.rhs), dtype=np.int32).reshape(channels, -1).T
    return with_rows(whole, order.ravel())


def shuffled(problem: SparseProblem) -> SparseProblem:
    whole = planar(problem)
    return with_rows(whole, np.random.default_rng(0).permutation(len(whole.rhs)).astype(np.int32))


def csc(problem: SparseProblem) -> SparseProblem:
    return planar(replace(problem, matrix=problem.matrix.tocsc()))


def normal(problem: SparseProblem) -> SparseProblem:
    return planar(problem.normal_equations())


LAYOUTS = {layout.__name__: layout for layout in (planar, interleaved, shuffled, csc, normal)}


def as_image(layout: str, x: Array, shape: tuple[int, ...]) -> Array:
    """The solution of a problem in this layout, as height x width x channels."""
    if LAYOUTS[layout] is interleaved:
        return x.reshape(shape)
    return x.reshape(shape[2], *shape[:2]).transpose(1, 2, 0)
