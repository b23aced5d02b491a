"""Sparse least-squares problems, and the file in which the timers get one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from grid_systems import Array
from harness import write_arrays

Matrix = Any  # SciPy's, stored by rows or by columns


@dataclass(frozen=True)
class SparseProblem:
    matrix: Matrix
    rhs: Array
    normal: bool = False  # the two are A'A and A'b

    def normal_equations(self) -> "SparseProblem":
        gram = self.matrix.T.tocsr() @ self.matrix
        gram.sort_indices()
        return SparseProblem(gram, self.matrix.T @ self.rhs, normal=True)

    def residual(self, x: Array) -> float:
        """|A'b - A'Ax| / |A'b|, of a problem that is not `normal`."""
        gradient = self.matrix.T @ (self.rhs - self.matrix @ x)
        return float(np.linalg.norm(gradient) / (np.linalg.norm(self.matrix.T @ self.rhs) or 1))

    def write(self, path: Path) -> Path:
        """timers/sparse_problem.h describes the format."""
        matrix = self.matrix
        header = [*matrix.shape, matrix.nnz, matrix.format == "csc", self.normal]
        pattern = (np.asarray(array, np.int32) for array in (matrix.indptr, matrix.indices))
        write_arrays(path, header, *pattern, matrix.data, self.rhs)
        return path
