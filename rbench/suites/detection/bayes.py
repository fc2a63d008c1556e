"""Sparse Bayesian learning (SBL), with and without a prior set of atoms."""

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count, as_number
from rbench.compiled import kernel
from rbench.suites.detection.covariance import solver
from rbench.suites.detection.model import checked_arrays, checked_mask, project_out

VAGUE = 1e-6  # shape and rate of an uninformative Gamma prior
HYPERPRIOR = 0.1  # shape and rate of the Gamma prior on a learned rate
FIRST_NOISE = 0.01


def sparse_bayes(
    dictionary: ArrayLike,
    snapshots: ArrayLike,
    *,
    believed: ArrayLike | None = None,
    belief: float = 0.1,
    learn: bool = False,
    nuisance: ArrayLike | None = None,
    iterations: int = 30,
) -> np.ndarray:
    """Return the posterior mean of x in y = D x + noise for each snapshot y, with shape (count, atoms).

    `dictionary` is (length, atoms) and `snapshots` (count, length). Each snapshot is scaled to unit power
    and fitted alone, by variational updates without pruning. The precision of each coefficient has a Gamma
    prior. Its rate is `belief` for the atoms in the mask `believed`, which keeps them from vanishing; with
    `learn` that rate is updated too, so that the data can overrule it. Multiples of `nuisance`, a vector of
    the snapshots' length, are ignored.

    An iteration costs O(length * atoms) if the atoms are complex exponentials, of any frequencies, and
    O(length^2 * atoms) otherwise. The updates are a reconstruction of the two- and three-layer schemes of
    Fang, Shen, Li and Li (arXiv 1410.5055).

    Parameters
    ----------
    dictionary : ndarray, shape (length, atoms)
        The atoms, without the target.
    snapshots : ndarray, shape (count, length)
        A snapshot in each row.
    believed : array_like of bool, shape (count, atoms) or (atoms,), optional
        The atoms that are believed to be active.
    belief : float
        How strongly the believed atoms are kept from vanishing.
    learn : bool
        Whether to learn how far to believe in each.
    nuisance : array_like, shape (length,), optional
        A signal of unknown amplitude that is projected out.
    iterations : int
        The number of iterations of sparse Bayesian learning.

    Returns
    -------
    ndarray, shape (count, atoms)
        The posterior mean of each atom's coefficient.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import fourier_atoms
    >>> atoms = fourier_atoms(8, np.arange(16) / 16)
    >>> abs(sparse_bayes(atoms, 10 * atoms[:, 5])).argmax(axis=1)
    array([5])
    """
    D, Y, s = checked_arrays(dictionary, snapshots, nuisance)
    as_count(iterations, "iterations")
    as_number(belief, "belief", strict=True)
    shape = (len(Y), D.shape[1])
    mask = np.zeros(shape, bool) if believed is None else checked_mask("prior", believed, shape)
    dimension = len(D) - (nuisance is not None)
    Y = project_out(s, Y)
    scale = np.sqrt(np.vecdot(Y, Y).real / dimension)[:, None]
    solve = solver(D, Y / np.where(scale > 0, scale, 1), s)

    variances, noise = np.ones(shape), np.full(len(Y), FIRST_NOISE)
    rates, learned = np.where(mask, belief, VAGUE), mask & bool(learn)
    means, conjugate = np.empty(shape, complex), D.conj()
    for _ in range(iterations):
        whitened, gains = solve(variances, noise)
        np.dot(whitened, conjugate, out=means)
        _update(whitened, gains, means, variances, noise, rates, learned, dimension)
    return means * scale


@kernel(error_model="numpy")
def _update(
    whitened: np.ndarray,
    gains: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    noise: np.ndarray,
    rates: np.ndarray,
    learned: np.ndarray,
    dimension: int,
) -> None:
    """Turn `means` from D^H P y into the posterior means, and update the variances, noise and rates."""
    for row in range(len(means)):
        fitted = 0.0
        for k in range(means.shape[1]):
            variance = variances[row, k]
            mean, leverage = variance * means[row, k], variance * gains[row, k]
            means[row, k] = mean
            fitted += leverage
            second_moment = mean.real**2 + mean.imag**2 + variance * (1 - leverage)
            variances[row, k] = (rates[row, k] + second_moment) / (1 + VAGUE)
            if learned[row, k]:
                rates[row, k] = (HYPERPRIOR + VAGUE) / (HYPERPRIOR + 1 / variances[row, k])
        misfit = 0.0
        for value in whitened[row]:  # y - D mean = noise * P y
            misfit += noise[row] ** 2 * (value.real**2 + value.imag**2)
        noise[row] = (misfit + noise[row] * fitted + VAGUE) / (dimension + VAGUE)
