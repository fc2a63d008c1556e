"""Estimates of Z with more of its structure (Section 4.6). Each takes an estimate, usually `averaging`'s."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count, as_number
from rbench.compiled import kernel
from rbench.linalg.eigen import eigen_workspace, symmetric_eigen
from rbench.suites.coprime import checks
from rbench.suites.coprime.projection import project
from rbench.suites.coprime.real_form import from_eigenpairs, nearest_toeplitz, to_complex, to_real


def psr(Z: ArrayLike) -> np.ndarray:
    """Return the principal square root of ZZ^H, (4.17): positive semidefinite, but not Toeplitz.

    Parameters
    ----------
    Z : array_like, shape (D, D)
        A Hermitian estimate of the coarray's covariance.

    Returns
    -------
    ndarray, shape (D, D)
        Z with the signs of its eigenvalues dropped.

    References
    ----------
    Chachlakis 2021, equation 4.17.

    Examples
    --------
    >>> Z = [[1, 2], [2, 1]]  # its eigenvalues are 3 and -1
    >>> psr(Z).real.round(4).tolist()
    [[2.0, 1.0], [1.0, 2.0]]
    """
    Z = checks.hermitian(Z, "Z")
    S = np.empty(Z.shape)
    scale, is_real = to_real(Z, S)
    if is_real:
        _make_positive(S)
        return to_complex(S, scale)
    values, vectors = np.linalg.eigh(Z)
    return (vectors * np.abs(values)) @ vectors.conj().T


def hpsdt(
    Z: ArrayLike, mu: float = 1.5, *, tolerance: float = 1e-7, max_iterations: int = 20_000
) -> np.ndarray:
    """Return the Hermitian, positive semidefinite, Toeplitz T that minimises `|T - Z|_F^2 + mu tr(T)`.

    That is the projection of Z - (mu / 2) I on such matrices, found by ADMM to a relative `tolerance`. The
    thesis's footnote leaves out the Toeplitz constraint.

    Parameters
    ----------
    Z : array_like, shape (D, D)
        A Hermitian estimate of the coarray's covariance.
    mu : float
        The weight of the trace.
    tolerance : float
        The relative change at which the iteration stops.
    max_iterations : int
        After this many, it stops with a warning.

    Returns
    -------
    ndarray, shape (D, D)
        T.

    References
    ----------
    Chachlakis 2021, Section 4.6.

    Examples
    --------
    >>> Z = [[1, 2], [2, 1]]  # its eigenvalues are 3 and -1
    >>> hpsdt(Z, mu=0).real.round(4).tolist()
    [[1.5, 1.5], [1.5, 1.5]]
    """
    Z = checks.hermitian(Z, "Z")
    S, scale = _real(Z - as_number(mu, "mu") / 2 * np.eye(len(Z)))
    if not project(S, as_number(tolerance, "tolerance"), as_count(max_iterations, "max_iterations")):
        warnings.warn(f"hpsdt did not converge in {max_iterations} iterations.", RuntimeWarning, stacklevel=2)
    return to_complex(S, scale)


def structured(
    Z: ArrayLike, sources: int, *, tolerance: float = 1e-5, max_iterations: int = 2000
) -> np.ndarray:
    """Return the estimate of Algorithm 4.1: positive semidefinite and Toeplitz, with equal noise eigenvalues.

    Starts from `psr(Z)` and stops at a relative change of `tolerance`; it is Toeplitz to about that much.
    The eigenvalue correction keeps the `sources` largest and averages the rest; (4.55) misprints the indices.

    Parameters
    ----------
    Z : array_like, shape (D, D)
        A Hermitian estimate of the coarray's covariance.
    sources : int
        K, the number of sources. It must be less than D.
    tolerance : float
        The relative change at which the iteration stops.
    max_iterations : int
        After this many, it stops with a warning.

    Returns
    -------
    ndarray, shape (D, D)
        The last iterate.

    References
    ----------
    Chachlakis 2021, Algorithm 4.1.

    Examples
    --------
    >>> Z = [[4, 2, 0], [2, 4, 2], [0, 2, 4]]
    >>> np.linalg.eigvalsh(structured(Z, sources=1)).round(2)
    array([2.65, 2.65, 6.71])
    """
    S, scale = _real(psr(Z))
    sources, tolerance = checks.source_count(sources, len(S)), as_number(tolerance, "tolerance")
    if not _alternate(S, sources, tolerance, as_count(max_iterations, "max_iterations"), np.empty(len(S))):
        warnings.warn(
            f"structured did not converge in {max_iterations} iterations.", RuntimeWarning, stacklevel=2
        )
    return to_complex(S, scale)


def structured_steps(Z: ArrayLike, sources: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for i = 0, 1, ..., the iterate P_(i+1) and the squared norms of Q_i, R_i and P_(i+1), (4.52)-(4.54).

    Parameters
    ----------
    Z : array_like, shape (D, D)
        A Hermitian estimate of the coarray's covariance.
    sources : int
        K, the number of sources. It must be less than D.

    Yields
    ------
    iterate : ndarray, shape (D, D)
        P_(i+1).
    norms : ndarray, shape (3,)
        The squared norms after the three steps of the iteration.

    References
    ----------
    Chachlakis 2021, Algorithm 4.1.

    Examples
    --------
    >>> iterate, norms = next(structured_steps([[4, 2, 0], [2, 4, 2], [0, 2, 4]], sources=1))
    >>> norms.round(2)
    array([64., 64., 60.])
    """
    S, scale = _real(psr(Z))
    sources, values = checks.source_count(sources, len(S)), np.empty(len(S))
    while True:
        _alternate(S, sources, 0.0, 1, values)
        yield to_complex(S, scale), scale**2 * np.array([np.vdot(x, x) for x in (values, values.clip(0), S)])


def _real(Z: np.ndarray) -> tuple[np.ndarray, float]:
    """Both methods begin by projecting on Toeplitz matrices, so the imaginary part of U^H Z U never matters."""
    S = np.empty(Z.shape)
    return S, to_real(Z, S)[0]


@kernel
def _make_positive(S: np.ndarray) -> None:
    """Turn the sign of each negative eigenvalue of S, in place. Only their vectors are computed."""
    size = len(S)
    values, work = np.empty(size), eigen_workspace(size)
    symmetric_eigen(-S, values, np.empty((0, size)), work)
    vectors, change = np.empty((np.count_nonzero(values > 0), size)), -S
    if len(vectors):
        symmetric_eigen(change, values, vectors, work)
        from_eigenpairs(2 * values, vectors, 0.0, change)
        S += change


@kernel
def _alternate(P: np.ndarray, sources: int, tolerance: float, iterations: int, values: np.ndarray) -> bool:
    """Update P in place, leaving the last Q_i's eigenvalues in `values`. Returns whether it converged."""
    size = len(P)
    step, kept, vectors = np.empty((size, size)), np.empty(sources), np.empty((sources, size))
    work = eigen_workspace(size)
    for _ in range(iterations):
        nearest_toeplitz(P, step)
        symmetric_eigen(step, values, vectors, work)
        # Clipping and averaging both keep the eigenvectors, so one decomposition serves the two.
        level = 0.0
        for k in range(size):
            if k < sources:
                kept[k] = max(values[k], 0.0)
            else:
                level += max(values[k], 0.0) / (size - sources)
        from_eigenpairs(kept, vectors, level, step)
        change, energy = 0.0, 0.0
        for i in range(size):
            for j in range(size):
                change += (step[i, j] - P[i, j]) ** 2
                energy += P[i, j] ** 2
                P[i, j] = step[i, j]
        if change <= tolerance**2 * energy:
            return True
    return False
