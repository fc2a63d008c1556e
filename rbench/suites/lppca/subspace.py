"""Subspace recovery under sparse outliers (Section 3.7.1). A method takes X (D x N) and returns D x K."""

import math

import numpy as np

from rbench.arguments import as_count
from rbench.errors import InputError


def problem(
    rng: np.random.Generator,
    dim: int = 7,
    samples: int = 7,
    rank: int = 1,
    snr_db: float = 8,
    outliers: int = 2,
    onr_db: float = 18,
) -> tuple[np.ndarray, np.ndarray]:
    """Return X of (3.30) and its true basis. `outliers` counts corrupted entries.

    SNR and ONR are ratios of the expected energies of whole matrices, (3.31) and (3.32).

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    dim : int
        D, the size of a sample.
    samples : int
        N, the number of samples.
    rank : int
        K, the number of components.
    snr_db : float
        The ratio of the signal's energy to the noise's.
    outliers : int
        The number of corrupted entries.
    onr_db : float
        The ratio of the outliers' energy to the noise's.

    Returns
    -------
    X : ndarray, shape (D, N)
        The samples.
    truth : ndarray, shape (D, K)
        The signal's basis.

    References
    ----------
    Chachlakis 2021, Section 3.7.1.

    Examples
    --------
    >>> X, truth = problem(np.random.default_rng(0), dim=5, samples=8, rank=2)
    >>> X.shape, truth.shape
    ((5, 8), (5, 2))
    """
    as_count(dim, "dim")
    as_count(samples, "samples")
    as_count(rank, "rank", 1, dim)
    as_count(outliers, "outliers", 0, dim * samples)
    basis = np.linalg.qr(rng.standard_normal((dim, rank))).Q
    noise_std = math.sqrt(rank / dim) * 10 ** (-snr_db / 20)
    X = basis @ rng.standard_normal((rank, samples)) + noise_std * rng.standard_normal((dim, samples))
    if outliers:
        outlier_std = noise_std * 10 ** (onr_db / 20) * math.sqrt(X.size / outliers)
        entries = rng.permutation(X.size)[:outliers]
        X.flat[entries] += outlier_std * rng.standard_normal(outliers)
    return X, basis


def nsse(estimate: np.ndarray, truth: np.ndarray) -> float:
    """Return the normalised subspace squared error (3.33) of an orthonormal basis, from 0 to 1.

    Parameters
    ----------
    estimate : ndarray, shape (D, K)
        An orthonormal basis.
    truth : ndarray, shape (D, K)
        The true one.

    Returns
    -------
    float
        0 for the same subspace, and 1 for an orthogonal one.

    References
    ----------
    Chachlakis 2021, equation 3.33.

    Examples
    --------
    >>> round(nsse(np.array([[0.6], [0.8]]), np.eye(2, 1)), 6)
    0.64
    """
    if len(estimate) != len(truth):
        raise InputError(f"The estimate must be a basis of shape {truth.shape}, not {np.shape(estimate)}.")
    basis = np.reshape(estimate, (len(truth), -1))
    gram, overlap, rank = basis.T @ basis, truth.T @ basis, truth.shape[1]
    return max(0.0, float(rank + np.vdot(gram, gram) - 2 * np.vdot(overlap, overlap)) / (2 * rank))
