"""The model y = g(A (Phi w + Psi z)) + noise, and what a method is told about it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from rbench.arguments import as_count, as_number
from rbench.errors import InputError
from rbench.suites.demixing.links import Link, as_link
from rbench.suites.demixing.transforms import DCT, IDENTITY, Basis, SubsampledDCT, synthesize

MAX_GAUSSIAN_ENTRIES = 2**28


class Measurements(NamedTuple):
    """What a method is told: y = g(A (Phi w + Psi z)) + noise, with w and z sparse.

    Parameters
    ----------
    operator : array, sparse matrix or LinearOperator, shape (measurements, length)
        A.
    values : ndarray, shape (measurements,)
        y.
    sparsity : int
        The number of nonzero coefficients in each of w and z.
    link : str or Link
        g: "identity", "sin" (2u + sin u), "tanh", "sign", or your own.
    bases : (Basis, Basis)
        Phi and Psi.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> from rbench.suites.demixing import dht
    >>> A = np.random.default_rng(0).standard_normal((40, 16))
    >>> w, z = dht(Measurements(A, 3 * A[:, 5], sparsity=1)).coefficients
    >>> print(w[5].round(3))
    3.0
    """

    operator: Any
    values: np.ndarray
    sparsity: int
    link: str | Link = "identity"
    bases: tuple[Basis, Basis] = (IDENTITY, DCT)


class Mixture(NamedTuple):
    """The truth, or an estimate of it.

    Parameters
    ----------
    signal : ndarray, shape (length,)
        x = Phi w + Psi z.
    coefficients : ndarray, shape (2, length)
        w and z.
    iterations : int, optional
        How many the method took.
    converged : bool
        False if `max_iterations` ended the method.
    scaled : bool
        False if the method finds x only up to a factor.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), measurements=30, sparsity=2, length=64)
    >>> np.count_nonzero(truth.coefficients, axis=1)
    array([2, 2])
    """

    signal: np.ndarray
    coefficients: np.ndarray
    iterations: int | None = None
    converged: bool = True
    scaled: bool = True


def problem(
    rng: np.random.Generator,
    measurements: int = 200,
    sparsity: int = 5,
    link: str | Link = "sin",
    noise_std: float = 0.0,
    length: int = 512,
    operator: str = "gaussian",
) -> tuple[Measurements, Mixture]:
    """Mix `sparsity` spikes and `sparsity` cosines, with Gaussian weights, into a signal of norm 1.

    `operator` is `gaussian`, a matrix of standard normal entries, or `subsampled_dct`, which is matrix-free.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    measurements : int
        The number of rows of A.
    sparsity : int
        The number of nonzero coefficients in each of w and z.
    link : str or Link
        g: "identity", "sin" (2u + sin u), "tanh", "sign", or your own.
    noise_std : float
        The standard deviation of the Gaussian noise on y.
    length : int
        The length of the signal.
    operator : {"gaussian", "subsampled_dct"}
        The kind of A.

    Returns
    -------
    data : Measurements
        What a method is given.
    truth : Mixture
        The signal and its coefficients.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), measurements=30, sparsity=2, length=64)
    >>> data.operator.shape
    (30, 64)
    """
    as_count(length, "length")
    as_count(measurements, "measurements")
    as_count(sparsity, "sparsity", most=length)
    as_number(noise_std, "noise_std")
    function = as_link(link).function
    coefficients = np.zeros((2, length))
    for part in coefficients:
        part[rng.choice(length, sparsity, replace=False)] = rng.standard_normal(sparsity)
    signal = synthesize((IDENTITY, DCT), coefficients.ravel())
    norm = np.linalg.norm(signal)
    truth = Mixture(signal / norm, coefficients / norm)

    A: Any
    if operator == "subsampled_dct":
        A = SubsampledDCT(measurements, length, rng)
    elif operator != "gaussian":
        raise InputError(f"operator must be gaussian or subsampled_dct, not {operator!r}.")
    elif measurements * length > MAX_GAUSSIAN_ENTRIES:
        raise InputError(
            f"A Gaussian matrix of {measurements} x {length} is past the limit of 2 GiB. "
            "Use operator=subsampled_dct, which is matrix-free."
        )
    else:
        A = rng.standard_normal((measurements, length))
        A.flags.writeable = False
    values = function(A @ truth.signal) + noise_std * rng.standard_normal(measurements)
    return Measurements(A, values, sparsity, link), truth


def checked(data: Measurements) -> Measurements:
    """Return the data with arrays of floats, or say what is wrong with them."""
    A, y = data.operator, np.asarray(data.values)
    if not isinstance(A, LinearOperator) and not issparse(A):
        A = np.asarray(A)
    if len(A.shape) != 2 or 0 in A.shape:
        raise InputError(f"The operator must have shape (measurements, length), not {A.shape}.")
    if y.shape != A.shape[:1]:
        raise InputError(f"The operator has {A.shape[0]} rows, but the values have shape {y.shape}.")
    if A.dtype.kind not in "biuf" or y.dtype.kind not in "biuf":
        raise InputError(f"The operator and the values must be real, not {A.dtype} and {y.dtype}.")
    if len(data.bases) != 2 or not all(isinstance(basis, Basis) for basis in data.bases):
        raise InputError("bases must be a pair of Basis objects.")
    for basis in set(data.bases) - {IDENTITY, DCT}:
        _check_basis(basis, A.shape[1])
    as_count(data.sparsity, "sparsity", most=A.shape[1])
    if isinstance(A, np.ndarray):
        A = np.ascontiguousarray(A, float)
    return data._replace(operator=A, values=y.astype(float))


def _check_basis(basis: Basis, length: int) -> None:
    signals = np.random.default_rng(0).standard_normal((2, length))
    coefficients = np.asarray(basis.analyze(signals))
    if not (
        coefficients.shape == signals.shape
        and coefficients.dtype == float
        and np.allclose(coefficients @ coefficients.T, signals @ signals.T)
        and np.allclose(basis.synthesize(coefficients[0]), signals[0])
    ):
        raise InputError(
            f"A basis must be a real orthonormal transform of the last axis, of length {length}."
        )


def back_projection(data: Measurements, values: np.ndarray) -> np.ndarray:
    """Return A' values / m. A NaN anywhere in the data shows up here, at no cost of its own."""
    with np.errstate(invalid="ignore"):
        result = data.operator.T @ values / len(values)
    if not np.isfinite(result).all():
        raise InputError("There is a NaN or an infinity in the operator or the values.")
    return result


def mixture(data: Measurements, stacked: np.ndarray, **facts: Any) -> Mixture:
    """Return the estimate whose coefficients are `stacked` = [w; z]."""
    return Mixture(synthesize(data.bases, stacked), stacked.reshape(2, -1), **facts)
