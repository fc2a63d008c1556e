"""The metrics of the coprime experiments. Those of Z give `None` for a method that returns DoAs."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.suites.coprime.doa import Directions, music, root_music, signal_subspace
from rbench.suites.coprime.geometry import steering
from rbench.suites.coprime.study import Observation, Scene, averaging

Trace = tuple[np.ndarray, np.ndarray]  # as `structured_trace` returns it


def squared_error(estimate: np.ndarray, truth: Scene, lags: bool = False) -> float | None:
    """Return |Z - Z_hat|_F^2; with `lags`, the squared error of the first row and column, r_co.

    Parameters
    ----------
    estimate : ndarray
        An estimate of Z, of shape (D, D), or up to K directions in degrees.
    truth : Scene
        What the problem drew.
    lags : bool
        Whether to take the 2D - 1 autocorrelations in place of Z.

    Returns
    -------
    float or None
        None for a method that returns directions.

    References
    ----------
    Chachlakis 2021, Section 4.4.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> round(squared_error(truth.Z + np.eye(8), truth), 6)
    8.0
    """
    if not _is_matrix(estimate, truth):
        return None
    error = estimate - truth.Z
    return _energy(np.append(error[0], error[1:, 0]) if lags else error)


def nmse(estimate: np.ndarray, truth: Scene, root: bool = False) -> float | None:
    """Return the normalised squared error (4.39). The `rms` of its `root` is the RMNSE, (4.62).

    Parameters
    ----------
    estimate : ndarray
        An estimate of Z, of shape (D, D), or up to K directions in degrees.
    truth : Scene
        What the problem drew.
    root : bool
        Whether to return the square root.

    Returns
    -------
    float or None
        None for a method that returns directions.

    References
    ----------
    Chachlakis 2021, equations 4.39 and 4.62.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> round(nmse(1.5 * truth.Z, truth), 6)
    0.25
    """
    error = squared_error(estimate, truth)
    return None if error is None else (error / _energy(truth.Z)) ** (0.5 if root else 1)


def nsse(estimate: np.ndarray, truth: Scene, order: str = "singular", root: bool = False) -> float | None:
    """Return the normalised squared subspace error (4.63). The `rms` of its `root` is the RMN-SSE, (4.64).

    Parameters
    ----------
    estimate : ndarray
        An estimate of Z, of shape (D, D), or up to K directions in degrees.
    truth : Scene
        What the problem drew.
    order : {"singular", "signed"}
        Whether the signal subspace is that of the largest singular values or of the largest eigenvalues.
    root : bool
        Whether to return the square root.

    Returns
    -------
    float or None
        From 0 to 1; None for a method that returns directions.

    References
    ----------
    Chachlakis 2021, equations 4.63 and 4.64.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> round(nsse(1.5 * truth.Z, truth), 6)
    0.0
    """
    if not _is_matrix(estimate, truth):
        return None
    sources = len(truth.doas)
    true = _true_subspace(len(truth.Z), tuple(truth.doas.tolist()))
    overlap = _energy(true.conj().T @ signal_subspace(estimate, sources, order=order))
    return max(0.0, 1 - overlap / sources) ** (0.5 if root else 1)


def doa_error(estimate: np.ndarray, truth: Scene, finder: str = "music", **options: Any) -> float:
    """Return the root of (4.41) in degrees, pairing sorted angles. Its `rms` is the RMSE.

    `finder` is "music" or "root_music", and takes the `options`. A run that finds too few sources counts, with
    the best ones repeated.

    Parameters
    ----------
    estimate : ndarray
        An estimate of Z, of shape (D, D), or up to K directions in degrees.
    truth : Scene
        What the problem drew.
    finder : {"music", "root_music"}
        What finds the directions in an estimate of Z.
    **options : dict
        Passed to the finder.

    Returns
    -------
    float
        The root mean square over the sources.

    References
    ----------
    Chachlakis 2021, equation 4.41.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> doa_error(np.array([36, -21]), truth)
    1.0
    """
    errors = _directions(estimate, truth, finder, options).angles - truth.doas
    return math.sqrt(errors.dot(errors) / len(errors))


def unresolved(estimate: np.ndarray, truth: Scene, finder: str = "music", **options: Any) -> bool:
    """Return whether too few sources were found.

    Parameters
    ----------
    estimate : ndarray
        An estimate of Z, of shape (D, D), or up to K directions in degrees.
    truth : Scene
        What the problem drew.
    finder : {"music", "root_music"}
        What finds the directions in an estimate of Z.
    **options : dict
        Passed to the finder.

    Returns
    -------
    bool
        Its mean is the rate at which sources are not resolved.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> unresolved(np.array([35]), truth), unresolved(truth.Z, truth)
    (True, False)
    """
    return _directions(estimate, truth, finder, options).found < len(truth.doas)


def step_norms(estimate: Trace, truth: Scene, data: Observation) -> np.ndarray:
    """Return the squared norms of Q_i, R_i and P_(i+1), as shares of P_0's, which is the average's.

    Parameters
    ----------
    estimate : (ndarray, ndarray)
        What `structured_trace` returns for I iterations.
    truth : Scene
        What the problem drew.
    data : Observation
        What `problem` draws.

    Returns
    -------
    ndarray, shape (I, 3)
        At most 1.

    References
    ----------
    Chachlakis 2021, Proposition 4.3.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> trace = study.structured_trace(data, iterations=4)
    >>> print(step_norms(trace, truth, data).max() < 1 + 1e-12)
    True
    """
    return estimate[1] / _energy(averaging(data))


def largest_rise(estimate: Trace, truth: Scene) -> float:
    """Return the largest relative rise from one step's norm to the next. Proposition 4.3 says that there is none.

    Parameters
    ----------
    estimate : (ndarray, ndarray)
        What `structured_trace` returns for I iterations.
    truth : Scene
        What the problem drew.

    Returns
    -------
    float
        It is positive only by rounding.

    References
    ----------
    Chachlakis 2021, Proposition 4.3.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> trace = study.structured_trace(data, iterations=4)
    >>> largest_rise(trace, truth) < 1e-12
    True
    """
    return float(np.diff(estimate[1].ravel()).max() / estimate[1].max())


def step_nmse(estimate: Trace, truth: Scene) -> np.ndarray:
    """Return the normalised squared error of each iterate.

    Parameters
    ----------
    estimate : (ndarray, ndarray)
        What `structured_trace` returns for I iterations.
    truth : Scene
        What the problem drew.

    Returns
    -------
    ndarray, shape (I,)
        `nmse` after each iteration.

    References
    ----------
    Chachlakis 2021, Figure 4.13.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> trace = study.structured_trace(data, iterations=4)
    >>> step_nmse(trace, truth).shape
    (4,)
    """
    return np.array([nmse(iterate, truth) for iterate in estimate[0]])


def step_doa_error(estimate: Trace, truth: Scene) -> np.ndarray:
    """Return `doa_error` of each iterate.

    Parameters
    ----------
    estimate : (ndarray, ndarray)
        What `structured_trace` returns for I iterations.
    truth : Scene
        What the problem drew.

    Returns
    -------
    ndarray, shape (I,)
        In degrees.

    References
    ----------
    Chachlakis 2021, Figure 4.13.

    Examples
    --------
    >>> from rbench.suites.coprime import study
    >>> data, truth = study.problem(np.random.default_rng(0), doas=[-20, 35])
    >>> trace = study.structured_trace(data, iterations=4)
    >>> print(step_doa_error(trace, truth).max() < 1)
    True
    """
    return np.array([doa_error(iterate, truth) for iterate in estimate[0]])


def _directions(estimate: np.ndarray, truth: Scene, finder: str, options: dict[str, Any]) -> Directions:
    sources = len(truth.doas)
    if finder not in ("music", "root_music"):
        raise InputError(f"finder must be 'music' or 'root_music', not {finder!r}.")
    if _is_matrix(estimate, truth):
        return (music if finder == "music" else root_music)(
            estimate, sources, support=truth.support, **options
        )
    angles = np.asarray(estimate.angles if isinstance(estimate, Directions) else estimate, float)
    return Directions(np.sort(np.resize(angles, sources)), len(set(angles.tolist())))


def _is_matrix(estimate: np.ndarray, truth: Scene) -> bool:
    shape = np.shape(estimate.angles if isinstance(estimate, Directions) else estimate)
    if shape != truth.Z.shape and not (len(shape) == 1 and 0 < shape[0] <= len(truth.doas)):
        raise InputError(
            f"A method must return Z, of shape {truth.Z.shape}, or a vector of 1 to {len(truth.doas)} DoAs, "
            f"not shape {shape}."
        )
    return len(shape) == 2


@lru_cache(32)
def _true_subspace(size: int, doas: tuple[float, ...]) -> np.ndarray:
    return np.linalg.qr(steering(np.arange(size), doas)).Q


def _energy(array: np.ndarray) -> float:
    return float(np.vdot(array, array).real)
