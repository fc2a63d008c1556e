import numpy as np
import pytest
import yaml

from rbench import analysis
from rbench.store.view import MetricInfo
from tests.analysis.datasets import results

HOLDS, FAILS, UNCLEAR, UNTESTED = "holds", "does not hold", "unclear", "not tested"
N = np.array([100, 1, 10])


@pytest.fixture(scope="module")
def data():
    """The mean of `base` is 1 / n at each step. `new` has half of that, except twice as much at t = 1."""
    rng = np.random.default_rng(0)
    base = rng.gamma(4, 1 / 4, (3, 2000, 4)) / N[:, None, None]

    def noisy(values):
        return values * rng.normal(1, 0.1, base.shape)

    values = {"base": base, "new": noisy(base * [2, 0.5, 0.5, 0.5]), "twin": noisy(base), "copy": base}
    gate = {method: np.full((3, 2000), 1.0 if method == "new" else np.nan) for method in values}
    data = results(
        values,
        grid={"n": N},
        own={"t": [1, 2, 3, 4]},
        more={"gate": (MetricInfo(better="none"), gate)},
        references={"theory": "error", "wrong": "error"},
        config="problem: {dataset: digits}\nmetrics: {gone: null}",
    )
    theory = np.ones((3, 4)) / N[:, None]
    return data.assign(theory=(("n", "t"), theory), wrong=(("n", "t"), 1.08 * theory))


def verdict(data, text):
    return analysis.check_claims(data, [{"text": "It is so.", **yaml.safe_load(f"{{{text}}}")}]).iloc[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("method: new, below: base, where: {t: {min: 2}}", HOLDS),
        ("method: new, below: others, where: {t: [2, 4]}", HOLDS),
        ("method: new, below: base", FAILS),
        ("method: new, below: others, over: any", HOLDS),
        ("method: new, below: base, over: any, where: {t: 1}", FAILS),
        ("method: new, below: base, over: mean", HOLDS),
        ("method: [base, twin], above: new, where: {t: last}", HOLDS),
        ("method: twin, below: base", UNCLEAR),
        ("method: twin, below: base, over: any", UNCLEAR),
        ("method: copy, below: base", FAILS),
        ("method: copy, at_most: base", HOLDS),
        ("method: twin, at_least: base, tolerance: 2%", HOLDS),
        ("method: new, at_most: base, tolerance: 0.1", FAILS),
        ("method: new, below: base, where: {t: 2}, factor: [1.9, 2.1]", HOLDS),
        ("method: new, below: base, where: {t: 2}, factor: 2.1", FAILS),
        ("method: base, above: new, where: {t: 2}, factor: [1, 1.9]", FAILS),
        ("method: new, below: base, where: {t: 2, n: 1}, by: [0.4, 0.6]", HOLDS),
        ("method: new, below: base, where: {t: 2, n: 1}, by: [0.1, 0.4]", FAILS),
        ("method: base, above: new, where: {t: 2, n: 1}, by: 0.6", FAILS),
        ("method: base, where: {n: 10, t: 1}, about: 0.1", HOLDS),
        ("method: base, where: {n: 10, t: 1}, about: 0.12", FAILS),
        ("method: base, where: {n: 10, t: 1}, about: 0.1, tolerance: 0.0001", UNCLEAR),
        ("method: base, where: {n: 10}, about: 0.1, tolerance: 3%, over: mean", HOLDS),
        ("method: twin, about: base", HOLDS),
        ("method: base, between: [0.005, 1.1]", HOLDS),
        ("method: base, between: [0.05, null]", FAILS),
        ("method: [base, twin], matches: theory", HOLDS),
        ("method: base, matches: wrong", FAILS),
        ("method: base, below: wrong", HOLDS),
        ("falls: n", HOLDS),
        ("falls: n, over: mean", HOLDS),
        ("rises: n", FAILS),
        ("method: new, falls: t", HOLDS),
        ("method: new, where: {t: 4}, below: {where: {t: 1}}, factor: 3", HOLDS),
        ("method: new, where: {n: 1}, below: {method: base, where: {n: [10, 100]}}", FAILS),
        ("method: new, where: {n: [10, 100]}, below: {where: {n: [1, 10]}}", HOLDS),
        ("method: new, where: {t: 2}, below: {metric: gate}", HOLDS),
        ("method: base, minus: new, where: {t: 2}, falls: n", HOLDS),
        ("method: base, minus: new, where: {t: 1}, falls: n", FAILS),
        ("method: base, minus: new, where: {t: 2, n: 10}, about: 0.05", HOLDS),
        ("method: base, minus: new, where: {t: 2}, above: {where: {t: 1}}, over: mean", HOLDS),
        ("method: base, minus: removed, above: 0", UNTESTED),
        ("metric: gate, above: 0.99", HOLDS),
        ("metric: seconds, method: base, below: others", HOLDS),
        ("method: new, below: 9, given: {problem.dataset: digits, problem.path: null}", HOLDS),
        ("method: new, below: 9, given: {problem.dataset: faces}", UNTESTED),
        ("untested: No data.", UNTESTED),
        ("method: removed, below: base", UNTESTED),
        ("method: new, below: [base, removed]", UNTESTED),
        ("method: new, below: base, where: {n: [10, 5]}", UNTESTED),
        ("method: new, below: base, where: {t: {min: 50}}", UNTESTED),
        ("metric: gone, below: 1", UNTESTED),
        ("metric: gate, method: base, below: 1", UNTESTED),
    ],
)
def test_verdicts(data, text, expected):
    assert verdict(data, text).verdict == expected


