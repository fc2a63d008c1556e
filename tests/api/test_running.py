"""What a study can say, checked against loops written out by hand."""

import json
import subprocess
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import xarray as xr

import rbench
from rbench import Axis, Example, Method, Metric, Reference, Study


@pytest.fixture
def run(project):
    return partial(rbench.run, out=project.out, cluster="serial", report=False, realizations=6)


def generator(realization, seed=0):
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(realization,)))


def normal(rng, n=4):
    return rng.normal(size=n), 0.0


def itself(estimate, truth):
    return estimate


def test_values_equal_a_plain_loop_and_open_with_plain_xarray(project):
    results = project.run("+methods.trimmed={_target_: scipy.stats.trim_mean, proportiontocut: 0.2}", seed=3)
    methods = [np.mean, np.median, partial(scipy.stats.trim_mean, proportiontocut=0.2)]
    expected = [
        [[abs(f(generator(r, 3).standard_t(3, n))) for r in range(30)] for n in (5, 20)] for f in methods
    ]
    assert results.rmse.dims == ("estimator", "n", "realization")
    np.testing.assert_array_equal(results.rmse, expected)
    with warnings.catch_warnings(action="error"):
        plain = xr.open_zarr(project.out / "results.zarr").load()
    assert set(plain.data_vars) == {"rmse", "seconds", "status"}
    assert plain.status.dtype == np.uint8 and (plain.status == 1).all() and (plain.seconds > 0).all()
    np.testing.assert_array_equal(plain.rmse.sel(estimator="trimmed", n=20), expected[2][1])
    (record,) = json.loads((project.out / "provenance.json").read_text())
    assert record["versions"]["numpy"] == np.__version__ and record["threads"]["NUMBA_NUM_THREADS"] == "1"


def test_zipped_labelled_and_method_only_axes(run):
    def problem(rng, rows, columns, prior):
        return rng.uniform(*prior, (rows, columns)), 0.0

    results = run(
        Study(
            problem,
            methods={"sum": np.sum, "scaled": lambda x, by, gain=0: by * x.sum() + gain},
            metrics={"total": lambda estimate, truth, power: estimate**power},
            grid={
                "rows": Axis([1, 2], zip={"columns": [3, 5]}),
                "gain": Axis([2, 3], to=["methods.scaled.by"]),
                "prior": {"narrow": [0, 1], "wide": [0, 9]},
                "power": [1, 2],
            },
        )
    )
    total = generator(4).uniform(0, 9, (2, 5)).sum()
    cell = results.sel(rows=2, prior="wide", realization=4)
    np.testing.assert_array_equal(cell.total.sel(estimator="sum"), [[total, total**2]] * 2)
    np.testing.assert_array_equal(cell.total.sel(estimator="scaled", power=1), [2 * total, 3 * total])
    # One call has one time, so equal times show that a method ran once and was copied.
    assert len(np.unique(cell.seconds.sel(estimator="sum"))) == 1
    scaled = results.seconds.sel(
        estimator="scaled", realization=slice(1, None)
    )  # the trial picks single cells
    assert (scaled.sel(power=1) == scaled.sel(power=2)).all() and (
        scaled.sel(gain=2) != scaled.sel(gain=3)
    ).any()


def test_own_axes_examples_references_oracles_and_not_applicable(run):
    def picky(data, n):
        if n < 3:
            raise rbench.NotApplicable("needs three samples")
        return data

    results = run(
        Study(
            normal,
            methods={
                "all": lambda x: x,
                "picky": picky,
                "oracle": Method(lambda x, truth: x * 0 + truth, oracle=True),
            },
            metrics={
                "trace": Metric(
                    lambda e, t: e[: 1 + int(e[0] > 0) * 99], dims=["t"], coords={"t": {"start": 1}}
                ),
                "ends": Metric(
                    lambda e, t, data: pd.Series({"last": data[-1], "first": data[0]}),
                    coords={"end": ["first", "last"]},
                ),
                "nonzero": lambda e, t: 1 if e.any() else None,
            },
            examples={"picture": Example(lambda e, t: np.outer(e, e), dims=["row", "column"], count=2)},
            references={"bound": Reference(lambda n: 1 / n, metric="nonzero")},
            grid={"n": [2, 40]},
        ),
        realizations=12,
    )
    for r in range(12):
        x = generator(r).normal(size=40)
        cell = results.sel(estimator="all", n=40, realization=r)
        np.testing.assert_array_equal(cell.trace, x if x[0] > 0 else [x[0], *[np.nan] * 39])
        np.testing.assert_array_equal(cell.picture, np.outer(x, x) if r < 2 else np.full((40, 40), np.nan))
        assert cell.ends.sel(end="last") == x[-1]
    assert list(results.t[[0, -1]]) == [1, 40] and list(results.bound) == [1 / 2, 1 / 40]
    assert (results.status.sel(estimator="picky") == xr.DataArray([5, 1], dims="n")).all()
    oracle = results.sel(estimator="oracle")
    assert (oracle.status == 1).all() and oracle.nonzero.isnull().all() and (oracle.trace.sel(t=1) == 0).all()


