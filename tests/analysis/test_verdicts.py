"""Targets, missing results, round-off and selections must not mislead."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from rbench import InputError, analysis
from rbench.store.view import MetricInfo
from tests.analysis import simulations
from tests.analysis.datasets import results

NEAR_0 = {"better": "near", "target": 0}


def board(values, **options):
    return analysis.leaderboard(results(values, **options), metric="error").set_index("estimator")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_size_nearest_the_target_wins(rng):
    pvalues = rng.random(5000)
    tests = {"timid": pvalues < 0.03, "exact": pvalues < 0.05, "bold": pvalues < 0.09}
    table = board(tests, metric={"better": "near", "target": 0.05})
    assert table.place.to_dict() == {"exact": 1, "timid": 2, "bold": 3}
    assert table.misses.tolist() == [False, True, True]
    assert table.value.timid == tests["timid"].mean()
    assert table.distance.timid == pytest.approx(0.05 - tests["timid"].mean())


@pytest.mark.parametrize("axis", ["grid", "own"])
def test_opposite_biases_do_not_cancel(rng, axis):
    noise = rng.normal(size=(2, 400))
    values = {"slight": noise + 0.3, "swinging": noise + np.c_[[1, -1]]}
    values = {name: one.T if axis == "own" else one for name, one in values.items()}
    row = board(values, metric=NEAR_0, **{axis: {"n": [1, 2]}}).loc["swinging"]
    assert (row.verdict, row.place, row.misses) == ("worse", 2, True)
    assert (row.value, row.distance) == pytest.approx((0, 1), abs=0.1)


@pytest.mark.parametrize("bias", [0, 0.3])
def test_noise_is_not_taken_for_bias(bias):
    assert max(simulations.told_apart(simulations.equally_biased(bias), 60, metric=NEAR_0)) <= 0.05


def test_a_target_may_follow_an_axis(rng):
    alphas = np.array([0.01, 0.1])
    data = results(
        {"a": rng.random((2, 4000)) < alphas[:, None]},
        grid={"alpha": alphas},
        metric={"better": "near", "target_axis": "alpha"},
    )
    assert not analysis.aggregate(data).misses.any()
    assert not analysis.aggregate(data.sel(alpha=0.1)).misses.any()
    assert analysis.aggregate(data.assign_coords(alpha=[0.1, 0.01])).misses.all()


def test_a_bias_of_zero_can_be_precise(rng):
    data = results({"a": rng.normal(0, 7, 1000)}, metric=NEAR_0)
    assert analysis.precise_enough(data, 0.1) and not analysis.precise_enough(data, 0.05)


@pytest.mark.parametrize("aggregate", ["mean", "median"])
@pytest.mark.parametrize(("share", "place"), [(0, 2), (0.2, 2), (0.8, 1)])
def test_not_converging_never_wins(rng, aggregate, share, place):
    values = {"always": np.full(500, 20.0), "quick": np.where(np.arange(500) < 500 * share, 15, np.nan)}
    options = {"metric": {"finite": False, "aggregate": aggregate}}
    row = board(values, **options).loc["quick"]
    assert (row.verdict, row.place, row.share) == ("unclear", place, share)
    claims = [{"text": "It is quicker.", "method": "quick", "below": target} for target in ("always", 20)]
    assert "holds" not in set(analysis.check_claims(results(values, **options), claims).verdict)


def test_missing_the_tight_tolerances_does_not_win(rng):
    steps = rng.uniform(1, 2, (200, 1)) * [10, 20, 30]
    row = board(
        {"all": steps, "easy": steps * [1.1, 1.1, np.nan]},
        own={"digits": [3, 6, 9]},
        metric={"finite": False},
    ).loc["easy"]
    assert (row.verdict, row.share) == ("worse", pytest.approx(2 / 3))


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_an_infinite_cost_loses(rng, aggregate):
    values = {"a": rng.uniform(20, 30, 100), "b": np.where(np.arange(100) < 30, 15, np.inf)}
    row = board(values, metric={"finite": False, "aggregate": aggregate}).loc["b"]
    assert (row.value, row.verdict, row.place) == (np.inf, "worse", 2)


@pytest.mark.parametrize("metric", [{"aggregate": "rms"}, {"aggregate": "sd"}, NEAR_0])
def test_skipping_the_hard_draws_does_not_pay(rng, metric):
    errors = rng.exponential(size=2000)
    row = board(
        {"a": errors, "b": 1.02 * errors}, status={"b": np.where(errors > 3.5, 5, 1)}, metric=metric
    ).loc["b"]
    assert row.verdict != "better" and row.share == np.mean(errors <= 3.5)


def test_draws_that_no_method_has_cost_nothing(rng):
    errors, status = rng.exponential(size=200), np.where(np.arange(200) % 2, 5, 1)
    assert board({"a": errors, "b": 0.9 * errors}, status={"a": status, "b": status}).verdict.b == "better"


def test_a_metric_keeps_the_cells_in_which_another_failed(rng):
    errors = rng.normal(size=100)
    data = results({"a": errors}, more={"log": (MetricInfo(), {"a": np.where(errors > 0, 1, np.nan)})})
    table = analysis.summarize(data.assign(status=data.status.where(data.log == 1, 2))).set_index("metric")
    assert table.loc["error", ["value", "failed", "share"]].tolist() == [pytest.approx(errors.mean()), 0, 1]
    assert table.failed.log == np.sum(errors <= 0)


@pytest.mark.parametrize("third", [False, True])
@pytest.mark.parametrize("power", [1, 2])
def test_round_off_at_a_noiseless_point_decides_nothing(rng, power, third):
    noise, dust = np.abs(rng.normal(size=(3, 300))) * np.c_[[0, 0.1, 1]], rng.random(300)
    values = {"good": noise + 1e-13 * dust, "bad": 3 * noise + 1e-19 * dust} | (
        {"biased": noise + 9} if third else {}
    )
    data = results({name: one**power for name, one in values.items()}, grid={"noise": [0, 0.1, 1]})
    assert analysis.leaderboard(data).set_index("estimator").verdict.bad == "worse"
    first = analysis.compare(data).query("noise == 0 and estimator == 'bad'").iloc[0]
    assert (first.verdict, first.place, first.win_rate) == ("unclear", 1, 0.5)


def test_small_errors_that_fall_steadily_are_no_round_off(rng):
    errors = rng.uniform(1, 2, (5, 50)) * np.c_[np.logspace(0, -20, 5)]
    table = analysis.compare(results({"a": errors, "b": errors / 2}, grid={"n": range(5)}))
    assert (table.verdict[table.estimator == "b"] == "better").all()


def test_a_signed_value_is_its_own_mean_whoever_else_competes(rng):
    low = rng.normal(-1, 0.1, (2, 100))
    table = board({"low": low, "wild": low + np.c_[[10, 1000]]}, grid={"n": [1, 2]})
    assert (table.value.low, table["diff"].wild) == pytest.approx((low.mean(), 505))


def test_a_median_between_two_clusters_has_bounds_within_its_values(rng):
    values = rng.random((2, 100)) * 10.0 ** (-30 * (np.arange(100) < np.c_[[10, 52]]))
    table = board({"a": values, "b": 2 * values}, grid={"n": [1, 2]}, metric={"aggregate": "median"})
    assert (table[["se", "high", "diff_high"]] < 2).all(axis=None)
    assert table.ratio_high.b == pytest.approx(2)


@pytest.mark.parametrize("aggregate", ["mean", "rms"])
def test_errors_that_one_value_dominates_are_still_found_worse(aggregate):
    assert simulations.found_worse(aggregate, 100, 25) >= 0.95


def test_shared_data_widen_comparisons_as_in_nadeau_and_bengio(rng):
    base, noise = rng.uniform(0.8, 0.9, 60), rng.normal(0, 0.02, 30)
    gaps = 0.01 + np.r_[noise, -noise]
    row = board({"a": base, "b": base + gaps}, test_share=0.2).loc["b"]
    half = stats.t.ppf(0.975, 59) * np.sqrt((1 / 60 + 0.2 / 0.8) * gaps.var(ddof=1))
    assert (row.diff_low, row.diff_high, row.verdict) == (
        pytest.approx(0.01 - half, abs=1e-6),
        pytest.approx(0.01 + half, abs=1e-6),
        "unclear",
    )
    claim = [{"text": "It is so.", "method": "b", "above": "a"}]
    for share, verdict in ((None, "holds"), (0.2, "unclear")):
        assert (
            analysis.check_claims(
                results({"a": base, "b": base + gaps}, test_share=share), claim
            ).verdict.item()
            == verdict
        )


def test_an_aggregate_function_refuses_a_selection_that_it_cannot_follow(rng):
    data = results(
        {"a": rng.random((2, 50, 3))},
        grid={"n": [1, 2]},
        own={"t": [1, 2, 3]},
        metric={"aggregate": "function"},
    )
    data["error_replicates"] = analysis.bootstrap_aggregate(data, "error", lambda _: np.mean, replicates=20)
    assert analysis.aggregate(data.sel(n=2)).value.item() == pytest.approx(data.error.sel(n=2).mean().item())
    for selection in ({"realization": slice(10)}, {"t": 0}, {"t": slice(1, None)}):
        with pytest.raises(InputError, match="cannot follow a selection"):
            analysis.aggregate(data.isel(selection))


def test_results_can_be_joined(rng):
    first, second = results({"a": rng.random(50)}), results({"b": rng.random(80)})
    table = analysis.leaderboard(xr.concat([first, second], "estimator", join="outer")).set_index("estimator")
    assert table["count"].to_dict() == {"a": 50, "b": 80} and (table.share == 1).all()
    assert analysis.aggregate(xr.concat([first, first], "machine")).value.dims == ("estimator", "machine")
    assert analysis.aggregate(xr.concat([first, first], "realization"))["count"].item() == 100
    with pytest.raises(InputError, match="twice"):
        analysis.leaderboard(xr.concat([first, first], "estimator"))


def test_times_are_compared_on_one_type_of_cpu():
    data = results({"a": np.ones(10), "b": np.ones(10)})
    slow = np.array([[0] * 2 + [1] * 8, [0] * 10], np.uint8)
    data = data.assign(cpu_type=(data.status.dims, slow), seconds=data.seconds * (1 + 9 * slow))
    data.attrs["cpu_types"] = ["quick", "slow"]
    assert analysis.leaderboard(data).seconds.tolist() == pytest.approx([1e-3, 2e-3])
    assert analysis.aggregate(data, "seconds").value.values.tolist() == pytest.approx([1e-3, 2e-3])


@pytest.mark.parametrize(
    ("aggregate", "values"), [("sd", "normal"), ("sd", "log-normal"), ("se_error", "normal")]
)
def test_spreads_cover(aggregate, values):
    assert 0.93 <= simulations.coverage(values, aggregate, 100, 5000) <= 0.97


def test_the_rms_of_heavy_tails_covers_under_a_loose_precision():
    assert simulations.coverage("log-normal", "rms", 1000, 2000, precision=0.2) >= 0.93
