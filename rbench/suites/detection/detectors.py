"""Generalised likelihood ratio tests (GLRT) that differ in how they pick the interference's atoms.

The statistic is RSS_0 / RSS_1: the squared least-squares residual of the snapshot on the atoms picked under
H0, over that on the target and the atoms picked under H1. With `shared`, H0 takes the atoms of H1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rbench.errors import InputError
from rbench.suites.detection.bayes import sparse_bayes
from rbench.suites.detection.model import (
    Observations,
    Truth,
    check_rank,
    checked_arrays,
    checked_mask,
    project_out,
)
from rbench.suites.detection.pursuit import matching_pursuit, residual_energy

# (atoms as rows, snapshots, their masks, the target if it was projected out of both) -> the supports
AtomSelector = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None], np.ndarray]


class Detection(NamedTuple):
    """What a detector returns.

    Parameters
    ----------
    statistic : ndarray, shape (count,)
        Large values speak for H1.
    support : ndarray of bool, shape (count, atoms), optional
        The atoms picked under H1.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> omp(data).support.sum(axis=1)
    array([4, 4, 4])
    """

    statistic: np.ndarray
    support: np.ndarray | None = None


def matched_filter(data: Observations, truth: Truth) -> Detection:
    """The clairvoyant bound: `|s^H (y - interference)|^2` for a unit-norm s.

    Parameters
    ----------
    data : Observations
        The snapshots, the target and the dictionary.
    truth : Truth
        The true atoms and interference.

    Returns
    -------
    Detection
        A statistic for each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> print(matched_filter(data, truth).statistic.argmax())  # only the third snapshot holds the target
    2
    """
    _, Y, s = checked_arrays(data.dictionary, data.snapshots, np.asarray(data.target))
    return Detection(np.abs((Y - truth.interference) @ s.conj()) ** 2)


def oracle(data: Observations, truth: Truth) -> Detection:
    """The GLRT with the true atoms.

    Parameters
    ----------
    data : Observations
        The snapshots, the target and the dictionary.
    truth : Truth
        The true atoms and interference.

    Returns
    -------
    Detection
        A statistic and the atoms for each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> print(oracle(data, truth).statistic.argmax())  # only the third snapshot holds the target
    2
    """
    return prior(data._replace(prior=truth.support))


def prior(data: Observations) -> Detection:
    """The GLRT that trusts the prior as it is.

    Parameters
    ----------
    data : Observations
        The snapshots, the target and the dictionary.

    Returns
    -------
    Detection
        A statistic and the atoms for each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> print(prior(data).statistic.argmax())  # only the third snapshot holds the target
    2
    """

    def pick(atoms: np.ndarray, snapshots: np.ndarray, masks: np.ndarray, _: object) -> np.ndarray:
        if (size := masks.sum(axis=1).max()) > (most := atoms.shape[1] - 2):
            raise InputError(f"A prior of {size} atoms leaves no residual; it may have {most} at most.")
        return masks

    return _glrt(data, pick, needs_prior=True, shared=True)


def omp(data: Observations, shared: bool = False) -> Detection:
    """The GLRT with the atoms of orthogonal matching pursuit. It ignores the prior.

    Parameters
    ----------
    data : Observations
        The snapshots, the target and the dictionary.
    shared : bool
        Whether H0 takes the atoms picked under H1.

    Returns
    -------
    Detection
        A statistic and the atoms for each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> print(omp(data).statistic.argmax())  # only the third snapshot holds the target
    2
    """
    return _glrt(data, lambda atoms, Y, *_: matching_pursuit(atoms, Y, data.rank), False, shared)


def sbl(data: Observations, shared: bool = False, iterations: int = 30) -> Detection:
    """The GLRT with the strongest atoms of sparse Bayesian learning. It ignores the prior.

    Parameters
    ----------
    data : Observations
        The snapshots, the target and the dictionary.
    shared : bool
        Whether H0 takes the atoms picked under H1.
    iterations : int
        The number of iterations of sparse Bayesian learning.

    Returns
    -------
    Detection
        A statistic and the atoms for each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> print(sbl(data).statistic.argmax())  # only the third snapshot holds the target
    2
    """
    return _glrt(data, _strongest(data, iterations=iterations), False, shared)


def ka_fixed(
    data: Observations, shared: bool = False, iterations: int = 30, belief: float = 0.1
) -> Detection:
    """Knowledge-aided `sbl`: the prior's atoms are kept from vanishing.

    Parameters
    ----------
    data : Observations
        The snapshots, the target and the dictionary.
    shared : bool
        Whether H0 takes the atoms picked under H1.
    iterations : int
        The number of iterations of sparse Bayesian learning.
    belief : float
        How strongly the believed atoms are kept from vanishing.

    Returns
    -------
    Detection
        A statistic and the atoms for each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> print(ka_fixed(data).statistic.argmax())  # only the third snapshot holds the target
    2
    """
    return _glrt(data, _strongest(data, iterations=iterations, belief=belief), True, shared)


def ka_learned(
    data: Observations, shared: bool = False, iterations: int = 30, belief: float = 0.1
) -> Detection:
    """Knowledge-aided `sbl` that learns how far to believe in each of the prior's atoms.

    Parameters
    ----------
    data : Observations
        The snapshots, the target and the dictionary.
    shared : bool
        Whether H0 takes the atoms picked under H1.
    iterations : int
        The number of iterations of sparse Bayesian learning.
    belief : float
        How strongly the believed atoms are kept from vanishing.

    Returns
    -------
    Detection
        A statistic and the atoms for each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> from rbench.suites.detection import problem
    >>> data, truth = problem(np.random.default_rng(0), snr_db=40, rank=4, miss=0)
    >>> print(ka_learned(data).statistic.argmax())  # only the third snapshot holds the target
    2
    """
    return _glrt(data, _strongest(data, iterations=iterations, belief=belief, learn=True), True, shared)


def _strongest(data: Observations, **settings: Any) -> AtomSelector:
    # SBL only picks the atoms. Its own residual would not do: its noise estimate collapses as it iterates.
    def pick(atoms: np.ndarray, Y: np.ndarray, masks: np.ndarray, target: np.ndarray | None) -> np.ndarray:
        means = sparse_bayes(data.dictionary, Y, believed=masks, nuisance=target, **settings)
        order = np.argsort(-np.abs(means) * np.linalg.norm(atoms, axis=1), kind="stable")
        supports = np.zeros_like(masks)
        np.put_along_axis(supports, order[:, : data.rank], True, axis=1)
        return supports

    return pick


def _glrt(data: Observations, pick: AtomSelector, needs_prior: bool, shared: bool) -> Detection:
    D, Y, s = checked_arrays(data.dictionary, data.snapshots, np.asarray(data.target))
    check_rank(data.rank, len(D))
    if data.rank > D.shape[1]:
        raise InputError(f"rank is {data.rank}, but the dictionary has only {D.shape[1]} atoms.")
    shape = (len(Y), D.shape[1])
    masks = checked_mask("prior", data.prior, shape) if needs_prior else np.zeros(shape, bool)
    atoms, projected_atoms, Z = np.ascontiguousarray(D.T), project_out(s, D.T), project_out(s, Y)
    if (np.vecdot(projected_atoms, projected_atoms).real <= 1e-20 * np.vecdot(atoms, atoms).real).any():
        raise InputError("The dictionary has an atom that is zero or a multiple of the target. Remove it.")

    # Neighbouring snapshots that differ only by a multiple of the target pose the same problem under H1.
    is_new = np.ones(len(Y), bool)
    is_new[1:] = (np.abs(Z[1:] - Z[:-1]).max(axis=1) > 1e-12 * np.abs(Z[1:]).max(axis=1)) | (
        masks[1:] != masks[:-1]
    ).any(axis=1)
    Z, source = Z[is_new], np.cumsum(is_new) - 1
    supports = pick(projected_atoms, Z, masks[is_new], s)
    under_h1, supports = residual_energy(projected_atoms, Z, supports)[source], supports[source]
    under_h0 = residual_energy(atoms, Y, supports if shared else pick(atoms, Y, masks, None))
    # Residuals at rounding level count as equal, so that a snapshot without noise has a finite statistic.
    floor = 1e-24 * np.vecdot(Y, Y).real + np.finfo(float).tiny
    return Detection(np.maximum(under_h0, floor) / np.maximum(under_h1, floor), supports)
