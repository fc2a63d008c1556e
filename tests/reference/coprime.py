"""Chapter 4 of the thesis, literally, with its misprints corrected. vec is column-major."""

import numpy as np


def steering(positions, doas):
    return np.exp(-1j * np.pi * np.outer(positions, np.sin(np.radians(doas))))


def snapshots(rng, positions, doas, power, count):
    def gaussian(rows):
        return (rng.standard_normal((rows, count)) + 1j * rng.standard_normal((rows, count))) / np.sqrt(2)

    return steering(positions, doas) @ gaussian(len(doas)) * np.sqrt(power) + gaussian(len(positions))


def index_sets(positions, size):
    """J_n for n = 1 - D, ..., D - 1."""
    lags = np.tile(positions, len(positions)) - np.repeat(positions, len(positions))
    return [np.flatnonzero(lags == n) for n in range(1 - size, size)]


def combiner(positions, size, average):
    """E_sel of (4.11) or E_avg of (4.14)."""
    identity = np.eye(len(positions) ** 2)
    return np.array([identity[J if average else J[:1]].mean(axis=0) for J in index_sets(positions, size)]).T


def smooth(r):
    """(4.6)."""
    size = (len(r) + 1) // 2
    return np.column_stack([r[size - 1 - m : 2 * size - 1 - m] for m in range(size)])


def combine(E, R):
    return smooth(E.conj().T @ R.ravel(order="F"))


def mmse_combiner(positions, size, scenes, probabilities, powers, noise_power, count):
    """(4.35), with the moments summed over a list of DoA sets."""
    H = V = 0
    for doas, probability in zip(scenes, probabilities, strict=True):
        S = steering(positions, doas)
        R = S @ np.diag(powers) @ S.conj().T + noise_power * np.eye(len(S))
        r = R.ravel(order="F")
        H, V = H + probability * np.outer(r, r.conj()), V + probability * np.kron(R.conj(), R)
    return np.linalg.solve(H + V / count, H @ combiner(positions, size, average=False))


def psr(Z):
    left, values, _ = np.linalg.svd(Z)
    return left * values @ left.conj().T


def structured(Z, sources, iterations):
    """Algorithm 4.1. Returns the last iterate and the squared norms of every Q_i, R_i and P_(i+1)."""
    P, size, norms = psr(Z), len(Z), []
    for _ in range(iterations):
        Q = sum(np.diag(P, n).mean() * np.eye(size, k=n) for n in range(1 - size, size))
        values, vectors = np.linalg.eigh(Q)
        R = vectors * values.clip(0) @ vectors.conj().T
        values, vectors = np.linalg.eigh(R)
        values[: size - sources] = values[: size - sources].mean()
        P = vectors * values @ vectors.conj().T
        norms.append([np.linalg.norm(each) ** 2 for each in (Q, R, P)])
    return P, np.array(norms)


def hpsdt_problem(Z, mu):
    """Return the cvxpy problem and its variable. Z may be a Parameter."""
    import cvxpy as cp

    T = cp.Variable(Z.shape, hermitian=True)
    cost = cp.sum_squares(T - Z) + mu * cp.real(cp.trace(T))
    return cp.Problem(cp.Minimize(cost), [T >> 0, T[1:, 1:] == T[:-1, :-1]]), T


def grid_music(Z, sources, grid, responses, signed=False):
    """Return the sorted interior minima of (4.8) on a grid, the deepest repeated, and how many there were."""
    values, vectors = np.linalg.eigh(Z)
    noise = vectors[:, np.argsort(values if signed else np.abs(values))[: len(Z) - sources]]
    leaks = noise.conj().T @ responses
    spectrum = (leaks.real**2 + leaks.imag**2).sum(axis=0)
    minima = 1 + np.flatnonzero((spectrum[1:-1] < spectrum[:-2]) & (spectrum[1:-1] <= spectrum[2:]))
    deepest = minima[np.argsort(spectrum[minima])][:sources]
    return np.sort(grid[np.resize(deepest, sources)]), len(deepest)


def root_music(Z, sources):
    values, vectors = np.linalg.eigh(Z)
    noise = vectors[:, np.argsort(np.abs(values))[: len(Z) - sources]]
    projector = noise @ noise.conj().T
    roots = np.roots([np.trace(projector, n) for n in range(1 - len(Z), len(Z))])
    inside = roots[np.abs(roots) < 1]
    nearest = inside[np.argsort(-np.abs(inside))[:sources]]
    return np.sort(np.degrees(np.arcsin(np.angle(nearest) / np.pi)))


def coarray_size(positions):
    lags = np.unique(np.abs(np.subtract.outer(positions, positions)))
    return np.count_nonzero(lags == np.arange(len(lags)))


def selection_error(size, powers, noise_power, count):
    """Proposition 4.1."""
    return size**2 * (np.sum(powers) + noise_power) ** 2 / count


def cramer_rao(positions, doas, powers, noise_power, count):
    """(4.45), with each block of Fisher's matrix as a Hadamard product."""
    S, sources = steering(positions, doas), len(doas)
    D = -1j * np.pi * np.outer(positions, np.radians(1) * np.cos(np.radians(doas)) * powers) * S
    inverse = np.linalg.inv(S * powers @ S.conj().T + noise_power * np.eye(len(S)))
    RS, RD = inverse @ S, inverse @ D
    A, B, C = S.conj().T @ RS, S.conj().T @ RD, D.conj().T @ RD
    mixed, last = 2 * (B * A.T).real, np.append(2 * np.vecdot(RS.T, RD.T).real, np.vecdot(RS.T, RS.T).real)
    fisher = np.block([[2 * (B * B.T + A * C.T).real, mixed.T], [mixed, np.abs(A) ** 2]])
    fisher -= np.outer(last, last) / np.vdot(inverse, inverse).real  # eliminates the noise power
    return np.linalg.inv(fisher)[:sources, :sources] / count
