import numpy as np
import pytest
from scipy import stats

from rbench import InputError, analysis
from tests.analysis import simulations
from tests.analysis.datasets import results


def crossing(curve, x, level):
    data = results({"a": np.c_[curve] * np.ones(10)}, grid={"x": x})
    return analysis.crossing(data, level=level, along="x").iloc[0]


@pytest.mark.parametrize("fading", [False, True])
def test_bpsk_agrees_with_the_closed_form(fading):
    found, truth = simulations.bpsk_crossings(fading, 300, 300)
    plain, better = (found[found.estimator == link] for link in ("plain", "better"))
    assert plain.value.mean() == pytest.approx(truth, abs=0.1 if fading else 0.03)
    assert 0.92 <= simulations.covered(plain, truth) <= 0.98
    assert 0.92 <= ((better.diff_low <= -2) & (better.diff_high >= -2)).mean() <= 0.99
    if fading:  # both links meet the same fades
        assert (better.diff_high - better.diff_low).mean() < (better.high - better.low).mean() / 2


@pytest.mark.parametrize(
    ("curve", "x", "level", "expected"),
    [
        ([0.5, 0.7, 0.9], [10, 20, 30], 0.8, 25),
        ([1e-4, 1, 1e-2], [4, 0, 2], 1e-3, 3),
        ([1, 0.1, 0.01], [1, 100, 10_000], 0.5, 4),
        ([3, 1, -1], [1, 2, 3], 0, 2.5),
        ([3, 2, 1], [1, 2, 3], 3, 1),
        ([3, np.nan, 1], [1, 2, 3], 2, 2),
    ],
)
def test_interpolation(curve, x, level, expected):
    assert crossing(curve, x, level)[["value", "reason"]].tolist() == [pytest.approx(expected), ""]


@pytest.mark.parametrize(
    ("curve", "reason"), [([1, 0.1, 0.01], "above"), ([1e-4, 1e-5, 0], "below"), ([1, 0.01, 0], "0 at x = 3")]
)
def test_it_never_extrapolates(curve, reason):
    row = crossing(curve, [1, 2, 3], 1e-3)
    assert np.isnan(row[["value", "low", "high", "diff"]].astype(float)).all() and reason in row.reason


def test_a_curve_that_comes_back_gives_its_first_crossing_and_says_so():
    row = crossing([3, 1, 3], [1, 2, 3], 2)
    assert row.value == 1.5 and "again" in row.reason


def test_along_a_metrics_own_axis_with_the_share_behind_it():
    traces = {
        name: np.ones((10, 1)) * rate ** np.arange(30.0) for name, rate in (("slow", 0.5), ("fast", 0.25))
    }
    data = results(traces, own={"t": np.arange(30)}, status={"fast": [2] + [1] * 9})
    found = analysis.crossing(data, level=2.0**-9, along="t")
    np.testing.assert_allclose(found[["value", "diff", "share"]], [[9, 0, 1], [4.5, -4.5, 0.9]])


@pytest.mark.parametrize("level", [1e-2, 1e-3, 1e-4])
def test_the_interval_allows_for_a_coarse_grid(level):
    snr_db = np.arange(0, 11, 2)
    row = crossing(simulations.awgn_ber(10 ** (snr_db / 10)), snr_db, level)
    truth = 10 * np.log10(stats.norm.isf(level) ** 2 / 2)
    assert row.low <= row.value < truth < row.high < truth + 0.1


def test_bad_input():
    data = results({"a": np.ones((2, 2, 3))}, grid={"snr": [1, 2], "kind": ["x", "y"]})
    for keys, message in (
        ({"along": "snrr"}, "Did you mean 'snr'"),
        ({"along": "kind"}, "two or more numbers"),
        ({"level": "1e-3"}, "must be a number"),
        ({"baseline": "b"}, "no method 'b'"),
    ):
        with pytest.raises(InputError, match=message):
            analysis.crossing(data, **{"level": 1, "along": "snr"} | keys)
