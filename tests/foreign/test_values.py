"""Values cross to real Octave and R and back. Each language is also asked what it got."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rbench import InputError
from rbench.foreign import ForeignFunction

RNG = np.random.default_rng(0)
SPECIAL = np.array([np.nan, np.inf, -np.inf, -0.0, 5e-324, np.finfo(float).max, 0.1])
ARRAYS = [
    SPECIAL,
    RNG.normal(size=(3, 4)),
    RNG.normal(size=(2, 3, 4, 2)),
    RNG.normal(size=(6, 8))[::2, ::-3],
    RNG.normal(size=(2, 3)).astype(">f8"),
    RNG.normal(size=(2, 3, 2)) + 1j * RNG.normal(size=(2, 3, 2)),
    np.array([complex(1, np.inf), complex(np.nan, 2)]),
    np.array([1 + 0j, 2 + 0j]),
    RNG.random((3, 2)) < 0.5,
    RNG.integers(-1000, 1000, (2, 3)),
    *(np.ones(shape) for shape in [(0,), (0, 3), (3, 1), (1, 3), (2, 3, 1), (1, 1, 3)]),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("functions"), {}


@pytest.fixture
def evaluate(made):
    """Evaluate an expression of `x` in a language."""
    folder, functions = made
    if not functions:
        (folder / "evaluate.m").write_text("function y = evaluate(x, code)\n y = eval(code);\nend")
        (folder / "evaluate.R").write_text("evaluate <- function(x, code) eval(parse(text = code))")
        functions.update({kind: ForeignFunction(folder / f"evaluate.{kind}") for kind in "mR"})
    return lambda language, code, x=None: functions[language](x, code=code)


@pytest.mark.parametrize("language", "mR")
def test_arrays_come_back_with_their_bits_shape_and_kind(evaluate, language):
    for array in ARRAYS:
        back = evaluate(language, "x", array)
        assert (back.shape, back.dtype.kind) == (array.shape, array.dtype.kind)
        assert back.tobytes() == array.astype(back.dtype).tobytes()
        assert back.flags.writeable


@pytest.mark.parametrize(("language", "code"), [("m", "x(2, 3, 1)"), ("R", "x[2, 3, 1]")])
def test_indices_mean_the_same_element(evaluate, language, code):
    array = RNG.normal(size=(2, 3, 4)) + 1j
    assert evaluate(language, code, array) == array[1, 2, 0]


def test_octave_keeps_each_type_of_number(evaluate):
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        ends = np.array([np.iinfo(name).min, np.iinfo(name).max - 1], name)
        assert evaluate("m", "class(x)", ends) == name
        np.testing.assert_array_equal(evaluate("m", "x", ends), ends, strict=True)
    for array in (SPECIAL[:4].astype("f4"), np.array([0.1 + 2j, 3], "c8")):
        np.testing.assert_array_equal(evaluate("m", "x", array), array, strict=True)


def test_a_vector_is_a_column_in_octave_and_has_one_axis_in_python(evaluate):
    assert evaluate("m", "size(x)", np.arange(3.0)).tolist() == [3, 1]
    assert evaluate("m", "x'", np.arange(3.0)).shape == (3,)
    assert evaluate("m", "sum(x, 2)", np.ones((3, 4))).shape == (3,)
    assert evaluate("m", "1:4").tolist() == [1, 2, 3, 4]
    assert evaluate("m", "eye(2)").tolist() == [[1, 0], [0, 1]]
    assert evaluate("m", "[]").shape == (0,)


@pytest.mark.parametrize("language", "mR")
def test_scalars_text_and_dicts(evaluate, language):
    for value in (0.1, True, 1 + 2j, "", "naïve λ 🎲 'a' \"b\" \\n\n"):
        back = evaluate(language, "x", value)
        assert (back, type(back)) == (value, type(value))
    assert evaluate(language, "x / 2", 3) == 1.5
    assert evaluate(language, "x / 2", [1, 3]).tolist() == [0.5, 1.5]
    assert evaluate(language, "x", [[1, 2, 3], [4, 5, 6]]).shape == (2, 3)
    nested = {"a b": 1.0, "inner": {"mixed": ["text", 2.0], "λ": False}}
    assert evaluate(language, "x", nested) == nested
    assert list(evaluate(language, "x", ["a", "", "é"])) == ["a", "", "é"]

    @dataclass
    class Fit:
        slope: float

    assert evaluate(language, "x", Fit(2.0)) == {"slope": 2.0}


def test_a_product_with_a_vector_is_a_vector_in_r(evaluate):
    assert evaluate("R", "matrix(1, 2, 3) %*% x", np.ones(3)).shape == (2,)
    assert evaluate("R", "x %*% x", np.ones(3)) == 3
    assert evaluate("R", "svd(x, nu = 1)$u", np.ones((3, 4))).shape == (3, 1)


def test_octaves_own_containers(evaluate):
    assert evaluate("m", "struct('a', {1, 2})") == [{"a": 1}, {"a": 2}]
    assert evaluate("m", "{1, 2; 3, 'x'}") == [[1, 2], [3, "x"]]
    assert evaluate("m", "['ab'; 'cd']") == ["ab", "cd"]
    assert evaluate("m", "containers.Map({'a', 'b'}, {1, 'z'})") == {"a": 1, "b": "z"}
    assert evaluate("m", "isempty(x)", None) is True


@pytest.mark.parametrize("language", "mR")
def test_sparse_matrices(evaluate, language):
    if language == "R" and not evaluate("R", "requireNamespace('Matrix')"):
        pytest.skip("R's package Matrix is missing")
    real = sparse.random_array((5, 7), density=0.3, rng=1, format="csr")
    for matrix in [real, real > 0.5, sparse.csc_array((3, 2)), *([real * 1j] if language == "m" else [])]:
        back = evaluate(language, "x", matrix)
        assert sparse.issparse(back)
        np.testing.assert_array_equal(back.toarray(), matrix.toarray(), strict=True)
    code = "full(x * ones(7, 1))" if language == "m" else "as.vector(x %*% rep(1, 7))"
    np.testing.assert_allclose(evaluate(language, code, real), real.sum(axis=1))
    if language == "R":
        assert evaluate("R", "Matrix::crossprod(x)", real).toarray() == pytest.approx(
            (real.T @ real).toarray()
        )


def test_missing_values_in_r(evaluate):
    reals = evaluate("R", "c(1, NA, NaN)")
    assert np.isnan(reals).tolist() == [False, True, True]
    assert evaluate("R", "is.nan(x)", reals).tolist() == [False, False, True]  # NA is still NA
    assert evaluate("R", "c(1L, NA)").tolist() == [1, None]
    assert evaluate("R", "c(TRUE, NA)").tolist() == [True, None]
    assert evaluate("R", "c('NA', NA)").tolist() == ["NA", None]
    assert np.isnan(evaluate("R", "NA"))
    assert evaluate("R", "NULL") is None
    for values in ([1.5, 2.5], [1, 2], [True, False]):
        assert evaluate("R", "is.na(x)", np.ma.array(values, mask=[0, 1])).tolist() == [False, True]


def test_integers_beyond_rs_own(evaluate):
    assert evaluate("R", "x", np.array([-(2**31), 2**53])).tolist() == [-(2**31), 2**53]
    with pytest.raises(InputError, match="no exact form"):
        evaluate("R", "x", np.array([2**53 + 1]))


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_data_frames(evaluate, rows):
    frame = pd.DataFrame(
        {
            "y": [0.1, np.nan, 3.0],
            "a count": [1, 2, 3],
            "flag": [True, False, True],
            "name": ["é", None, "c"],
            "dose": pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True),
            "when": pd.to_datetime(["2020-01-01 10:00:00.25", None, "1960-05-05 00:00:00.00"]).as_unit("us"),
        }
    ).head(rows)
    pd.testing.assert_frame_equal(evaluate("R", "x", frame), frame, check_dtype=bool(rows))
    classes = evaluate("R", "sapply(x, function(column) class(column)[1])", frame)
    assert list(classes) == ["numeric", "integer", "logical", "character", "ordered", "POSIXct"]


def test_data_frames_with_row_names_and_missing_integers(evaluate):
    frame = pd.DataFrame({"k": pd.array([1, None]), "b": pd.array([None, True])}, index=["p", "q"])
    pd.testing.assert_frame_equal(evaluate("R", "x", frame), frame)


def test_what_r_functions_really_return(evaluate):
    from scipy import stats

    x = RNG.normal(size=12)
    test = evaluate("R", "t.test(x)", x)
    assert test["p.value"] == pytest.approx(stats.ttest_1samp(x, 0).pvalue)
    assert evaluate("R", "lm(y ~ 1, x)", pd.DataFrame({"y": x}))["coefficients"] == pytest.approx(x.mean())
    assert evaluate("R", "list(1, 'a')") == (1, "a")
    assert evaluate("R", "list(a = 1, 2, b = NULL)") == {"a": 1, "2": 2, "b": None}


@pytest.mark.parametrize(("language", "code"), [("m", "@sin"), ("R", "list(1, sin)")])
def test_what_cannot_cross_is_refused_and_the_next_call_works(evaluate, language, code):
    with pytest.raises(InputError, match="cannot be returned to Python"):
        evaluate(language, code)
    for value in (len, {1: 2}, {1, 2}):
        with pytest.raises(InputError, match="cannot be passed to"):
            evaluate(language, "x", value)
    assert evaluate(language, "x", 2.0) == 2
