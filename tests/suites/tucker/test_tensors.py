"""The reference values are means and standard errors from an independent NumPy implementation."""

import numpy as np
import pytest

from rbench.errors import InputError
from rbench.suites import tucker
from rbench.suites.tucker import tensors


def assert_matches(values, means, errors):
    """`values` has a row for each realization."""
    allowed = 4 * np.sqrt(np.var(values, axis=0, ddof=1) / len(values) + np.square(errors))
    assert (np.abs(np.mean(values, axis=0) - means) < allowed).all(), np.mean(values, axis=0)


@pytest.mark.parametrize(
    ("variance", "mean", "error"), [(0, 0.1485, 0.0018), (50, 0.470, 0.006), (100, 0.582, 0.007)]
)
def test_figure_2_1(variance, mean, error):
    rng = np.random.default_rng(0)
    draws = (tensors.noise(rng, variance=variance) for _ in range(2000))
    assert_matches([tensors.fibre_fit(tucker.hosvd(X, 1), fibres) for X, fibres in draws], mean, error)


@pytest.mark.parametrize(
    ("corruption_db", "means", "errors"),
    [
        (6, [480, 79.1, 61.9, 82.0], [5, 2.1, 1.4, 2.3]),
        (14, [1396, 157, 107, 104.8], [38, 10, 12, 2.9]),
        (22, [6312, 1740, 2262, 461], [110, 81, 71, 34]),
    ],
)
def test_figure_2_5(corruption_db, means, errors):
    rng, ranks, values = np.random.default_rng(1), [1, 1, None], []
    for _ in range(200):
        X, clean = tensors.matrices(rng, corruption_db=corruption_db)
        estimates = (
            tensors.vectorised(X),
            tucker.hosvd(X, ranks),
            tucker.hooi(X, ranks),
            tucker.l1tucker2_exact(X),
        )
        values.append([tensors.squared_error(estimate, clean) for estimate in estimates])
    assert_matches(values, means, errors)


@pytest.mark.parametrize(
    ("outliers", "std", "means", "errors"),
    [
        (0, 0, [0.1557, 0.1215, 0.1859, 0.1259], [0.0015, 0.0009, 0.0025, 0.0009]),
        (300, 12, [0.397, 0.1471, 0.2496, 0.1515], [0.013, 0.0015, 0.0028, 0.0015]),
        (300, 28, [1.69, 2.67, 0.576, 0.355], [0.06, 0.09, 0.012, 0.030]),
        (40, 26, [0.75, 0.23, 0.2175, 0.1438], [0.05, 0.07, 0.0028, 0.0025]),
        (400, 26, [1.61, 2.74, 0.661, 0.338], [0.05, 0.05, 0.010, 0.011]),
    ],
)
def test_figure_2_9(outliers, std, means, errors):
    rng, ranks, values = np.random.default_rng(2), (6, 6, 4, 4, 4), []
    for _ in range(15):
        X, clean = tensors.problem(rng, outliers=outliers, outlier_std=std)
        start = tucker.l1hosvd(X, ranks)
        estimates = (
            tucker.hosvd(X, ranks),
            tucker.hooi(X, ranks),
            start,
            tucker.l1hooi(X, ranks, init=start.factors),
        )
        values.append([tensors.nse(estimate, clean) for estimate in estimates])
    assert_matches(values, means, errors)


def test_the_noise_level_is_the_error_of_the_noisy_tensor():
    rng, settings = np.random.default_rng(3), {"shape": [4, 5, 6], "ranks": [2, 2, 3], "core_std": 5}
    values = [tensors.nse(*tensors.problem(rng, outliers=0, **settings)) for _ in range(1500)]
    assert_matches(values, tensors.noise_level(**settings), 0)


def test_more_outliers_keep_the_earlier_ones():
    none, few, many = (tensors.problem(np.random.default_rng(4), [6, 7], 2, outliers=n)[0] for n in (0, 5, 9))
    assert [np.count_nonzero(a != b) for a, b in [(none, few), (few, many), (none, many)]] == [5, 4, 9]


def test_one_rank_can_be_changed():
    assert tensors.with_rank(np.ones((4, 5, 6)), tucker.hosvd, [1, 2, 3], mode=2, rank=4).core.shape == (
        1,
        4,
        3,
    )


def test_an_estimate_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match=r"full tensor of shape \(4, 5\)"):
        tensors.nse(np.ones(5), np.ones((4, 5)))
