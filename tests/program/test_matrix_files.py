"""Every format and form of a matrix, a right-hand side and a guess is read as SciPy reads it."""

from decimal import Decimal
from pathlib import Path

import h5py
import numpy as np
import pytest
from files import noise
from matrices import (
    assert_near,
    least_squares,
    random_matrix,
    save_hdf5,
    save_market,
    save_matlab,
    solve_files,
    store_group,
    untidy,
)
from numpy.testing import assert_array_equal
from scipy import io, sparse

A = sparse.diags([1.0] * 8 + [0]) @ random_matrix(9, 6, 0.6) @ sparse.diags([1.0, 0, 1, 1, 1, 1])
WHOLE = abs(10 * A).ceil()
B = noise(9, 2)


@pytest.fixture
def check_matrix(run):
    """Whether the program's pseudoinverse of a file is that of the matrix."""

    def check(name, matrix, **options):
        identity = np.eye(matrix.shape[0])
        save_hdf5("identity.h5", b=identity)
        summary, x = solve_files(run, f"matrix={name}", "rhs=identity.h5", "device=cpu", **options)
        assert (summary["rows"], summary["columns"]) == matrix.shape
        assert_near(x, least_squares(matrix, identity))
        return summary

    return check


@pytest.fixture
def read_guess(run):
    """With a matrix of zeros, the result is the guess as the program has read it."""

    def read(name, length):
        save_hdf5("zero.h5", A=sparse.csr_matrix((1, length)), b=np.zeros(1))
        words = "matrix=zero.h5", "rhs=zero.h5", f"guess={name}", "method=lsmr", "device=cpu"
        return solve_files(run, *words)[1]

    return read


# ---- HDF5 ----


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_unsorted_and_repeated_entries_and_stored_zeros(check_matrix, layout, ranks):
    save_hdf5("a.h5", A=untidy(A.asformat(layout)))
    assert check_matrix("a.h5", A, ranks=ranks)["entries"] == 2 * A.count_nonzero()


@pytest.mark.parametrize(
    ("index_type", "value_type"),
    [("i1", "u1"), ("u2", "i2"), ("u4", "f2"), ("i8", "f4"), ("u8", "i8"), (">i8", ">f8")],
)
def test_types_of_indices_and_values(check_matrix, index_type, value_type):
    with h5py.File("a.h5", "w") as file:
        store_group(file.create_group("A"), WHOLE, index_type, value_type, compression="gzip")
    check_matrix("a.h5:A", WHOLE)


def test_a_boolean_matrix(check_matrix):
    save_hdf5("a.h5", A=A != 0)
    check_matrix("a.h5", A != 0)


@pytest.mark.parametrize("name", ["a.h5", "a.h5:/"])
def test_the_root_may_be_the_matrix(check_matrix, name):
    with h5py.File("a.h5", "w") as file:
        store_group(file, A)
    check_matrix(name, A)


def test_the_attributes_of_h5sparse(check_matrix):
    with h5py.File("a.h5", "w") as file:
        group = file.create_group("deep/A")
        store_group(group, A.tocsc())
        group.attrs.clear()
        group.attrs.update(h5sparse_format="csc", h5sparse_shape=A.shape)
    check_matrix("a.h5", A)


def test_a_group_behind_a_link(check_matrix):
    save_hdf5("other.h5", A=A)
    save_hdf5("a.h5", A=h5py.ExternalLink("other.h5", "A"))
    check_matrix("a.h5:A", A)


@pytest.mark.parametrize("ranks", [None, 2])
def test_more_entries_than_one_block(run, ranks):
    length = 70_000
    diagonal, rhs = noise(length) + 1, noise(length, seed=1)
    save_hdf5("a.h5", A=untidy(sparse.diags(diagonal, format="csr")), b=rhs)
    _, x = solve_files(run, "matrix=a.h5", "rhs=a.h5", "device=cpu", ranks=ranks)
    assert_near(x, rhs / diagonal)


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("save", [save_hdf5, save_matlab])
def test_a_dense_matrix(check_matrix, save, ranks):
    save("a", A=A.toarray())
    assert check_matrix("a", A, ranks=ranks)["entries"] == A.count_nonzero()


# ---- MATLAB ----


@pytest.mark.parametrize("matrix", [A, A != 0, sparse.csr_matrix((4, 3))], ids=range(3))
def test_a_sparse_matlab_variable(check_matrix, matrix):
    save_matlab("a.mat", A=matrix)
    check_matrix("a.mat", matrix)


def test_a_field_of_a_matlab_struct(check_matrix):
    save_matlab("a.mat", **{"Problem/A": A, "Problem/B": 2 * A})
    check_matrix("a.mat:Problem/A", A, ranks=2)


# ---- Matrix Market ----


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize(
    ("layout", "field"),
    [
        ("array", "real"),
        ("array", "integer"),
        ("coordinate", "real"),
        ("coordinate", "integer"),
        ("coordinate", "pattern"),
    ],
)
def test_every_form_of_matrix_market(check_matrix, layout, field, symmetry):
    square = (A if field == "real" else WHOLE.astype(int))[:6]
    mirror = {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry]
    matrix = square + mirror * square.T
    stored = matrix.toarray() if layout == "array" else matrix
    save_market("a.mtx", stored, field=field, symmetry=symmetry)
    assert io.mminfo("a.mtx")[3:] == (layout, field, symmetry)
    check_matrix("a.mtx", io.mmread("a.mtx"), ranks=3 if field == "real" else None)


