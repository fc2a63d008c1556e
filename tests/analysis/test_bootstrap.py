import numpy as np
import pytest
from scipy import stats

from rbench import analysis
from rbench.errors import InputError
from tests.analysis.datasets import results


def aggregated(values, function, *, dims=(), coords=None, **options):
    data = results(values, metric={"aggregate": "function"}, **options)
    return data.assign(
        error_replicates=analysis.bootstrap_aggregate(
            data, "error", lambda _: function, dims=dims, coords=coords
        )
    )


def test_the_standard_error_includes_the_noise_of_a_threshold():
    rng = np.random.default_rng(0)
    scores = rng.normal([0, 2], size=(1000, 2))

    def detection(values):
        return [np.mean(values[:, 1] > np.quantile(values[:, 0], 1 - rate)) for rate in (0.02, 0.2)]

    data = aggregated(
        {"a": scores}, detection, own={"sample": ["h0", "h1"]}, dims=["pfa"], coords={"pfa": [0.02, 0.2]}
    )
    summary = analysis.aggregate(data).sel(estimator="a")
    expected = stats.bootstrap(
        (np.arange(1000),),
        lambda index: detection(scores[index]),
        n_resamples=1000,
        method="percentile",
        rng=0,
    )
    assert summary.value.sel(pfa=[0.02, 0.2]).values.tolist() == detection(scores)
    np.testing.assert_allclose(summary.se, expected.standard_error, rtol=0.15)


def test_coverage_on_skewed_values():
    values = np.random.default_rng(1).lognormal(size=(600, 100))
    summary = analysis.aggregate(
        aggregated({"a": values}, lambda x: x.sum() / len(x), grid={"study": range(600)})
    )
    assert 0.93 <= ((summary.low <= np.exp(0.5)) & (np.exp(0.5) <= summary.high)).mean() <= 0.97


def test_resamples_are_paired_across_methods_and_points():
    base = np.random.default_rng(2).lognormal(size=200) * np.c_[[1, 5]]
    data = aggregated({"a": base, "b": 0.99 * base}, np.std, grid={"n": [1, 2]})
    row = analysis.leaderboard(data).set_index("estimator").loc["b"]
    assert (row.verdict, row.ratio_low, row.ratio_high) == (
        "better",
        pytest.approx(0.99),
        pytest.approx(0.99),
    )
    assert row.se / row.value == pytest.approx(
        float((lambda s: s.se / s.value)(analysis.aggregate(data))[0, 0]), rel=0.1
    )


def test_failed_cells_are_left_out_and_forfeit_a_win():
    base = np.random.default_rng(3).lognormal(size=200)
    data = aggregated({"a": base, "b": base}, np.mean, status={"b": np.where(base > 1, 2, 1)})
    row = analysis.leaderboard(data).set_index("estimator").loc["b"]
    assert (row.value, row.verdict) == (pytest.approx(base[base <= 1].mean()), "unclear")


def test_a_rate_of_one_has_an_interval():
    data = results({"a": np.ones(1000)}, metric={"aggregate": "function", "range": [0, 1]})
    data["error_replicates"] = analysis.bootstrap_aggregate(data, "error", lambda _: np.mean)
    assert analysis.aggregate(data).low == pytest.approx(
        stats.binomtest(1000, 1000).proportion_ci(method="wilson").low
    )
    claims = [{"text": "It is so.", "matches": theory} for theory in (0.999998, 0.98)]
    assert analysis.check_claims(data, claims).verdict.tolist() == ["holds", "does not hold"]


def test_each_point_gets_its_own_function():
    data = results({"a": np.ones((2, 5))}, grid={"n": [7, 9]}, metric={"aggregate": "function"})
    found = analysis.bootstrap_aggregate(data, "error", lambda point: lambda values: point["n"])
    assert found[0, 0].values.tolist() == [0, 1]


def test_a_function_that_raises_or_has_the_wrong_shape():
    values = {"a": np.arange(9.0), "b": np.arange(9.0)}
    data = aggregated(values, lambda x: x[5], status={"b": np.arange(9) < 3})
    assert "IndexError" in data.error_replicates.attrs["error"]
    assert np.isnan(analysis.aggregate(data).value).values.tolist() == [False, True]
    with pytest.raises(InputError, match="IndexError"):
        aggregated(values, lambda x: x[50])
    with pytest.raises(InputError, match="one axis for each of its dims"):
        aggregated(values, lambda x: x[:2])
