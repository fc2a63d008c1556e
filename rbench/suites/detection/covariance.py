"""What an SBL iteration needs of the covariance C = noise I + D diag(variances) D^H.

With a nuisance vector s, the inverse of C on the complement of s takes the place of C^-1. That is
P = C^-1 - u u^H / (s^H u), where u = C^-1 s, so the projected problem keeps the structure of C.
"""

from collections.abc import Callable

import numpy as np

from rbench.compiled import kernel

# (variances, noise) -> P y and the gains d^H P d of the atoms, one row for each snapshot y
Solver = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def solver(D: np.ndarray, snapshots: np.ndarray, nuisance: np.ndarray) -> Solver:
    """Return the fastest solver that the dictionary allows. A zero `nuisance` means none."""
    steps = D[1:] * D[:-1].conj()
    powers = np.abs(D[0]) ** 2
    tolerance = 1e-11 * powers
    is_fourier = (np.abs(steps - steps[0]) <= tolerance).all() and (
        np.abs(np.abs(steps[0]) - powers) <= tolerance
    ).all()
    return (_toeplitz_solver if is_fourier else _dense_solver)(D, snapshots, nuisance)


def _dense_solver(D: np.ndarray, snapshots: np.ndarray, s: np.ndarray) -> Solver:
    adjoint, identity = D.conj().T, np.eye(len(D))

    def solve(variances: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whitened, gains = np.empty_like(snapshots), np.empty_like(variances)
        for row, y in enumerate(snapshots):
            P = np.linalg.inv((D * variances[row]) @ adjoint + noise[row] * identity)
            if s.any():
                u = P @ s
                P -= np.outer(u, s.conj() @ P) / np.vdot(s, u)
            whitened[row], gains[row] = P @ y, np.vecdot(D.T, (P @ D).T).real
        return whitened, gains

    return solve


def _toeplitz_solver(D: np.ndarray, snapshots: np.ndarray, s: np.ndarray) -> Solver:
    # For complex exponentials, d[j] conj(d[l]) depends on j - l alone. So C is Toeplitz, and d^H P d needs
    # only the sums of the diagonals of P. Real and imaginary parts lie side by side in `lags`.
    lags = np.ascontiguousarray((D * D[0].conj()).T).view(float)
    right_sides = np.empty((len(snapshots), 2 if s.any() else 1, len(D)), complex)
    right_sides[:, 0], right_sides[:, 1:] = snapshots, s

    def solve(variances: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whitened, sums = np.empty_like(snapshots), np.empty_like(snapshots)
        _levinson(np.dot(variances, lags).view(complex), noise, right_sides, whitened, sums)
        return whitened, np.dot(sums.view(float), lags.T)

    return solve


@kernel(fastmath={"contract"}, error_model="numpy")
def _levinson(
    columns: np.ndarray, noise: np.ndarray, right_sides: np.ndarray, whitened: np.ndarray, sums: np.ndarray
) -> None:
    """Fill in P y, and the sums of the lower diagonals of P, doubled below the main one. O(length^2)."""
    count, sides, length = right_sides.shape
    forward, backward = np.empty(length, np.complex128), np.empty(length, np.complex128)
    solutions = np.empty((sides, length), np.complex128)
    for row in range(count):
        column = columns[row]
        error = column[0].real + noise[row]
        # After order k, the leading block of C maps `forward` to `error` times the first unit vector, and
        # `backward`, its conjugate in reverse, to `error` times the last.
        forward[0] = backward[0] = 1
        for k in range(length):
            if k:
                excess = 0j
                for j in range(k):
                    excess += column[k - j] * forward[j]
                reflection = excess * (-1 / error)
                error *= 1 - reflection.real**2 - reflection.imag**2
                forward[k] = 0
                for j in range(k):
                    forward[j + 1] += reflection * backward[j]
                for j in range(k + 1):
                    backward[j] = forward[k - j].conjugate()
            for side in range(sides):
                solution, excess = solutions[side], right_sides[row, side, k]
                for j in range(k):
                    excess -= column[k - j] * solution[j]
                excess *= 1 / error
                solution[k] = 0
                for j in range(k + 1):
                    solution[j] += excess * backward[j]

        u, share, weight = solutions[sides - 1], 0j, 0.0
        if sides == 2:
            for j in range(length):
                weight += (right_sides[row, 1, j].conjugate() * u[j]).real
                share += right_sides[row, 1, j].conjugate() * solutions[0, j]
            weight = 1 / weight
        for k in range(length):
            whitened[row, k] = solutions[0, k] - share * weight * u[k]
            total = removed = 0j
            for j in range(length - k):  # the Gohberg-Semencul formula, summed along diagonal k
                term, times = forward[j + k] * forward[j].conjugate(), float(length - k - 2 * j)
                total += complex(times * term.real, times * term.imag)
            if sides == 2:
                for j in range(length - k):
                    removed += u[j + k] * u[j].conjugate()
            sums[row, k] = (total * (1 / error) - removed * weight) * (2 if k else 1)
