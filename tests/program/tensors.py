"""Tensors with known answers, and NumPy's and SciPy's word on the results of `ntf` and `unmix`."""

from dataclasses import dataclass

import h5py
import numpy as np
from files import save
from scipy.optimize import linear_sum_assignment, nnls


@dataclass
class Output:
    summary: dict
    arrays: dict

    def __getitem__(self, name):
        return self.arrays[name]

    @property
    def error(self):
        return self.summary["error"]

    @property
    def factors(self):
        return [self[name] for name in sorted(self.arrays) if name.startswith("factor_")]

    @property
    def model(self):
        return compose(self.factors, self["weights"])


def load_arrays(path):
    with h5py.File(path) as file:
        return {name: file[name][()] for name in file if name != "job"}


def spectral_runner(run, task, key):
    """The function takes the data, more words, and keys. Arrays go to the file KEY.h5 first."""

    def solve(data, *words, ranks=None, output="x.h5", **keys):
        keys = {key: data, **keys}
        for name, value in keys.items():
            if isinstance(value, np.ndarray):
                save(f"{name}.h5", a=value)
                keys[name] = f"{name}.h5"
        pairs = [f"{name}={value}" for name, value in keys.items()]
        result = run(task, *pairs, *words, f"output={output}", "overwrite=true", ranks=ranks)
        return Output(result.summary, load_arrays(output))

    return solve


def compose(factors, weights=1):
    product = np.asarray(weights, float)
    for factor in factors:
        product = product[..., None, :] * factor if product.ndim else product * factor
    return product.sum(axis=-1)


def planted(shape, rank, seed=0):
    """Factors with many small entries, which makes the factorisation unique."""
    generator = np.random.default_rng(seed)
    factors = [generator.random((length, rank)) ** 3 for length in shape]
    return compose(factors), factors


def with_noise(tensor, level=0.05, seed=1):
    return tensor + level * tensor.std() * np.random.default_rng(seed).normal(size=tensor.shape)


def with_holes(tensor, part=0.2, seed=2):
    return np.where(np.random.default_rng(seed).random(tensor.shape) < part, np.nan, tensor)


def relative_error(tensor, model):
    present = ~np.isnan(tensor)
    return np.linalg.norm((tensor - model)[present]) / np.linalg.norm(tensor[present])


def cosines(found, true):
    return (found / np.linalg.norm(found, axis=0)).T @ (true / np.linalg.norm(true, axis=0))


def best_matches(similarity):
    return similarity[linear_sum_assignment(similarity, maximize=True)]


def congruence(found, true):
    """Of the worst component, once they are paired; 1 if the factors are the same."""
    return best_matches(np.prod(list(map(cosines, found, true)), axis=0)).min()


def coordinates(tensor, spectra, sum_to_one=False):
    """Each pixel's non-negative fit over the bands that it and the spectra have."""
    spectra = spectra.astype(float)

    def fit(pixel):
        used = ~np.isnan(pixel) & ~np.isnan(spectra).any(axis=1)
        if not used.any():
            return np.full(spectra.shape[1], np.nan)
        matrix, side = spectra[used], pixel[used]
        if sum_to_one:  # a heavy row stands in for the constraint
            weight = 1e6 * np.abs(matrix).max()
            matrix, side = np.vstack([matrix, weight + 0 * matrix[0]]), np.append(side, weight)
        return nnls(matrix, side)[0]

    return np.apply_along_axis(fit, -1, tensor.astype(float))


def assert_close(found, expected, tolerance=1e-4):
    """Relative to the largest value, with NaN in the same places."""
    assert found.shape == expected.shape
    scale = np.nanmax(np.abs(expected))
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale)


def material_spectra(bands=24, materials=3):
    return np.random.default_rng(3).random((bands, materials)) + 0.1


def mixed_scene(spectra, shape=(9, 11), pure=(), seed=4):
    """No pixel is near a material, except that material i is alone at `pure[i]`."""
    materials = spectra.shape[1]
    mixtures = np.random.default_rng(seed).dirichlet(np.ones(materials), shape)
    abundances = 0.8 * mixtures + 0.2 / materials
    for material, place in enumerate(pure):
        if place is not None:
            abundances[place] = np.eye(materials)[material]
    return abundances @ spectra.T
