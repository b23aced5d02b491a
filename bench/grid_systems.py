"""Five grid systems made from photographs, for the benchmarks and the tests."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[np.float64]
Edges = tuple[Array, Array]

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
PHOTOGRAPHS = ["coffee.png", "astronaut.png"]
ALL = slice(None)
ALPHA, EPSILON = 1.2, 1e-4


@dataclass(frozen=True)
class GridSystem:
    """The arrays of the `image` task, by the names of its keys. Channels share the weights."""

    weight_x: Array
    weight_y: Array
    data_weight: Array
    data: Array

    def residual(self, x: Array, rows: slice = ALL) -> float:
        """|A'b - A'Ax| / |A'b| in the worst channel, from differences so that no weight is lost."""

        def of_channel(channel: int) -> float:
            plane = np.ascontiguousarray(x[..., channel])
            rhs = self.data_weight * self.data[..., channel]
            residual = rhs - self.data_weight * plane
            flow = self.weight_x * np.diff(plane, axis=1)
            residual[:, :-1] += flow
            residual[:, 1:] -= flow
            flow = self.weight_y * np.diff(plane, axis=0)
            residual[:-1] += flow
            residual[1:] -= flow
            return float(np.linalg.norm(residual[rows]) / (np.linalg.norm(rhs[rows]) or 1))

        with ThreadPoolExecutor() as pool:
            return float(np.max(list(pool.map(of_channel, range(x.shape[2])))))


def photograph(width: int, height: int, name: str = "") -> NDArray[np.uint8]:
    """A bundled photograph, shrunk or mirror-tiled to this size. The size picks one by default."""
    name = name or PHOTOGRAPHS[width * height > 1920 * 1080]
    with Image.open(CONFIGS / name) as file:
        size = min(width, file.width), min(height, file.height)
        pixels = np.asarray(file.convert("RGB").resize(size, Image.Resampling.LANCZOS))
    return np.pad(pixels, [(0, height - size[1]), (0, width - size[0]), (0, 0)], mode="symmetric")


def over_edges(weigh: Callable[[Array], Array], image: Array) -> Edges:
    """Applies `weigh` to the differences along x and along y."""
    return weigh(np.diff(image, axis=1)), weigh(np.diff(image, axis=0))


def log_luminance(guide: Array) -> Array:
    luminance = guide @ np.array([0.299, 0.587, 0.114]) if guide.ndim == 3 else guide
    return np.log(luminance + 1e-4)


def step_weight(step: Array, alpha: float = ALPHA, epsilon: float = EPSILON) -> Array:
    return 1 / (np.abs(step) ** alpha + epsilon)


def guide_weights(guide: Array, alpha: float = ALPHA, epsilon: float = EPSILON) -> Edges:
    return over_edges(lambda step: step_weight(step, alpha, epsilon), log_luminance(guide))


def scribble_weights(photo: Array, floor: float = 1e-8) -> Edges:
    return over_edges(lambda step: np.exp(-np.sum(step**2, axis=2) / 0.0018) + floor, photo)


def scattered(photo: Array, fraction: float) -> Array:
    """1 on a random fraction of the pixels, and on at least one; 0 elsewhere."""
    draw = np.random.default_rng(0).random(photo.shape[:2])
    return np.where(draw <= max(fraction, draw.min()), 1.0, 0.0)


def everywhere(photo: Array, value: float) -> Array:
    return np.full(photo.shape[:2], value)


def poisson(photo: Array) -> GridSystem:
    return GridSystem(*over_edges(np.ones_like, photo[..., 0]), everywhere(photo, 1e-4), photo)


def wls(photo: Array) -> GridSystem:
    return GridSystem(*guide_weights(photo), everywhere(photo, 1.0), photo)


def fill(photo: Array) -> GridSystem:
    return GridSystem(*guide_weights(photo), 100 * scattered(photo, 0.01), photo)


def scribble(photo: Array) -> GridSystem:
    return GridSystem(*scribble_weights(photo), scattered(photo, 0.005), photo)


def random(photo: Array) -> GridSystem:
    generator = np.random.default_rng(0)
    weights = over_edges(lambda step: 10 ** generator.uniform(0, 8, step.shape), photo[..., 0])
    return GridSystem(*weights, everywhere(photo, 1.0), photo)


SYSTEMS = {system.__name__: system for system in (poisson, wls, fill, scribble, random)}


def grid_system(name: str, width: int, height: int, photo: str = "") -> GridSystem:
    return SYSTEMS[name](photograph(width, height, photo) / 255.0)
