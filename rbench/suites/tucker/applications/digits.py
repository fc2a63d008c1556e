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

Classes = Sequence[str | int] | None


class Split(NamedTuple):
    """Images are (image, row, column), on the scale 0-255 before any corruption."""

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray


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
    """Draw `train` and up to `test` images of each class.

    A training image is corrupted with probability `alpha`, and then each of its pixels with probability `beta`,
    by uniform noise whose RMS is `noise_ratio` times the pixels'. The thesis prints that ratio upside down.
    """
    split, truth = draw(rng, load(path, key, labels, hashable(classes), hashable(size)), train, test)
    images = split.train
    hit = rng.random((len(images), 1, 1)) < as_number(alpha, "alpha", 0, 1)
    hit = hit & (rng.random(images.shape) < as_number(beta, "beta", 0, 1))
    largest = as_number(noise_ratio, "noise_ratio") * np.sqrt(3 * np.square(images).mean())
    return split._replace(train=images + hit * largest * rng.random(images.shape)), truth


@cache
def load(path: str, key: str | None, labels: str | None, classes: Any, size: Any) -> dict[str, np.ndarray]:
    images = read_labelled(path, key, labels=labels, classes=classes, size=size)
    if len(images) < 2:
        raise InputError(
            f"classification needs two or more classes, but {path} gives only {', '.join(images)}."
        )
    return images


def draw(
    rng: np.random.Generator, classes: dict[str, np.ndarray], train: int, test: int
) -> tuple[Split, np.ndarray]:
    """Different images for training and testing, equally many of each class, and both in random order."""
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
    """Label each test image as the nearest training image is, or by a scikit-learn `classifier`."""
    train, test = (images.reshape(len(images), -1) for images in (data.train, data.test))
    if classifier is not None:
        return classifier().fit(train, data.labels).predict(test)
    return data.labels[(np.square(train).sum(axis=1) - 2 * (test @ train.T)).argmin(axis=1)]


def tucker(
    data: Split, fit: Callable[..., Any], d: int, classifier: Callable[[], Any] | None = None
) -> np.ndarray:
    """Classify the d x d cores in the bases that `fit(tensor, ranks)` finds for the training images (2.41-2.43)."""
    left, right, _ = fit(np.moveaxis(data.train, 0, -1), [d, d, None])[1]
    return uncompressed(
        Split(cores(data.train, left, right), data.labels, cores(data.test, left, right)), classifier
    )


def vectorised(
    data: Split, d: int, solver: str | None = None, classifier: Callable[[], Any] | None = None
) -> np.ndarray:
    """Classify by d^2 principal components, or with a `solver` L1 ones; at most one for each training image."""
    train, test = (images.reshape(len(images), -1) for images in (data.train, data.test))
    rank = min(as_count(d, "d") ** 2, *train.shape)
    # The components lie in the span of the training images, so they are found in its few coordinates.
    span, samples = np.linalg.qr(train.T)
    basis = pca(samples, rank) if solver is None else l1pca(samples, rank, solver)
    return uncompressed(Split(samples.T @ basis, data.labels, test @ (span @ basis)), classifier)


def cores(images: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left' X right for each image X."""
    return left.T @ (images.reshape(-1, len(right)) @ right).reshape(len(images), len(left), -1)


def accuracy(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The share of correct classes, along the last axis."""
    if np.shape(estimate)[-1:] != truth.shape:
        raise InputError(f"A classifier must return {len(truth)} classes, not shape {np.shape(estimate)}.")
    return (estimate == truth).mean(axis=-1)
