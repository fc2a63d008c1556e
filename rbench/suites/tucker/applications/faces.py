"""Learning features and a classifier from a stream of images (Section 2.6.2, "Online Tucker and Classification").

A method takes a `Split`, whose training images are the stream, and returns an array (len(at), test images): the
classes that it predicts after each number of training images in `at`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rbench.arguments import as_count, as_number
from rbench.errors import InputError
from rbench.suites.tucker.applications.digits import Classes, Split, cores, draw, load
from rbench.suites.tucker.applications.ostd import OSTD
from rbench.suites.tucker.applications.sharing import hashable
from rbench.suites.tucker.tracking import Track


def problem(
    rng: np.random.Generator,
    path: str,
    key: str | None = None,
    labels: str | None = None,
    classes: Classes = None,
    size: Sequence[int] | None = (96, 84),
    train: int = 45,
    test: int = 19,
    noisy: bool = False,
    noise_mean: float = 2.0,
    noise_variance: float = 5.0,
    clean: int = 5,
) -> tuple[Split, np.ndarray]:
    """Draw `train` and up to `test` images of each class.

    If `noisy`, the training images after the first `clean` get Gaussian noise, and are clipped to 0-255.
    """
    split, truth = draw(rng, load(path, key, labels, hashable(classes), hashable(size)), train, test)
    if noisy:
        late = split.train[as_count(clean, "clean", 0) :]
        spread = np.sqrt(as_number(noise_variance, "noise_variance"))
        late += rng.normal(as_number(noise_mean, "noise_mean", -255, 255), spread, late.shape)
        late.clip(0, 255, out=late)
    return split, truth


def uncompressed(data: Split, at: Sequence[int]) -> np.ndarray:
    """An SVM on the pixels."""
    return _online_svm(data, at, lambda count, images: images)


def tracked(data: Split, at: Sequence[int], tracker: Callable[..., Any], ranks: Sequence[int]) -> np.ndarray:
    """An SVM on the cores in the latest bases of `tracker(stream, ranks)`, which is a method of `streams`."""
    estimate = tracker(data.train, ranks)
    left, right = estimate.bases if isinstance(estimate, Track) else estimate
    return _online_svm(data, at, lambda count, images: cores(images, left[count - 1], right[count - 1]))


def ostd(data: Split, at: Sequence[int], rank: int = 10) -> np.ndarray:
    """An SVM on the coefficients in the latest basis of `OSTD`, which the thesis does not spell out."""
    model = OSTD(rank)

    def features(count: int, images: np.ndarray) -> np.ndarray:
        for image in data.train[model.count : count]:
            model.update(image / 255)
        return np.array([model.coefficients(image) for image in images])

    return _online_svm(data, at, features)


def _online_svm(
    data: Split, at: Sequence[int], features: Callable[[int, np.ndarray], np.ndarray]
) -> np.ndarray:
    """A linear SVM with C = 1, on `features(count, images)` of images scaled to 0-1.

    The online SVM of Diehl and Cauwenberghs (2003) is exact, so refitting gives the same classifier.
    """
    from sklearn.svm import SVC

    counts = [as_count(count, "Each of at") for count in np.ravel(at).tolist()]
    if counts != sorted(counts) or not counts or counts[0] > len(data.train):
        raise InputError(
            f"at must be rising numbers of training images, of which there are {len(data.train)}."
        )
    images, tests, predictions = np.concatenate([data.test, data.train]) / 255, len(data.test), []
    for count in (count for count in counts if count <= len(data.train)):
        labels = data.labels[:count]
        if not np.ptp(labels):
            predictions.append(np.full(tests, labels[0]))
            continue
        vectors = features(count, images[: tests + count]).reshape(tests + count, -1)
        products = vectors @ vectors[tests:].T
        predictions.append(SVC(kernel="precomputed").fit(products[tests:], labels).predict(products[:tests]))
    return np.array(predictions)
