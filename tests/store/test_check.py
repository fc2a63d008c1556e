"""A continued run equals a fresh one, also after a change that no analysis of the code can see."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rbench


def same_times(before, after):
    return before.seconds.equals(after.seconds.sel({dim: before[dim] for dim in before.seconds.dims}))


def database(project, gain):
    with closing(sqlite3.connect("gains.db")) as connection:
        connection.executescript(
            f"drop table if exists t; create table t(gain); insert into t values ({gain});"
        )


HIDDEN = {
    "database": (
        "__import__('sqlite3').connect('GAINS.DB'.lower()).execute('select * from t').fetchone()[0]",
        database,
    ),
    "appearing file": (
        "1 + __import__('os').path.exists('X'.lower())",
        lambda project, gain: project.write("x", "") if gain == 2 else Path("x").unlink(missing_ok=True),
    ),
    "module by name": (
        "__import__('HELP'.lower()).GAIN",
        lambda project, gain: project.write("help.py", f"GAIN = {gain}"),
    ),
}


@pytest.mark.parametrize("kind", HIDDEN)
def test_a_hidden_change_reruns_that_method_and_undoing_it_is_free(project, kind):
    expression, put = HIDDEN[kind]
    project.append("toy.py", f"def fit(data): return ({expression}) * np.mean(data)")
    project.replace("toy.yaml", "numpy.median", "toy.fit")
    put(project, 1)
    first = project.run()
    put(project, 2)
    second = project.run(realizations=40)
    np.testing.assert_array_equal(second.rmse.sel(estimator="median"), 2 * second.rmse.sel(estimator="mean"))
    assert same_times(first.sel(estimator=["mean"]), second)
    put(project, 1)
    xr.testing.assert_equal(project.run(), first)


GAIN = "float(__import__('os').environ['GAIN'])"


def test_a_change_of_the_estimates_is_seen_where_the_metric_hides_it(project, monkeypatch):
    project.append("toy.py", f"def fit(data): return {GAIN} * np.mean(data)\ndef sign(e, t): return e > 0")
    words = ["methods.median._target_=toy.fit", "metrics.rmse._target_=toy.sign"]
    monkeypatch.setenv("GAIN", "1")
    project.run(*words)
    monkeypatch.setenv("GAIN", "1.000000001")
    project.run(*words)
    assert rbench.load(project.out).sizes["estimator"] == 3


def test_a_hidden_change_of_a_metric_retires_the_metric_alone(project, monkeypatch):
    project.replace("toy.py", "abs(estimate - truth)", f"{GAIN} * abs(estimate)")
    monkeypatch.setenv("GAIN", "1")
    first = project.run()
    monkeypatch.setenv("GAIN", "2")
    np.testing.assert_array_equal(project.run().rmse, 2 * first.rmse)
    stored = rbench.load(project.out)
    assert stored.sizes["estimator"] == 2 and sum(name.startswith("rmse@") for name in stored.data_vars) == 1


def test_other_data_are_another_study(project, monkeypatch):
    project.replace("toy.py", "return rng", f"return {GAIN} * rng")
    monkeypatch.setenv("GAIN", "1")
    first = project.run(out=None)
    monkeypatch.setenv("GAIN", "2")
    for methods in ([], ["methods.mean._target_=numpy.max", "methods.median._target_=numpy.min"]):
        with pytest.raises(rbench.InputError, match="different study: the problem's data differ"):
            project.run(*methods, out=first.attrs["out"])
    second = project.run(out=None)
    np.testing.assert_array_equal(second.rmse, 2 * first.rmse)
    monkeypatch.setenv("GAIN", "1")
    xr.testing.assert_identical(project.run(out=None), first)


def test_round_off_is_allowed_for_only_on_another_cpu(project, monkeypatch):
    project.append("toy.py", f"def fit(data): return {GAIN} * np.mean(data)")
    monkeypatch.setenv("GAIN", "1")
    first = project.run("methods.median._target_=toy.fit")
    monkeypatch.setenv("GAIN", "1.00000000001")
    monkeypatch.setattr("rbench.system.cpu_type", lambda: "another")
    xr.testing.assert_equal(project.run("methods.median._target_=toy.fit"), first)


@pytest.mark.parametrize(
    "estimate",
    [
        "np.random.default_rng().normal()",
        "float(np.random.default_rng().random() < 0.5)",
        "time.perf_counter()",
        "os.getpid()",
    ],
)
def test_what_differs_each_time_is_not_run_again_for_ever(project, estimate):
    project.append("toy.py", f"import os, time\ndef fit(data): return {estimate}")
    first = project.run("methods.median._target_=toy.fit")
    xr.testing.assert_equal(project.run("methods.median._target_=toy.fit"), first)


def test_a_time_beside_the_estimate_hides_no_change(project, monkeypatch):
    project.append(
        "toy.py", f"import time\ndef fit(x): return {GAIN}, time.time()\ndef first(e, t): return e[0]"
    )
    words = ["~methods.mean", "methods.median._target_=toy.fit", "metrics.rmse._target_=toy.first"]
    for gain in (1, 2):
        monkeypatch.setenv("GAIN", str(gain))
        assert (project.run(*words).rmse == gain).all()


def test_keep_accepts_an_edit_that_changes_nothing_and_refuses_one_that_does(project):
    project.append("toy.py", "def fit(data): return np.mean(data)")
    project.replace("toy.yaml", "numpy.median", "toy.fit")
    first = project.run(out=None)
    project.replace("toy.py", "return np.mean(data)", "return data.mean()")
    project.replace("toy.py", "standard_t(df, n)", "standard_t(df, size=n)")
    project.replace("toy.py", "abs(", "np.abs(")
    assert same_times(first, project.run(out=None, keep=["median", "problem", "rmse"], realizations=31))
    assert same_times(first, project.run(out=None))
    project.replace("toy.py", "data.mean()", "data.max()")
    with pytest.raises(rbench.InputError, match=r"keep=\[median\] is refused"):
        project.run(out=None, keep=["median"])
    project.replace("toy.py", "size=n", "size=n + 1")
    with pytest.raises(rbench.InputError, match=r"keep=\[problem\] is refused"):
        project.run(out=None, keep=["problem"])
    assert rbench.load(first.attrs["out"]).sizes["estimator"] == 2


def test_integers_and_floats_are_other_values(project):
    project.append(
        "toy.py", "def fit(data, level): return np.full(1, level).itemsize + isinstance(level, float)"
    )
    project.run("methods.median._target_=toy.fit", "grid.level=[1,2]")
    assert (project.run("methods.median._target_=toy.fit", "grid.level=[1.0,2.0]").rmse[1] == 9).all()


@pytest.mark.parametrize("name", ["'cache/table.npy'", "path"])
def test_a_cache_that_the_problem_writes_and_reads_makes_no_new_study(project, name):
    project.replace(
        "toy.py",
        "df=3):",
        f"df=3, path=None):\n    import os\n    if not os.path.exists({name}):\n"
        f"        np.save({name}, 3)\n    df = np.load({name})",
    )
    Path("cache").mkdir()
    words = ["problem.path=cache/table.npy"] * (name == "path")
    first = project.run(*words, out=None)
    assert project.run(*words, out=None).seconds.equals(first.seconds)


def test_the_check_computes_one_cell_of_a_slow_method(project):
    project.append(
        "toy.py",
        """
        import time
        def fit(data):
            print(file=open("calls.log", "a"), flush=True)
            return time.sleep(0.75) or 1
        """,
    )
    project.run("methods.median._target_=toy.fit", realizations=2)
    Path("calls.log").unlink()
    project.run("methods.median._target_=toy.fit", realizations=2)
    assert Path("calls.log").read_text() == "\n"


def test_code_without_a_file_is_recognized_and_shown(project):
    code = (
        "import rbench\ndef fit(x):\n    return 1 / int(x > -1)\n"
        "study = rbench.Study(lambda rng: (rng.normal(), 0), methods={'fit': fit}, metrics={'x': lambda e, t: e})\n"
        "rbench.run(study, out='out', report=False, cluster='serial')"
    )
    outputs = [
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
        for _ in range(2)
    ]
    assert "0 cells to compute, 100 stored" in outputs[1].stdout
    assert "return 1 / int(x > -1)" in (project.out / "failures.jsonl").read_text()


def test_a_grid_that_shares_no_point_with_the_stored_one_is_checked_all_the_same(project, monkeypatch):
    project.append("toy.py", f"def fit(data): return {GAIN}")
    for gain in (1, 2):
        monkeypatch.setenv("GAIN", str(gain))
        project.run("methods.median._target_=toy.fit", f"grid.n=[{gain}]")
    stored = rbench.load(project.out).rmse
    assert stored.sel(estimator="mean").notnull().all() and stored.sel(estimator="median", n=1).isnull().all()


ORDINARY = {
    "a factorization": "Q = np.linalg.qr(np.cos(np.arange(9e4).reshape(300, -1) ** 2))[0]\ndef fit(x): return Q[0, 0]",
    "a C library": "import ctypes\nC = ctypes.CDLL(None)\ndef fit(x): return C.abs(-1)",
    "a stencil": "import numba\n@numba.stencil\ndef step(a): return a[1] - a[0]\ndef fit(x): return step(x)[0]",
    "type checking": "import typing\nif typing.TYPE_CHECKING: from absent import Row\ndef fit(x: Row): return x[0]",
    "a compiled stencil": "from numba import *\n@stencil\ndef s(a): return a[1]\n@njit\ndef fit(x): return s(x)[0]",
    "a lazy import that fails": "lazy import absent\ndef fit(x): return x[0] if len(x) else absent.mean(x)",
    "the environment": "from os import environ\ndef fit(x): return len(environ.get('ABSENT', ''))",
    "a lazy import": "lazy from statistics import fmean\ndef fit(x): return fmean(x)",
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_code_runs_and_is_not_run_again(project, monkeypatch, kind):
    if "lazy" in kind and sys.version_info < (3, 15):
        pytest.skip("lazy imports need Python 3.15")
    project.append("toy.py", ORDINARY[kind])
    first = project.run("methods.median._target_=toy.fit", realizations=3)
    monkeypatch.setenv("UNRELATED", "1")
    assert (first.status == 1).all() and same_times(
        first, project.run("methods.median._target_=toy.fit", realizations=4)
    )


def test_values_stored_by_position_are_not_mixed_with_those_that_bring_labels(project, monkeypatch):
    project.append(
        "toy.py",
        """
        import os, pandas
        def terms(estimate, truth):
            values = pandas.Series({"a": 1, "b": 2})[:: 1 if estimate > -1 else -1]
            return values if "LABELS" in os.environ else values.to_numpy()
        """,
    )
    project.run("+metrics.terms={_target_: toy.terms, dims: [term]}", realizations=100)
    monkeypatch.setenv("LABELS", "")
    results = project.run("+metrics.terms={_target_: toy.terms, dims: [term]}", realizations=100)
    assert (results.terms.sel(term="a") == 1).all() and rbench.load(project.out).sizes["estimator"] == 2
