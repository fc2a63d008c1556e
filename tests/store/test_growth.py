"""Growing or changing a study never loses, mixes or repeats anything.

A cell's time differs each time that it is computed, so equal `seconds` show that it was not computed again.
"""

import random

import numpy as np
import pytest
import xarray as xr

import rbench

LONG = "médiane " + "très " * 40 + "longue"


def same_times(before, after):
    return before.seconds.equals(after.seconds.sel({dim: before[dim] for dim in before.seconds.dims}))


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_growth_equals_a_fresh_run(project, seed):
    project.append(
        "toy.py",
        """
        def clipped(data, level): return np.clip(data, -level, level).mean() if level != "off" else 0.5
        def trace(estimate, truth): return np.arange(1 + int(abs(estimate) * 50)) * estimate
        """,
    )
    words = ["+methods.clipped._target_=toy.clipped", "grid.level=[1]"]
    steps = [
        ["realizations=70"],
        ["grid.n=[50,20,7,5]"],
        ["grid.level=[0.5,1,off]"],
        [f"+methods.{LONG}._target_=numpy.max"],
        ["+metrics.trace={_target_: toy.trace, dims: [t]}"],
    ]
    random.Random(seed).shuffle(steps)
    before = project.run(*words)
    for step in steps:
        words += step
        after = project.run(*words)
        if "metrics" not in step[0] and "level" not in step[0]:
            assert same_times(before, after)
        elif "level" in step[0]:
            assert before.seconds.sel(level=1, drop=True).equals(after.seconds.sel(level="1", drop=True))
        before = after
    fresh = project.run(*words, out=project.folder / "fresh")
    xr.testing.assert_equal(after.drop_vars("seconds"), fresh.drop_vars("seconds"))
    assert (after.status == 1).all() and LONG in xr.open_zarr(project.out / "results.zarr").estimator


def test_reordering_and_shrinking_compute_and_lose_nothing(project, capsys):
    before = project.run("grid.df=[3,4]")
    project.replace("toy.yaml", "grid: {n: [5, 20]}", "grid: {df: [4, 3], n: [20, 5]}")
    after = project.run("~methods.mean", "+methods.mean._target_=numpy.mean")
    assert after.rmse.dims == ("estimator", "df", "n", "realization") and list(after.estimator) == [
        "median",
        "mean",
    ]
    xr.testing.assert_equal(after.reindex_like(before).transpose(*before.rmse.dims), before)
    smaller = project.run("~methods.mean", "grid.n=[20]", "realizations=4")
    assert smaller.rmse.shape == (1, 2, 1, 4)
    xr.testing.assert_equal(rbench.load(project.out), before)
    assert capsys.readouterr().out.count("\n0 cells to compute") == 2


@pytest.mark.parametrize("decorator", ["", "@numba.njit(cache=True)"])
def test_editing_a_helper_reruns_that_method_and_undoing_it_is_free(project, capsys, decorator):
    header = "import numba" if decorator else ""
    project.write("helper.py", f"{header}\nGAIN = 2.0\n{decorator}\ndef scale(x): return GAIN * x\n")
    project.append(
        "toy.py", f"{header}\nfrom helper import scale\n{decorator}\ndef fit(x): return scale(x[0])\n"
    )
    project.replace("toy.yaml", "numpy.median", "toy.fit")
    first = project.run()
    project.replace("helper.py", "2.0", "4.0")
    second = project.run()
    assert "median runs again: the code of GAIN changed" in capsys.readouterr().out
    assert same_times(first.sel(estimator=["mean"]), second)
    np.testing.assert_array_equal(second.rmse.sel(estimator="median"), 2 * first.rmse.sel(estimator="median"))
    stored = rbench.load(project.out)
    (old,) = [label for label in stored.estimator.values if label.startswith("median@")]
    np.testing.assert_array_equal(stored.rmse.sel(estimator=old), first.rmse.sel(estimator="median"))
    project.replace("helper.py", "4.0", "2.0  # as before\ndef unused(): pass")
    xr.testing.assert_equal(project.run(), first)


def test_a_changed_metric_keeps_its_old_values_apart(project, capsys):
    first = project.run()
    project.run("metrics.rmse.aggregate=median", "metrics.rmse.better=higher")
    assert "\n0 cells to compute" in capsys.readouterr().out
    project.replace("toy.py", "abs(estimate - truth)", "[estimate, 1]")
    second = project.run("metrics.rmse.dims=[part]")
    assert "rmse is scored again: the code of error changed" in capsys.readouterr().out
    np.testing.assert_array_equal(abs(second.rmse.sel(part=0)), first.rmse)
    stored = xr.open_zarr(project.out / "results.zarr")
    (old,) = [name for name in stored.data_vars if name.startswith("rmse@")]
    np.testing.assert_array_equal(stored[old], first.rmse)
    project.replace("toy.py", "[estimate, 1]", "abs(estimate - truth)")
    third = project.run()
    xr.testing.assert_equal(third.rmse, first.rmse)
    assert same_times(second, third) and len(rbench.load(project.out).data_vars) == 4


