"""Closed forms: the combiners' mean squared errors, and the Cramer-Rao bound."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack

from rbench.arguments import as_choice, as_count, as_number
from rbench.compiled import kernel
from rbench.errors import InputError
from rbench.linalg import cholesky
from rbench.linalg.bases import GRAM_RANGE
from rbench.suites.coprime import checks
from rbench.suites.coprime.combining import averaging_weights, mmse_weights, prior_moments
from rbench.suites.coprime.geometry import coarray
from rbench.suites.coprime.prior import Prior, check_prior
from rbench.suites.coprime.signals import covariance

COMBINERS = ("selection", "averaging", "mmse")


def expected_error(
    combiner: str,
    positions: ArrayLike,
    *,
    snapshots: int,
    powers: ArrayLike,
    noise_power: float = 1,
    doas: ArrayLike | None = None,
    prior: Prior = Prior(),  # noqa: B008 (frozen)
    lags: bool = False,
) -> float:
    """Return `E |Z - Z_hat|_F^2` of "selection", "averaging" or "mmse" (Propositions 4.1 and 4.2, extended).

    The error is at the given `doas`; without them, it is averaged over the prior, and `powers` lists one
    power for each source. With `lags`, it is that of the 2D - 1 autocorrelations (Lemmas 4.2 and 4.4).

    Parameters
    ----------
    combiner : {"selection", "averaging", "mmse"}
        The estimate of Z.
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.
    snapshots : int
        Q, the number of snapshots.
    powers : float or array_like, shape (K,)
        The sources' powers.
    noise_power : float
        The noise's power at each sensor.
    doas : array_like, shape (K,), optional
        The directions of arrival, in degrees.
    prior : Prior
        The distribution of the directions.
    lags : bool
        Whether to take the 2D - 1 autocorrelations in place of Z.

    Returns
    -------
    float
        The mean squared error.

    References
    ----------
    Chachlakis 2021, Section 4.4.

    Examples
    --------
    >>> expected_error("selection", [0, 2, 3, 4, 6, 9], snapshots=20, powers=[10] * 7)
    16131.2
    """
    as_choice(combiner, "combiner", COMBINERS)
    array, snapshots = coarray(positions), as_count(snapshots, "snapshots")
    size = len(array.counts)
    noise_power = as_number(noise_power, "noise_power")
    if doas is None:
        check_prior(prior)
    each = checks.source_powers(powers, None if doas is None else len(checks.numbers(doas, "doas", -90, 90)))
    if combiner == "selection":
        # Every entry of the sample covariance has this variance, wherever the sources are.
        return (2 * size - 1 if lags else size**2) * (sum(each) + noise_power) ** 2 / snapshots
    weights = unbiased = averaging_weights(array)
    if combiner == "mmse":
        weights = mmse_weights(tuple(array.positions.tolist()), snapshots, tuple(each), noise_power, prior)
    bias = weights - unbiased
    if doas is None:
        H, V = prior_moments(array, prior, np.array(each, float), noise_power)
        errors = np.vecdot(bias, bias @ H) + np.vecdot(weights, weights @ V) / snapshots
    else:
        R = covariance(array.positions, doas, each, noise_power)
        W = weights.reshape(size, *R.shape)
        variances = np.vecdot(weights, (R.T @ W @ R.T).reshape(size, -1))
        errors = np.abs(bias @ R.ravel()) ** 2 + variances / snapshots
    repeats = np.ones(size) if lags else size - np.arange(size)
    return float(2 * repeats @ errors.real - repeats[0] * errors[0].real)


def cramer_rao(
    positions: ArrayLike, doas: ArrayLike, *, snapshots: int, powers: ArrayLike, noise_power: float = 1
) -> np.ndarray:
    """Return the K x K bound (4.45) on the covariance of unbiased DoA estimates, in square degrees.

    The sources are known to be uncorrelated; their powers and the noise power are unknown.

    Parameters
    ----------
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.
    doas : array_like, shape (K,)
        The directions of arrival, in degrees from broadside.
    snapshots : int
        Q, the number of snapshots.
    powers : float or array_like, shape (K,)
        The sources' powers.
    noise_power : float
        The noise's power at each sensor.

    Returns
    -------
    ndarray, shape (K, K)
        The bound.

    References
    ----------
    Chachlakis 2021, equation 4.45.

    Examples
    --------
    >>> np.sqrt(cramer_rao([0, 2, 3, 4, 6, 9], [-20, 35], snapshots=100, powers=1).diagonal()).round(3)
    array([0.214, 0.246])
    """
    places, angles = checks.vector(positions, "positions"), checks.vector(doas, "doas", -90, 90)
    sources, snapshots = len(angles), as_count(snapshots, "snapshots")
    each = np.array(checks.source_powers(powers, sources), float)
    if (noise_power := as_number(noise_power, "noise_power")) == 0:
        raise InputError("The Cramer-Rao bound needs a positive noise_power.")
    snrs = each / noise_power
    responses = _responses_and_slopes(places, angles, snrs)
    R = blas.zherk(1.0, responses[:sources].T * np.sqrt(snrs), lower=True)
    R.flat[:: len(R) + 1] += 1
    root, singular = lapack.zpotrf(R, lower=True, overwrite_a=True)
    if singular:
        raise InputError(
            "The Cramer-Rao bound cannot be computed: noise_power is lost in the rounding of the powers."
        )
    whiten = lapack.ztrtri(root, lower=True)[0]
    white, noise = np.dot(responses, whiten.T), np.dot(whiten, whiten.conj().T)
    bound = _invert_fisher_matrix(white, noise)
    return (_invert_by_svd(white, noise) if bound is None else bound) / snapshots


@kernel
def _responses_and_slopes(positions: np.ndarray, doas: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return a row for each source's response s; then one for each d, its power times ds / d(degrees)."""
    sources, middle = len(doas), 0.0
    for position in positions:  # the origin changes no bound, and there the least cancels
        middle += position / len(positions)
    out = np.empty((2 * sources, len(positions)), np.complex128)
    for k in range(sources):
        sine, cosine = math.sin(math.radians(doas[k])), math.sin(math.radians(90 - abs(doas[k])))
        for i in range(len(positions)):
            turn = -math.pi * (positions[i] - middle)
            real, imaginary = math.cos(turn * sine), math.sin(turn * sine)
            rate = turn * cosine * math.radians(1.0) * powers[k]
            out[k, i], out[sources + k, i] = complex(real, imaginary), complex(-rate * imaginary, rate * real)
    return out


