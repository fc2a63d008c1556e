"""Recovering a user's own tensor from a copy with outliers. Data and estimates are as in `tensors`."""

from functools import cache

import numpy as np

from rbench.arguments import as_number
from rbench.datasets import read_array
from rbench.errors import InputError
from rbench.suites.tucker.applications.sharing import read_only
from rbench.suites.tucker.inputs import Layout, Ranks, as_tensor
from rbench.versions import version

_LEFT_OUT = 0.01  # the share of the variance that a default rank may lose in each mode
_SHORT_MODE = 4  # such as colours: left whole by default


@version(2)
def problem(
    rng: np.random.Generator,
    path: str | None,
    ranks: Ranks,
    key: str | None = None,
    fraction: float = 0.001,
    strength: float = 30.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The tensor in a file (the truth), with Gaussian outliers on a `fraction` of its entries, and at least one.

    Their standard deviation is `strength` times that of the entries. `ranks` is only checked; the methods take it.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    path : str
        A file that `rbench.datasets.read_array` reads.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    key : str, optional
        The array's name, if the file has several.
    fraction : float
        The share of the entries that get an outlier.
    strength : float
        The outliers' size.

    Returns
    -------
    X, truth : ndarray
        The tensor with and without outliers. Axes of length 1 are left out.

    Examples
    --------
    >>> import tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> np.save(path := f"{folder.name}/tensor.npy", np.add.outer(np.arange(9.0), np.arange(8.0)))
    >>> X, truth = problem(np.random.default_rng(0), path, ranks=2, fraction=0.25)
    >>> print(np.count_nonzero(X != truth))
    18
    >>> folder.cleanup()
    """
    clean, spread = _tensor(path, key)
    Layout.of(clean.shape, ranks)
    count = int(np.ceil(as_number(fraction, "fraction", 0, 1) * clean.size))
    X = clean.copy()
    X.flat[rng.choice(X.size, count, replace=False)] += (
        as_number(strength, "strength") * spread * rng.normal(size=count)
    )
    return X, clean


def default_ranks(path: str | None, key: str | None = None) -> list[int]:
    """For each mode of the tensor in a file, the lesser of two ranks.

    One keeps all but 1% of the variance. The other keeps the singular values that stand out from those after
    them as from noise, by the threshold of Gavish and Donoho (2014); it is at most three quarters of their number.
    Modes of up to four entries are kept whole, unless all are so short.

    Parameters
    ----------
    path : str
        A file that `rbench.datasets.read_array` reads.
    key : str, optional
        The array's name, if the file has several.

    Returns
    -------
    list of int
        A rank for each mode.

    References
    ----------
    Gavish and Donoho 2014.

    Examples
    --------
    >>> import tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> np.save(path := f"{folder.name}/tensor.npy", np.add.outer(np.arange(9.0), np.arange(8.0)))
    >>> default_ranks(path)
    [2, 2]
    >>> folder.cleanup()
    """
    X, spread = _tensor.__wrapped__(path, key)  # the driver need not keep it
    ranks = []
    for mode, size in enumerate(X.shape):
        A = np.moveaxis(X, mode, 0).reshape(size, -1) / spread
        squares = np.linalg.eigvalsh(A @ A.T if size <= A.shape[1] else A.T @ A)[::-1].clip(0)
        by_variance = int(np.count_nonzero(squares[::-1].cumsum() > _LEFT_OUT * X.size))
        sigma, aspect = np.sqrt(squares), min(A.shape) / max(A.shape)
        factor = np.polyval([0.56, -0.95, 1.82, 1.43], aspect)
        standing = [
            k for k in range(1, 3 * len(sigma) // 4 + 1) if sigma[k - 1] > factor * np.median(sigma[k:])
        ]
        short = size <= _SHORT_MODE < max(X.shape)
        ranks.append(size if short else min(by_variance, max(standing, default=1)))
    return ranks


@cache
def _tensor(path: str | None, key: str | None) -> tuple[np.ndarray, float]:
    """The tensor without its axes of length 1, and the standard deviation of its entries."""
    X = as_tensor(read_array(path, key).squeeze(), f"The array in {path}", least_order=2)
    if not np.ptp(X):
        raise InputError(f"every entry of {path} is {X.flat[0]:g}, so there is nothing to recover.")
    unit = np.abs(X).max()
    return read_only(X), float(unit * (X / unit).std())
