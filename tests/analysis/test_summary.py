import numpy as np
import pytest
import xarray as xr
from scipy import stats

from rbench import analysis
from rbench.analysis import batches, stored
from rbench.errors import InputError
from rbench.store.view import MetricInfo
from tests.analysis.datasets import results

DRAWS = {
    "normal": (lambda rng, size: rng.normal(size=size), {"mean": 0, "rms": 1, "median": 0}),
    "lognormal": (
        lambda rng, size: rng.lognormal(size=size),
        {"mean": np.exp(0.5), "rms": np.e, "median": 1},
    ),
}


def one(values, **options):
    return analysis.aggregate(results({"a": values}, **options)).sel(estimator="a")


def studies(values, **options):
    """Each grid point is a study of its own."""
    return results({"a": values}, grid={"study": np.arange(len(values))}, **options)


def coverage(summary, truth):
    return float(((summary.low <= truth) & (truth <= summary.high)).mean())


def test_mean_agrees_with_scipy():
    half = np.random.default_rng(0).normal(size=20)
    values = np.r_[half, -half] + 0.5  # no skewness, so the interval is Student's
    summary = one(values)
    assert summary.value == pytest.approx(values.mean())
    assert summary.se == pytest.approx(stats.sem(values))
    assert (summary.low, summary.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-6
    )


def test_skewed_interval_agrees_with_scipys_bootstrap():
    values = np.random.default_rng(1).lognormal(size=2000)
    expected = stats.bootstrap((values,), np.mean, n_resamples=4000, rng=0).confidence_interval
    summary = one(values)
    assert (summary.low, summary.high) == pytest.approx(expected, abs=0.3 * float(summary.se))


def test_rms_has_the_jackknifes_standard_error():
    values = np.random.default_rng(2).normal(size=60)
    left_out = np.array([np.sqrt(np.mean(np.delete(values, index) ** 2)) for index in range(60)])
    summary = one(values, metric={"aggregate": "rms"})
    assert summary.value == pytest.approx(np.sqrt(np.mean(values**2)))
    assert summary.se == pytest.approx(np.sqrt(59) * left_out.std(), rel=1e-3)


@pytest.mark.parametrize("count", [6, 7, 20, 101, 5000])
def test_median_agrees_with_scipy(count):
    values = np.random.default_rng(3).lognormal(size=count)
    summary = one(values, metric={"aggregate": "median"})
    assert summary.value == pytest.approx(np.median(values))
    assert (summary.low, summary.high) == pytest.approx(stats.quantile_test(values).confidence_interval())


def test_rates_have_wilsons_interval_even_if_none_or_all_succeed():
    successes = [0, 3, 50]
    summary = analysis.aggregate(studies([np.arange(50) < count for count in successes])).sel(estimator="a")
    expected = [stats.binomtest(count, 50).proportion_ci(method="wilson") for count in successes]
    np.testing.assert_allclose(np.c_[summary.low, summary.high], expected, atol=1e-12)


def test_a_point_without_any_error_still_has_an_interval():
    summary = analysis.aggregate(studies([np.zeros(50), np.linspace(0, 0.25, 50)]))
    assert summary.high[0, 0] == pytest.approx(
        0.25 * stats.binomtest(0, 50).proportion_ci(method="wilson").high
    )


def test_the_signs_of_errors_do_not_matter_to_an_rms():
    errors = np.random.default_rng(0).normal(size=(2, 3, 200)) * [[[1]], [[2]]]
    signed, magnitudes = (
        analysis.leaderboard(
            results(
                {"a": values[0], "b": values[1]},
                grid={"n": [1, 2, 3]},
                metric={"aggregate": "rms"},
                status={"b": np.where(np.arange(200) < 3, 2, 1)},
            )
        )
        for values in (errors, abs(errors))
    )
    assert signed.equals(magnitudes) and set(signed.rule) == {"geometric"}


def test_exact_values_are_no_rate():
    assert one(np.zeros(50)).high == 0
    summary = analysis.aggregate(studies([np.ones(50), np.linspace(0, 1, 50)], metric={"range": [0, 1]}))
    assert summary.low[0, 0] == 1


@pytest.mark.parametrize("aggregate", ["mean", "rms", "median"])
@pytest.mark.parametrize("draw", DRAWS)
def test_coverage(draw, aggregate):
    values = DRAWS[draw][0](np.random.default_rng(4), (20_000, 100))
    summary = analysis.aggregate(studies(values, metric={"aggregate": aggregate}))
    assert 0.93 <= coverage(summary, DRAWS[draw][1][aggregate]) <= 0.97
    assert float(np.sqrt((summary.se**2).mean()) / summary.value.std()) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(("draw", "precision"), [("normal", 0.03), ("lognormal", 0.15), ("lognormal", 0.3)])
def test_coverage_when_points_stop_at_a_precision(draw, precision):
    shift = 4 * (draw == "normal")
    data = studies(shift + DRAWS[draw][0](np.random.default_rng(5), (3000, 700)))
    stop = xr.full_like(data.study, 700)
    for count in analysis.checkpoints(700):
        enough = analysis.precise_enough(data.isel(realization=slice(count)), precision)
        stop = np.minimum(stop, xr.where(enough, count, 700))
    assert stop.min() < stop.max()
    summary = analysis.aggregate(data.assign(status=data.status.where(data.realization < stop, 0)))
    assert 0.93 <= coverage(summary, shift + DRAWS[draw][1]["mean"]) <= 0.97
    assert ((summary.high - summary.value <= precision * summary.value) | (stop == 700)).all()