def _invert_fisher_matrix(white: np.ndarray, noise: np.ndarray) -> np.ndarray | None:
    """The bound for one snapshot, or None if Fisher's matrix is too ill-conditioned to keep ten digits.

    Whitened, the derivatives of R by a DoA, a power and the noise power are d s^H + s d^H, s s^H and `noise`.
    Fisher's matrix has their inner products.
    """
    sources = len(white) // 2
    with_noise = np.vecdot(white.reshape(2, sources, -1), np.dot(white[:sources], noise.T))
    gram = blas.zherk(1.0, white.T, trans=2).T
    fisher, scales = _fisher_matrix(gram, with_noise, np.vdot(noise, noise).real)
    if not cholesky.factor(fisher):
        return None
    inverse = cholesky.inverse_factor(fisher)
    if not np.vdot(inverse, inverse) < GRAM_RANGE**2:
        return None
    columns = inverse[:, :sources] * scales[:sources]
    return np.dot(columns.T, columns)


@kernel(error_model="numpy")
def _fisher_matrix(
    G: np.ndarray, with_noise: np.ndarray, noise_energy: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower triangle of Fisher's matrix, scaled to a unit diagonal, and the scales.

    G is the lower triangle of the Gram matrix of the whitened responses s and slopes d.
    """
    K = len(G) // 2
    F, scales = np.empty((2 * K + 1, 2 * K + 1)), np.empty(2 * K + 1)
    for k in range(K):
        for m in range(k + 1):
            ss, sd, ds, dd = G[k, m], G[K + m, k].conjugate(), G[K + k, m], G[K + k, K + m]
            F[k, m] = 2 * (_real_inner(sd, ds) + _real_inner(ss, dd))
            F[K + k, m], F[K + m, k] = 2 * _real_inner(sd, ss), 2 * _real_inner(ds, ss)
            F[K + k, K + m] = _real_inner(ss, ss)
        F[2 * K, k], F[2 * K, K + k] = 2 * with_noise[1, k].real, with_noise[0, k].real
    F[2 * K, 2 * K] = noise_energy
    for i in range(len(F)):
        scales[i] = scale = 1 / math.sqrt(F[i, i])
        for j in range(i + 1):
            F[i, j] *= scale * scales[j]
    return F, scales


@kernel(forceinline=True)
def _real_inner(a: complex, b: complex) -> float:
    """The real part of a conj(b)."""
    return a.real * b.real + a.imag * b.imag


def _invert_by_svd(white: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The same bound from the derivatives themselves, which loses half as many digits."""
    S, slopes = np.split(white, 2)
    turns = slopes[:, :, None] * S.conj()[:, None]
    rows = np.concatenate([turns + turns.conj().mT, S[:, :, None] * S.conj()[:, None], [noise]])
    rows = (rows.real + rows.imag).reshape(len(rows), -1)  # keeps the inner products of Hermitian matrices
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    left, values, _ = np.linalg.svd(rows / np.maximum(lengths, 1e-300), full_matrices=False)
    if len(values) < len(rows) or values[-1] < 1e-12 * values[0]:
        raise InputError(
            "There is no Cramer-Rao bound: the sources are too many for this array, or one is silent, at "
            "endfire or at the same place as another."
        )
    root = (left / values / lengths)[: len(S)]
    return root @ root.T
