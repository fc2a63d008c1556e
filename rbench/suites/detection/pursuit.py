"""Least squares on a few atoms, given or chosen greedily. Atoms and snapshots are rows."""

import numpy as np

from rbench.compiled import kernel


@kernel(fastmath={"reassoc", "contract"})
def _inner(left: np.ndarray, right: np.ndarray) -> complex:
    total = 0j
    for j in range(len(left)):
        total += left[j].conjugate() * right[j]
    return total


@kernel
def _remove(direction: np.ndarray, vector: np.ndarray) -> None:
    share = _inner(direction, vector)
    for j in range(len(vector)):
        vector[j] -= share * direction[j]


@kernel
def _fit(atoms: np.ndarray, residuals: np.ndarray, supports: np.ndarray, greedy_count: int) -> None:
    """Take each support's atoms out of its residual by Gram-Schmidt, then add `greedy_count` more."""
    count, length = atoms.shape
    basis = np.empty((count, length), np.complex128)
    energies = np.empty(count)
    for k in range(count):
        energies[k] = _inner(atoms[k], atoms[k]).real
    for row in range(len(residuals)):
        residual, support = residuals[row], supports[row]
        size = 0
        for turn in range(count + greedy_count):
            chosen = turn
            if turn >= count:
                best = -1.0
                for k in range(count):
                    if not support[k]:
                        match = _inner(atoms[k], residual)
                        score = (match.real**2 + match.imag**2) / energies[k] if energies[k] else 0.0
                        if score > best:
                            chosen, best = k, score
                support[chosen] = True
            if not support[chosen]:
                continue
            direction = basis[size]
            for j in range(length):
                direction[j] = atoms[chosen, j]
            for earlier in range(size):
                _remove(basis[earlier], direction)
            energy = _inner(direction, direction).real
            if energy > 1e-24 * energies[chosen]:  # else the atom is in the span of the others
                for j in range(length):
                    direction[j] *= energy**-0.5
                _remove(direction, residual)
                size += 1


def residual_energy(atoms: np.ndarray, snapshots: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """Return the squared least-squares residual of each snapshot on the atoms that its mask selects."""
    residuals = snapshots.copy()
    _fit(atoms, residuals, supports, 0)
    return np.vecdot(residuals, residuals).real


def matching_pursuit(atoms: np.ndarray, snapshots: np.ndarray, rank: int) -> np.ndarray:
    """Return masks of the `rank` atoms that orthogonal matching pursuit picks for each snapshot."""
    supports = np.zeros((len(snapshots), len(atoms)), bool)
    _fit(atoms, snapshots.copy(), supports, rank)
    return supports
