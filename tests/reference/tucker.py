"""Tucker methods in plain NumPy, written as their sources state them. Bases have one vector a column."""

import itertools

import numpy as np


def unfold(X, mode):
    return np.moveaxis(X, mode, 0).reshape(X.shape[mode], -1)


def fold(A, mode, shape):
    return np.moveaxis(A.reshape(shape[mode], *shape[:mode], *shape[mode + 1 :]), 0, mode)


def project(X, factors, skip=None):
    """X times each factor's transpose. Modes past the last factor, and None, are left alone."""
    for mode, U in enumerate(factors):
        if mode != skip and U is not None:
            shape = (*X.shape[:mode], U.shape[1], *X.shape[mode + 1 :])
            if mode == X.ndim - 1:
                X = (X.reshape(-1, len(U)) @ U).reshape(shape)
            else:
                X = (U.T @ X.reshape(-1, len(U), X[(0,) * (mode + 1)].size)).reshape(shape)
    return X


def approximate(X, factors):
    return project(X, [None if U is None else U @ U.T for U in factors])


def sgn(Y):
    return 1.0 - 2.0 * (Y < 0)


def polar(S, near):
    """Of several polar factors, the one nearest to `near`."""
    U, s, Vt = np.linalg.svd(S, full_matrices=False)
    if s[-1] <= 1e-13 * s[0]:
        kept = s > 1e-13 * s[0]
        rest = near @ Vt[~kept].T
        W, _, Zt = np.linalg.svd(rest - U[:, kept] @ (U[:, kept].T @ rest), full_matrices=False)
        U[:, ~kept] = W @ Zt
    return U @ Vt


def top(C, rank):
    return np.linalg.eigh(C)[1][:, ::-1][:, :rank]


def l1(A, U):
    return np.abs(U.T @ A).sum()


def svd_step(A, U, tol=None):
    U = np.linalg.svd(A, full_matrices=False)[0][:, : U.shape[1]]
    return U, np.linalg.norm(U.T @ A)


def fixed_point(A, U, tol=1e-6):
    S = A @ sgn(A.T @ U)
    norm = np.vdot(S, U)
    for _ in range(10_000):
        U = polar(S, U)
        S = A @ sgn(A.T @ U)
        previous, norm = norm, np.vdot(S, U)
        if norm - previous <= tol * previous:
            break
    return U, norm


def flips(A, B):
    """Flip the best bit of B (samples x rank) in place until none helps, and yield its place each time.

    Every candidate gets an SVD, all in one batch. With it comes the relative lead over the second best.
    """
    while True:
        S = A @ B
        norm = np.linalg.norm(S, "nuc")
        trials = np.broadcast_to(S, (*B.shape, *S.shape)).copy()
        for column in range(B.shape[1]):
            trials[:, column, :, column] -= 2 * (A * B[:, column]).T
        norms = np.linalg.svdvals(trials).sum(axis=-1)
        place = np.unravel_index(norms.argmax(), B.shape)
        if norms[place] <= norm * (1 + 1e-12):
            return
        B[place] *= -1
        yield place, 1 - np.sort(norms, axis=None)[-2:][0] / norms[place]


def bit_flip(A, U, tol=None):
    B = sgn(A.T @ U)
    for _ in flips(A, B):
        pass
    return polar(A @ B, U), np.linalg.norm(A @ B, "nuc")


def hosvd(X, ranks):
    grams = (unfold(X, mode) @ unfold(X, mode).T if rank else None for mode, rank in enumerate(ranks))
    return [top(C, rank) if rank else None for C, rank in zip(grams, ranks, strict=True)]


def l1hosvd(X, factors, solve=fixed_point, tol=1e-6):
    return [None if U is None else solve(unfold(X, mode), U, tol)[0] for mode, U in enumerate(factors)]


