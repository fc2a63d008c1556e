"""The measures against a literal transcription of Morris, White and Crowther (2019), Table 6."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats

import rbench
from rbench import analysis, measures

N, TRUTH = 1000, 2.0
NAMES = (
    "bias",
    "relative_bias",
    "empirical_se",
    "mse",
    "rmse",
    "model_se",
    "se_error",
    "coverage",
    "width",
    "power",
)


def problem(rng):
    return rng.normal(TRUTH, 3, 8), TRUTH


def mean(x):
    return {"estimate": x.mean(), "se": x.std(ddof=1) / np.sqrt(8), "pvalue": np.exp(-abs(x.sum()) / 5)}


def run(out, methods, metrics, realizations=N, **keys):
    study = rbench.Study(problem, methods=methods, metrics=metrics, **keys)
    return rbench.run(study, realizations=realizations, out=out, cluster="serial", report=False, quiet=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    metrics = {name: getattr(measures, name) for name in NAMES}
    metrics["raw"] = rbench.Metric(lambda estimate, truth: list(estimate.values()), dims=["field"])
    return run(tmp_path_factory.mktemp("measures"), {"mean": mean}, metrics)


@pytest.mark.parametrize("name", NAMES)
def test_values_and_monte_carlo_errors_are_the_papers(results, name):
    theta, se, pvalue = results.raw.values[0].T
    squares, half = (theta - TRUTH) ** 2, stats.norm.ppf(0.975) * se
    empirical, model = theta.std(ddof=1), np.sqrt(np.mean(se**2))
    cover, power, spread = np.mean(abs(theta - TRUTH) <= half), np.mean(pvalue <= 0.05), np.var(se**2, ddof=1)
    value, error = {
        "bias": (theta.mean() - TRUTH, stats.sem(theta)),
        "relative_bias": (theta.mean() / TRUTH - 1, stats.sem(theta) / TRUTH),
        "empirical_se": (empirical, empirical / np.sqrt(2 * (N - 1))),
        "mse": (squares.mean(), stats.sem(squares)),
        "rmse": (np.sqrt(squares.mean()), stats.sem(squares) / (2 * np.sqrt(squares.mean()))),
        "model_se": (model, np.sqrt(spread / (4 * N * model**2))),
        "se_error": (
            model / empirical - 1,
            model / empirical * np.sqrt(spread / (4 * N * model**4) + 1 / (2 * (N - 1))),
        ),
        "coverage": (cover, np.sqrt(cover * (1 - cover) / N)),
        "width": (2 * half.mean(), stats.sem(2 * half)),
        "power": (power, np.sqrt(power * (1 - power) / N)),
    }[name]
    found = analysis.aggregate(results, name)
    assert found.value.item() == pytest.approx(value, rel=1e-10)
    # A root has the jackknife's error, which differs from the paper's first-order one by a share of order 1 / N.
    assert found.se.item() == pytest.approx(error, rel=2 / N if name in ("rmse", "model_se") else 1e-10)


def test_scipys_results_work_as_they_are_and_the_target_follows_the_level(tmp_path):
    metrics = {"coverage": replace(measures.coverage, settings={"level": 0.8}), "size": measures.size}
    methods = {"t": partial(stats.ttest_1samp, popmean=TRUTH), "point": np.mean}
    table = analysis.summarize(run(tmp_path, methods, metrics, 300, grid={"alpha": [0.2, 0.5]}))
    assert set(table.estimator) == {"t"} and not table.misses.any()
    assert table.value[table.alpha == 0.2].sum() == pytest.approx(1)  # it rejects just when it does not cover


def test_rs_names():
    test = {"estimate": 1.0, "stderr": 0.5, "p.value": 0.01, "conf.int": np.array([0.5, 3.0])}
    scores = [
        getattr(measures, name).function(test, 2.5) for name in ("power", "model_se", "coverage", "width")
    ]
    assert scores == [1, 0.5, 1, 2.5]


def test_measures_take_arrays_and_a_nan_is_no_acceptance():
    estimate = {
        "estimate": [1, 5],
        "low": np.array([0, 4]),
        "high": np.array([2, np.nan]),
        "pvalue": [0.05, np.nan],
    }
    np.testing.assert_equal(measures.bias.function(estimate, np.ones(2)), [0, 4])
    np.testing.assert_equal(measures.coverage.function(estimate, np.ones(2)), [1, np.nan])
    np.testing.assert_equal(measures.size.function(estimate, None), [1, np.nan])


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (replace(measures.coverage, settings={"level": 95}), "between 0 and 1"),
        (replace(measures.bias, better={"near": "zero"}), "must be a number"),
        (replace(measures.bias, better={"nearest": 0}), "near"),
    ],
)
def test_bad_settings(tmp_path, metric, message):
    with pytest.raises(rbench.InputError, match=message):
        run(tmp_path, {"mean": mean}, {"m": metric})


def test_a_solvers_trace():
    trace = {"objective": [9, 3, 1.5, 1.1], "seconds": [0.1, 0.2, 0.4, 0.8]}
    cost, gap = measures.cost_to_tolerance.function, measures.gap_at_budget.function
    assert [cost(trace, 1, 0.5), cost(trace, 1, 0.5, "seconds"), cost(trace["objective"], 1, 0.01)] == [
        2,
        0.4,
        np.inf,
    ]
    assert [gap(trace, 1, 1), gap(trace, 1, 0.5, "seconds"), gap(trace, 1, 0.01, "seconds")] == [
        2,
        0.5,
        np.inf,
    ]
    assert [gap([9, 3], 1, 50), gap([9, np.nan], 1, 50)] == [2, np.inf]
