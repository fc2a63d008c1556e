"""Stores of each released format open whole. The archives were written by those releases, and never change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rbench
from rbench.cli.main import main
from rbench.store.faults import read_faults
from rbench.store.reading import find


def test_format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    results = rbench.load(tmp_path)
    seeds = np.random.SeedSequence(0).spawn(8)
    draws = np.array([np.random.default_rng(seed).normal(size=4) for seed in seeds])
    fails = draws[:, 0] > 1
    (old,) = [label for label in results.estimator.values if label.startswith("pick@")]
    expected = {"mean": draws.mean(1), old: draws[:, 0], "pick": draws[:, 1]}
    for label, values in expected.items():
        cell, failed = results.sel(estimator=label, n=4), fails & (label != "mean")
        values = np.where(failed, np.nan, values)
        np.testing.assert_allclose(cell.rmse, values)
        np.testing.assert_allclose(cell.powers, np.c_[values, values**2])
        np.testing.assert_array_equal(cell.status, 1 + failed)
    np.testing.assert_allclose(results.theory, [2**-0.5, 0.5])
    np.testing.assert_allclose(results.spread_replicates.sel(estimator="mean", n=4)[0], np.ptp(draws.mean(1)))
    assert main(["report", str(tmp_path)]) == 0
    assert "too large" in (tmp_path / "report" / "index.html").read_text("utf-8")
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_read_only_folder_is_reported_in_the_working_folder(project, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), "theirs")
    before = set(Path("theirs").rglob("*"))
    Path("theirs").chmod(0o555)
    access = os.access
    # Permissions do not bind root, so the answer that anyone else gets is given here.
    monkeypatch.setattr(
        "os.access", lambda path, *more, **keys: access(path, *more, **keys) and Path(path).name != "theirs"
    )
    assert main(["report", "theirs"]) == 0
    assert Path("theirs-report/index.html").is_file() and set(Path("theirs").rglob("*")) == before


@pytest.fixture
def released(project):
    """A project whose results rbench 0.1.0 stored under Python 3.11."""
    shutil.unpack_archive(Path(__file__).with_name("format1_project.zip"), project.folder)
    return project


def kept(before, after):
    return before.seconds.equals(after.seconds.sel({dim: before[dim] for dim in before.seconds.dims}))


def test_format_1_is_found_and_grows_without_computing_its_cells_again(released):
    before = rbench.load("storage/toy")
    released.replace("toy.py", "def scale(x):", "def unused(): pass\ndef scale(x):  # a comment")
    released.run("grid.n=[5]", only=["mean"], out=None)
    after = released.run("grid.n=[5,20,7]", realizations=40, out=None)
    assert after.attrs["out"] == before.attrs["out"] and rbench.load("storage/toy").sizes["estimator"] == 2
    xr.testing.assert_equal(after.sel(before.coords), before)
    out = Path(after.attrs["out"])
    assert sum(fault["count"] for fault in read_faults(out, find(out)[1])) == (after.status == 2).sum()
    assert [path for path in out.rglob("*") if path.is_file() and b"/study" in path.read_bytes()] == []
    xr.testing.assert_equal(xr.open_zarr(out / "results.zarr").trace.load(), after.trace)


def test_a_built_in_experiment_of_format_1_grows(released):
    before = rbench.load("storage/dl1tucker")
    after = rbench.run("+exp=dl1tucker", realizations=5, cluster="serial", report=False)
    xr.testing.assert_equal(after.isel(realization=slice(4)), before)


@pytest.mark.parametrize(
    ("old", "new"), [("> -1000", "> -999"), ("GAIN = 2.0", "GAIN = 4 / 2 + 1e-12"), ("GAIN * x", "x * GAIN")]
)
def test_code_that_was_edited_meanwhile_is_not_adopted_without_keep(released, capsys, old, new):
    before = rbench.load("storage/toy")
    released.replace("toy.py", old, new)
    shutil.copytree(before.attrs["out"], released.out)
    assert kept(before, released.run(keep=["mine"]))
    shutil.rmtree(released.out)
    after = released.run(out=None)
    assert "keep=[mine]" in capsys.readouterr().out
    assert kept(before.sel(estimator=["mean"]), after) and not kept(before, after)


def test_a_label_of_format_1_that_has_changed_its_meaning_is_not_adopted(released):
    before = rbench.load("storage/toy")
    after = released.run("grid.level=[1,2.0]", out=None)
    assert (
        kept(before.sel(level=[1]), after)
        and kept(before.sel(estimator=["mean"]), after)
        and not kept(before, after)
    )


def test_a_script_s_results_need_keep(released):
    before = rbench.load("scripted")
    refused = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert refused.returncode and "keep=[problem]" in refused.stderr
    subprocess.run([sys.executable, "script.py", "problem", "same", "x"], check=True)
    xr.testing.assert_equal(rbench.load("scripted"), before)


def test_a_folder_of_format_1_is_reused_and_its_pickle_never_loaded(released):
    before = rbench.load("storage/toy")
    theirs = Path(shutil.move(before.attrs["out"], "theirs"))
    pickled = (theirs / "replay.pickle").read_bytes()
    (theirs / "replay.pickle").write_bytes(b"cos\nmkdir\n(Vloaded\ntR0" + pickled)
    assert kept(before, released.run(reuse=[theirs]))
    assert main(["replay", "theirs"]) == 2 and not Path("loaded").exists()
