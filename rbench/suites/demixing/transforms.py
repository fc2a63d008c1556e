"""Orthonormal bases and a measurement operator, as fast transforms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.fft import dct, idct
from scipy.sparse.linalg import LinearOperator

from rbench.errors import InputError


class Basis(NamedTuple):
    """An orthonormal basis. Both functions act on the last axis and leave their argument as it is.

    Parameters
    ----------
    synthesize : callable
        Turns coefficients into a signal.
    analyze : callable
        Turns a signal into coefficients.

    Examples
    --------
    >>> print(DCT.analyze(np.ones(4))[0].round(6))
    2.0
    """

    synthesize: Callable[[np.ndarray], np.ndarray]
    analyze: Callable[[np.ndarray], np.ndarray]


def _cosine_synthesis(coefficients: np.ndarray) -> np.ndarray:
    return idct(coefficients, norm="ortho")


def _cosine_analysis(signal: np.ndarray) -> np.ndarray:
    return dct(signal, norm="ortho")


IDENTITY = Basis(np.asarray, np.asarray)
DCT = Basis(_cosine_synthesis, _cosine_analysis)


def synthesize(bases: tuple[Basis, Basis], stacked: np.ndarray) -> np.ndarray:
    """Return Phi w + Psi z for `stacked` = [w; z]."""
    length = len(stacked) // 2
    return bases[0].synthesize(stacked[:length]) + bases[1].synthesize(stacked[length:])


def analyze(bases: tuple[Basis, Basis], signal: np.ndarray) -> np.ndarray:
    """Return [Phi' x; Psi' x]."""
    return np.concatenate((bases[0].analyze(signal), bases[1].analyze(signal)))


class SubsampledDCT(LinearOperator):
    """Random rows of the DCT of a signal with random signs: O(length) memory, O(length log length) time.

    Entries have mean square 1, like those of a Gaussian matrix. The signs make the rows incoherent with
    any fixed basis, the DCT included.

    Parameters
    ----------
    measurements : int
        The number of rows of A.
    length : int
        The length of the signal.
    rng : numpy.random.Generator
        The source of randomness.

    Examples
    --------
    >>> (SubsampledDCT(10, 64, np.random.default_rng(0)) @ np.ones(64)).shape
    (10,)
    """

    def __init__(self, measurements: int, length: int, rng: np.random.Generator) -> None:
        if not 1 <= measurements <= length:
            raise InputError(f"A subsampled DCT has from 1 to {length} measurements, not {measurements}.")
        super().__init__(float, (measurements, length))
        self.weights = rng.choice([-1.0, 1.0], length) * length**0.5
        self.rows = np.sort(rng.permutation(length)[:measurements])

    def _matvec(self, signal: np.ndarray) -> np.ndarray:
        return DCT.analyze(self.weights * signal.ravel())[self.rows]

    def _rmatvec(self, values: np.ndarray) -> np.ndarray:
        spectrum = np.zeros(self.shape[1])
        spectrum[self.rows] = values.ravel()
        return self.weights * DCT.synthesize(spectrum)