def test_free_spacing_comments_repeats_and_no_last_newline(check_matrix):
    lines = ["%%MatrixMarket  MATRIX Coordinate\tReal General ", "", "% c", " 2  2 5 ", "2 2 +1."]
    lines += ["", "% c", "\t1 2 -.5E+1 ", "2 2 2", "2 1 0", "01 1 1e-0"]
    Path("a.mtx").write_bytes("\r\n".join(lines).encode())
    assert check_matrix("a.mtx", np.array([[1, -5], [0, 3]]))["entries"] == 4


def test_public_examples_of_each_form(check_matrix, real_matrices):
    paths = [
        path
        for path in sorted(real_matrices.glob("formats/*.mtx"))
        # LFAT5's condition is 1e8, which would hide a wrong entry.
        if "complex" not in path.read_text().partition("\n")[0] and path.stem != "LFAT5"
    ]
    assert len(paths) > 10
    for path in paths:
        # SciPy takes no empty lines among the comments, and no banner in capitals.
        lines = [line.strip() for line in path.read_text().splitlines() if line.strip()]
        banner = lines[0].lower().replace("matrixmarket", "MatrixMarket")
        Path("tidy.mtx").write_text("\n".join([banner, *lines[1:]]))
        check_matrix(path, io.mmread("tidy.mtx"))


def test_decimal_numbers_are_rounded_exactly(read_guess):
    generator = np.random.default_rng(0)
    values = generator.normal(size=12_000) * 10.0 ** generator.integers(-25, 25, 12_000)
    texts = [f"{value:{form}}" for form in (".16e", ".5g", ".18E", ".25f") for value in values]
    halfway = [(Decimal(value) + Decimal(np.nextafter(value, 0))) / 2 for value in values]
    texts += [f"{value:.18e}" for value in halfway] + ["9007199254740993", "1e23", "0.0", "5."]
    header = f"%%MatrixMarket matrix array real general\n{len(texts)} 1\n"
    Path("a.mtx").write_text(header + "\n".join(texts))
    assert Path("a.mtx").stat().st_size > 1 << 20  # the reader's buffer
    assert_array_equal(read_guess("a.mtx", len(texts)), [float(text) for text in texts])


# ---- Right-hand sides and guesses ----


def save_one(path, array):
    if path.endswith(".mtx"):
        save_market(path, array)
    else:
        (save_matlab if path.endswith(".mat") else save_hdf5)(path, b=array)


COLUMN, ROW = B[:, :1], B[:, :1].T
FORMS = {
    "vector": ("b.h5", B[:, 0], B[:, 0]),
    "column": ("b.h5", COLUMN, COLUMN),
    "row": ("b.h5", ROW, COLUMN),
    "columns": ("b.h5", B, B),
    "integers": ("b.h5", np.arange(9, dtype="i2"), np.arange(9)),
    "csr": ("b.h5", untidy(sparse.csr_matrix(B)), B),
    "csc": ("b.h5", untidy(sparse.csc_matrix(B)), B),
    "matlab column": ("b.mat", COLUMN, B[:, 0]),
    "matlab row": ("b.mat", ROW, B[:, 0]),
    "matlab columns": ("b.mat", B, B),
    "matlab sparse": ("b.mat", sparse.csc_matrix(COLUMN), B[:, 0]),
    "market column": ("b.mtx", COLUMN, B[:, 0]),
    "market row": ("b.mtx", ROW, B[:, 0]),
    "market columns": ("b.mtx", B, B),
    "market coordinates": ("b.mtx", sparse.coo_matrix(B), B),
}
ON_RANKS = ["vector", "csc", "matlab columns", "matlab row", "market row"]


@pytest.mark.parametrize(
    ("form", "ranks"), [(form, None) for form in FORMS] + [(form, 2) for form in ON_RANKS]
)
def test_forms_of_rhs_and_guess(run, form, ranks):
    path, stored, meant = FORMS[form]
    matrix = A @ A.T
    save_hdf5("a.h5", A=matrix)
    save_one(path, stored)
    words = "matrix=a.h5", f"rhs={path}", f"guess={path}", "device=cpu"
    _, x = solve_files(run, *words, ranks=ranks)
    assert_near(x, least_squares(matrix, meant, guess=meant))


@pytest.mark.parametrize("save", [save_hdf5, save_matlab])
def test_one_file_holds_both_without_names(run, save):
    save("a", A=A, b=B)
    assert_near(solve_files(run, "matrix=a", "rhs=a", "device=cpu")[1], least_squares(A, B))


def test_a_dense_array_takes_its_declared_scale_and_the_long_form(run):
    image = np.arange(18).reshape(3, 3, 2)
    save_hdf5("a.h5", A=A, b=image)
    with h5py.File("a.h5", "r+") as file:
        file["b"].attrs["scale_factor"] = 0.5
    _, x = solve_files(run, "matrix=a.h5", "rhs=a.h5:b", "rhs.reshape=[9, 2]", "device=cpu")
    assert_near(x, least_squares(A, image.reshape(9, 2) / 2))
