"""Classifying compressed images, with some training images corrupted (Section 2.5.3, "Classification").

A method takes a `Split` and returns a class for each test image. Classes count from 0.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rbench.arguments import as_count, as_number
from rbench.datasets import read_labelled
from rbench.errors import InputError
from rbench.suites.tucker.applications.sharing import hashable, read_only
from rbench.suites.tucker.batch import l1pca, pca
from rbench.versions import version

Classes = Sequence[str | int] | None


class Split(NamedTuple):
    """The data of a classification, on the scale 0-255 before any corruption.

    Attributes
    ----------
    train, test : ndarray, (image, row, column)
    labels : ndarray, (training image,)
        Classes, counted from 0.

    Examples
    --------
    >>> Split(np.ones((2, 4, 4)), np.array([0, 1]), np.ones((6, 4, 4))).test.shape
    (6, 4, 4)
    """

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray


@version(2)
def problem(
    rng: np.random.Generator,
    path: str,
    key: str | None = None,
    labels: str | None = None,
    classes: Classes = None,
    size: Sequence[int] | None = None,
    train: int = 10,
    test: int = 500,
    alpha: float = 0.2,
    beta: float = 0.5,
    noise_ratio: float = 10.0,
) -> tuple[Split, np.ndarray]:
    """Draw training and test images, and corrupt some of the training ones (Chachlakis 2021, Section 2.5.3).

    Parameters
    ----------
    rng : Generator
        The realization's generator.
    path, key, labels, classes, size
        As in `rbench.datasets.read_labelled`.
    train, test : int
        The images of each class. There are fewer test images if the smallest class runs out.
    alpha, beta : float
        The probability that a training image is corrupted, and then that each of its pixels is.
    noise_ratio : float
        The uniform noise's RMS over the pixels'. The thesis prints that ratio upside down.

    Returns
    -------
    data : Split
    truth : ndarray, (test image,)

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npz"
    ...     np.savez(path, x=np.ones((20, 4, 4)), y=np.arange(20) % 2)
    ...     data, truth = problem(np.random.default_rng(0), path, train=3)
    >>> data.train.shape, truth.shape
    ((6, 4, 4), (14,))
    """
    split, truth = draw(rng, load(path, key, labels, hashable(classes), hashable(size)), train, test)
    images = split.train
    hit = rng.random((len(images), 1, 1)) < as_number(alpha, "alpha", 0, 1)
    hit = hit & (rng.random(images.shape) < as_number(beta, "beta", 0, 1))
    largest = as_number(noise_ratio, "noise_ratio") * np.sqrt(3 * np.square(images).mean())
    return split._replace(train=images + hit * largest * rng.random(images.shape)), truth


@cache
def load(path: str, key: str | None, labels: str | None, classes: Any, size: Any) -> dict[str, np.ndarray]:
    """`read_labelled`, once in each process, for two or more classes. Lists must be given as tuples.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npz"
    ...     np.savez(path, x=np.ones((6, 4, 4)), y=np.arange(6) % 2)
    ...     list(load(path, None, None, None, None))
    ['0', '1']
    """
    images = read_labelled(path, key, labels=labels, classes=classes, size=size)
    if len(images) < 2:
        raise InputError(
            f"classification needs two or more classes, but {path} gives only {', '.join(images)}."
        )
    return images


def draw(
    rng: np.random.Generator, classes: dict[str, np.ndarray], train: int, test: int
) -> tuple[Split, np.ndarray]:
    """Draw different images for training and testing, equally many of each class, and both in random order.

    Parameters
    ----------
    rng : Generator
        The realization's generator.
    classes : dict of str to ndarray, (image, row, column)
    train, test : int
        As in `problem`.

    Examples
    --------
    >>> data, truth = draw(np.random.default_rng(0), {"a": np.zeros((5, 4, 4)), "b": np.ones((9, 4, 4))}, 2, 100)
    >>> np.bincount(data.labels), np.bincount(truth)
    (array([2, 2]), array([3, 3]))
    """
    smallest = min(classes, key=lambda name: len(classes[name]))
    available = len(classes[smallest])
    train = as_count(train, f"train (class {smallest} has {available} images)", 1, available - 1)
    test = min(as_count(test, "test"), available - train)
    drawn = np.stack(
        [images[rng.choice(len(images), train + test, replace=False)] for images in classes.values()]
    )
    labels, places = np.divmod(rng.permutation(len(classes) * train), train)
    truth, test_places = np.divmod(rng.permutation(len(classes) * test), test)
    training, testing = drawn[labels, places], drawn[truth, train + test_places]
    return Split(training.astype(float), labels, read_only(testing.astype(float))), truth


def uncompressed(data: Split, classifier: Callable[[], Any] | None = None) -> np.ndarray:
    """Classify the images by their pixels.

    Parameters
    ----------
    data : Split
        The training and test images.
    classifier : callable, optional
        Returns a new scikit-learn classifier. By default the nearest training image gives the class.

    Returns
    -------
    ndarray, (test image,)
        The predicted classes.

    References
    ----------
    Chachlakis 2021, Section 2.5.3.

    Examples
    --------
    >>> images = np.array([np.eye(4), np.ones((4, 4))])
    >>> data = Split(train=200 * images, labels=np.array([0, 1]), test=190 * images[::-1])
    >>> uncompressed(data)
    array([1, 0])
    """
    train, test = (images.reshape(len(images), -1) for images in (data.train, data.test))
    if classifier is not None:
        return classifier().fit(train, data.labels).predict(test)
    return data.labels[(np.square(train).sum(axis=1) - 2 * (test @ train.T)).argmin(axis=1)]


def tucker(
    data: Split, fit: Callable[..., Any], d: int, classifier: Callable[[], Any] | None = None
) -> np.ndarray:
    """Classify the images by their Tucker cores (Chachlakis 2021, equations 2.41-2.43).

    Parameters
    ----------
    data : Split
        The training and test images.
    fit : callable
        `fit(tensor, ranks)` returns a core and factors, as `rbench.suites.tucker.hooi` does.
    d : int
        A core has d x d entries.
    classifier : callable, optional
        Returns a new scikit-learn classifier. By default the nearest training image gives the class.

    Returns
    -------
    ndarray, (test image,)
        The predicted classes.

    Examples
    --------
    >>> from rbench.suites.tucker import hosvd
    >>> images = np.array([np.eye(4), np.ones((4, 4))])
    >>> data = Split(train=200 * images, labels=np.array([0, 1]), test=190 * images[::-1])
    >>> tucker(data, hosvd, d=2)
    array([1, 0])
    """
    left, right, _ = fit(np.moveaxis(data.train, 0, -1), [d, d, None])[1]
    return uncompressed(
        Split(cores(data.train, left, right), data.labels, cores(data.test, left, right)), classifier
    )


def vectorised(
    data: Split, d: int, solver: str | None = None, classifier: Callable[[], Any] | None = None
) -> np.ndarray:
    """Classify the images by their principal components.

    Parameters
    ----------
    data : Split
        The training and test images.
    d : int
        There are d^2 components, and at most one for each training image.
    solver : str, optional
        A solver of L1-PCA. By default PCA is used.
    classifier : callable, optional
        Returns a new scikit-learn classifier. By default the nearest training image gives the class.

    Returns
    -------
    ndarray, (test image,)
        The predicted classes.

    References
    ----------
    Chachlakis 2021, Section 2.5.3.

    Examples
    --------
    >>> images = np.array([np.eye(4), np.ones((4, 4))])
    >>> data = Split(train=200 * images, labels=np.array([0, 1]), test=190 * images[::-1])
    >>> vectorised(data, d=1)
    array([1, 0])
    """
    train, test = (images.reshape(len(images), -1) for images in (data.train, data.test))
    rank = min(as_count(d, "d") ** 2, *train.shape)
    # The components lie in the span of the training images, so they are found in its few coordinates.
    span, samples = np.linalg.qr(train.T)
    basis = pca(samples, rank) if solver is None else l1pca(samples, rank, solver)
    return uncompressed(Split(samples.T @ basis, data.labels, test @ (span @ basis)), classifier)


def cores(images: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return left' X right for each image X.

    Parameters
    ----------
    images : ndarray, (image, row, column)
    left, right : ndarray, (row, d1) and (column, d2)

    Examples
    --------
    >>> cores(np.ones((5, 4, 3)), np.eye(4, 2), np.eye(3, 1)).shape
    (5, 2, 1)
    """
    return left.T @ (images.reshape(-1, len(right)) @ right).reshape(len(images), len(left), -1)


def accuracy(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the share of correct classes.

    Parameters
    ----------
    estimate : ndarray, (..., test image)
    truth : ndarray, (test image,)

    Examples
    --------
    >>> accuracy(np.array([[0, 0], [0, 1]]), np.array([0, 1]))
    array([0.5, 1. ])
    """
    if np.shape(estimate)[-1:] != truth.shape:
        raise InputError(f"A classifier must return {len(truth)} classes, not shape {np.shape(estimate)}.")
    return (estimate == truth).mean(axis=-1)
