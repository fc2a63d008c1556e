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
    """Snapshots to be tested one by one."""

    snapshots: np.ndarray  # (count, length)
    target: np.ndarray  # (length,): the signal s
    dictionary: np.ndarray  # (length, atoms)
    rank: int  # how many atoms make up the interference
    prior: np.ndarray | None = None  # (count, atoms) or (atoms,), True where an atom is believed active


class Truth(NamedTuple):
    """What only the clairvoyant detectors know about each snapshot."""

    support: np.ndarray  # (count, atoms), True where an atom is active
    interference: np.ndarray  # (count, length)


def fourier_atoms(length: int, frequencies: ArrayLike) -> np.ndarray:
    """Return unit-norm complex exponentials as columns. `frequencies` are in cycles a sample."""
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
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= length - 2:
        raise InputError(
            f"rank must be an integer from 1 to {length - 2}, not {rank!r}: with the target, more atoms "
            f"would fit any snapshot of length {length} exactly."
        )


def checked_rates(pfa: ArrayLike) -> np.ndarray:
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


def without(target: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Project each row off a unit-norm target."""
    return np.ascontiguousarray(rows - np.outer(rows @ target.conj(), target))
