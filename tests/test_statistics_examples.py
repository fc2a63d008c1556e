"""The example studies of the how-to pages run, and find what their fields know."""

from pathlib import Path

import pytest

import rbench
from rbench import analysis


def run(name, out, realizations, *overrides):
    file = Path(__file__).parents[1] / "examples" / f"{name}.yaml"
    results = rbench.run(
        file, overrides=overrides, realizations=realizations, out=out, cluster="serial", quiet=True
    )
    page = (out / "report" / "index.html").read_text("utf-8")
    assert "No cell failed" in page and "is not drawn" not in page and "is not written" not in page
    return results


def best(results, metric):
    return analysis.leaderboard(results, metric=metric).query("place == 1").estimator.tolist()


def test_only_welchs_test_keeps_its_size(tmp_path):
    assert best(run("ttests", tmp_path, 2000, "grid.n=[10,20]"), "size") == ["welch"]


def test_the_sample_size_for_a_power_is_the_noncentral_t_distributions(tmp_path):
    found = analysis.crossing(run("ttests_power", tmp_path, 3000), level=0.8, along="n").iloc[0]
    assert found.value == pytest.approx(16.85, abs=0.8)  # scipy.stats.nct with 4 n - 2 degrees of freedom


def test_only_the_sandwich_covers_and_only_ridge_is_biased(tmp_path):
    results = run("regression", tmp_path, 200, "grid.n=[20]")
    assert best(results, "coverage") == ["hc3"] and set(best(results, "bias")) == {"ols", "hc3"}


def test_maximal_ratio_combining_follows_its_theory_and_gains(tmp_path):
    results = run("link", tmp_path, 1000, "grid.snr_db=[0,3,6]", "problem.bits=200")
    assert analysis.check_claims(results).verdict.item() == "holds"
    assert -2 < analysis.crossing(results, level=0.03, along="snr_db")["diff"].iloc[1] < -1


def test_the_svm_beats_the_tree(tmp_path):
    table = analysis.leaderboard(run("classifiers", tmp_path, 20), metric="accuracy").set_index("estimator")
    assert table.verdict.svm == "better"


def test_a_solver_that_never_gets_there_is_last(tmp_path):
    table = analysis.leaderboard(run("solvers", tmp_path, 20, "grid.condition=[100]"), metric="steps")
    assert table.estimator.tolist() == ["cg", "momentum", "gradient"] and table.place.tolist() == [1, 2, 3]
