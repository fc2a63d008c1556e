"""The model y = kappa s + D_S beta + n, and what a detector is told about it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count
from rbench.errors import InputError

GUARD_BINS = 2


class Observations(NamedTuple):
    """Snapshots to be tested one by one.

    Parameters
    ----------
    snapshots : ndarray, shape (count, length)
        A snapshot in each row.
    target : ndarray, shape (length,)
        The signal s.
    dictionary : ndarray, shape (length, atoms)
        The atoms, without the target.
    rank : int
        The number of atoms in the interference.
    prior : ndarray of bool, shape (count, atoms) or (atoms,), optional
        The atoms that are believed to be active.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), snr_db=[0, 10])
    >>> data.snapshots.shape, data.dictionary.shape
    ((4, 32), (32, 59))
    """

    snapshots: np.ndarray
    target: np.ndarray
    dictionary: np.ndarray
    rank: int
    prior: np.ndarray | None = None


class Truth(NamedTuple):
    """What only the clairvoyant detectors know about each snapshot.

    Parameters
    ----------
    support : ndarray of bool, shape (count, atoms)
        The active atoms.
    interference : ndarray, shape (count, length)
        Their sum.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), snr_db=[0, 10])
    >>> truth.support.sum(axis=1)
    array([14, 14, 14, 14])
    """

    support: np.ndarray
    interference: np.ndarray


def fourier_atoms(length: int, frequencies: ArrayLike) -> np.ndarray:
    """Return unit-norm complex exponentials as columns. `frequencies` are in cycles a sample.

    Parameters
    ----------
    length : int
        The length of a snapshot.
    frequencies : float or array_like, shape (atoms,)
        In cycles a sample.

    Returns
    -------
    ndarray, shape (length, atoms)
        The atoms.

    Examples
    --------
    >>> fourier_atoms(4, 0.5).real
    array([ 0.5, -0.5,  0.5, -0.5])
    """
    return np.exp(2j * np.pi * np.multiply.outer(np.arange(length), np.asarray(frequencies))) / length**0.5


@cache
def target_and_dictionary(length: int, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Split a twice oversampled Fourier grid into the target and the atoms that are not next to it."""
    as_count(length, "length", 5)
    check_rank(rank, length)
    bins, target_bin = np.arange(2 * length), 5 * length // 8
    target = fourier_atoms(length, target_bin / len(bins))
    dictionary = fourier_atoms(length, bins[np.abs(bins - target_bin) > GUARD_BINS] / len(bins))
    target.flags.writeable = dictionary.flags.writeable = False
    return target, dictionary


def problem(
    rng: np.random.Generator,
    snr_db: float | Sequence[float] = 10,
    rank: int = 14,
    miss: int = 3,
    wrong: int = 3,
    inr_db: float = 30,
    length: int = 32,
) -> tuple[Observations, Truth]:
    """Draw a calibration snapshot, an H0 snapshot, and an H1 snapshot for each of `snr_db`, in that order.

    The calibration snapshot holds no target and is independent of the others, which share their
    interference and unit-variance noise. The interference is `rank` random atoms. The prior lacks `miss`
    of them and names `wrong` others.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    snr_db : float or sequence of float
        The target's energy over the noise's power.
    rank : int
        The number of atoms in the interference.
    miss : int
        The number of true atoms that the prior lacks.
    wrong : int
        The number of other atoms that it names.
    inr_db : float
        The interference's power over the noise's.
    length : int
        The length of a snapshot.

    Returns
    -------
    data : Observations
        What a detector is given.
    truth : Truth
        The atoms and interference of each snapshot.

    References
    ----------
    Modelled on Li et al. 2017.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), snr_db=[0, 10])
    >>> (truth.support & ~data.prior).sum(axis=1)
    array([3, 3, 3, 3])
    """
    target, dictionary = target_and_dictionary(length, rank)
    atoms = dictionary.shape[1]
    for name, value, most in (("miss", miss, rank), ("wrong", wrong, atoms - rank)):
        as_count(value, f"At rank {rank}, {name}", 0, most)
    amplitudes = np.concatenate([[0, 0], 10 ** (np.ravel(snr_db) / 20)])

    def complex_normal(*shape: int) -> np.ndarray:
        return rng.standard_normal((*shape, 2)).view(complex)[..., 0] / 2**0.5

    # Row 0 is the calibration scene and row 1 the test scene. An atom's place is that in a random order.
    place = np.array([rng.permutation(atoms), rng.permutation(atoms)])
    support, believed = place < rank, (miss <= place) & (place < rank + wrong)
    gains = support * complex_normal(2, atoms) * np.sqrt(length * 10 ** (inr_db / 10) / rank)
    interference = gains @ dictionary.T
    disturbance = interference + complex_normal(2, length)
    scene = np.minimum(np.arange(len(amplitudes)), 1)
    snapshots = disturbance[scene] + np.outer(amplitudes, target)
    return (
        Observations(snapshots, target, dictionary, rank, believed[scene]),
        Truth(support[scene], interference[scene]),
    )


def check_rank(rank: int, length: int) -> None:
    """Raise `InputError` unless this many atoms and the target leave a residual."""
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= length - 2:
        raise InputError(
            f"rank must be an integer from 1 to {length - 2}, not {rank!r}: with the target, more atoms "
            f"would fit any snapshot of length {length} exactly."
        )


def checked_rates(pfa: ArrayLike) -> np.ndarray:
    """Return false-alarm rates as an array, or raise `InputError`."""
    rates = np.asarray(pfa, float)
    if not ((rates > 0) & (rates < 1)).all():
        raise InputError(f"pfa must be between 0 and 1, not {pfa!r}.")
    return rates


def checked_arrays(
    dictionary: ArrayLike, snapshots: ArrayLike, target: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return complex copies, with snapshots as rows and the target of unit norm (zero for `None`)."""
    D = np.array(dictionary, complex, order="C")
    Y = np.array(snapshots, complex, order="C", ndmin=2)
    if D.ndim != 2 or len(D) < 2 or D.size == 0:
        raise InputError(f"The dictionary must have shape (length, atoms), length > 1, not {D.shape}.")
    if Y.ndim != 2 or Y.shape[1] != len(D) or Y.size == 0:
        raise InputError(f"The snapshots must have shape (count, {len(D)}), not {np.shape(snapshots)}.")
    s = np.zeros(len(D), complex) if target is None else np.array(target, complex)
    if s.shape != (len(D),):
        raise InputError(f"The target must have shape ({len(D)},), not {s.shape}.")
    for name, array in (("dictionary", D), ("snapshots", Y), ("target", s)):
        if not np.isfinite(array).all():
            raise InputError(f"There is a NaN or an infinity in the {name}.")
    if target is not None:
        if not s.any():
            raise InputError("The target is zero.")
        s /= np.linalg.norm(s)
    return D, Y, s


def checked_mask(name: str, mask: ArrayLike | None, shape: tuple[int, int]) -> np.ndarray:
    """Return a set of atoms for each snapshot, as a boolean array of shape (count, atoms)."""
    array = np.asarray(mask)
    if array.dtype != bool or array.shape not in (shape, shape[1:]):
        given = "None" if mask is None else f"{array.dtype} of shape {array.shape}"
        raise InputError(f"The {name} must be a boolean mask of shape {shape} or {shape[1:]}, not {given}.")
    return np.full(shape, array)


def project_out(target: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Project each row off a unit-norm target."""
    return np.ascontiguousarray(rows - np.outer(rows @ target.conj(), target))
