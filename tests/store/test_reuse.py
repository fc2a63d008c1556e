"""Nothing is computed twice: stored estimates, other folders, chunks that grow, and `clean`.

A cell's time differs each time that it is computed, so equal `seconds` show that it was not computed again.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rbench
from rbench.cli.main import main
from rbench.store.estimates import pack, unpack
from rbench.store.faults import read_faults
from rbench.store.reading import find

SLOW = """
import time
def slow(data):
    print(file=open("calls.log", "a"), flush=True)
    time.sleep(0.003)
    return {}
def size(estimate, truth): return len(repr(estimate))
def other(estimate, truth): return hash(repr(estimate)) % 1000
"""


def calls():
    count = len(Path("calls.log").read_text()) if Path("calls.log").exists() else 0
    Path("calls.log").unlink(missing_ok=True)
    return count


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "value",
    [
        (1, 2.5, 1j, True, None, "é", [np.float32(1.5), np.int8(3)], 10**30, float("nan")),
        {"a": np.arange(6).reshape(2, 3).T, 3: np.array(2j), (1, 2): np.zeros((0, 2), bool)},
        np.arange(24.0).reshape(2, 3, 4).transpose(1, 2, 0),
    ],
)
def test_estimates_come_back_with_their_types_and_memory_order(value):
    again = unpack(pack(value))
    assert repr(again) == repr(value) and getattr(again, "strides", 0) == getattr(value, "strides", 0)


def test_a_new_metric_calls_no_method_whose_estimates_were_kept(project):
    project.append("toy.py", SLOW.format("{'x': data[:2] * 1j, 'n': (len(data), data.argmax())}"))
    words = ["~methods.mean", "methods.median._target_=toy.slow", "metrics.rmse._target_=toy.size"]
    first = project.run(*words)
    assert calls() >= 60
    words.append("+metrics.other._target_=toy.other")
    second = project.run(*words)
    assert calls() <= 6 and second.seconds.equals(first.seconds)  # those of the check
    xr.testing.assert_equal(second.other, project.run(*words, out=project.folder / "fresh").other)
    loaded = rbench.load(project.out, estimates=True).sel(estimator="median", n=20, realization=3)
    data = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(3,))).standard_t(3, 20)
    assert (loaded.estimate_x == data[:2] * 1j).all() and loaded.estimate_n_1 == data.argmax()


@pytest.mark.parametrize(
    ("estimate", "estimates", "why"),
    [
        ("range(len(data))", None, "they hold range"),
        ("np.ones(10**5)", None, "cost less to compute"),
        ("1", False, "estimates=false"),
    ],
)
def test_other_estimates_are_computed_again_with_a_reason(project, capsys, estimate, estimates, why):
    project.append("toy.py", SLOW.format(estimate))
    words = ["~methods.mean", "methods.median._target_=toy.slow", "metrics.rmse._target_=toy.size"]
    project.run(*words, estimates=estimates)
    calls()
    assert (project.run(*words, "+metrics.other._target_=toy.other").status == 1).all()
    assert calls() >= 60 and why in capsys.readouterr().out


def test_damaged_estimates_are_computed_again(project):
    first = project.run(estimates=True)
    (project.out / "estimates.sqlite").write_bytes(b"garbage" * 1000)
    project.append("toy.py", "def twice(estimate, truth): return 2 * abs(estimate)")
    np.testing.assert_array_equal(
        project.run("+metrics.twice._target_=toy.twice", estimates=True).twice, 2 * first.rmse
    )


def test_a_setting_becomes_an_axis_and_back(project, capsys):
    fixed = project.run("problem.df=5", out=None)
    varied = project.run("grid.df=[3,5]", out=None)
    assert "Reused: 120 cells of mean, median, from storage" in capsys.readouterr().out
    assert varied.seconds.sel(df=5, drop=True).equals(fixed.seconds)
    assert project.run(out=None).seconds.equals(varied.seconds.sel(df=3, drop=True))
    shutil.rmtree("storage")
    xr.testing.assert_equal(varied.rmse, project.run("grid.df=[3,5]").rmse)


def test_a_renamed_method_or_metric_keeps_its_cells_unless_it_draws_by_name(project):
    project.append("toy.py", "def own(x, rng): return rng.random()\ndef legacy(x): return np.random.random()")
    project.write(
        "toy.yaml",
        project.file.read_text().replace(
            "  median:", "  a: {_target_: toy.own}\n  b: {_target_: toy.legacy}\n  median:"
        ),
    )
    first = project.run()
    for old, new in (("a", "c"), ("b", "d"), ("median", "middle"), ("rmse", "loss")):
        project.replace("toy.yaml", f"  {old}:", f"  {new}:")
    second = project.run()
    np.testing.assert_array_equal(
        second.seconds.sel(estimator="middle"), first.seconds.sel(estimator="median")
    )
    xr.testing.assert_equal(second.loss, project.run(out=project.folder / "fresh").loss)


def test_two_halves_and_a_colleague_s_folder_are_merged_and_left_as_they_are(
    project, capsys, tmp_path, monkeypatch
):
    project.append(
        "toy.py",
        """
        import warnings, rbench
        def picky(data):
            if data[0] > 1:
                raise rbench.NotApplicable("too large")
            if data[0] < -1:
                warnings.warn("small")
            return 1 / int(data[1] < 2)
        """,
    )
    project.replace("toy.yaml", "numpy.median", "toy.picky")
    left = project.run("grid.n=[5]", out=tmp_path / "left")
    elsewhere = shutil.copytree(project.folder, tmp_path / "colleague")
    monkeypatch.chdir(elsewhere)
    words = ["grid.n=[20]", "methods.mean._target_=numpy.max"]
    right = rbench.run("toy.yaml", overrides=words, out=tmp_path / "right", cluster="serial", report=False)
    monkeypatch.chdir(project.folder)
    before = contents(tmp_path / "left") | contents(tmp_path / "right")
    merged = project.run(reuse=[tmp_path / "left", tmp_path / "right"])
    assert before == contents(tmp_path / "left") | contents(tmp_path / "right")
    output = capsys.readouterr().out
    assert (
        "mean, as the function was numpy.max and is numpy.mean" in output
        and "the failed cells of median" in output
    )
    assert merged.seconds.sel(n=[5]).equals(left.seconds)
    assert merged.seconds.sel(n=[20], estimator="median").equals(right.seconds.sel(estimator="median"))
    xr.testing.assert_equal(
        merged.drop_vars("seconds"), project.run(out=tmp_path / "fresh").drop_vars("seconds")
    )
    ours, fresh = (
        sorted(
            (fault["status"], fault["message"], fault["count"]) for fault in read_faults(out, find(out)[1])
        )
        for out in (project.out, tmp_path / "fresh")
    )
    assert ours == fresh and [status for status, *_ in ours] == [1, 2, 5]


def test_cells_whose_hidden_inputs_differ_are_left(project, capsys, tmp_path, monkeypatch):
    project.append("toy.py", "import os\ndef fit(data): return float(os.environ['GAIN'])")
    project.replace("toy.yaml", "numpy.median", "toy.fit")
    monkeypatch.setenv("GAIN", "1")
    project.run(out=tmp_path / "theirs")
    monkeypatch.setenv("GAIN", "2")
    assert (project.run(reuse=[tmp_path / "theirs"]).rmse.sel(estimator="median") == 2).all()
    assert "median, as a sample of its results differs" in capsys.readouterr().out
    with pytest.raises(rbench.InputError, match="holds no results"):
        project.run(reuse=[tmp_path / "nowhere"])


def test_a_grown_pilot_and_a_growing_trace_have_no_more_files_than_a_fresh_run(project):
    project.append("toy.py", "def trace(estimate, truth, n): return np.full(n, estimate)")
    words = ["~methods.median", "+metrics.trace={_target_: toy.trace, dims: [t]}"]
    pilot = project.run(*words, "grid.n=[1]", realizations=5)
    grown = project.run(*words, "grid.n=range(1,300)", realizations=40)
    fresh = project.run(*words, "grid.n=range(1,300)", realizations=40, out=project.folder / "fresh")
    xr.testing.assert_equal(grown.drop_vars("seconds"), fresh.drop_vars("seconds"))
    assert grown.seconds.sel(n=[1], realization=range(5)).equals(pilot.seconds)
    assert len(contents(project.out)) <= 1.5 * len(contents(project.folder / "fresh"))
    xr.testing.assert_equal(xr.open_zarr(project.out / "results.zarr").trace.load(), grown.trace)


def test_each_cell_s_cpu_type_is_recorded_once_there_are_two(project, tmp_path):
    assert "cpu_type" not in project.run(realizations=10)
    root = project.out / "results.zarr" / "zarr.json"
    here = rbench.system.cpu_type()
    root.write_text(root.read_text().replace(f'[\\"{here}\\"]', '[\\"Zilog Z80\\"]'))
    for results in (project.run(), project.run(out=tmp_path / "copy", reuse=[project.out])):
        types = np.array(results.attrs["cpu_types"])[results.cpu_type]
        assert (types[..., :10] == "Zilog Z80").all() and (types[..., 10:] == here).all()


def test_clean_lists_old_versions_and_deletes_them_only_when_told(project, capsys):
    project.run(estimates=True)
    project.replace("toy.yaml", "numpy.mean", "numpy.max")
    project.replace("toy.py", "abs(estimate - truth)", "estimate")
    latest, before = project.run(), contents(project.out)
    assert main(["clean", "out"]) == 0 and contents(project.out) == before
    listing = capsys.readouterr().out.split("what it is")[-1]
    assert "mean@" in listing and "rmse@" in listing and "estimates.sqlite" in listing
    assert main(["clean", "out", "--delete"]) == 0
    xr.testing.assert_equal(rbench.load(project.out, latest=True), latest)
    plain = xr.open_zarr(project.out / "results.zarr").load()
    assert set(plain.data_vars) == {"rmse", "seconds", "status"} and plain.sizes["estimator"] == 2
    xr.testing.assert_equal(plain.rmse.sel(estimator=latest.estimator), latest.rmse)
    assert not (project.out / "estimates.sqlite").exists()
    xr.testing.assert_equal(project.run(), latest)


def test_a_results_folder_holds_no_code_and_no_path(project, tmp_path):
    project.append(
        "toy.py",
        f"""
        def fit(data, path):
            my_secret_idea = 1
            return np.loadtxt(path) if data[0] < 1 else np.loadtxt({str(tmp_path / "absent.txt")!r})
        """,
    )
    (tmp_path / "gain.txt").write_text("2")
    words = [
        project.file,
        f"out={project.out}",
        f"methods.median={{_target_: toy.fit, path: '{tmp_path}/gain.txt'}}",
    ]
    assert project.command(*words, cwd="/")[0] == 1
    private = [b"my_secret_idea", tmp_path.name.encode(), np.__path__[0].encode()]
    assert [
        path.name
        for path, content in contents(project.out).items()
        if any(each in content for each in private)
    ] == []
    assert "absent.txt" in project.command("replay", "out")[1]
