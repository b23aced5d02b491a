"""`ntf` and `unmix` on several ranks give what one rank gives, and fail together."""

import re

import h5py
import numpy as np
import pytest
from files import noise, save
from numpy.testing import assert_array_equal
from tensors import assert_close, material_spectra, mixed_scene, planted, with_holes, with_noise

TENSOR = with_noise(planted((11, 9, 14), 3)[0])
CUBE = with_noise(mixed_scene(material_spectra(), (7, 9), [(0, 3), (3, 8), (6, 0)]), 0.02)


def assert_same(shared, alone, tolerance):
    assert shared.arrays.keys() == alone.arrays.keys()
    assert shared.error == pytest.approx(alone.error, rel=tolerance)
    for name, array in alone.arrays.items():
        assert_close(shared[name], array, tolerance)


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_each_link_carries_ntf(ntf, link, ranks):
    if ranks == 3 and link[0] == "device=cuda":
        pytest.skip("2 and 4 ranks are enough on one GPU")
    keys = {"rank": 3, "max_iterations": 6}
    shared = ntf(TENSOR, *link, ranks=ranks, **keys)
    assert (shared.summary["ranks"], f"communicator={shared.summary['communicator']}") == (
        ranks,
        link[1],
    )
    assert_same(shared, ntf(TENSOR, link[0], **keys), 1e-3)


@pytest.mark.parametrize("ranks", [2, 4])
def test_each_link_carries_unmix(unmix, link, ranks):
    shared, alone = unmix(CUBE, *link, materials=3, ranks=ranks), unmix(CUBE, link[0], materials=3)
    assert_array_equal(shared["pure_pixels"], alone["pure_pixels"])
    assert_same(shared, alone, 1e-4)


CASES = {
    "holes and a mask": (with_holes(TENSOR), {"mask": noise(11, 9) < 0.2}),
    "more ranks than rows": (TENSOR[:2], {}),
    "a matrix": (TENSOR.reshape(99, 14), {"method": "mu"}),
    "five axes": (noise(4, 2, 3, 4, 5), {"mask": noise(3, 4) < 0.2}),
    "streaming": (TENSOR, {"tensor_memory": "1kB"}),
    "restarts and ranks": (TENSOR, {"restarts": 2, "rank": [1, 3]}),
}


@pytest.mark.parametrize("case", CASES)
def test_ntf_does_not_depend_on_the_ranks(ntf, case):
    tensor, own_keys = CASES[case]
    keys = {"rank": 3, "max_iterations": 6, "precision": "float64", "device": "cpu", **own_keys}
    assert_same(ntf(tensor, ranks=3, **keys), ntf(tensor, **keys), 1e-7)


def test_each_rank_takes_its_rows_of_a_model(ntf):
    keys = {"max_iterations": 4, "precision": "float64", "device": "cpu"}
    ntf(TENSOR, rank=3, output="model.h5", **keys)
    keys |= {"model": "model.h5", "fixed": 0}
    assert_same(ntf(TENSOR, ranks=3, **keys), ntf(TENSOR, **keys), 1e-7)


def test_unmix_with_more_ranks_than_rows(unmix):
    keys = {"materials": 3, "sum_to_one": True, "device": "cpu"}
    assert_same(unmix(CUBE[:2], ranks=3, **keys), unmix(CUBE[:2], **keys), 1e-4)


either_task = pytest.mark.parametrize(
    "job", ["ntf tensor=a.h5 rank=2", "unmix cube=a.h5 materials=2"]
)


@either_task
def test_rows_that_only_one_rank_cannot_read(all_refuse, job):
    with h5py.File("a.h5", "w") as file:
        rows = file.create_dataset("a", data=noise(12, 5, 6), chunks=(2, 5, 6), compression="gzip")
        rows.id.write_direct_chunk((10, 0, 0), b"damaged")
    message = all_refuse(3, *job.split(), "output=x.h5", "device=cpu")
    assert re.search(r"rank 2: (tensor|cube): .*a\.h5: .*damaged", message)


@either_task
def test_infinity_on_one_rank(all_refuse, job):
    values = noise(12, 5, 6)
    values[7, 1, 2] = np.inf
    save("a.h5", a=values)
    assert "[7, 1, 2] is infinite" in all_refuse(3, *job.split(), "output=x.h5", "device=cpu")
