"""Classification of the Breast Cancer Wisconsin (Diagnostic) data with mislabelled samples (Section 3.7.2).

The data are by Wolberg, Mangasarian and Street (UCI Machine Learning Repository), as scikit-learn ships them.
A method takes a `Split` and returns a label for each test sample: 0 for benign, 1 for malignant.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from rbench.arguments import as_count
from rbench.errors import InputError
from rbench.suites.lppca.components import lppca, pca
from rbench.suites.lppca.samples import weighted_samples


class Split(NamedTuple):
    """Raw features, one sample a column."""

    train: np.ndarray  # class x 30 x samples, by the labels as given
    test: np.ndarray  # 30 x samples


def problem(
    rng: np.random.Generator, train: int = 16, test: int = 100, mislabelled: int = 0
) -> tuple[Split, np.ndarray]:
    """Draw `train` and `test` samples of each class, and swap `mislabelled` training samples each way."""
    classes = _classes()
    available = min(len(rows) for rows in classes)
    as_count(train, "train", 1, available - 1)
    as_count(test, "test", 1, available - train)
    as_count(mislabelled, "mislabelled", 0, train)
    drawn = np.stack([rows[rng.permutation(len(rows))[: test + train]] for rows in classes])
    training = drawn[:, test:]
    training[:, :mislabelled] = training[::-1, :mislabelled].copy()
    order = rng.permutation(2 * test)  # so that position gives away no label
    return Split(training.mT, np.concatenate(drawn[:, :test])[order].T), order // test


def nearest_neighbour(data: Split) -> np.ndarray:
    """Label each test sample as the nearest training sample is labelled."""
    distances = (data.train**2).sum(axis=1)[..., None] - 2 * data.train.mT @ data.test
    return distances.min(axis=1).argmin(axis=0)


def pca_classifier(data: Split, rank: int = 1, unit_norm: bool = False) -> np.ndarray:
    """Classify by (3.34) with each class's PCA; with `unit_norm`, that of samples scaled to length 1."""
    classes = (weighted_samples(X, 1).directions.T if unit_norm else X for X in data.train)
    return nearest_subspace((pca(X, rank) for X in classes), data.test)


def lppca_classifier(data: Split, rank: int = 1, p: float = 0.1, solver: str = "exact") -> np.ndarray:
    """Classify by (3.34) with each class's Lp-PCA."""
    return nearest_subspace((lppca(X, rank, p, solver=solver) for X in data.train), data.test)


def nearest_subspace(bases: Iterable[np.ndarray], samples: np.ndarray) -> np.ndarray:
    """Return, for each column of `samples`, the index of the basis that captures the most of it."""
    return np.argmax([((basis.T @ samples) ** 2).sum(axis=0) for basis in bases], axis=0)


def accuracy(estimate: np.ndarray, truth: np.ndarray) -> float:
    """Return the share of correct labels."""
    if np.shape(estimate) != truth.shape:
        raise InputError(f"A classifier must return {len(truth)} labels, not shape {np.shape(estimate)}.")
    return np.count_nonzero(estimate == truth) / len(truth)


@cache
def _classes() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_breast_cancer

    features, benign = load_breast_cancer(return_X_y=True)
    return features[benign == 1], features[benign == 0]
