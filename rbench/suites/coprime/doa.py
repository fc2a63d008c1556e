"""Directions of arrival from a coarray matrix, or from any uniform linear array's covariance.

An estimate of Z can be indefinite. With `order="singular"` its signal subspace is that of the largest singular
values, as in the thesis; with "signed", that of the largest eigenvalues, which is usually closer to the truth.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbench.compiled import kernel
from rbench.errors import InputError
from rbench.linalg.eigen import eigen_workspace, symmetric_eigen
from rbench.suites.coprime import checks
from rbench.suites.coprime.real_form import to_real
from rbench.suites.coprime.roots import polynomial_roots
from rbench.suites.coprime.spectrum import evaluate, local_minima

_LAPACK_SIZE = 64  # from about here on LAPACK is the quicker


class Directions(NamedTuple):
    """One angle for each source, sorted, in degrees; and how many of them were `found`.

    If too few were, the best are repeated in turn. If none was, all are the better end of the support.

    Parameters
    ----------
    angles : ndarray, shape (K,)
        The estimates.
    found : int
        How many of them come from minima of their own.

    Examples
    --------
    >>> from rbench.suites.coprime import covariance
    >>> angles, found = music(covariance(range(3), [20]), 1, support=(10, 15))
    >>> angles.round(6), found
    (array([15.]), 0)
    """

    angles: np.ndarray
    found: int


def signal_subspace(Z: ArrayLike, sources: int, *, order: str = "singular") -> np.ndarray:
    """Return an orthonormal basis, D x sources.

    Parameters
    ----------
    Z : array_like, shape (D, D)
        A Hermitian estimate of the coarray's covariance.
    sources : int
        K, the number of sources. It must be less than D.
    order : {"singular", "signed"}
        Whether the signal subspace is that of the largest singular values or of the largest eigenvalues.

    Returns
    -------
    ndarray, shape (D, K)
        Orthonormal columns.

    References
    ----------
    Chachlakis 2021, Section 4.2.

    Examples
    --------
    >>> Z = np.diag([1.0, 2.0, -3.0])
    >>> abs(signal_subspace(Z, 1)).ravel(), abs(signal_subspace(Z, 1, order="signed")).ravel()
    (array([0., 0., 1.]), array([0., 1., 0.]))
    """
    return _eigenvectors(Z, sources, order)[:sources].T


def music(
    Z: ArrayLike,
    sources: int,
    *,
    support: tuple[float, float] = (-90, 90),
    order: str = "singular",
    resolution: float = 0.01,
) -> Directions:
    """Return the deepest local minima of the MUSIC spectrum (4.8) inside `support`.

    The minima are located without a grid. Their depths are read at the nearest multiple of `resolution`
    degrees, as a grid search reads them: with D - 1 sources many are exact zeros, which only rounding would
    rank. This decides which minima are repeated or left out, never where they are.

    Parameters
    ----------
    Z : array_like, shape (D, D)
        A Hermitian estimate of the coarray's covariance.
    sources : int
        K, the number of sources. It must be less than D.
    support : (float, float)
        The range that is searched, in degrees.
    order : {"singular", "signed"}
        Whether the signal subspace is that of the largest singular values or of the largest eigenvalues.
    resolution : float
        The step, in degrees, at which depths are read.

    Returns
    -------
    Directions
        The angles, and how many were found.

    References
    ----------
    Chachlakis 2021, equation 4.8.

    Examples
    --------
    >>> from rbench.suites.coprime import covariance
    >>> music(covariance(range(8), [-20, 35]), 2).angles.round(6)
    array([-20.,  35.])
    """
    low, high = _phases(support)
    if not 0 < resolution <= 1:
        raise InputError(f"resolution must be above 0 and at most 1 degree, not {resolution!r}.")
    rows = _eigenvectors(Z, sources, order)
    return Directions(*_music(rows, int(sources), low, high, math.radians(resolution)))


def root_music(
    Z: ArrayLike, sources: int, *, support: tuple[float, float] = (-90, 90), order: str = "singular"
) -> Directions:
    """Return the directions, inside `support`, of the spectrum's complex roots nearest to the unit circle.

    Parameters
    ----------
    Z : array_like, shape (D, D)
        A Hermitian estimate of the coarray's covariance.
    sources : int
        K, the number of sources. It must be less than D.
    support : (float, float)
        The range that is searched, in degrees.
    order : {"singular", "signed"}
        Whether the signal subspace is that of the largest singular values or of the largest eigenvalues.

    Returns
    -------
    Directions
        The angles, and how many were found.

    References
    ----------
    The spectrum is that of Chachlakis 2021, equation 4.8.

    Examples
    --------
    >>> from rbench.suites.coprime import covariance
    >>> root_music(covariance(range(8), [-20, 35]), 2).angles.round(4)
    array([-20.,  35.])
    """
    low, high = _phases(support)
    rows = _eigenvectors(Z, sources, order)
    c = _coefficients(rows, int(sources))
    trimmed = c[: 1 + np.flatnonzero(np.abs(c) > 1e-14 * c[0].real)[-1]]
    if (
        sources == len(trimmed) - 1 == len(rows) - 1
    ):  # one noise vector: the spectrum is its polynomial squared
        roots = _folded(polynomial_roots(rows[-1, ::-1].copy()))
    else:
        roots = _paired(_folded(polynomial_roots(np.concatenate((trimmed[::-1], trimmed[1:].conj())))))
    places, distances = np.angle(roots), 1 - np.abs(roots)
    inside = (low <= places) & (places <= high)
    return Directions(*_best_angles(c, places[inside], distances[inside], int(sources), low, high))


def _folded(roots: np.ndarray) -> np.ndarray:
    """Reflect the roots outside the unit circle into it."""
    return roots / np.maximum(np.abs(roots), 1) ** 2


@kernel
def _paired(roots: np.ndarray) -> np.ndarray:
    """Return the mean of each root and the one nearest to it. `roots` is overwritten.

    Roots come as z and 1 / conj(z). On the circle, rounding can put both on one side.
    """
    means = np.empty(len(roots) // 2, np.complex128)
    for pair in range(len(means)):
        last = len(roots) - 1 - 2 * pair
        partner, least = 0, np.inf
        for i in range(last):
            gap = roots[i] - roots[last]
            if gap.real**2 + gap.imag**2 < least:
                partner, least = i, gap.real**2 + gap.imag**2
        means[pair] = 0.5 * (roots[last] + roots[partner])
        for i in range(partner, last - 1):
            roots[i] = roots[i + 1]
    return means


def _phases(support: tuple[float, float]) -> tuple[float, float]:
    if len(support) != 2 or not -90 <= support[0] < support[1] <= 90:
        raise InputError(f"support must be (low, high), from -90 to 90 degrees, not {support!r}.")
    return math.pi * math.sin(math.radians(support[0])), math.pi * math.sin(math.radians(support[1]))


def _eigenvectors(Z: ArrayLike, sources: int, order: str) -> np.ndarray:
    """Return all eigenvectors as rows, those of the signal subspace first."""
    Z = checks.hermitian(Z, "Z")
    checks.source_count(sources, len(Z))
    if order not in ("singular", "signed"):
        raise InputError(f"order must be 'singular' or 'signed', not {order!r}.")
    rows = np.empty(Z.shape, complex)
    if len(Z) < _LAPACK_SIZE and _real_form_eigenvectors(Z, order == "signed", rows):
        return rows
    values, vectors = np.linalg.eigh(Z)
    return vectors.T[np.argsort(-values if order == "signed" else -np.abs(values), kind="stable")]


@kernel
def _real_form_eigenvectors(Z: np.ndarray, signed: bool, out: np.ndarray) -> bool:
    """`_eigenvectors`, if Z has a real form."""
    size = len(Z)
    S, values, vectors = np.empty((size, size)), np.empty(size), np.empty((size, size))
    if not to_real(Z, S)[1]:
        return False
    symmetric_eigen(S, values, vectors, eigen_workspace(size))
    first, last = 0, size - 1
    for row in range(size):
        if signed or values[first] >= -values[last]:
            k, first = first, first + 1
        else:
            k, last = last, last - 1
        for i in range(size):
            out[row, i] = complex(vectors[k, i] * 0.5**0.5, vectors[k, size - 1 - i] * 0.5**0.5)
    return True


@kernel(fastmath={"reassoc", "contract"})
def _coefficients(rows: np.ndarray, sources: int) -> np.ndarray:
    """Return the spectrum's coefficients in u = pi sin(theta): the diagonal sums of the noise projector."""
    size = len(rows)
    c = np.empty(size, np.complex128)
    for n in range(size):
        total = 0j
        for k in range(sources, size):
            for i in range(size - n):
                total += rows[k, i + n] * rows[k, i].conjugate()
        c[n] = total
    return c


