"""A fault costs one cell."""

import shlex

import numpy as np
import pytest
import xarray as xr

from rbench.store.faults import read_faults
from rbench.store.reading import find

FAULTS = {
    "exception": (2, "1 / 0", "ZeroDivisionError"),
    "exit": (2, "raise SystemExit(0)", "SystemExit"),
    "nan": (2, "return np.nan", "finite: false"),
    "hang": (3, "sum(range(10**15))", "timeout of 2 s"),  # in C, with the interpreter lock held
    "segfault": (4, "__import__('ctypes').string_at(0)", "signal 11"),
    "os_exit": (4, "__import__('os')._exit(0)", "exited with status 0"),
    "killed": (4, "__import__('signal').raise_signal(9)", "out of memory"),
}
# Realization 7 at n=20 is the only draw that begins with this value and has this length.
UNLUCKY = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(7,))).standard_t(3)


def add_method(project, statement):
    project.append(
        "toy.py",
        f"""
        def fragile(data):
            if data[0] == {UNLUCKY!r} and len(data) == 20:
                {statement}
            return np.mean(data)
        """,
    )
    project.replace("toy.yaml", "  median:", "  fragile: {_target_: toy.fragile}\n  median:")


def faults(project):
    return read_faults(project.out, find(project.out)[1])


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_costs_one_cell(project, capsys, kind):
    status, statement, message = FAULTS[kind]
    add_method(project, statement)
    results = project.run(timeout=2 if kind == "hang" else None, cluster={"kind": "local", "workers": 2})
    assert results.status.sel(estimator="fragile", n=20, realization=7) == status
    assert (results.status != 1).sum() == 1 == results.rmse.isnull().sum()
    fragile, mean = results.rmse.sel(estimator="fragile"), results.rmse.sel(estimator="mean")
    assert (fragile == mean).sum() == 59
    (fault,) = faults(project)
    assert (fault["count"], fault["point"], fault["realization"]) == (1, {"n": 20}, 7)
    assert message in fault["message"] and (
        kind in ("nan", "os_exit", "killed") or "in fragile" in fault["traceback"]
    )
    assert "python -m rbench replay out estimator=fragile n=20 realization=7" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("kind", "shown"), [("exception", "ZeroDivisionError"), ("segfault", "in fragile"), ("hang", "Timeout")]
)
def test_replay_reproduces_it_even_after_the_code_is_gone(project, kind, shown):
    add_method(project, FAULTS[kind][1])
    project.run(timeout=2 if kind == "hang" else None)
    (project.folder / "toy.py").unlink()
    status, output = project.command(*shlex.split(faults(project)[0]["replay"])[3:])
    assert status != 0 and shown in output
    if kind == "exception":
        status, output = project.command("replay", "out", "--pdb", input="p len(data) * 101\nq\n")
        assert status == 1 and "2020" in output
        status, output = project.command("replay", "out", "estimator=mean", "n=5", "realization=7")
        expected = abs(
            np.random.default_rng(np.random.SeedSequence(0, spawn_key=(7,))).standard_t(3, 5).mean()
        )
        assert status == 0 and f"rmse = {expected}" in output


@pytest.mark.parametrize(("statement", "status"), [("1 / 0", 2), ("__import__('os')._exit(3)", 4)])
def test_a_failed_draw_fails_its_cells_and_is_not_drawn_again(project, statement, status):
    whole = project.run(out=project.folder / "whole")
    project.replace(
        "toy.py",
        "    return rng.standard_t(df, n), 0.0",
        f"    x = rng.standard_t(df, n)\n    if x[0] == {UNLUCKY!r}: {statement}\n    return x, 0.0",
    )
    results = project.run()
    assert (results.status.sel(realization=7) == status).all()
    xr.testing.assert_equal(results.rmse.drop_sel(realization=7), whole.rmse.drop_sel(realization=7))
    assert [(f["count"], f["message"][:8]) for f in faults(project)] == [(2, "problem:")] * 2


def test_failed_cells_stay_failed_until_retried(project, monkeypatch):
    add_method(project, "__import__('os').environ['LICENCE']")
    first = project.run()
    monkeypatch.setenv("LICENCE", "found")
    xr.testing.assert_equal(project.run(), first)
    retried = project.run(retry=True)
    assert (
        (retried.status == 1).all() and (retried.seconds != first.seconds).sum() == 1 and not faults(project)
    )


def test_a_method_that_always_fails_is_stopped_where_it_does(project, capsys):
    project.append(
        "toy.py",
        """
        def broken(data): raise ValueError("never works")
        def small(data): return data[10]
        """,
    )
    results = project.run(
        "+methods.broken._target_=toy.broken", "+methods.small._target_=toy.small", realizations=20000
    )
    tried = (results.status > 0).sum("realization")
    assert (tried.sel(estimator=["mean", "median"]) == 20000).all() and tried.sel(
        estimator="small", n=20
    ) == 20000
    assert (tried.sel(estimator="broken") < 100).all() and tried.sel(estimator="small", n=5) < 100
    output = capsys.readouterr().out
    assert "broken is stopped early:" in output and "small is stopped early at n=5" in output


def test_a_failing_metric_is_scored_once_it_is_fixed(project):
    project.append("toy.py", f"def extra(estimate, truth, data): return 1 / int(data[0] != {UNLUCKY!r})")
    assert (project.run("+metrics.extra._target_=toy.extra").status == 2).sum() == 4
    project.replace("toy.py", "1 / int", "int")
    assert (project.run("+metrics.extra._target_=toy.extra").status == 1).all() and not faults(project)


def test_a_leak_is_not_blamed_on_the_next_method(project):
    project.append(
        "toy.py",
        """
        import os, sys
        def leaky(data):
            sys.leaked = getattr(sys, "leaked", 0) + 1
            return 0
        def victim(data):
            if getattr(sys, "leaked", 0) > 20:
                os.kill(os.getpid(), 9) if len(data) == 5 else np.ones(10**13)
            return 0
        """,
    )
    assert (
        project.run("methods.mean._target_=toy.leaky", "methods.median._target_=toy.victim").status == 1
    ).all()


@pytest.mark.parametrize("statement", ["1 / 0", "__import__('os')._exit(1)"])
def test_a_metric_s_fault_leaves_the_other_metrics_their_values(project, statement):
    project.append("toy.py", f"def extra(e, t, data): return {statement} if data[0] == {UNLUCKY!r} else 0")
    results = project.run("+metrics.extra._target_=toy.extra", "~methods.mean", "grid.n=[5]")
    assert results.extra.isnull().sum() == 1 and results.rmse.notnull().all()


def test_warnings_are_counted_by_cell_and_go_when_their_cause_does(project):
    project.append("toy.py", "def extra(estimate, truth, data): return np.isnan(np.sqrt(data[0]))")
    results = project.run("+metrics.extra._target_=toy.extra")
    np.testing.assert_array_equal(results.warned, results.extra)
    assert {fault["message"] for fault in faults(project)} == {
        "metrics.extra: RuntimeWarning: invalid value encountered in sqrt"
    }
    assert sum(fault["count"] for fault in faults(project)) == results.warned.sum() > 0
    assert not project.run().warned.any() and not faults(project)


def test_a_failed_subprocess_shows_what_it_printed(project):
    add_method(
        project,
        "__import__('subprocess').run('echo no key | tr a-z A-Z >&2; false', shell=1, check=1, capture_output=1)",
    )
    project.run()
    assert "NO KEY" in faults(project)[0]["message"]
