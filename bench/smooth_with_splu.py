"""The peer of the whole command: smooth_with_splu.py PHOTO.png OUTPUT.h5"""

import sys

import h5py
import numpy as np
from grid_systems import guide_weights
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import splu


def main(photo: str, output: str) -> None:
    data = np.asarray(Image.open(photo), np.float64)
    height, width, channels = data.shape
    weight_x, weight_y = guide_weights(data / 255)
    pixels = height * width
    right = np.pad(weight_x, [(0, 0), (0, 1)]).ravel()[:-1]
    edges = sparse.diags(right, 1, (pixels, pixels))
    edges += sparse.diags(weight_y.ravel(), width, (pixels, pixels))
    edges += edges.T
    matrix = sparse.diags(1 + edges @ np.ones(pixels)) - edges
    # These are SuperLU's fastest settings for a positive definite matrix.
    factor = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    with h5py.File(output, "w") as file:
        file["x"] = factor.solve(data.reshape(pixels, channels)).reshape(data.shape)


if __name__ == "__main__":
    main(*sys.argv[1:])
