"""Long results are read in pieces and summed by batch. That changes no value, and the errors only slightly."""

import tracemalloc

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from rbench import analysis
from rbench.analysis import aggregates, batches, stored
from tests.analysis.datasets import paired_parts, results

COUNT = 3001
CLAIMS = [{"text": "It is so.", "method": "b", "above": "a"}, {"text": "It rises.", "rises": "n"}]


def study(aggregate, own):
    rng = np.random.default_rng(0)
    shape = (3, COUNT, *map(len, own.values()))
    base = rng.gamma(3, size=shape) * np.reshape([1, 2, 3], (3, *[1] * (len(shape) - 1)))
    values = {
        name: factor * base + rng.gamma(3, size=shape) for name, factor in zip("abc", (1, 2, 1), strict=True)
    }
    status = {
        "b": np.arange(COUNT) < np.c_[[COUNT, 90, 1500]],
        "c": rng.choice([1, 2, 5], (3, COUNT), p=[0.98, 0.01, 0.01]),
    }
    options = {"grid": {"n": [1, 2, 3]}, "own": own, "status": status}
    if aggregate in ("rate", "se_error"):
        parts = {name: (np.round(one), rng.integers(200, 300, shape)) for name, one in values.items()}
        return paired_parts(parts, aggregate, **options)
    return results(values, metric={"aggregate": aggregate}, **options)


@pytest.mark.parametrize(
    ("aggregate", "own"),
    [(name, {}) for name in ("mean", "rms", "median", "sd", "rate", "se_error")]
    + [(name, {"t": [1, 2]}) for name in ("rms", "sd", "rate")],
)
def test_batches_change_no_value(aggregate, own, monkeypatch):
    data = study(aggregate, own)
    functions = (
        analysis.summarize,
        analysis.leaderboard,
        analysis.compare,
        lambda one: analysis.check_claims(one, CLAIMS),
    )
    expected = [function(data) for function in functions]
    for module, name, limit in (
        (batches, "SINGLES", 512),
        (batches, "PER_DOUBLING", 256),
        (batches, "BLOCK_VALUES", 4096),
        (stored, "READ_VALUES", 2048),
        (aggregates, "SORTED_VALUES", 1024),
    ):
        monkeypatch.setattr(module, name, limit)
    for function, table in zip(functions, expected, strict=True):
        found = function(
            data.chunk(estimator=1, n=2, realization=700) if function is analysis.summarize else data
        )
        exact = table.columns.intersection(
            ["value", "count", "failed", "share", "diff", "ratio", "win_rate", "seconds"]
        )
        pd.testing.assert_frame_equal(found[exact], table[exact], rtol=1e-9)
        np.testing.assert_allclose(found.se, table.se, rtol=1e-2 if function is analysis.summarize else 0.1)
        if "diff" in table:
            np.testing.assert_allclose(
                found.diff_high - found.diff_low, table.diff_high - table.diff_low, rtol=0.15
            )


def test_long_rows_agree_with_numpy():
    rng = np.random.default_rng(1)
    values = np.array([1e6 + rng.lognormal(size=600_001), rng.integers(3, size=600_001)])
    options = {"grid": {"kind": ["offset", "ties"]}}
    mean, median, sd = (
        analysis.aggregate(results({"a": values}, metric={"aggregate": name}, **options)).isel(estimator=0)
        for name in ("mean", "median", "sd")
    )
    np.testing.assert_allclose(mean.value, values.mean(-1), rtol=1e-13)
    np.testing.assert_allclose(mean.se, values.std(-1, ddof=1) / np.sqrt(600_001), rtol=1e-9)
    np.testing.assert_allclose(sd.value, values.std(-1, ddof=1), rtol=1e-9)
    assert median.value.values.tolist() == np.median(values, -1).tolist()
    assert np.mean(values[0] < median.low.values[0]) == pytest.approx(0.5 - 0.98 / np.sqrt(600_001), abs=5e-6)


def test_memory_does_not_grow_with_the_realizations():
    def peak(count):
        shape, chunks, cell = (2, count), (1, 2**19), ("estimator", "realization")
        variables = {
            "error": (cell, dask.array.random.default_rng(0).random(shape, chunks=chunks)),
            "seconds": (cell, dask.array.ones(shape, chunks=chunks)),
            "status": (cell, dask.array.ones(shape, np.uint8, chunks=chunks)),
        }
        data = xr.Dataset(variables, {"estimator": ["a", "b"]}, results({"a": [1], "b": [1]}).attrs)
        tracemalloc.start()
        assert analysis.leaderboard(data)["count"].tolist() == [count, count]
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(2**24) < 1.2 * peak(2**22)