def test_a_verdict_comes_with_the_deciding_numbers(data):
    row = verdict(data, "method: new, below: base, where: {n: 10}")
    assert row[["comparisons", "held", "contradicted", "point", "target"]].tolist() == [
        4,
        3,
        1,
        "n=10, t=1",
        "base",
    ]
    means = data.error.sel(n=10, t=1).mean("realization")
    assert (row.value, row.target_value) == pytest.approx(means.sel(estimator=["new", "base"]).values)


def test_a_claim_about_other_data_names_this_runs(data):
    assert verdict(data, "below: 9, given: {problem.dataset.name: faces}").note.endswith(
        "this run has digits"
    )


def test_a_bump_contradicts_a_trend():
    values = np.random.default_rng(1).normal(np.c_[[5, 3, 4, 1]], 0.1, (4, 20))
    row = verdict(results({"a": values}, grid={"n": range(4)}), "falls: n")
    assert (row.verdict, row.point) == (FAILS, "n=2")


def test_an_exact_theory_is_seldom_called_wrong():
    rng = np.random.default_rng(2)
    verdicts = [
        verdict(results({"a": rng.exponential(size=(30, 200))}, grid={"n": range(30)}), "matches: 1").verdict
        for _ in range(100)
    ]
    assert verdicts.count(HOLDS) >= 97


def test_a_few_realizations_do_not_confirm_a_theory():
    assert verdict(results({"a": [0.1, 3, 0.5]}), "matches: 1").verdict == UNCLEAR


def test_failures_and_missing_points_leave_a_claim_open():
    base, own = np.abs(np.random.default_rng(3).normal(size=(2, 2, 300)))
    quitter = results({"a": base, "b": own}, grid={"n": [1, 2]}, status={"b": np.where(own > 1, 2, 1)})
    assert verdict(quitter, "method: b, below: a").verdict == UNCLEAR
    for second, expected in ((0, UNCLEAR), (5, HOLDS)):
        partial = results({"a": base, "b": base / 2}, grid={"n": [1, 2]}, status={"b": np.c_[[1, second]]})
        assert verdict(partial, "method: b, below: a").verdict == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("method: a, below: b", UNCLEAR),
        ("method: a, below: b, where: {n: 0}", HOLDS),
        ("method: b, at_most: a, where: {n: 2}", UNCLEAR),
        ("method: b, about: a, where: {n: 2}", UNCLEAR),
        ("method: b, about: a, where: {n: 2}, tolerance: 0.01", HOLDS),
        ("method: a, falls: n, where: {n: [1, 2]}", UNCLEAR),
        ("method: a, matches: 0.0001, where: {n: [1, 2]}", UNCLEAR),
        ("method: b, matches: 0.001, where: {n: 1}", UNCLEAR),
        ("method: a, matches: 0.1, where: {n: 2}", FAILS),
    ],
)
def test_no_errors_so_far_is_not_an_exact_zero(text, expected):
    rates = np.zeros((2, 3, 500))
    rates[:, 0] = np.linspace(0, [0.2, 0.4], 500).T
    rates[1, 1, 0] = 0.02
    assert verdict(results({"a": rates[0], "b": rates[1]}, grid={"n": range(3)}), text).verdict == expected
