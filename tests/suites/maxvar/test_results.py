"""The experiments against means (standard errors) from an independent NumPy implementation."""

import numpy as np
import pytest

import rbench
from rbench.suites import maxvar


def run(out, name, realizations, *overrides):
    options = {"out": out, "cluster": "serial", "report": False, "quiet": True}
    return rbench.run(f"+exp={name}", overrides=overrides, realizations=realizations, **options)


def assert_agree(values, **expected):
    for method, (mean, error) in expected.items():
        sample = values.sel(estimator=method).values.ravel()
        assert abs(sample.mean() - mean) <= 4 * np.sqrt(sample.var(ddof=1) / len(sample) + error**2), method


@pytest.fixture(scope="module")
def convergence(tmp_path_factory):
    return run(tmp_path_factory.mktemp("maxvar"), "maxvar", 8)


def test_small_gap(convergence):
    cost, dist = convergence.cost.sel(gap="small"), convergence.dist.sel(gap="small")
    assert_agree(cost, exact=(0.0342, 5e-4), mvlsa=(1.574, 0.033), altmaxvar=(0.0388, 7e-4))
    assert_agree(cost, altmaxvar_warm=(0.0370, 7e-4), altmaxvar_t10_warm=(0.0363, 7e-4))
    assert_agree(dist, mvlsa=(0.91, 0.02), altmaxvar=(0.76, 0.05))
    assert_agree(dist, altmaxvar_warm=(0.70, 0.05), altmaxvar_t10_warm=(0.68, 0.06))


def test_large_gap(convergence):
    results = convergence.sel(gap="large")
    assert_agree(results.cost, exact=(0.2702, 0.0055), mvlsa=(0.2820, 0.0057))
    assert_agree(results.dist, mvlsa=(0.0381, 8e-4), altmaxvar=(1.55e-4, 4e-6), altmaxvar_t10=(5.5e-5, 2e-6))
    assert_agree(results.iterations, altmaxvar=(447, 10), altmaxvar_t10=(65, 1))
    excess = (
        results.cost.drop_sel(estimator=["exact", "mvlsa"]) / results.cost.sel(estimator="exact", drop=True)
        - 1
    )
    assert excess.min() > 0
    assert excess.mean("realization").max() < 1e-6


def test_the_cost_never_rises(convergence):
    assert convergence.cost_trace.diff("iteration").max() <= 1e-10


def test_feature_selection(tmp_path):
    results = run(tmp_path, "maxvar_features", 6)
    for method, rows in {
        "mvlsa": [(1.757, 0.021), (1.422, 0.017), (1, 0)],
        "exact_ridge": [(0.607, 0.012), (0.565, 0.011), (1, 0)],
        "l21_weak": [(0.200, 0.005), (0.089, 0.003), (0.942, 0.003)],
        "l21": [(0.482, 0.006), (0.0097, 0.0009), (0.193, 0.008)],
        "l21_strong": [(1.077, 0.012), (0.0014, 0.0005), (0.018, 0.003)],
        "ridge_l21": [(0.519, 0.007), (0.0123, 0.0011), (0.231, 0.009)],
        "nonneg": [(1.364, 0.033), (0.904, 0.028), (0.926, 0.004)],
    }.items():
        for metric, expected in zip(["fit", "leak", "kept"], rows, strict=True):
            assert_agree(results[metric], **{method: expected})


def test_sparse_views(tmp_path):
    cost = run(tmp_path, "maxvar_scaling", 3, "grid.features=[2000]", "methods.altmaxvar_t10=null").cost
    assert_agree(cost, mvlsa=(1.78, 0.14), altmaxvar=(0.101, 0.009))
    assert_agree(cost, altmaxvar_warm=(0.160, 0.021), altmaxvar_t10_warm=(0.076, 0.005))


def test_metrics_take_a_plain_pair_and_refuse_a_smaller_rank():
    views, weights = [np.eye(3)] * 2, [np.array([[2.0], [0], [3]]), np.array([[1.0], [0], [0]])]
    pair = np.eye(3, 1), weights
    assert maxvar.cost(pair, 1, views, 1, ridge=2, l21=1) == pytest.approx(5 + 14 + 6)
    assert (maxvar.fit(pair, 1, views), maxvar.leak(pair, 1, views), maxvar.kept(pair, 1)) == (0.5, 4.5, 0.25)
    assert maxvar.cost_trace(pair, 1, views).tolist() == [5]
    assert maxvar.iterations(pair, 1) is None
    with pytest.raises(rbench.InputError, match="at rank 2"):
        maxvar.cost(pair, 1, views, 2)