def test_another_problem_gets_another_folder_and_is_refused_an_explicit_one(project, capsys):
    folder = project.run(out=None).attrs["out"]
    assert project.run("problem.df=3", out=None).attrs["out"] == folder
    assert project.run("problem.df=5", out=None).attrs["out"] != folder
    assert "starts a new folder" in capsys.readouterr().out
    with pytest.raises(
        rbench.InputError, match="different study: seed was 0 and is 1; setting df was unset and is 5"
    ):
        project.run("seed=1", "problem.df=5", out=folder)


def test_a_label_that_changes_its_meaning_reruns_its_own_cells_and_keeps_the_old(project, capsys):
    project.replace("toy.yaml", "[5, 20]", "{values: {few: 5, many: 20}}")
    first = project.run()
    second = project.run("grid.n.values.few=6")
    assert "\n60 cells to compute, 60 stored" in capsys.readouterr().out
    assert same_times(first.sel(n=["many"]), second)
    xr.testing.assert_equal(
        second.rmse, project.run("grid.n.values.few=6", out=project.folder / "fresh").rmse
    )
    stored = rbench.load(project.out)
    (old,) = [label for label in stored.estimator.values if label.startswith("mean@")]
    np.testing.assert_array_equal(stored.rmse.sel(estimator=old), first.rmse.sel(estimator="mean"))
    xr.testing.assert_equal(project.run(), first)


@pytest.mark.parametrize("how", ["setting", "literal", "computed"])
def test_a_changed_input_file_is_never_mixed_in_and_a_log_is_no_input(project, how):
    name = {"setting": "path", "literal": "'gain.txt'", "computed": "'.'.join(['gain', 'txt'])"}[how]
    project.append(
        "toy.py",
        f"""
        def fit(data, path=None):
            with open("calls.log", "a") as log:
                log.write("call")
            return np.loadtxt({name})
        """,
    )
    project.replace("toy.yaml", "numpy.median", "toy.fit, path: gain.txt" if how == "setting" else "toy.fit")
    project.write("gain.txt", "2")
    first = project.run()
    xr.testing.assert_equal(project.run(), first)
    project.write("gain.txt", "3")
    second = project.run("realizations=40")
    assert (second.rmse.sel(estimator="median") == 3).all() and same_times(first.isel(estimator=[0]), second)


def test_a_new_file_in_a_listed_folder_is_noticed_also_through_a_shared_cache(project):
    project.append(
        "toy.py",
        """
        import functools, glob
        @functools.cache
        def count(): return len(glob.glob("parts/*.csv"))
        def first(data): return count()
        def second(data): return -count()
        """,
    )
    (project.folder / "parts").mkdir()
    words = ["methods.mean._target_=toy.first", "methods.median._target_=toy.second"]
    project.run(*words)
    project.write("parts/new.csv", "1")
    assert (project.run(*words, "~methods.mean").rmse == 1).all()


def test_a_project_can_move_and_a_folder_may_be_named_like_a_setting(project, monkeypatch, tmp_path):
    project.append(
        "toy.py",
        """
        import pathlib
        HERE = pathlib.Path(__file__).parent
        def fit(data, channel): return np.fromfile(HERE / "tables" / "gain.bin")[0]
        """,
    )
    project.replace("toy.yaml", "numpy.median", "toy.fit, channel: awgn")
    (project.folder / "tables").mkdir()
    np.ones(1).tofile("tables/gain.bin")
    first = project.run()
    moved = project.folder.rename(tmp_path / "moved")
    monkeypatch.chdir(moved)
    (moved / "awgn").mkdir()
    project.file, project.out = moved / "toy.yaml", moved / "out"
    xr.testing.assert_equal(project.run(), first)
    np.zeros(1).tofile("tables/gain.bin")
    assert (project.run().rmse.sel(estimator="median") == 0).all()


def test_an_edit_during_a_run_does_not_reach_it(project):
    """The first method edits the second and ends its own process, so that a new one must import the code."""
    project.write("helper.py", "def value(): return 1\n")
    project.append(
        "toy.py",
        """
        import os
        def edit(data):
            with open("helper.py", "w") as file:
                file.write("def value(): return 22")
            os._exit(1)
        def fit(data):
            import helper
            return helper.value()
        """,
    )
    project.replace("toy.py", '"helper.py"', '"helper" + os.extsep + "py"')
    results = project.run(
        "methods.mean._target_=toy.edit", "methods.median._target_=toy.fit", "realizations=1"
    )
    assert "22" in (project.folder / "helper.py").read_text()
    assert (results.rmse.sel(estimator="median") == 1).all()
