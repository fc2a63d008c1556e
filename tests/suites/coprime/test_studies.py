"""The Monte Carlo values, as (value, standard error), come from an independent NumPy implementation."""

from functools import partial

import numpy as np
import pytest

from rbench.errors import InputError
from rbench.suites import coprime
from rbench.suites.coprime import metrics, study

DOAS = [-60, -28, -4, 5, 18, 34, 86]
NORMAL = {"low": -22.5, "high": 22.5, "std": np.degrees(1)}


def simulate(method, count=1000, **settings):
    rng = np.random.default_rng(0)
    draws = (study.problem(rng, **settings) for _ in range(count))
    return [(method(data), truth) for data, truth in draws]


def assert_mean(runs, metric, mean, error):
    values = [metric(*run) for run in runs]
    assert abs(np.mean(values) - mean) < 4 * np.hypot(error, np.std(values) / len(values) ** 0.5)


def assert_rms(runs, metric, rms, error):
    assert_mean(runs, lambda *run: metric(*run) ** 2, rms**2, 2 * rms * error)


@pytest.mark.parametrize(
    ("method", "snapshots", "sse", "signed", "rmse"),
    [
        (study.selection, 20, (0.0956, 0.0004), (0.0608, 0.0003), (21.63, 0.08)),
        (study.averaging, 20, (0.0640, 0.0005), (0.0362, 0.0003), (20.01, 0.09)),
        (study.averaging, 140, (0.00912, 0.00013), (0.0084, 0.00008), (18.13, 0.1)),
    ],
)
def test_selection_and_averaging(method, snapshots, sse, signed, rmse):
    runs = simulate(method, doas=DOAS, snapshots=snapshots)
    setting = {
        "m": 2,
        "n": 3,
        "positions": None,
        "doas": DOAS,
        "sources": None,
        "prior": [-90, 90],
        "snr_db": 10,
    }
    for lags in (False, True):
        expected = study.closed_form(method.__name__, setting, snapshots, lags)
        assert_mean(runs, partial(metrics.squared_error, lags=lags), expected, 0)
    assert_mean(runs, metrics.nsse, *sse)
    assert_mean(runs, partial(metrics.nsse, order="signed"), *signed)
    assert_rms(runs, metrics.doa_error, *rmse)


def test_runs_short_of_sources_are_counted_and_kept():
    runs = simulate(study.selection, doas=DOAS, snapshots=20)
    assert_mean(runs, metrics.unresolved, 0.46, 0.005)
    assert_rms(runs, partial(metrics.doa_error, finder="root_music"), 20.1, 0.1)


@pytest.mark.parametrize(
    ("prior", "snapshots", "nmse", "rmse"),
    [
        ([-90, 90], 100, (0.02078, 0.0002), (22.6, 0.25)),
        ([-45, 30], 10, (0.113, 0.0011), (9.92, 0.11)),
        ([-45, 30], 10_000, (1.527e-4, 1.5e-6), (8.45, 0.11)),
        (NORMAL, 10, (0.0873, 0.001), (6.34, 0.07)),
        (NORMAL, 10_000, (1.087e-4, 1.3e-6), (4.9, 0.07)),
    ],
)
def test_mmse_with_random_directions(prior, snapshots, nmse, rmse):
    runs = simulate(study.mmse, n=5, sources=7, prior=prior, snapshots=snapshots)
    assert_mean(runs, metrics.nmse, *nmse)
    assert_rms(runs, partial(metrics.doa_error, resolution=0.05), *rmse)  # the reference's grid


@pytest.mark.parametrize(
    ("method", "rmse"),
    [(study.selection, (0.0786, 7e-4)), (study.averaging, (0.0549, 5e-4)), (study.mmse, (0.0451, 4e-4))],
)
def test_fixed_directions_at_many_snapshots(method, rmse):
    doas = [-44, -38, -27, -12, -3, 6, 17, 24, 31, 37, 44]
    assert_rms(
        simulate(method, m=3, n=5, doas=doas, prior=[-45, 45], snr_db=0, snapshots=10_000),
        metrics.doa_error,
        *rmse,
    )


@pytest.mark.parametrize(
    ("method", "rmnse", "rmnsse", "rmse"),
    [
        (study.psr, 0.202, 0.1404, (6.25, 0.11)),
        (study.hpsdt, 0.2167, 0.1298, (5.9, 0.12)),
        (study.structured, 0.1946, 0.1106, (4.0, 0.15)),
    ],
)
def test_structured_estimates(method, rmnse, rmnsse, rmse):
    runs = simulate(method, m=3, n=5, doas=range(-75, 70, 12), snr_db=-4, snapshots=150)
    assert_rms(runs, partial(metrics.nmse, root=True), rmnse, 0.005 * rmnse)
    assert_rms(runs, partial(metrics.nsse, root=True), rmnsse, 0.02 * rmnsse)
    assert_rms(runs, metrics.doa_error, *rmse)


def test_no_step_raises_the_norm():
    for trace, truth in simulate(study.structured_trace, 20, sources=6, snapshots=5):
        assert metrics.largest_rise(trace, truth) < 1e-12
        assert metrics.largest_rise((trace[0], trace[1][::-1]), truth) > 1e-6


def test_a_method_may_return_directions():
    data, truth = study.problem(np.random.default_rng(0), positions=[0, 1, 4, 6], doas=[10, -20, 40])
    Z = study.averaging(data)
    assert metrics.doa_error(coprime.music(Z, 3), truth) == metrics.doa_error(Z, truth)
    assert metrics.doa_error([43, -20, 10], truth) == pytest.approx(3**0.5)
    assert metrics.unresolved([10, -20], truth) and not metrics.unresolved([43, -20, 10], truth)
    assert metrics.nmse([43, -20, 10], truth) is None
    with pytest.raises(InputError, match="must return Z"):
        metrics.doa_error(data.covariance, truth)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"m": 2, "n": 6, "sources": 1}, "coprime"),
        ({"sources": 8}, "Too many sources"),
        ({}, "Give doas"),
        ({"doas": [5], "sources": 2}, "only 1 doas"),
        ({"doas": [50], "prior": [-45, 30]}, "within the prior"),
        ({"sources": 1, "prior": {"width": 3}}, "prior must be"),
        ({"sources": 1, "snapshots": 0}, "snapshots"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        study.problem(np.random.default_rng(0), **settings)