def test_checkpoints_do_not_depend_on_the_cap():
    assert analysis.checkpoints(30) == [30]
    assert analysis.checkpoints(200) == [100, 150, 200]
    assert analysis.checkpoints(1234)[:-1] == analysis.checkpoints(10**6)[:7]


def test_precision_waits_for_every_method_that_has_values():
    rng = np.random.default_rng(6)
    tight, loose = 1 + 0.01 * rng.normal(size=100), rng.exponential(size=100)
    data = results(
        {"a": [tight] * 5, "b": [tight, loose, loose, 0 * tight, tight]},
        grid={"case": ["tight", "loose", "not applicable", "zero", "not run"]},
        status={"a": np.c_[[1, 1, 1, 1, 0]], "b": np.c_[[1, 1, 5, 1, 0]]},
    )
    assert analysis.precise_enough(data, 0.02).values.tolist() == [True, False, True, False, False]


def test_intervals_stay_in_range():
    spike = np.r_[np.full(19, 1e-3), 0.9]
    assert one(spike).low == 0
    assert one(1 - spike, metric={"range": [0, 1]}).high == 1


def test_says_when_a_few_realizations_dominate():
    values = np.random.default_rng(7).normal(size=200)
    assert not one(values).dominated
    assert one(np.r_[values, 80]).dominated


def test_only_cells_that_are_ok_count():
    summary = one([1, 3, 99, 99, 99, np.nan], status={"a": [1, 1, 2, 0, 5, 1]})
    assert (summary.value, summary["count"], summary.failed) == (2, 2, 1)


def test_one_realization_has_no_interval():
    for aggregate in ("mean", "rms", "median"):
        summary = one([2.0], metric={"aggregate": aggregate})
        assert summary.value == 2
        assert np.isnan([summary.se, summary.low, summary.high]).all()


@pytest.mark.parametrize(("pad", "expected"), [("nan", [3, 2, 1]), ("last", [3, 2, 2])])
def test_short_traces(pad, expected):
    summary = one([[2, 1, 1], [4, 3, np.nan]], own={"t": [1, 2, 3]}, metric={"pad": pad})
    assert summary.value.values.tolist() == expected


def test_a_large_offset_does_not_cancel_the_spread():
    noise = np.random.default_rng(8).normal(size=500)
    assert one(1e9 + noise).se == pytest.approx(stats.sem(noise), rel=1e-6)


def test_the_table_has_a_column_for_each_axis_and_no_rows_where_a_metric_does_not_apply():
    trace = np.arange(24.0).reshape(2, 4, 3)
    data = results(
        {"a": trace, "b": trace},
        grid={"count": [20, 10]},
        own={"t": [1, 2, 3]},
        more={"gate": (MetricInfo(), {"a": np.ones((2, 4)), "b": np.full((2, 4), np.nan)})},
    )
    table = analysis.summarize(data)
    assert list(table)[:5] == ["estimator", "axis_count", "t", "metric", "value"]
    assert table.query("metric == 'gate'").estimator.tolist() == ["a", "a"]
    assert (
        table.query("estimator == 'b' and axis_count == 10 and t == 2").value.item() == trace[1, :, 1].mean()
    )
    assert len(analysis.summarize(data.sel(estimator="a", count=10, t=2))) == 2


def test_unknown_names_are_refused():
    data = results({"mean": [1.0, 2.0]})
    with pytest.raises(InputError, match="Did you mean 'error'"):
        analysis.aggregate(data, "eror")
    with pytest.raises(InputError, match="Did you mean 'mean'"):
        analysis.leaderboard(data, only=["maen"])
    with pytest.raises(InputError, match="Did you mean 'mean'"):
        analysis.leaderboard(data, baseline="maen")


@pytest.mark.parametrize("aggregate", ["mean", "rms", "median"])
def test_chunks_blocks_and_temporary_files_change_nothing(aggregate, monkeypatch):
    rng = np.random.default_rng(9)
    data = results(
        {method: rng.lognormal(size=(3, 2, 37, 5)) for method in "abc"},
        grid={"n": [3, 1, 2], "prior": ["x", "y"]},
        own={"t": range(5)},
        status={"b": rng.choice([0, 1, 1, 1, 1, 2], (3, 2, 37))},
        metric={"aggregate": aggregate},
    )
    functions = (analysis.summarize, analysis.leaderboard, analysis.compare)
    expected = [function(data).select_dtypes("number").astype(float) for function in functions]
    monkeypatch.setattr(batches, "MEMORY_VALUES", 10)
    monkeypatch.setattr(batches, "BLOCK_VALUES", 80)
    monkeypatch.setattr(stored, "READ_VALUES", 500)
    lazy = data.transpose("t", "realization", ...).chunk(estimator=1, n=2, realization=16)
    for function, table in zip(functions, expected, strict=True):
        np.testing.assert_allclose(function(lazy).select_dtypes("number").astype(float), table, rtol=1e-9)
