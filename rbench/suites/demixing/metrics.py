"""Metrics. An estimate is a `Mixture`, or just the signal as an array."""

import numpy as np
from numpy.typing import ArrayLike

from rbench.errors import InputError
from rbench.suites.demixing.model import Mixture


def cosine(estimate: Mixture | ArrayLike, truth: Mixture) -> float:
    """The cosine of the angle between the estimated and the true signal; 0 for an estimate of zero.

    Parameters
    ----------
    estimate : Mixture or array_like, shape (length,)
        A method's result.
    truth : Mixture
        The true signal and coefficients.

    Returns
    -------
    float
        From -1 to 1.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> truth = Mixture(np.array([1.0, 0.0]), np.array([[1.0, 0.0], [0.0, 0.0]]))
    >>> cosine([3, 4], truth)
    0.6
    """
    signal = np.asarray(estimate.signal if isinstance(estimate, Mixture) else estimate)
    if signal.shape != truth.signal.shape:
        raise InputError(f"The estimated signal must have shape {truth.signal.shape}, not {signal.shape}.")
    norms = np.linalg.norm(signal) * np.linalg.norm(truth.signal)
    return float(np.clip(signal @ truth.signal / norms, -1, 1)) if norms else 0.0


def success(estimate: Mixture | ArrayLike, truth: Mixture, level: float = 0.99) -> float:
    """1 if the cosine is above `level`, else 0.

    Parameters
    ----------
    estimate : Mixture or array_like, shape (length,)
        A method's result.
    truth : Mixture
        The true signal and coefficients.
    level : float
        The cosine to exceed.

    Returns
    -------
    float
        0 or 1.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> truth = Mixture(np.array([1.0, 0.0]), np.array([[1.0, 0.0], [0.0, 0.0]]))
    >>> success([3, 4], truth), success([3, 0], truth)
    (0.0, 1.0)
    """
    return float(cosine(estimate, truth) > level)


def coef_error(estimate: Mixture | ArrayLike, truth: Mixture) -> float | None:
    """The relative error of the coefficients, for methods that recover their scale.

    Parameters
    ----------
    estimate : Mixture or array_like, shape (length,)
        A method's result.
    truth : Mixture
        The true signal and coefficients.

    Returns
    -------
    float or None
        None for a method that finds the signal only up to a factor.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> truth = Mixture(np.array([1.0, 0.0]), np.array([[1.0, 0.0], [0.0, 0.0]]))
    >>> coef_error(Mixture(truth.signal / 2, truth.coefficients / 2), truth)
    0.5
    """
    if not isinstance(estimate, Mixture) or not estimate.scaled:
        return None
    error = np.ravel(estimate.coefficients) - truth.coefficients.ravel()
    return float(np.linalg.norm(error) / np.linalg.norm(truth.coefficients))


def iterations(estimate: Mixture | ArrayLike, truth: Mixture) -> int | None:
    """The number of iterations, for methods that iterate.

    Parameters
    ----------
    estimate : Mixture or array_like, shape (length,)
        A method's result.
    truth : Mixture
        The true signal and coefficients.

    Returns
    -------
    int or None
        None for a method that does not iterate.

    Examples
    --------
    >>> truth = Mixture(np.array([1.0, 0.0]), np.array([[1.0, 0.0], [0.0, 0.0]]))
    >>> iterations(truth._replace(iterations=7), truth)
    7
    """
    return estimate.iterations if isinstance(estimate, Mixture) else None
