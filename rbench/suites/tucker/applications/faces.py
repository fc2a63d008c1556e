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
from rbench.versions import version


@version(2)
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
    """Draw a stream of training images, with or without noise, and test images (Chachlakis 2021, Figure 2.34).

    Parameters
    ----------
    rng : Generator
        The realization's generator.
    path, key, labels, classes, size
        As in `rbench.datasets.read_labelled`.
    train, test : int
        The images of each class. There are fewer test images if the smallest class runs out.
    noisy : bool
        Whether training images get Gaussian noise, after which they are clipped to 0-255.
    noise_mean, noise_variance : float
        On that scale. A variance of 0 leaves the images clean.
    clean : int
        How many images at the start of the stream get no noise.

    Returns
    -------
    data : Split
    truth : ndarray, (test image,)

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npz"
    ...     np.savez(path, x=np.full((20, 4, 4), 99), y=np.arange(20) % 2)
    ...     data, truth = problem(np.random.default_rng(0), path, train=3, noisy=True, clean=4)
    >>> (data.train == 99).all(axis=(1, 2)).tolist()
    [True, True, True, True, False, False]
    """
    split, truth = draw(rng, load(path, key, labels, hashable(classes), hashable(size)), train, test)
    if noisy and noise_variance != 0:
        late = split.train[as_count(clean, "clean", 0) :]
        spread = np.sqrt(as_number(noise_variance, "noise_variance"))
        late += rng.normal(as_number(noise_mean, "noise_mean", -255, 255), spread, late.shape)
        late.clip(0, 255, out=late)
    return split, truth


def uncompressed(data: Split, at: Sequence[int]) -> np.ndarray:
    """Classify by a linear SVM on the pixels.

    Parameters
    ----------
    data : Split
        The training images are the stream.
    at : sequence of int
        The rising numbers of training images after which to classify.

    Returns
    -------
    ndarray, (len(at), test image)
        The predicted classes.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> images = np.array([np.eye(4), np.ones((4, 4))] * 3)
    >>> data = Split(train=250 * images, labels=np.array([0, 1] * 3), test=240 * images[:2])
    >>> uncompressed(data, at=[1, 6]).tolist()
    [[0, 0], [0, 1]]
    """
    return _online_svm(data, at, lambda count, images: images)


def tracked(data: Split, at: Sequence[int], tracker: Callable[..., Any], ranks: Sequence[int]) -> np.ndarray:
    """Classify by a linear SVM on the images' cores in a tracker's latest bases.

    Parameters
    ----------
    data : Split
        The training images are the stream.
    at : sequence of int
        The rising numbers of training images after which to classify.
    tracker : callable
        A method of `rbench.suites.tucker.streams`, called as `tracker(stream, ranks)`.
    ranks : (int, int)
        The size of a core.

    Returns
    -------
    ndarray, (len(at), test image)
        The predicted classes.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> from rbench.suites.tucker.streams import dta
    >>> images = np.array([np.eye(4), np.ones((4, 4))] * 3)
    >>> data = Split(train=250 * images, labels=np.array([0, 1] * 3), test=240 * images[:2])
    >>> tracked(data, [6], dta, ranks=[2, 2]).tolist()
    [[0, 1]]
    """
    estimate = tracker(data.train, ranks)
    left, right = estimate.bases if isinstance(estimate, Track) else estimate
    return _online_svm(data, at, lambda count, images: cores(images, left[count - 1], right[count - 1]))


def ostd(data: Split, at: Sequence[int], rank: int = 10) -> np.ndarray:
    """Classify by a linear SVM on the coefficients in `OSTD`'s latest basis. The thesis does not name its features.

    Parameters
    ----------
    data : Split
        The training images are the stream.
    at : sequence of int
        The rising numbers of training images after which to classify.
    rank : int
        The size of the basis.

    Returns
    -------
    ndarray, (len(at), test image)
        The predicted classes.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> images = np.array([np.eye(4), np.ones((4, 4))] * 3)
    >>> data = Split(train=250 * images, labels=np.array([0, 1] * 3), test=240 * images[:2])
    >>> ostd(data, [4, 6], rank=2).shape
    (2, 2)
    """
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
