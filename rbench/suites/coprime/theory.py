"""Closed forms: the combiners' mean squared errors, and the Cramer-Rao bound."""

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_choice, as_count, as_number
from rbench.errors import InputError
from rbench.suites.coprime import checks
from rbench.suites.coprime.combining import averaging_weights, mmse_weights, prior_moments
from rbench.suites.coprime.geometry import Coarray, coarray, steering
from rbench.suites.coprime.prior import Prior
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
    """Return E |Z - Z_hat|_F^2 of "selection", "averaging" or "mmse" (Propositions 4.1 and 4.2, extended).

    The error is at the given `doas`; without them, it is averaged over the prior, and `powers` lists one
    power for each source. With `lags`, it is that of the 2D - 1 autocorrelations (Lemmas 4.2 and 4.4).
    """
    as_choice(combiner, "combiner", COMBINERS)
    array, snapshots = coarray(positions), as_count(snapshots, "snapshots")
    size = len(array.counts)
    powers = checks.source_powers(powers, np.size(powers if doas is None else doas))
    weights = unbiased = averaging_weights(array)
    if combiner == "selection":
        weights = _selection_weights(array)
    elif combiner == "mmse":
        weights = mmse_weights(tuple(array.positions.tolist()), snapshots, tuple(powers), noise_power, prior)
    # Selection has no bias either, as it differs from averaging only among equal entries of the true R.
    bias = weights - unbiased
    if doas is None:
        H, V = prior_moments(array, prior, powers, noise_power)
        errors = np.vecdot(bias, bias @ H) + np.vecdot(weights, weights @ V) / snapshots
    else:
        R = covariance(array.positions, doas, powers, noise_power)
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
    """
    S = steering(positions, doas)
    sensors, sources = S.shape
    if as_number(noise_power, "noise_power") == 0:
        raise InputError("The Cramer-Rao bound needs a positive noise_power.")
    whiten = np.linalg.inv(np.linalg.cholesky(covariance(positions, doas, powers, noise_power)))
    slopes = (
        -1j
        * np.pi
        * np.outer(np.asarray(positions), np.sin(np.radians(90 - np.abs(doas))))
        * S
        * np.radians(1)
    )
    S, slopes = (whiten @ S).T, (whiten @ slopes * checks.source_powers(powers, sources)).T
    turns = slopes[:, :, None] * S.conj()[:, None]
    # The whitened derivatives of R by the DoAs, powers and noise power. Fisher's matrix is their Gram matrix.
    derivatives = [turns + turns.conj().mT, S[:, :, None] * S.conj()[:, None], [whiten @ whiten.conj().T]]
    rows = np.concatenate(derivatives).reshape(-1, sensors**2)
    rows = rows.real + rows.imag  # keeps the inner products of Hermitian matrices
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    left, values, _ = np.linalg.svd(rows / np.maximum(lengths, 1e-300), full_matrices=False)
    if len(values) < len(rows) or values[-1] < 1e-12 * values[0]:
        raise InputError(
            "There is no Cramer-Rao bound: the sources are too many for this array, or one is silent, at "
            "endfire or at the same place as another."
        )
    root = (left / values / lengths)[:sources]
    return root @ root.T / as_count(snapshots, "snapshots")


def _selection_weights(array: Coarray) -> np.ndarray:
    return (array.pairs[array.starts, None] == np.arange(len(array.positions) ** 2)).astype(float)
