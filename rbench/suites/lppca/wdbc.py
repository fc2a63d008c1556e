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
    """Raw features, one sample a column.

    Parameters
    ----------
    train : ndarray, shape (2, 30, samples)
        The training samples of each class, by the labels as given.
    test : ndarray, shape (30, samples)
        The samples to label.

    References
    ----------
    Chachlakis 2021, Section 3.7.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0))
    >>> data.train.shape, data.test.shape
    ((2, 30, 16), (30, 200))
    """

    train: np.ndarray
    test: np.ndarray


def problem(
    rng: np.random.Generator, train: int = 16, test: int = 100, mislabelled: int = 0
) -> tuple[Split, np.ndarray]:
    """Draw `train` and `test` samples of each class, and swap `mislabelled` training samples each way.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    train : int
        The number of training samples of each class.
    test : int
        The number of test samples of each class.
    mislabelled : int
        The number of each class's training samples that get the other label.

    Returns
    -------
    data : Split
        The samples.
    truth : ndarray, shape (2 test,)
        The test samples' labels.

    References
    ----------
    Chachlakis 2021, Section 3.7.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0))
    >>> np.bincount(truth)
    array([100, 100])
    """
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
    """Label each test sample as the nearest training sample is labelled.

    Parameters
    ----------
    data : Split
        What `problem` draws.

    Returns
    -------
    ndarray
        A label for each test sample.

    References
    ----------
    Chachlakis 2021, Section 3.7.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0))
    >>> print(accuracy(nearest_neighbour(data), truth))
    0.925
    """
    distances = (data.train**2).sum(axis=1)[..., None] - 2 * data.train.mT @ data.test
    return distances.min(axis=1).argmin(axis=0)


def pca_classifier(data: Split, rank: int = 1, unit_norm: bool = False) -> np.ndarray:
    """Classify by (3.34) with each class's PCA; with `unit_norm`, that of samples scaled to length 1.

    Parameters
    ----------
    data : Split
        What `problem` draws.
    rank : int
        K, the number of components.
    unit_norm : bool
        Whether each training sample is first scaled to length 1.

    Returns
    -------
    ndarray
        A label for each test sample.

    References
    ----------
    Chachlakis 2021, Section 3.7.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0))
    >>> print(accuracy(pca_classifier(data), truth))
    0.855
    """
    classes = (weighted_samples(X, 1).directions.T if unit_norm else X for X in data.train)
    return nearest_subspace((pca(X, rank) for X in classes), data.test)


def lppca_classifier(data: Split, rank: int = 1, p: float = 0.1, solver: str = "exact") -> np.ndarray:
    """Classify by (3.34) with each class's Lp-PCA.

    Parameters
    ----------
    data : Split
        What `problem` draws.
    rank : int
        K, the number of components.
    p : float
        The exponent, in (0, 1].
    solver : {"exact", "exhaustive", "polynomial", "bit_flip"}
        How sign patterns are searched.

    Returns
    -------
    ndarray
        A label for each test sample.

    References
    ----------
    Chachlakis 2021, Section 3.7.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0))
    >>> print(accuracy(lppca_classifier(data), truth))
    0.9
    """
    return nearest_subspace((lppca(X, rank, p, solver=solver) for X in data.train), data.test)


def nearest_subspace(bases: Iterable[np.ndarray], samples: np.ndarray) -> np.ndarray:
    """Return, for each column of `samples`, the index of the basis that captures the most of it."""
    return np.argmax([((basis.T @ samples) ** 2).sum(axis=0) for basis in bases], axis=0)


def accuracy(estimate: np.ndarray, truth: np.ndarray) -> float:
    """Return the share of correct labels.

    Parameters
    ----------
    estimate : ndarray
        A label for each test sample.
    truth : ndarray
        The true labels.

    Returns
    -------
    float
        From 0 to 1.

    References
    ----------
    Chachlakis 2021, Section 3.7.2.

    Examples
    --------
    >>> print(accuracy(np.array([0, 1, 1, 1]), np.array([0, 0, 1, 1])))
    0.75
    """
    if np.shape(estimate) != truth.shape:
        raise InputError(f"A classifier must return {len(truth)} labels, not shape {np.shape(estimate)}.")
    return np.count_nonzero(estimate == truth) / len(truth)


@cache
def _classes() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_breast_cancer

    features, benign = load_breast_cancer(return_X_y=True)
    return features[benign == 1], features[benign == 0]
