"""Tensors from binary and FROSTT files."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

from rbench import InputError
from rbench.datasets import read_array, read_sparse
from rbench.datasets.containers import read_variables
from tests.datasets.files import pixels, truncate, write_idx, write_tns

X = pixels(5, 6, 7)
WRITERS = {
    "x.npy": lambda path: np.save(path, X),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(X, ">f8")),
    "x.npz": lambda path: np.savez_compressed(path, x=X, dates=np.arange(5), name="pickups"),
    "x.mat": lambda path: io.savemat(path, {"x": X, "rate": 25, "name": "pickups"}),
    "struct.MAT": lambda path: io.savemat(path, {"data": {"x": X, "rate": 25}}, appendmat=False),
    "x.tns": lambda path: write_tns(path, X),
    "x.tns.gz": lambda path: write_tns(path, X),
    "x-idx3-ubyte": lambda path: write_idx(path, X),
    "x-idx3-ubyte.gz": lambda path: write_idx(path, X),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_tensor_dense_and_sparse(name, tmp_path):
    WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(read_array(tmp_path / name), X)
    np.testing.assert_array_equal(read_sparse(tmp_path / name).toarray(), X)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_called_so(name, tmp_path):
    WRITERS[name](tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.* truncated"):
        read_array(truncate(tmp_path / name))


def test_sparse_matrices_of_scipy_and_matlab_are_read(tmp_path):
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_array(X[0]))
    io.savemat(tmp_path / "x.mat", {"x": sparse.csc_array(X[0].astype(float))})
    for name in ("x.npz", "x.mat"):
        np.testing.assert_array_equal(read_array(tmp_path / name), X[0])


@pytest.mark.parametrize("name", ["two.npz", "two.mat"])
def test_of_several_candidates_the_user_must_choose(name, tmp_path):
    path, arrays = tmp_path / name, {"clean": X, "noisy": X[:2]}
    np.savez(path, **arrays) if name.endswith("z") else io.savemat(path, arrays)
    with pytest.raises(
        InputError, match=r"several candidates.*clean \(5, 6, 7\), noisy \(2, 6, 7\).*problem.key"
    ):
        read_array(path)
    with pytest.raises(InputError, match="Did you mean 'noisy'"):
        read_array(path, "nosy")
    np.testing.assert_array_equal(read_array(path, "noisy"), X[:2])


class Touch:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["objects.npy", "objects.npz", "renamed.npy", "x.pkl"])
def test_nothing_is_unpickled(name, tmp_path):
    path, objects = tmp_path / name, np.full((2, 2), Touch(tmp_path / "unpickled"))
    if name.startswith("objects"):
        (np.save if name.endswith("y") else np.savez)(path, objects)
    else:
        path.write_bytes(pickle.dumps(objects))
    with pytest.raises(InputError, match=r"(?i)pickle.*never loaded"):
        read_array(path)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("read", [read_array, read_sparse])
@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, 2], [np.nan, np.inf]]), r"NaN or infinity in 2 of its 4 entries.*index \(1, 0\)"),
        (np.ones((2, 2), complex), "complex numbers"),
        (np.ones(5), r"no candidate.*\(5,\)"),
        (np.ones((3, 3, 0)), "empty array"),
        (np.full((2, 2), "a"), "no candidate"),
    ],
)
def test_an_unfit_array_is_refused_with_the_cause(read, array, message, tmp_path):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.npy", b"", "is empty"),
        ("x.npy", b"<html>Not found</html>", "not in the format that its name says"),
        ("x.docx", b"PK", r"kind that cannot be read.*\.csv"),
        ("x.xlsx", b"PK", "truncated"),
        ("x.tns", b"1 1 1 5\n0 2 2 1\n", "line 2, has the index 0"),
        ("x.tns", b"1 1 1 5\n1 2.5 2 1\n", "line 2, has the index 2.5"),
        ("x.tns", b"1 1 1 5\n2 2 2 nan\n", "line 2, column 4.*finite"),
        ("x.tns", b"1 5\n2 7\n", "two or more columns of indices"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_array(tmp_path / name)


def test_a_missing_file_gets_a_hint(tmp_path):
    np.save(tmp_path / "tensor.npy", X)
    with pytest.raises(InputError, match=r"no file.*Did you mean 'tensor.npy'"):
        read_array(tmp_path / "tenser.npy")
    with pytest.raises(InputError, match=r"problem\.path=FILE"):
        read_array(None)


def test_a_huge_sparse_tensor_is_read_but_not_made_dense(tmp_path):
    (tmp_path / "x.tns").write_text("1 1 1 1 2.0\n183 24 1140 1717 3.0\n")
    tensor = read_sparse(tmp_path / "x.tns")
    assert tensor.shape == (183, 24, 1140, 1717) and tensor.data.tolist() == [2, 3]
    with pytest.raises(InputError, match=r"sparse tensor of 183 x 24 x 1140 x 1717.*too large.*68\.8 GB"):
        read_array(tmp_path / "x.tns")


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["unpacked by a browser", "packed"])
def test_a_tns_file_may_have_comments_tabs_and_repeats(pack, tmp_path):
    (tmp_path / "x.tns.gz").write_bytes(pack(b"# counts\r\n1\t2\t3\r\n\r\n2\t1\t1e1\r\n1\t2\t0.5\r\n"))
    assert read_array(tmp_path / "x.tns.gz").tolist() == [[0, 3.5], [10, 0]]


SPARSE = {
    "subs": np.array([[1.0, 1, 1], [2, 3, 2]]),
    "vals": np.array([[5.0], [7.0]]),
    "size": np.array([[2.0, 3, 4]]),
}


def check_sparse(path, key=None):
    tensor = read_array(path, key)
    assert (tensor.shape, tensor[0, 0, 0], tensor[1, 2, 1], tensor.sum()) == ((2, 3, 4), 5, 7, 12)


def test_tensors_of_the_tensor_toolbox(tmp_path):
    path = tmp_path / "x.mat"
    for content, key in [({"X": SPARSE}, None), ({"X": SPARSE, "Y": X}, "X"), (SPARSE, None)]:
        io.savemat(path, content)
        check_sparse(path, key)
    io.savemat(path, {"X": SPARSE | {"size": [2, 2, 4]}})
    with pytest.raises(InputError, match=r"row 2 of X\.subs, has the index 3"):
        read_array(path)
    io.savemat(
        path,
        {
            "X": {
                "core": {"data": X, "size": X.shape},
                "u": np.array([np.ones(5), np.ones(6), np.ones(7)], object),
            }
        },
    )
    with pytest.raises(InputError, match="as its factors"):
        read_array(path)


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "shuffle": True, "chunks": (2, 4, 3)}])
def test_hdf5(options, tmp_path):
    h5py, path = pytest.importorskip("h5py"), tmp_path / "x.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("run/x", data=X, **options)
        file["note"], file["run/times"] = "a text", np.arange(5)
        file["nothing"] = h5py.Empty("f8")
    np.testing.assert_array_equal(read_array(path), X)
    with h5py.File(path, "a") as file:
        file.create_dataset("huge", (10**5, 10**5), "f8", chunks=True)
        file.create_dataset("begun", X.shape, "f8", chunks=(1, *X.shape[1:]))[0] = X[0]
    with pytest.raises(InputError, match="never written"):
        read_array(path, "begun")
    np.testing.assert_array_equal(read_array(path, "run/x"), X)
    with pytest.raises(InputError, match="too large"):
        read_array(path, "huge")
    with pytest.raises(InputError, match="truncated"):
        read_array(truncate(path, 0.1), "run/x")


def test_matlabs_format_7_3(tmp_path):
    """Laid out as MATLAB does: a header of 512 bytes, axes in reverse, and the class in an attribute."""
    h5py, path, matrix = pytest.importorskip("h5py"), tmp_path / "x.mat", sparse.csc_array(X[0] % 3 * 1.0)

    def put(group, name, array, kind=b"double", **options):
        group.create_dataset(name, data=array.T, **options).attrs["MATLAB_class"] = np.bytes_(kind)

    with h5py.File(path, "w", userblock_size=512) as file:
        put(file, "x", X, b"uint8", compression="gzip")
        put(file, "names", X[0].astype("u2"), b"char")
        file.create_group("T").attrs["MATLAB_class"] = np.bytes_(b"sptensor")
        for name, array in SPARSE.items():
            put(file["T"], name, array)
        group = file.create_group("S")
        group.attrs.update(MATLAB_class=np.bytes_(b"double"), MATLAB_sparse=np.uint64(6))
        group.update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    np.testing.assert_array_equal(read_array(path, "x"), X)
    np.testing.assert_array_equal(read_array(path, "S"), matrix.toarray())
    check_sparse(path, "T")
    with pytest.raises(InputError, match="several candidates") as error:
        read_array(path)
    assert "x (5, 6, 7)" in str(error.value) and "names" not in str(error.value)


@pytest.mark.parametrize("sample", ["sqr.mat", "testmatlabstring_7_WIN64.mat"])
def test_a_function_handle_or_a_string_beside_the_data_does_no_harm(sample, tmp_path):
    """MATLAB wrote SciPy's samples. A file is a header of 128 bytes, and then one variable after another."""
    path, theirs = tmp_path / "x.mat", Path(io.matlab.__file__).parent / "tests" / "data" / sample
    io.savemat(path, {"data": X})
    path.write_bytes(path.read_bytes() + theirs.read_bytes()[128:])
    np.testing.assert_array_equal(read_array(path), X)


@pytest.mark.parametrize("start", ["# Created by Octave 9.4.0\n# name: x", " 1.00000000e+00 2.00000000e+00"])
def test_a_mat_file_that_is_text_is_not_called_damaged(start, tmp_path):
    (tmp_path / "x.mat").write_text(start)
    with pytest.raises(InputError, match="save -v7"):
        read_array(tmp_path / "x.mat")


def test_a_file_that_matlab_itself_wrote_in_format_7_3():
    """SciPy ships it, and the same variable in format 7."""
    folder = Path(io.matlab.__file__).parent / "tests" / "data"
    ours = read_variables(folder / "testhdf5_7.4_GLNX86.mat")["testdouble"]
    np.testing.assert_array_equal(
        np.asarray(ours), io.loadmat(folder / "testdouble_7.4_GLNX86.mat")["testdouble"], strict=True
    )