@kernel
def _music(rows: np.ndarray, sources: int, low: float, high: float, step: float) -> tuple[np.ndarray, int]:
    c = _coefficients(rows, sources)
    places, depths = np.empty(2 * len(c)), np.empty(2 * len(c))
    found = local_minima(c, low, high, places)
    for i in range(found):
        nearest = step * np.rint(_angle(places[i]) / step)
        depths[i] = evaluate(c, math.pi * math.sin(nearest))[0]
    return _best_angles(c, places[:found], depths[:found], sources, low, high)


@kernel
def _best_angles(
    c: np.ndarray, places: np.ndarray, depths: np.ndarray, sources: int, low: float, high: float
) -> tuple[np.ndarray, int]:
    """Return the sorted angles of the places of least depth, repeated as needed, and how many there were."""
    angles, found = np.empty(sources), min(len(places), sources)
    for k in range(sources):
        if found == 0:
            angles[k] = low if evaluate(c, low)[0] <= evaluate(c, high)[0] else high
        elif k < found:
            best = 0
            for i in range(len(places)):
                best = i if depths[i] < depths[best] else best
            angles[k], depths[best] = places[best], np.inf
        else:
            angles[k] = angles[k - found]
    for k in range(sources):
        angle, at = math.degrees(_angle(angles[k])), k
        while at > 0 and angles[at - 1] > angle:
            angles[at], at = angles[at - 1], at - 1
        angles[at] = angle
    return angles, found


@kernel(inline="always")
def _angle(u: float) -> float:
    return math.asin(max(-1.0, min(u / math.pi, 1.0)))
