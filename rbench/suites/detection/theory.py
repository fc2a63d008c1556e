"""Theory curves: the nominal false-alarm rate, and the closed forms of the two clairvoyant detectors.

As for `detection_rate`, a probability of detection has the shape of `pfa` and then an axis of SNRs.
"""

import numpy as np
from numpy.typing import ArrayLike

from rbench.suites.detection.model import checked_rates, target_and_dictionary
from rbench.suites.detection.pursuit import residual_energy


def nominal_pfa(pfa: ArrayLike) -> np.ndarray:
    """The false-alarm rate asked for, as a curve to hold the achieved one against.

    Parameters
    ----------
    pfa : float or sequence of float
        The false-alarm rate.

    Returns
    -------
    ndarray
        `pfa`, checked.

    Examples
    --------
    >>> nominal_pfa([0.01, 0.1])
    array([0.01, 0.1 ])
    """
    return checked_rates(pfa)


def matched_filter_pd(snr_db: ArrayLike, pfa: ArrayLike) -> np.ndarray:
    """The probability of detection of `matched_filter`.

    Twice its statistic is noncentral chi-squared with 2 degrees of freedom.

    Parameters
    ----------
    snr_db : float or sequence of float
        The target's energy over the noise's power.
    pfa : float or sequence of float
        The false-alarm rate.

    Returns
    -------
    ndarray
        With the shape of `pfa`, and then an axis of SNRs.

    Examples
    --------
    >>> matched_filter_pd([0, 10], pfa=0.05).round(3)
    array([0.226, 0.985])
    """
    from scipy.stats import ncx2

    return ncx2.sf(-2 * np.log(checked_rates(pfa))[..., None], 2, 2 * 10 ** (np.ravel(snr_db) / 10))


def oracle_pd(
    snr_db: ArrayLike, pfa: ArrayLike, rank: int = 14, length: int = 32, supports: int = 2000
) -> np.ndarray:
    """The probability of detection of `oracle`.

    Given the support, nu (T - 1) is noncentral F with 2 and 2 nu degrees of freedom, where nu = length -
    rank - 1. The noncentrality is the target's energy outside the interference's subspace.

    Parameters
    ----------
    snr_db : float or sequence of float
        The target's energy over the noise's power.
    pfa : float or sequence of float
        The false-alarm rate.
    rank : int
        The number of atoms in the interference.
    length : int
        The length of a snapshot.
    supports : int
        The size of the fixed sample of random supports over which it is averaged.

    Returns
    -------
    ndarray
        With the shape of `pfa`, and then an axis of SNRs.

    Examples
    --------
    >>> oracle_pd([0, 10], pfa=0.05, supports=100).round(2)
    array([0.2 , 0.97])
    """
    from scipy.stats import ncf

    target, dictionary = target_and_dictionary(length, rank)
    places = np.tile(np.arange(dictionary.shape[1]), (supports, 1))
    masks = np.random.default_rng(0).permuted(places, axis=1) < rank
    outside = residual_energy(dictionary.T.copy(), np.tile(target, (supports, 1)), masks)
    nu = length - rank - 1
    threshold = checked_rates(pfa)[..., None, None] ** (-1 / nu)
    snr = 10 ** (np.ravel(snr_db)[:, None] / 10)
    return ncf.sf(nu * (threshold - 1), 2, 2 * nu, 2 * snr * outside).mean(axis=-1)
