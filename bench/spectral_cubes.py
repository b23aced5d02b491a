"""Cubes that repeat a small scene.

`spectral_cubes.py SCENE.h5 TILE` writes the file that the spectral timers take.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import Selection, Size, write_arrays
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]
# One for each axis, length x rank, with the weights multiplied in.
Factors = Sequence[Reals]

LARGE_SIZES = {"cuda": Size(2048, 2048), "cpu": Size(512, 512)}
INDIAN_PINES_SHAPE = (145, 145, 200)


def fold(factor: Reals, period: int) -> Reals:
    """Adds up the rows that meet the same row of the tile."""
    folded = np.zeros((period, *factor.shape[1:]))
    np.add.at(folded, np.arange(len(factor)) % period, factor)
    return folded


@dataclass(frozen=True)
class Cube:
    """The same as timers/cube.c builds."""

    scene: Reals
    size: Size
    bands: int

    def __str__(self) -> str:
        return f"{self.size}x{self.bands}"

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size.height, self.size.width, self.bands

    @property
    def entries(self) -> int:
        return self.size.height * self.size.width * self.bands

    @cached_property
    def tile(self) -> Reals:
        chosen = np.arange(self.bands) * self.scene.shape[2] // self.bands
        return np.ascontiguousarray(self.scene[:, :, chosen], np.float64)

    @cached_property
    def squared_norm(self) -> float:
        down, across = (fold(np.ones(self.shape[axis]), self.tile.shape[axis]) for axis in (0, 1))
        return float(down @ np.square(self.tile).sum(axis=2) @ across)

    def build(self, upload: Callable[[Any], Any]) -> Any:
        """All of it in float32, made where `upload` puts arrays."""
        rows, columns = (np.arange(self.shape[axis]) % self.tile.shape[axis] for axis in (0, 1))
        return upload(self.tile.astype(np.float32))[upload(rows[:, None]), upload(columns[None, :])]

    def last_pixels(self, count: int) -> Reals:
        pixels = self.size.height * self.size.width
        rows, columns = np.divmod(np.arange(max(pixels - count, 0), pixels), self.size.width)
        return np.asarray(self.tile[rows % self.tile.shape[0], columns % self.tile.shape[1]])

    def error(self, factors: Factors) -> float:
        """A model's relative error in float64. Repetition makes it as cheap as the tile's."""
        down, across, spectra = (np.asarray(factor, np.float64) for factor in factors)
        height, width, _ = self.tile.shape
        projected = (self.tile.reshape(-1, self.bands) @ spectra).reshape(height, width, -1)
        inner = np.einsum("ijr,ir,jr", projected, fold(down, height), fold(across, width))
        model = np.sum((down.T @ down) * (across.T @ across) * (spectra.T @ spectra))
        return float(np.sqrt(np.maximum(1 + (model - 2 * inner) / self.squared_norm, 0)))


def read_scene(path: Path) -> Cube:
    """The file's first dataset of three axes."""
    try:
        with h5py.File(path) as file:
            name = file.visititems(
                lambda name, item: name if getattr(item, "ndim", 0) == 3 else None
            )
            if not name:
                sys.exit(f"{path}: no dataset has three axes")
            scene = np.asarray(file[name], np.float32)
    except OSError as error:
        sys.exit(f"{path}: {error}")
    return Cube(scene, Size(scene.shape[1], scene.shape[0]), scene.shape[2])


def write_tile(cube: Cube, path: Path) -> Path:
    write_arrays(path, cube.scene.shape, cube.scene)
    return path


def large_cubes(selection: Selection, scene: Cube, device: str, bands: int) -> list[Cube]:
    return [Cube(scene.scene, size, bands) for size in selection.sizes or [LARGE_SIZES[device]]]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    write_tile(read_scene(Path(sys.argv[1])), Path(sys.argv[2]))
