from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rbench import analysis
from rbench.analysis import comparison
from rbench.store.view import describe
from tests.analysis.datasets import results


def board(values, *, baseline=None, only=None, **options):
    return analysis.leaderboard(results(values, **options), baseline=baseline, only=only).set_index(
        "estimator"
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("methods", [2, 5])
def test_differences_are_scipys_paired_test_with_bonferronis_correction(rng, methods):
    base, noise = rng.lognormal(size=60), rng.normal(size=30)
    other = base + 0.1 + 0.05 * np.r_[noise, -noise]
    row = board({"base": base, "other": other} | {f"m{k}": base for k in range(methods - 2)}).loc["other"]
    expected = stats.ttest_rel(other, base).confidence_interval(1 - 0.05 / (methods - 1))
    assert (row.diff_low, row.diff_high) == pytest.approx(expected, abs=1e-7)
    assert (row["diff"], row.ratio) == pytest.approx((0.1, other.mean() / base.mean()))
    assert (row.verdict, row.place, row.win_rate) == ("worse", methods, np.mean(other < base))
    assert row.seconds == pytest.approx(2e-3)


@pytest.mark.parametrize("aggregate", ["mean", "rms", "median"])
def test_the_overall_ratio_agrees_with_scipys_bootstrap(rng, aggregate):
    shared = rng.lognormal(0, 0.4, 1500) * np.c_[[1, 10, 1000]]
    a, b = (factor * shared * rng.lognormal(0, 0.4, shared.shape) for factor in (1, 0.8))
    reduce = {"mean": np.mean, "median": np.median, "rms": lambda x, axis: np.sqrt(np.mean(x**2, axis))}[
        aggregate
    ]

    def ratio(index):
        return stats.gmean(reduce(b[:, index], axis=1) / reduce(a[:, index], axis=1))

    expected = stats.bootstrap((np.arange(1500),), ratio, n_resamples=1000, method="percentile", rng=0)
    row = board({"a": a, "b": b}, grid={"n": [1, 2, 3]}, metric={"aggregate": aggregate}).loc["b"]
    assert row.ratio == pytest.approx(ratio(np.arange(1500)))
    assert (row.ratio_low, row.ratio_high) == pytest.approx(
        expected.confidence_interval, abs=0.5 * expected.standard_error
    )


@pytest.mark.parametrize("aggregate", ["mean", "rms", "median"])
def test_ten_equal_methods_rarely_give_a_false_winner(rng, aggregate):
    false = 0
    for _ in range(120):
        shared = rng.normal(size=(3, 50))
        values = {f"m{k}": np.exp(0.9 * shared + 0.43 * rng.normal(size=shared.shape)) for k in range(10)}
        table = board(values, grid={"n": [1, 2, 3]}, metric={"aggregate": aggregate})
        false += (table.place > 1).any() or (table.verdict == "better").any()
    assert false <= 0.05 * 120


def test_comparisons_at_many_points_are_corrected_together(rng):
    values = {method: rng.normal(size=(500, 30)) for method in "ab"}
    values["b"][7] -= 3
    table = analysis.compare(results(values, grid={"n": range(500)})).query("estimator == 'b'")
    assert table.query("verdict != 'unclear'")[["n", "verdict", "place"]].values.tolist() == [
        [7, "better", 1]
    ]


def test_copies_along_points_and_steps_add_no_evidence(rng):
    values = {method: 5 + rng.normal(size=400) for method in "ab"}
    copies = {method: np.tile(one[None, :, None], (20, 1, 30)) for method, one in values.items()}
    many = board(copies, grid={"n": range(20)}, own={"t": range(30)})
    columns = ["value", "se", "diff_low", "diff_high"]
    np.testing.assert_allclose(
        many.loc["b", columns].astype(float), board(values).loc["b", columns].astype(float), rtol=0.01
    )


@pytest.mark.parametrize("last", [1e-3, 0])
def test_the_largest_scale_does_not_decide(rng, last):
    base = rng.lognormal(0, 0.3, (4, 200)) * np.c_[[1e6, 1, 1e-2, last]]
    other = base * np.c_[[1.2, 0.5, 0.5, 0.5]]
    table = board({"base": base, "other": other}, grid={"n": range(4)})
    assert table.index.tolist() == ["other", "base"]
    assert table.loc["other", ["verdict", "rule"]].tolist() == ["better", "geometric"]
    assert table.loc["other", "diff"] == pytest.approx(table.value.other - table.value.base)


def test_one_stray_error_does_not_decide_a_leaderboard(rng):
    base = np.r_[rng.uniform(0, 0.2, (2, 500)), np.zeros((1, 500))]
    other = base * 0.7
    base[2, 0] = 0.01
    row = board({"base": base, "other": other}, grid={"n": range(3)}).loc["other"]
    assert (row.verdict, row.ratio) == ("better", pytest.approx(0.7))


def test_the_ratio_of_a_method_without_errors_has_an_interval(rng):
    assert board({"base": rng.uniform(size=100), "other": np.zeros(100)}).ratio_high.other > 0


def test_a_success_rate_with_zeros_is_a_plain_mean(rng):
    hits = rng.random((3, 100)) < np.c_[[0, 0.05, 0.9]]
    table = board({"a": hits}, grid={"n": range(3)}, metric={"better": "higher", "range": [0, 1]})
    assert (table.rule.a, table.value.a) == ("mean", pytest.approx(hits.mean()))


def test_signed_values_have_no_ratio(rng):
    base = rng.normal(-20, 1, (2, 50))
    row = board({"a": base, "b": base + 1}, grid={"n": [1, 2]}, metric={"better": "higher"}).loc["b"]
    assert (row.verdict, row.place, row.win_rate) == ("better", 1, 1)
    assert np.isnan(row.ratio)


def test_rounding_is_no_difference(rng):
    base = rng.lognormal(size=500)
    table = board({"a": base, "b": base * (1 - 4e-16), "c": 2 * base})
    assert table.place.tolist() == [1, 1, 3]
    assert table.loc["b", ["diff", "verdict"]].tolist() == [0, "unclear"]


def test_three_lucky_draws_of_a_rate_prove_nothing():
    assert board({"a": np.ones(3), "b": np.zeros(3)}).verdict.b == "unclear"
    assert board({"a": np.ones(10), "b": np.zeros(10)}).verdict.b == "better"


@pytest.mark.parametrize("huge", [1e6, np.inf])
def test_one_huge_error_does_not_hide_a_plain_loss(rng, huge):
    base = rng.lognormal(size=200)
    row = board({"a": base, "b": np.r_[2 * base[1:], huge]}).loc["b"]
    assert (row.verdict, row.place) == ("worse", 2)
    assert row.diff_low > 0


def test_failing_on_hard_draws_does_not_pay(rng):
    base = rng.lognormal(size=1000)
    hard = base > 2
    table = board({"base": base, "quitter": base}, status={"quitter": np.where(hard, 2, 1)})
    row = table.loc["quitter"]
    assert (row["diff"], row.verdict, row.place) == (0, "unclear", 2)
    assert (row.failed, row.failure_rate) == (hard.sum(), hard.mean())
    assert (row.value, row.share) == pytest.approx((base[~hard].mean(), 1 - hard.mean()))
    assert row.win_rate == pytest.approx((1 - hard.mean()) / 2)


def test_failing_whenever_its_own_error_is_large_does_not_pay(rng):
    base, own = np.abs(rng.normal(size=(2, 1000)))
    row = board({"base": base, "quitter": own}, status={"quitter": np.where(own > 1, 3, 1)}).loc["quitter"]
    assert row.diff_high < 0
    assert (row.verdict, row.place) == ("unclear", 2)


def test_a_rare_failure_does_not_cost_a_clear_win(rng):
    base = rng.lognormal(size=1000)
    status = {"good": np.r_[2, np.ones(999)]}
    row = board({"base": base, "good": base / 2, "wild": base * 1e9}, status=status).loc["good"]
    assert (row.verdict, row.place) == ("better", 1)


def test_a_third_methods_failures_do_not_change_a_comparison(rng):
    values = {method: rng.lognormal(size=300) for method in "abc"}
    flaky = board(values, status={"c": np.where(values["a"] > 1, 2, 1)})
    columns = ["value", "diff", "diff_low", "ratio"]
    assert flaky.loc["b", columns].tolist() == board(values).loc["b", columns].tolist()


def test_unequal_counts_stay_paired(rng):
    base = rng.lognormal(size=400)
    other = base + 0.01 * rng.normal(1, 1, 400)
    row = board({"a": base, "b": other}, status={"a": np.arange(400) >= 10, "b": np.arange(400) < 60}).loc[
        "b"
    ]
    assert row["diff"] == pytest.approx((other - base)[10:60].mean())
    assert (row.verdict, row["count"]) == ("worse", 60)


def test_a_method_for_easy_points_only_is_compared_there(rng):
    base = rng.lognormal(size=(2, 100)) * np.c_[[1, 1000]]
    row = board({"a": base, "b": 2 * base}, grid={"n": [1, 2]}, status={"b": np.c_[[1, 5]]}).loc["b"]
    assert (row.place, row.points, row.ratio) == (2, 1, pytest.approx(2))


def test_a_method_that_always_fails_is_last_and_one_that_never_applies_is_absent(rng):
    values = {method: rng.lognormal(size=20) for method in "abc"}
    table = board(values, status={"a": 4, "c": 5})
    assert table.place.to_dict() == {"b": 1, "a": 2}
    assert table.failed.a == 20


def test_each_value_of_a_methods_axis_is_an_entry_and_copies_count_once(rng):
    base = rng.lognormal(size=(1, 2, 50))
    table = board(
        {"plain": base * np.ones((3, 1, 1)), "tuned": base * np.reshape([3, 0.2, 2], (3, 1, 1))},
        grid={"mu": [0.1, 300.0, 500.0], "n": [1, 2]},
        method_axes=["mu"],
        takes={"plain": ["n"]},
        status={"plain": np.where(np.arange(50) == base.sum((0, 1)).argmin(), 2, 1)},
    )
    assert table.index[0] == "tuned mu=300"
    assert set(table.index) == {"plain", "tuned mu=0.1", "tuned mu=300", "tuned mu=500"}
    assert (table.failed.plain, table.failure_rate.plain) == (2, 0.02)


def test_old_versions_are_ranked_only_on_request(rng):
    data = results({method: rng.lognormal(size=20) for method in ("a", "b", "b@3fa2b1c9")})
    info = describe(data)
    info.methods["b@3fa2b1c9"] = replace(info.methods["b"], current=False)
    data.attrs["study"] = info.to_json()
    assert set(analysis.leaderboard(data).estimator) == {"a", "b"}
    table = analysis.leaderboard(data, only=["b", "b@3fa2b1c9"]).set_index("estimator")
    assert (len(table), table.verdict.b) == (2, "baseline")
    assert analysis.leaderboard(data, baseline="b").set_index("estimator").verdict.b == "baseline"


def test_a_large_field_is_compared_with_its_leaders(rng):
    count = comparison.ALL_PAIRS_UP_TO + 1
    values = rng.lognormal(0, 0.1, 30) * np.c_[np.arange(count, 0, -1)]
    table = board({"m": values}, grid={"k": range(count)}, method_axes=["k"])
    assert table.place.tolist()[: comparison.LEADERS] == list(range(1, comparison.LEADERS + 1))
    assert (table.verdict[:-1] == "better").all()