def alternate(X, factors, solve, tol=1e-6, max_sweeps=100):
    """HOOI with `svd_step`, L1-HOOI with the other solvers."""
    factors, previous = list(factors), None
    for _ in range(max_sweeps):
        for mode, U in enumerate(factors):
            if U is not None:
                factors[mode], norm = solve(unfold(project(X, factors, skip=mode), mode), U, tol)
                previous = norm if previous is None else previous
        if norm - previous <= tol * previous:
            break
        previous = norm
    return factors


def dynamic(stream, ranks, batch, memory, window, threshold, solve, centre=False, rho=1.0, rng=None):
    """Algorithm 2.5. Returns the bases, reliability and rejection of each update after the batch."""

    def mean(measurements):
        return np.mean(measurements, axis=0) if centre else 0.0

    def fit(measurements, offset, start=None):
        X = np.stack([x - offset for x in measurements] if centre else measurements, axis=-1)
        if start is None:
            start = hosvd(X, ranks) if solve is svd_step else l1hosvd(X, hosvd(X, ranks))
        return alternate(X, start, solve)

    def reliability(x, Q):
        return (np.linalg.norm(project(x, Q)) / np.linalg.norm(x)) ** 2

    first = list(stream[:batch])
    if isinstance(threshold, str):
        others = [first[:i] + first[i + 1 :] for i in range(batch)]
        scores = [
            reliability(x - mean(rest), fit(rest, mean(rest))) for x, rest in zip(first, others, strict=True)
        ]
        threshold = getattr(np, threshold)(scores)
    Q, kept, ambiguous, streak = fit(first, mean(first)), first[len(first) - min(memory, batch) :], [], 0
    record = []
    for x in stream[batch:]:
        r = reliability(x - mean(kept), Q)
        if r >= threshold:
            ambiguous, streak = [], streak + 1
            if rho == 1 or rng.random() < rho**streak:
                Q = fit([*kept, x], mean(kept), Q)
                kept = [*kept, x][-memory:] if memory else []
        else:
            ambiguous, streak = [*ambiguous, x], 0
            if len(ambiguous) == window:
                Q, kept, ambiguous = (
                    fit(ambiguous, mean(ambiguous), Q),
                    ambiguous[-memory:] if memory else [],
                    [],
                )
        record.append((Q, r, r < threshold))
    return record


def dta(stream, ranks, forgetting):
    C = [0.0] * len(ranks)
    for x in stream:
        C = [forgetting * old + unfold(x, mode) @ unfold(x, mode).T for mode, old in enumerate(C)]
        yield [top(matrix, rank) for matrix, rank in zip(C, ranks, strict=True)]


def sta(stream, ranks, forgetting, fraction):
    factors = [np.eye(size, rank) for size, rank in zip(stream[0].shape, ranks, strict=True)]
    energies = [np.full(rank, 1e-10 * np.sum(stream[0] ** 2)) for rank in ranks]
    for X in stream:
        for mode, s in enumerate(energies):
            fibres = sorted((x for x in unfold(X, mode).T if x.any()), key=lambda x: -np.abs(x).sum())
            for x in fibres[: max(int(fraction * len(fibres)), 1)]:
                U = factors[mode].copy()
                for i in range(len(s)):
                    y = U[:, i] @ x
                    s[i] = forgetting * s[i] + y * y
                    u = U[:, i] + y / s[i] * (x - y * U[:, i])
                    x = x - y * u
                    U[:, i] = u / np.linalg.norm(u)
                factors[mode] = np.linalg.qr(U).Q
        yield list(factors)


def lrut(stream, ranks, extra, rng, tol=1e-6):
    factors = hosvd(stream[0], ranks)
    yield factors
    for x in stream[1:]:
        # A draw for every column, though the first are the current basis.
        draws = [rng.standard_normal((U.shape[1] + extra, len(U))).T for U in factors]
        wide = [
            np.linalg.qr(np.hstack([U, G[:, U.shape[1] :]])).Q for U, G in zip(factors, draws, strict=True)
        ]
        core = project(x, wide)
        turns = alternate(core, hosvd(core, ranks), svd_step, tol)
        factors = [V @ Z for V, Z in zip(wide, turns, strict=True)]
        yield factors