def test_a_metric_that_wants_the_truth_first_gets_it_first(run):
    def recall(y_true, y_pred):
        return y_true - y_pred

    assert (run(Study(normal, methods={"one": lambda x: 1}, metrics={"x": recall})).x == -1).all()


def test_overwriting_an_argument_affects_nobody(run):
    def vandal(data, weights):
        data["x"][:] = 0
        weights.append(1)
        return np.array([len(weights)])

    def spoiling(estimate, truth):
        estimate[:], truth[:] = -1, -1
        return 0

    results = run(
        Study(
            lambda rng: ({"x": (x := rng.normal(size=1))}, x),
            methods={"vandal": partial(vandal, weights=[]), "honest": lambda data: data["x"]},
            metrics={"spoiling": spoiling, "sum": lambda estimate, truth: estimate + truth},
        )
    )
    x = np.array([generator(r).normal() for r in range(6)])
    np.testing.assert_array_equal(results["sum"], [1 + x, 2 * x])


def test_random_methods_do_not_depend_on_each_other_or_on_batches(run, project):
    import random

    import numba

    methods = {
        "own": lambda x, rng: rng.random(),
        "twin": lambda x, rng: rng.random(),
        "spawning": lambda x, rng: rng.spawn(1)[0].random(),
        "legacy": lambda x: np.random.normal(),
        "rarely": lambda x: np.random.normal() if x[0] < -1 else 0.0,
        "python": lambda x: random.random(),
        "compiled": numba.njit(lambda x: np.random.random()),
    }

    def study(*names):
        return Study(
            normal, methods={name: methods[name] for name in names}, metrics={"x": itself}, grid={"n": [1, 2]}
        )

    together = run(study(*methods), realizations=40).x
    assert len(np.unique(together.sel(n=1).drop_sel(estimator="rarely"))) == 6 * 40
    assert (
        together.sel(estimator="rarely").any() and not together.sel(estimator="rarely", realization=0).any()
    )
    np.testing.assert_array_equal(together.sel(n=1), together.sel(n=2))
    for names in (["rarely"], ["compiled", "python", "spawning", "legacy", "own"]):
        run(study(*names), realizations=7, out=project.folder / names[0])
        apart = run(study(*names), realizations=40, out=project.folder / names[0]).x
        np.testing.assert_array_equal(apart, together.sel(estimator=names))


def test_one_methods_numpy_error_settings_do_not_reach_another(run):
    methods = {"strict": lambda x: len(np.seterr(under="raise")), "tiny": lambda x: np.exp(x - 1e4).sum()}
    assert (run(Study(normal, methods=methods, metrics={"x": itself})).status == 1).all()


def test_objects_that_hold_the_global_generator_still_get_new_numbers(run):
    from random import gauss

    from numpy.random import randn

    def problem(rng, law):
        return law.rvs(), 0.0

    methods = {"data": lambda x: x, "numpy": lambda x: randn(), "python": lambda x: gauss(0, 1)}
    study = Study(problem, methods=methods, metrics={"x": itself}, grid={"law": {"t": scipy.stats.t(3)}})
    run(study, realizations=3)
    assert len(np.unique(run(study).x)) == 18


def test_objects_and_closures_carry_no_state_from_call_to_call(run, capsys):
    class Counter:
        calls = 0

        def __call__(self, data):
            self.calls += 1
            return self.calls

    def bandit(rng):
        return (lambda: rng.normal()), 0.0

    methods = {
        "a": lambda pull: pull(),
        "b": lambda pull: pull(),
        "object": Counter(),
        "bound": Counter().__call__,
    }
    results = run(Study(bandit, methods=methods, metrics={"x": itself}))
    np.testing.assert_array_equal(results.x, [[generator(r).normal() for r in range(6)]] * 2 + [[1] * 6] * 2)
    assert "cannot be reproduced" not in capsys.readouterr().out


def test_randomness_from_elsewhere_is_refused_or_pointed_out(run, capsys):
    shared = np.random.default_rng(0)
    with pytest.raises(rbench.InputError, match="holds a random generator"):
        run(Study(normal, methods={"a": lambda x, g=shared: g.random()}, metrics={"x": itself}))
    run(
        Study(
            normal,
            methods={"a": np.mean, "b": lambda x: np.random.default_rng().random()},
            metrics={"x": itself},
        )
    )
    assert "two different results for b, so" in capsys.readouterr().out


def test_compilation_is_not_timed_and_does_not_time_out(run):
    import time

    import numba

    def slow_to_compile(x):
        from numba.core.compiler_lock import global_compiler_lock

        if not hasattr(time, "compiled"):
            with global_compiler_lock:
                time.compiled = time.sleep(3)
        return numba.__name__ and 1.0

    results = run(Study(normal, methods={"jit": slow_to_compile}, metrics={"x": itself}), timeout=2)
    assert (results.status == 1).all() and results.seconds.max() < 2


