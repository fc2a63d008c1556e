"""The Monte Carlo values, as (mean, standard error), come from an independent NumPy implementation."""

import numpy as np
import pytest

from rbench.errors import InputError
from rbench.suites.lppca import lppca, pca, refinement, subspace, wdbc


def assert_matches(values, mean, error):
    assert abs(np.mean(values) - mean) < 4 * np.hypot(error, np.std(values) / len(values) ** 0.5)


@pytest.mark.parametrize(
    ("outliers", "onr_db", "of_pca", "of_lppca"),
    [
        (0, 18, (0.0269, 0.0006), {0.5: (0.0731, 0.0015)}),
        (1, 18, (0.624, 0.008), {0.5: (0.2285, 0.0034)}),
        (
            2,
            18,
            (0.716, 0.007),
            {0.2: (0.2505, 0.0034), 0.5: (0.2954, 0.0038), 0.8: (0.384, 0.005), 1: (0.46, 0.006)},
        ),
        (2, 0, (0.0759, 0.0029), {0.25: (0.1374, 0.0025)}),
        (2, 10, (0.405, 0.008), {0.25: (0.198, 0.0032)}),
        (2, 20, (0.759, 0.006), {0.25: (0.269, 0.0035)}),
    ],
)
def test_subspace_recovery(outliers, onr_db, of_pca, of_lppca):
    rng = np.random.default_rng(0)
    draws = [subspace.problem(rng, outliers=outliers, onr_db=onr_db) for _ in range(1000)]
    assert_matches([subspace.nsse(pca(X), truth) for X, truth in draws], *of_pca)
    for p, expected in of_lppca.items():
        assert_matches([subspace.nsse(lppca(X, 1, p), truth) for X, truth in draws], *expected)


def test_nsse_is_the_distance_between_projectors():
    A, B = np.linalg.qr(np.random.default_rng(0).standard_normal((2, 6, 2))).Q
    assert subspace.nsse(A, B) == pytest.approx(np.linalg.norm(A @ A.T - B @ B.T) ** 2 / 4)


@pytest.mark.parametrize(
    ("train", "mislabelled", "nn", "of_pca", "of_lppca"),
    [
        (16, 0, 0.8853, 0.8490, {0.01: 0.8818, 1: 0.8695}),
        (16, 3, 0.7413, 0.7103, {0.1: 0.8785, 0.5: 0.8626, 1: 0.8237}),
        (20, 3, 0.7708, 0.7333, {0.1: 0.8792, 1: 0.8365}),
    ],
)
def test_breast_cancer_accuracies(train, mislabelled, nn, of_pca, of_lppca):
    rng = np.random.default_rng(0)
    draws = [wdbc.problem(rng, train, mislabelled=mislabelled) for _ in range(1000)]

    def accuracies(method, **settings):
        return [wdbc.accuracy(method(data, **settings), labels) for data, labels in draws]

    assert_matches(accuracies(wdbc.nearest_neighbour), nn, 0.0012)
    assert_matches(accuracies(wdbc.pca_classifier), of_pca, 0.0033)
    assert_matches(accuracies(wdbc.pca_classifier, unit_norm=True), 0.88, 0.0014)
    for p, expected in of_lppca.items():
        assert_matches(accuracies(wdbc.lppca_classifier, p=p), expected, 0.0014)


def test_training_and_test_samples_are_distinct():
    data, labels = wdbc.problem(np.random.default_rng(0), train=112, mislabelled=4)
    assert len(np.unique(np.hstack([*data.train, data.test]), axis=1).T) == 424
    assert labels.sum() == 100


def test_refinement_study():
    rng = np.random.default_rng(0)
    data, truth = refinement.problem(rng)
    np.testing.assert_allclose(np.linalg.svdvals(data.Q), [1, 0], atol=1e-5)
    iterates = refinement.proximal(data, rng)
    assert refinement.stiefel_distance(iterates, truth)[[0, -1]] == pytest.approx([0.5, 0], abs=1e-8)
    assert refinement.bound_ratio(iterates, truth, projected=False)[0] == pytest.approx(1)
    assert 0.9 < refinement.bound_ratio(iterates, truth)[-1] < 1
    assert refinement.stiefel_distance(refinement.procrustes(data), truth).max() < 1e-20
    with pytest.raises(InputError, match="tight in all"):
        refinement.problem(np.random.default_rng(0), max_draws=refinement.draws(iterates, truth) - 1)


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        (subspace.problem, {"outliers": 50}, "outliers .* 0 to 49"),
        (wdbc.problem, {"train": 150}, "test .* 1 to 62"),
        (wdbc.problem, {"mislabelled": 17}, "mislabelled .* 0 to 16"),
        (refinement.problem, {"rank": 1}, "rank .* 2 to 3"),
    ],
)
def test_bad_settings(problem, settings, message):
    with pytest.raises(InputError, match=message):
        problem(np.random.default_rng(0), **settings)
