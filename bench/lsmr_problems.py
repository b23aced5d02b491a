"""Matrices for timing LSMR's iterations.

At tall shapes their condition numbers are near 10. A few dozen iterations then come close enough to
the solution to be checked, but not so close that a solver stops.
"""

import numpy as np
from grid_systems import Array
from harness import Size
from scipy.sparse import csr_matrix, vstack
from smoothing_problems import smoothing
from sparse_problems import Matrix, SparseProblem

COLUMN_NORMS = (0.3, 1.0)
IMAGE_WEIGHTS = (1.0, 10.0)


def image(size: Size) -> SparseProblem:
    """The data and gradient rows of one channel."""
    generator = np.random.default_rng(0)
    width, height = size
    edges = [(height - 1, width), (height, width - 1)]
    weights = [generator.uniform(*IMAGE_WEIGHTS, shape) for shape in edges]
    data = generator.random((height, width))
    return smoothing(np.ones(data.shape, bool), np.ones(data.shape), data, weights)


def signed_values(generator: np.random.Generator, count: int) -> Array:
    return generator.uniform(-1, 1, count)


def with_scaled_columns(generator: np.random.Generator, matrix: Matrix) -> SparseProblem:
    rows, columns = matrix.shape
    squares = csr_matrix((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    norms = np.sqrt(squares.T @ np.ones(rows))
    scales = generator.uniform(*COLUMN_NORMS, columns) / np.where(norms > 0, norms, 1)
    matrix.data *= scales[matrix.indices]
    return SparseProblem(matrix, signed_values(generator, rows))


def random(size: Size, per_row: int) -> SparseProblem:
    """A row has one entry in each of `per_row` bands of columns, so that it needs no sorting."""
    generator = np.random.default_rng(0)
    columns, rows = size
    per_row = min(per_row, columns)
    band = columns // per_row
    indices = generator.integers(band, size=(rows, per_row), dtype=np.int32)
    indices += band * np.arange(per_row, dtype=np.int32)
    starts = per_row * np.arange(rows + 1, dtype=np.int32)
    arrays = signed_values(generator, indices.size), indices.ravel(), starts
    return with_scaled_columns(generator, csr_matrix(arrays, (rows, columns)))


def power_law(size: Size) -> SparseProblem:
    """Rows and columns have lengths with heavy tails. The first of each is dense."""
    generator = np.random.default_rng(0)
    columns, rows = size
    lengths = np.minimum(5 * (1 + generator.pareto(1.5, rows - 1)), columns).astype(np.int32)
    starts = np.insert(np.cumsum(lengths), 0, 0)
    entries = int(starts[-1])
    # Each entry is drawn from its own part of the distribution, which keeps its row sorted.
    place = np.arange(entries) - np.repeat(starts[:-1], lengths)
    quantile = (place + generator.random(entries)) / np.repeat(lengths, lengths)
    indices = np.minimum(columns * quantile**2, columns - 1).astype(np.int32)
    indices[starts[:-1]] = 0
    values = signed_values(generator, entries) / np.repeat(np.sqrt(lengths), lengths)
    sparse_rows = csr_matrix((values, indices, starts), (rows - 1, columns))
    sparse_rows.sum_duplicates()
    dense_row = csr_matrix(signed_values(generator, columns) / np.sqrt(columns))
    return with_scaled_columns(generator, vstack([dense_row, sparse_rows], "csr"))