def test_each_process_uses_one_thread(run, monkeypatch):
    def threads(x):
        import numba
        import threadpoolctl

        return max(
            numba.get_num_threads(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        )

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert (run(Study(normal, methods={"threads": threads}, metrics={"x": itself})).x == 1).all()


def test_an_aggregate_function_is_stored_with_its_bootstrap(run, project):
    aggregate = rbench.Aggregate(np.quantile, settings={"q": [0.1, 0.9]}, coords={"level": [0.1, 0.9]})
    study = Study(
        normal,
        methods={"mean": np.mean},
        metrics={"x": Metric(itself, aggregate=aggregate)},
        references={"theory": lambda: [-0.64, 0.64]},
    )
    results = run(study, realizations=50)
    replicates = rbench.load(project.out).x_replicates.sel(estimator="mean")
    np.testing.assert_array_equal(replicates.sel(replicate=0), np.quantile(results.x, [0.1, 0.9]))
    assert results.theory.sel(level=0.9) == 0.64
    assert list(replicates.level) == [0.1, 0.9] and (replicates.std("replicate") > 0).all()


def test_precision_stops_each_point_whatever_was_stored_before(run, project, capsys):
    def problem(rng, spread):
        return 1 + spread * rng.normal(), 0.0

    study = Study(
        problem, methods={"same": lambda x: x}, metrics={"x": itself}, grid={"spread": [0.01, 0.2, 5]}
    )
    stopped = run(study, realizations=1000, precision=0.02)
    # An interval of 2% needs about (1.96 * 0.2 / 0.02)^2 = 384 realizations.
    assert stopped.planned[0] == 100 and stopped.planned[1] in (500, 700) and stopped.planned[2] == 1000
    np.testing.assert_array_equal(rbench.load(project.out).x.count("realization")[0], stopped.planned)
    assert "not run" not in capsys.readouterr().out
    run(study, realizations=1000)
    xr.testing.assert_equal(run(study, realizations=1000, precision=0.02), stopped)


def test_a_script_needs_no_main_guard(project):
    project.write(
        "script.py",
        """
        import time, rbench, toy
        toy.SHIFT = 100  # set after import, as in a notebook
        study = rbench.Study(toy.problem, methods={"slow": lambda x: time.sleep(0.01) or toy.shifted(x)},
                             metrics={"error": toy.error}, grid={"n": [3]})
        results = rbench.run(study, realizations=60, report=False, quiet=True)
        print(int(results.error.min()), int(results.status.sum()), results.attrs["out"])
        """,
    )
    project.append("toy.py", "SHIFT = 0\ndef shifted(x): return SHIFT\n")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"100 60 {project.folder}/storage/study/") and not done.stderr


@pytest.mark.parametrize("size", [2, 400])
def test_lapack_cannot_overwrite_shared_read_only_data(run, size):
    import functools

    import scipy.linalg

    @functools.cache
    def matrix():
        shared = np.asfortranarray(np.eye(size) + 1)
        shared.flags.writeable = False
        return shared

    methods = {"factor": lambda a: scipy.linalg.lu_factor(a, overwrite_a=True)[0][1, 0], "sum": np.sum}
    results = run(Study(lambda rng: (matrix(), 0.0), methods=methods, metrics={"x": itself}))
    np.testing.assert_array_equal(results.x, [[0.5] * 6, [size**2 + size] * 6])


def test_overwriting_a_part_of_a_tuple_affects_nobody(run):
    def vandal(data):
        data[0][:] = data[1][0][:] = 0
        return data[2]

    study = Study(
        lambda rng: ((x := rng.normal(size=1), (x, "text"), 1), 0.0),
        methods={"vandal": vandal, "sum": lambda data: data[0] + data[1][0]},
        metrics={"x": itself},
    )
    np.testing.assert_array_equal(
        run(study, realizations=50).x, [[1] * 50, [2 * generator(r).normal() for r in range(50)]]
    )


def test_functions_may_return_one_buffer_again_and_again(run):
    buffers = np.zeros((3, 1))

    def into(index, value):
        buffers[index] = value
        return buffers[index]

    study = Study(
        lambda rng: (into(0, rng.normal()), 0.0),
        methods={"same": lambda x: into(1, x)},
        metrics={"x": Metric(lambda estimate, truth: into(2, estimate), dims=["t"])},
    )
    np.testing.assert_array_equal(
        run(study, realizations=50).x[0, :, 0], [generator(r).normal() for r in range(50)]
    )


def test_a_series_without_coords_is_matched_by_label(run, project):
    def terms(estimate, truth):
        return pd.Series(
            {"dose": 100.0, "age": 1.0} if estimate > 0 else {"age": 1.0, "sex": 2.0, "dose": 100.0}
        )

    study = Study(normal, methods={"mean": np.mean}, metrics={"size": Metric(terms, dims=["term"])})
    run(study, realizations=1)
    for results in (
        run(study, realizations=40),
        run(study, realizations=40, out="copy", reuse=[project.out]),
    ):
        assert results["size"].mean("realization")[0].to_series().to_dict() == {
            "age": 1,
            "sex": 2,
            "dose": 100,
        }
        assert (results.status == 1).all()
