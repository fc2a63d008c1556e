"""Stores of each released format open whole. The archives were written by those releases, and never change."""

import shutil
from pathlib import Path

import numpy as np

import rbench
from rbench.cli.main import main


def test_format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path)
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