def best_l1pca_norm(A, rank):
    """The largest nuclear norm of A B over all sign matrices."""
    B = np.array(list(itertools.product([1.0, -1.0], repeat=A.shape[1] * rank))).reshape(-1, A.shape[1], rank)
    return np.linalg.svdvals(A @ B).sum(axis=1).max()


def best_l1tucker2_norm(X):
    """One SVD for each sign pattern of the matrices X[:, :, i]."""
    patterns = itertools.product([1.0], *[[1.0, -1.0]] * (X.shape[2] - 1))
    return max(np.linalg.svd(X @ np.array(b), compute_uv=False)[0] for b in patterns)


def soft(X, threshold):
    return np.sign(X) * np.maximum(np.abs(X) - threshold, 0)


def horpca(T, sparsity, mu, tol=1e-3):
    N = T.ndim
    V, E = [np.zeros(T.shape) for _ in range(N)], np.zeros(T.shape)
    for _ in range(1000):
        X = []
        for n in range(N):
            U, s, Vt = np.linalg.svd(unfold(T + mu * V[n] - E, n), full_matrices=False)
            X.append(fold(U * soft(s, mu) @ Vt, n, T.shape))
        old, E = E, soft(np.mean([T + mu * V[n] - X[n] for n in range(N)], axis=0), sparsity * mu / N)
        R = np.array(X) + E - T
        feasible = np.linalg.norm(R) < tol * np.sqrt(N) * np.linalg.norm(T)
        if feasible and np.linalg.norm(E - old) <= tol * np.linalg.norm(old):
            break
        V = V - R / mu
    return np.mean(X, axis=0)


def rttd(X, ranks, mu, growth, tol=1e-6):
    factors = hosvd(X, ranks)
    Y, A, cap = approximate(X, factors), np.zeros(X.shape), 1e10 * mu
    for _ in range(1000):
        E = soft(X - Y + A / mu, 1 / mu)
        factors = alternate(X - E + A / mu, factors, svd_step, max_sweeps=1)
        Y = approximate(X - E + A / mu, factors)
        A, mu = A + mu * (X - Y - E), min(growth * mu, cap)
        if np.linalg.norm(X - Y - E) <= tol * np.linalg.norm(X):
            break
    return Y


def glram(X, ranks, tol=1e-6):
    U, matrices, previous = np.eye(len(X), ranks[0]), X.transpose(2, 0, 1), 0
    for _ in range(100):
        left = U.T @ matrices
        V = top((left.mT @ left).sum(axis=0), ranks[1])
        right = matrices @ V
        U = top((right @ right.mT).sum(axis=0), ranks[0])
        norm = np.linalg.norm(U.T @ right)
        if norm - previous <= tol * previous:
            break
        previous = norm
    return [U, V]


def greedy(A, U, tol=None):
    """One L1 component after another, each projected out of the samples: the step of TPCA-L1."""
    rest, basis = A, U[:, :0]
    for guess in U.T:
        basis = np.linalg.qr(np.hstack([basis, fixed_point(rest, guess[:, None], 0)[0]])).Q
        rest = rest - basis @ (basis.T @ rest)
    return basis, l1(A, basis)


def tpca_l1(X, ranks, rng):
    start = [np.linalg.qr(rng.standard_normal(shape)).Q for shape in zip(X.shape, ranks, strict=False)]
    return alternate(X, start, greedy, 1e-8)


def batches(stream, ranks, solve, window=None):
    """WTA with a `window`; without, a growing batch in which each fit starts from the last."""
    factors = None
    for t in range(1, len(stream) + 1):
        X = np.stack(stream[max(t - (window or t), 0) : t], axis=-1)
        if window or factors is None:
            factors = hosvd(X, ranks) if solve is svd_step else l1hosvd(X, hosvd(X, ranks))
        factors = alternate(X, factors, solve)
        yield factors
