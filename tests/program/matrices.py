"""Matrices for the `lsq` task: their files, NumPy's answers, and a way to run the program."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from files import load
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from scipy import io, sparse

LSQ = ("lsq", "output=x.h5")


def random_matrix(rows, columns, density=0.3, seed=0):
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(rows, columns))
    return sparse.csr_matrix(values * (generator.random(values.shape) < density))


def as_dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def untidy(matrix, seed=0):
    """The same CSR or CSC matrix, with every entry in two halves, stored zeros, and no order."""
    generator = np.random.default_rng(seed)
    lines = len(matrix.indptr) - 1
    span = matrix.shape[matrix.format == "csr"]
    line = np.repeat(np.arange(lines), np.diff(matrix.indptr))
    line = np.r_[line, line, generator.integers(0, lines, lines)]
    indices = np.r_[matrix.indices, matrix.indices, generator.integers(0, span, lines)]
    data = np.r_[matrix.data / 2, matrix.data / 2, np.zeros(lines)]
    order = np.lexsort((generator.random(len(line)), line))
    starts = np.searchsorted(line[order], np.arange(lines + 1))
    return type(matrix)((data[order], indices[order], starts), matrix.shape)


def store_group(group, matrix, index_type=None, value_type=None, **options):
    group.create_dataset("data", data=matrix.data, dtype=value_type, **options)
    group.create_dataset("indices", data=matrix.indices, dtype=index_type, **options)
    group.create_dataset("indptr", data=matrix.indptr, dtype=index_type, **options)
    group.attrs["shape"] = matrix.shape
    if matrix.format == "csc":
        group.attrs["encoding-type"] = "csc_matrix"


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            if sparse.issparse(array):
                store_group(file.create_group(name), array)
            else:
                file[name] = array


def store_matlab_variable(file, name, array):
    is_logical = array.dtype == bool
    stored_type = np.uint8 if is_logical else array.dtype
    if sparse.issparse(array):
        array = array.tocsc()
        variable = file.create_group(name)
        variable.attrs["MATLAB_sparse"] = np.uint64(array.shape[0])
        variable["jc"] = array.indptr.astype(np.uint64)
        if array.nnz:
            variable["ir"] = array.indices.astype(np.uint64)
            variable["data"] = array.data.astype(stored_type)
    else:
        variable = file.create_dataset(name, data=np.atleast_2d(array.T), dtype=stored_type)
    variable.attrs["MATLAB_class"] = np.bytes_("logical" if is_logical else "double")


def save_matlab(path, **arrays):
    """As `save -v7.3` does it. A vector becomes a column."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            store_matlab_variable(file, name, array)
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_market(path, array, **options):
    io.mmwrite(path, array[:, None] if array.ndim == 1 else array, precision=17, **options)


def least_squares(matrix, rhs, damping=0, guess=None):
    """By a dense SVD: the minimiser that is nearest the guess."""
    matrix = as_dense(matrix).astype(float)
    columns = matrix.shape[1]
    origin = np.zeros((columns, *rhs.shape[1:]))
    start = origin if guess is None else guess
    stacked, target = np.vstack([matrix, damping * np.eye(columns)]), np.concatenate([rhs, origin])
    return start + np.linalg.lstsq(stacked, target - stacked @ start, rcond=1e-12)[0]


def assert_near(x, expected, limit=1e-6):
    assert x.shape == expected.shape
    assert np.linalg.norm(x - expected) <= limit * np.linalg.norm(expected) + 1e-12


def solve_files(run, *words, **options):
    """Returns the summary and the result."""
    Path("x.h5").unlink(missing_ok=True)
    return run(*LSQ, *words, **options).summary, load()


def solve(run, matrix, rhs, *words, guess=None, **options):
    """The same for arrays."""
    arrays = {"matrix": matrix, "rhs": rhs} | ({} if guess is None else {"guess": guess})
    save_hdf5("a.h5", **arrays)
    return solve_files(run, *(f"{key}=a.h5:{key}" for key in arrays), *words, **options)


def check_least_squares(run, problem, *words, ranks=None):
    """`problem` holds the arguments of least_squares(), in their order."""
    matrix, rhs, damping, guess = problem.values()
    summary, x = solve(run, matrix, rhs, f"damping={damping}", *words, guess=guess, ranks=ranks)
    assert_near(x, least_squares(**problem))
    assert summary["residual_norm"] == pytest.approx(np.linalg.norm(matrix @ x - rhs), abs=1e-9)


def check_normal_equations(run, problem, triangle, *words, ranks=None):
    matrix, rhs, damping, guess = problem.values()
    product = triangle(matrix.T @ matrix).asformat(matrix.format)
    words = "normal=true", f"damping={damping}", *words
    _, x = solve(run, product, matrix.T @ rhs, *words, guess=guess, ranks=ranks)
    assert_near(x, least_squares(**problem), 1e-5)


triangles = st.sampled_from([sparse.csr_matrix, sparse.tril, sparse.triu])


def seeded(examples):
    checks = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    options = {"deadline": None, "database": None, "suppress_health_check": checks}
    return settings(max_examples=examples, derandomize=True, **options)
