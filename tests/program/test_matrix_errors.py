"""Bad input to `lsq` is refused with a message that names the entry or the line."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from files import noise
from matrices import LSQ, save_hdf5, save_market, save_matlab
from scipy import io, sparse

A = sparse.csr_matrix(noise(6, 3) + 1)  # entry i lies in row i // 3
B = noise(6)
JOB = (*LSQ, "device=cpu")
COORDINATES = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def bad(refused):
    """bad(*words) is the message of a job on a.h5 with those words."""

    def message(*words, matrix="a.h5:A", rhs="a.h5:b", code=3):
        return refused(code, *JOB, f"matrix={matrix}", f"rhs={rhs}", *words)

    save_hdf5("a.h5", A=A, b=B)
    return message


def replace(name, values, path="a.h5"):
    with h5py.File(path, "r+") as file:
        del file[name]
        file[name] = values


def spoil(name, position, value):
    with h5py.File("a.h5") as file:
        values = file[name][()].astype(type(value))
    values[position] = value
    replace(name, values)


# ---- HDF5 ----

SPOILT = [
    ("A/indices", 16, 3, "/A/indices[16], in row 5, is 3, but the columns run from 0 to 2"),
    ("A/indices", 4, -1, "/A/indices[4], in row 1, is -1"),
    ("A/indices", 4, 2**32 + 1, "/A/indices[4], in row 1, is 4294967297"),
    ("A/indices", 4, 1.5, "/A/indices: it holds real numbers"),
    ("A/indptr", 5, 2, "/A/indptr[5] is 2, so the end of row 4 goes backwards from 12"),
    ("A/indptr", 3, -(2**62), "/A/indptr[3] is -4611686018427387904"),
    ("A/indptr", 2, 2**62, "/A/indptr[2] is 4611686018427387904, so the end of row 1 lies beyond"),
    ("A/indptr", 0, 1, "/A/indptr[0] is 1, and must be 0"),
    ("A/indptr", 6, 17, "/A/indptr[6] is 17, but must be the length of /A/data, 18"),
    ("A/indptr", 6, 19, "/A/indptr[6] is 19"),
    ("A/data", 17, np.nan, "/A/data[17], at row 5, column 2, is NaN"),
    ("A/data", 1, -np.inf, "/A/data[1], at row 0, column 1, is infinite"),
    ("A/data", 1, 1j, "/A/data: it holds complex numbers"),
]


@pytest.mark.parametrize(("name", "position", "value", "cause"), SPOILT)
def test_a_bad_entry(bad, name, position, value, cause):
    spoil(name, position, value)
    assert cause in bad()


@pytest.mark.parametrize(("name", "position", "value", "cause"), [SPOILT[i] for i in (0, 4, 5, 6)])
def test_all_ranks_refuse_a_bad_entry(all_refuse, name, position, value, cause):
    save_hdf5("a.h5", A=A, b=B)
    spoil(name, position, value)
    assert cause in all_refuse(3, *JOB, "matrix=a.h5", "rhs=a.h5")


def test_a_bad_entry_of_a_matrix_of_columns(bad):
    save_hdf5("a.h5", A=A.tocsc(), b=B)
    spoil("A/data", 8, np.nan)
    assert "/A/data[8], at row 2, column 1, is NaN" in bad()
    spoil("A/indices", 7, 6)
    assert "/A/indices[7], in column 1, is 6, but the rows run from 0 to 5" in bad()


def test_a_bad_entry_of_a_dense_matrix(bad):
    replace("A", A.toarray())
    spoil("A", (4, 1), np.nan)
    assert "/A, at row 4, column 1, is NaN" in bad()


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("A/data", A.data[1:], "/A/indices has 18 values, but /A/data has 17"),
        ("A/indptr", A.indptr[1:], "/A/indptr has 6 values, but 6 rows need 7"),
        ("A/indptr", A.tocsc().indptr, "encoding-type = csc_matrix"),
        ("A/indices", A.indices.reshape(6, 3), "/A/indices: it has 2 axes"),
        ("A/data", h5py.SoftLink("/absent"), "/A/data: no such array"),
        ("A", B, "/A has one axis"),
        ("A", np.ones((6, 3, 2)), "it has 3 axes"),
        ("b", B[1:], "has length 5, but the matrix is 6 x 3, so it needs 6 values"),
        ("b", np.ones((2, 6)), "is 2 x 6, but the matrix is 6 x 3, so it needs 6 rows"),
        ("b", np.ones((6, 0)), "6 x 0"),
    ],
)
def test_arrays_that_do_not_fit_together(bad, name, values, cause):
    replace(name, values)
    assert cause in bad()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("shape", [6], "needs an attribute shape"),
        ("shape", [6, 2**62], "a matrix has 1 to 2147483000 rows and columns"),
        ("shape", [-6, 3], "-6 x 3"),
        ("shape", [6, np.nan], "whole numbers"),
        ("encoding-type", "coo_matrix", "CSR or CSC is needed"),
    ],
)
def test_bad_attributes(bad, name, value, cause):
    with h5py.File("a.h5", "r+") as file:
        file["A"].attrs[name] = value
    assert cause in bad()


def test_a_scale_of_sparse_values_is_not_ignored(bad):
    with h5py.File("a.h5", "r+") as file:
        file["A/data"].attrs["scale_factor"] = 2
    assert "/A/data: it declares a scale" in bad()


def test_a_matrix_that_cannot_fit_in_memory(bad):
    entries = 10**14
    with h5py.File("a.h5", "r+") as file:
        for name in ("A/data", "A/indices"):
            del file[name]
            file.create_dataset(name, (entries,), "i4", chunks=(1024,))
    spoil("A/indptr", 6, entries)
    assert "not enough" in bad(code=4)


@pytest.mark.parametrize("name", ["A", "A/data"])
def test_a_link_out_of_the_folder_is_not_followed(bad, name):
    Path("inner").mkdir()
    save_hdf5("inner/a.h5", A=A)
    replace(name, h5py.ExternalLink("../a.h5", name), "inner/a.h5")
    assert "outside the file's folder" in bad(matrix="inner/a.h5:A")


def test_names(bad):
    save_hdf5("a.h5", A=A, C=A, b=B, c=B, **{"group/d": np.ones((1, 1, 1))})
    assert "name one, as FILE:NAME: /A, /C\n" in bad(matrix="a.h5")
    assert "name one, as FILE:NAME: /b, /c\n" in bad(rhs="a.h5")
    assert "/Z: no such array (the file's arrays that fit: /A, /C)" in bad(matrix="a.h5:Z")
    assert "nor a group with data, indices and indptr" in bad(matrix="a.h5:group")
    assert "absent.h5: no such file" in bad(matrix="absent.h5")
    assert "takes one file" in bad(matrix="[a.h5, a.h5]", code=2)
    assert "only a dense array" in bad("matrix.scale=2", code=2)


# ---- MATLAB and other formats ----


@pytest.mark.parametrize("matrix", [A, A.toarray()], ids=["sparse", "dense"])
def test_a_complex_matlab_variable(bad, matrix):
    save_matlab("a.mat", A=1j * matrix)
    assert "complex" in bad(matrix="a.mat")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("MATLAB_empty", 1, "it is empty"), ("MATLAB_class", "char", "it is a MATLAB char")],
)
def test_a_matlab_variable_without_numbers(bad, name, value, cause):
    save_matlab("a.mat", b=np.arange(6))
    with h5py.File("a.mat", "r+") as file:
        file["b"].attrs[name] = value
    assert cause in bad(rhs="a.mat:b")


def test_other_formats_are_told_how_to_convert(bad):
    sparse.save_npz("a.npz", A)
    io.savemat("a.mat", {"A": A})
    Path("a.txt").write_text("1 1 1.0\n2 2 1.0\n")
    assert "load_npz" in bad(matrix="a.npz")
    assert "-v7.3" in bad(matrix="a.mat")
    assert "%%MatrixMarket" in bad(matrix="a.txt")


# ---- Matrix Market ----

MARKET = [
    (COORDINATES + "6 3 2\n1 1 1\n6 3 nan\n", "line 4: the value at row 6, column 3 is NaN"),
    (
        COORDINATES + "% c\n6 3 2\n1 1 1\n\n0 1 1\n",
        "line 6: the row is 0, but Matrix Market counts",
    ),
    (COORDINATES + "6 3 1\n1 0 1\n", "line 3: the column is 0"),
    (COORDINATES + "6 3 1\n7 1 1\n", "line 3: the row is 7, but the rows run from 1 to 6"),
    (COORDINATES + "6 3 1\n1 -2 1\n", "line 3: the column is -2"),
    (COORDINATES + f"6 3 1\n1 {2**64 + 1} 1\n", "the columns run from 1 to 3"),
    (COORDINATES + "6 3 1\n1 1 1e999\n", "line 3: the value at row 1, column 1 is infinite"),
    (COORDINATES + "6 3 2\n1 1\n2 2 1\n", "line 3: expected a row, a column and a value"),
    (COORDINATES + "6 3 1\n1 1 1,5\n", "but found '1 1 1,5'"),
    (COORDINATES + "6 3 1\n1 1 1e\n", "line 3: expected"),
    (COORDINATES + "6 3 1\n1 1 1 1\n", "line 3: expected"),
    (COORDINATES + "6 3 1\n1.5 1 1\n", "line 3: expected"),
    (COORDINATES + "6 3 1\n\0\0\0", "but found '???'"),
    (COORDINATES + "6 3 3\n1 1 1\n2 2 1\n", "line 4: the file ends after 2 of its 3 entries"),
    (COORDINATES + "6 3 1\n1 1 1\n2 2 1\n", "line 4: the file goes on after the 1 entries"),
    (COORDINATES + "6 3 1\n" + "1" * (2 << 20), "line 3 is longer than"),
    (COORDINATES + "6 3 1000000000000\n1 1 1\n", "line 2: it promises 1000000000000 entries"),
    (COORDINATES + "6 99999999999 1\n1 1 1\n", "line 2: it claims to be 6 x 99999999999"),
    (COORDINATES + "6 3 -1\n", "line 2: expected the numbers of rows, columns and entries"),
    (COORDINATES, "ends before the line of sizes"),
    ("%%MatrixMarket matrix array real general\n2000000000 2000000000\n", "line 2: it promises"),
    ("%%MatrixMarket matrix coordinate complex general\n6 3 0\n", "line 1: the matrix is complex"),
    ("%%MatrixMarket matrix array pattern general\n6 3\n", "line 1: expected real or integer"),
    ("%%MatrixMarket matrix coordinate real upper\n6 3 0\n", "but found 'upper'"),
    ("%%MatrixMarket matrix coordinate real symmetric\n6 3 0\n", "line 2: only a square matrix"),
    ("%%MatrixMarket matrix coordinate real skew-symmetric\n6 6 1\n2 2 1\n", "line 3: a skew"),
]


@pytest.mark.parametrize(("text", "cause"), MARKET, ids=[cause for _, cause in MARKET])
def test_a_bad_matrix_market_file(bad, text, cause):
    Path("a.mtx").write_text(text)
    assert cause in bad(matrix="a.mtx")


def test_all_ranks_refuse_a_line_that_one_has_read(all_refuse):
    text, cause = MARKET[0]
    Path("a.mtx").write_text(text)
    save_market("b.mtx", B)
    assert cause in all_refuse(3, *JOB, "matrix=a.mtx", "rhs=b.mtx")


# ---- The problem as a whole ----


def test_a_guess_of_the_wrong_size(bad):
    save_hdf5("g.h5", long=B, wide=np.ones((3, 2)))
    assert "so it needs 3 values" in bad("guess=g.h5:long")
    assert "needs a column for each of the 1 in rhs" in bad("guess=g.h5:wide")


@pytest.mark.parametrize("key", ["rhs", "guess"])
def test_nan_in_a_vector_has_its_place_in_the_whole(all_refuse, key):
    save_hdf5("a.h5", A=A @ A.T, rhs=B, guess=B)
    spoil(key, 5, np.nan)
    message = all_refuse(3, *JOB, "matrix=a.h5", "rhs=a.h5:rhs", "guess=a.h5:guess")
    cause = message.partition(" (matrix ")[0]
    assert key in cause
    assert "5" in cause


def test_normal_equations_are_square(bad):
    assert "is 6 x 3, but with `normal` it is A'A" in bad("normal=true")


def test_two_triangles_that_disagree(bad, all_refuse):
    matrix = (A @ A.T).tolil()
    matrix[5, 2] *= 1.5
    save_hdf5("a.h5", A=matrix.tocsr(), b=B)
    on_ranks = all_refuse(3, *JOB, "matrix=a.h5", "rhs=a.h5", "normal=true")
    for message in (bad("normal=true"), on_ranks):
        assert {"5", "2"} <= set(re.findall(r"[\d.]+", message.partition(" (matrix ")[0]))
