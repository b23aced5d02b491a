"""Seeded problems that mix every feature of the `image` task, in the form of systems.py."""

import numpy as np

# Height, width and channels.
SHAPES = [(1, 1, 3), (1, 37, 4), (41, 1, 1), (2, 3, 11), (19, 33, 3), (67, 45, 1), (9, 70, 11)]
# Frames of one stack go from plain to riddled, so that one plan meets all of them, and back.
HOLE_FRACTIONS = np.array([0, 0.3, 0.97, 1, 0.3, 0]).reshape(-1, 1, 1, 1)
CUT_FRACTIONS = np.array([0, 0, 0.55, 0.3, 1, 0.1]).reshape(-1, 1, 1, 1)


class Draw:
    """Random stacks of one shape. `separate` gives each channel values of its own."""

    def __init__(self, shape):
        self.height, self.width, self.channels = shape
        self.random = np.random.default_rng(shape)

    def uniform(self, separate, channels=None):
        channels = channels or (self.channels if separate else 1)
        return self.random.random((len(HOLE_FRACTIONS), self.height, self.width, channels))

    def data(self, separate):
        holes = self.uniform(separate) < HOLE_FRACTIONS
        return np.where(holes, np.nan, self.uniform(separate=True))

    def weights(self, separate):
        cuts = self.uniform(separate) < CUT_FRACTIONS
        return np.where(cuts, 0, 10 ** (6 * self.uniform(separate) - 3))

    def gradients(self):
        return self.uniform(separate=True) - 0.5


def edges(prefix, along_x, along_y):
    """Drops the last column and row, which the task also accepts, unless that leaves nothing."""
    return {
        f"{prefix}_x": along_x[:, :, :-1] if along_x.shape[2] > 1 else along_x,
        f"{prefix}_y": along_y[:, :-1] if along_y.shape[1] > 1 else along_y,
    }


def shared_weights(draw):
    weights = edges("weight", draw.weights(False), draw.weights(False))
    return {"data": draw.data(False), "data_weight": draw.weights(False), **weights}


def separate_weights_and_gradients(draw):
    weights = {key: draw.weights(True) for key in ("data_weight", "weight_x", "weight_y")}
    gradients = edges("gradient", draw.gradients(), draw.gradients())
    return {"data": draw.data(True), "smoothness": 0.3, **weights, **gradients}


def kept_data_with_holes_in_each_channel(draw):
    return {**shared_weights(draw), "data": draw.data(True), "keep_data": True}


def kept_data_and_gradients_of_all_frames(draw):
    gradients = {"gradient_x": draw.gradients()[:1].astype(np.float32), "gradient_y": 0.25}
    weights = {"weight_x": draw.weights(False), "weight_y": 2.5, "data_weight": 0}
    return {"data": draw.data(False), "keep_data": True, **weights, **gradients}


def colour_guide(draw):
    guide = (256 * draw.uniform(False, channels=3)).astype(np.uint8)
    return {"data": draw.data(True).astype(np.float32), "guide": guide, "data_weight": 0.5}


def grey_guide_of_all_frames(draw):
    formula = {"alpha": 2.0, "epsilon": 0.01, "smoothness": 3.0}
    data = (65536 * draw.uniform(True)).astype(np.uint16)
    return {"data": data, "guide": draw.uniform(False)[:1], **formula}


VARIANTS = [
    shared_weights,
    separate_weights_and_gradients,
    kept_data_with_holes_in_each_channel,
    kept_data_and_gradients_of_all_frames,
    colour_guide,
    grey_guide_of_all_frames,
]
