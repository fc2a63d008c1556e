"""L1-PCA by bit flipping (Markopoulos et al. 2017; Chachlakis 2021, Algorithm 2.4).

With samples x_k in the columns of A and signs B (rank, samples), let S = B A'. Each step negates the sign
that raises the nuclear norm of S most. Bounds on each flip's gain find that sign without trying them all.
"""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.bases import gram_svd, inverse_root, numerical_rank, polar, thin_svd
from rbench.linalg.eigen import eigen_workspace
from rbench.linalg.lanes import WIDTH, above, entry, fma, leaf, load, lowest_bit, store, zeros
from rbench.linalg.products import multiply, multiply_transposed, transposed

MIN_GAIN = 1e-12  # relative to the nuclear norm; a smaller gain may be rounding


@kernel
def signs_of(A: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """sgn(basis A), with sgn(0) = +1."""
    signs = np.empty((basis.shape[0], A.shape[1]))
    multiply(basis, A, signs)
    for row in range(signs.shape[0]):
        for k in range(signs.shape[1]):
            signs[row, k] = -1.0 if signs[row, k] < 0.0 else 1.0
    return signs


@kernel(error_model="numpy")
def flip_bits(A: np.ndarray, signs: np.ndarray, basis: np.ndarray, max_flips: int) -> float:
    """Improve `signs` in place until no flip helps, and replace `basis` by the polar factor of S.

    Returns the nuclear norm of S, which is then the L1 norm of `basis @ A`.
    """
    rank, size = basis.shape
    count = A.shape[1]
    S, Z, energies = np.empty((rank, size)), np.empty((rank, count)), np.empty(count)
    multiply_transposed(signs, A, S)
    multiply(S, A, Z)  # column k is S x_k; a flip changes one row
    _column_energies(A, energies)

    root, values, vectors = np.empty((rank, rank)), np.empty(rank), np.empty((rank, rank))
    work, scratch = eigen_workspace(rank), np.empty((rank + 3, rank))
    bits, bounds = np.empty(signs.size, np.intp), np.empty(signs.size)
    for _ in range(max_flips):
        norm = gram_svd(S, root, values, vectors, work)
        regular = norm > 0.0
        if regular:
            inverse_root(values, vectors, root)
            found, sure = _shortlist(Z, signs, energies, root, values, vectors, norm, scratch, bits, bounds)
        else:
            found, norm = _shortlist_singular(A, signs, S, bits, bounds)
            sure = False
        bit = bits[0] if sure else _best_flip(A, signs, S, norm, bits, bounds, found) if found else -1
        if bit < 0:
            if regular and values[0] < 10 * values[-1]:  # `root` is accurate: spare `polar` its eigenproblem
                multiply(root, S, basis)
                return norm
            break
        _flip(A, signs, S, Z, bit)
    return polar(S, basis)


@leaf
def _column_energies(A: np.ndarray, energies: np.ndarray) -> None:
    size, count = A.shape
    for k in range(0, count, WIDTH):
        sums = zeros()
        for i in range(size):
            entries = load(A, i * count + k, count - k)
            sums = fma(entries, entries, sums)
        store(energies, k, count - k, sums)


@leaf
def _flip(A: np.ndarray, signs: np.ndarray, S: np.ndarray, Z: np.ndarray, bit: int) -> None:
    size, count = A.shape
    row, sample = divmod(bit, count)
    signs[row, sample] = sign = -signs[row, sample]
    for i in range(size):
        S[row, i] += 2.0 * sign * entry(A, i * count + sample)
    for k in range(0, count, 2 * WIDTH):
        at, left, first, second = row * count + k, count - k, zeros(), zeros()
        for i in range(size):
            weight = entry(A, i * count + sample)
            first = fma(weight, load(A, i * count + k, left), first)
            second = fma(weight, load(A, i * count + k + WIDTH, left - WIDTH), second)
        store(Z, at, left, fma(2.0 * sign, first, load(Z, at, left)))
        store(Z, at + WIDTH, left - WIDTH, fma(2.0 * sign, second, load(Z, at + WIDTH, left - WIDTH)))


@leaf
def _shortlist(
    Z: np.ndarray,
    signs: np.ndarray,
    energies: np.ndarray,
    root: np.ndarray,
    sigma: np.ndarray,
    vectors: np.ndarray,
    norm: float,
    scratch: np.ndarray,
    bits: np.ndarray,
    bounds: np.ndarray,
) -> tuple[int, bool]:
    """List the flips that may be the best, with upper bounds on their gains, for S of full rank.

    Returns their number, and whether there is just one and it surely gains.

    A flip in row l adds E = e_l w' + w e_l' to G = S S', where w = 2 |x|^2 e_l - 2 b S x. Let `root` be
    G^(-1/2). As tr sqrt(G) is concave, the gain is at most its linear term (root w)_l, which rules out most
    flips. The rest lose a curvature term too. Curvature falls as G grows in the Loewner order, so if
    low G <= E <= high G, the term lies between its Taylor value times 4 / (1 + sqrt(1 + t))^2 at t = high and
    at t = low. The two are close, and seldom leave more than one flip in the running.
    """
    rank, count = Z.shape
    # Below the Hessian's weights, `scratch` holds 1 / sigma, and e_l and w in the eigenbasis of G.
    inverse, a, w = rank * rank, rank * (rank + 1), rank * (rank + 2)
    for i in range(rank):
        scratch[rank, i] = 1.0 / sigma[i]
        for j in range(rank):
            scratch[i, j] = 0.25 / (sigma[i] * sigma[j] * (sigma[i] + sigma[j]))
    floor, found = MIN_GAIN * norm, 0
    for row in range(rank):
        aa = 0.0
        for i in range(rank):
            scratch[rank + 1, i] = vectors[i, row]
            aa += (vectors[i, row] / sigma[i]) ** 2
        for start in range(0, count, WIDTH):
            left, projections = count - start, zeros()
            for i in range(rank):
                projections = fma(entry(root, row * rank + i), load(Z, i * count + start, left), projections)
            margins = fma(load(signs, row * count + start, left), projections, 0.5 * floor)
            hopeful = above(fma(root[row, row], load(energies, start, left), 0.0), margins)
            while hopeful:
                k = start + lowest_bit(hopeful)
                hopeful &= hopeful - 1
                linear = curvature = aw = ww = 0.0
                for i in range(rank):
                    along = 0.0
                    for j in range(rank):
                        along += entry(vectors, i * rank + j) * entry(Z, j * count + k)
                    a_i, inverse_i = entry(scratch, a + i), entry(scratch, inverse + i)
                    w_i = 2.0 * (entry(energies, k) * a_i - entry(signs, row * count + k) * along)
                    scratch[np.uintp(rank + 2), i] = w_i
                    linear += a_i * w_i * inverse_i
                    aw += a_i * w_i * inverse_i**2
                    ww += (w_i * inverse_i) ** 2
                    curvature += 4.0 * entry(scratch, i * rank + i) * (a_i * w_i) ** 2
                    for j in range(i):
                        E = a_i * entry(scratch, w + j) + w_i * entry(scratch, a + j)
                        curvature += 2.0 * entry(scratch, i * rank + j) * E * E
                spread = math.sqrt(aa * ww)
                most = linear - 4.0 * curvature / (1.0 + math.sqrt(1.0 + aw + spread)) ** 2
                if most > floor:
                    least = linear - 4.0 * curvature / (1.0 + math.sqrt(max(1.0 + aw - spread, 0.0))) ** 2
                    floor = max(floor, min(least, most))
                    bits[found], bounds[found] = row * count + k, most
                    found += 1
    kept = 0
    for i in range(found):
        if bounds[i] >= floor:
            bits[kept], bounds[kept] = bits[i], bounds[i]
            kept += 1
    return kept, kept == 1 and floor > MIN_GAIN * norm


@kernel(error_model="numpy")
def _shortlist_singular(
    A: np.ndarray, signs: np.ndarray, S: np.ndarray, bits: np.ndarray, bounds: np.ndarray
) -> tuple[int, float]:
    """Like `_shortlist`, for any S. Returns the number of flips and the nuclear norm of S.

    Within the row space of S, concavity of tr sqrt(S'S) bounds the gain. The part of x outside it adds at
    most twice its length.
    """
    rank, count = signs.shape
    left, sigma, right = thin_svd(S)
    norm, span = sigma.sum(), numerical_rank(sigma)
    along, inside = np.empty((rank, count)), np.empty(A.shape)
    multiply(right, A, along)
    for i in range(span, rank):
        for k in range(count):
            along[i, k] = 0.0
    multiply(transposed(right), along, inside)
    found = 0
    for k in range(count):
        outside = weighted = 0.0
        for i in range(A.shape[0]):
            outside += (A[i, k] - inside[i, k]) ** 2
        for i in range(span):
            weighted += along[i, k] ** 2 / sigma[i]
        for row in range(rank):
            projection = 0.0
            for i in range(span):
                projection += left[i, row] * along[i, k]
            bits[found] = row * count + k
            bounds[found] = 2.0 * (weighted + math.sqrt(outside) - signs[row, k] * projection)
            found += bounds[found] > MIN_GAIN * norm
    return found, norm


@kernel
def _best_flip(
    A: np.ndarray,
    signs: np.ndarray,
    S: np.ndarray,
    norm: float,
    bits: np.ndarray,
    bounds: np.ndarray,
    found: int,
) -> int:
    """Try the listed flips, highest bound first, until none can win. Returns the best; -1 if none gains."""
    rank, size = S.shape
    trial, gram, values = np.empty((rank, size)), np.empty((rank, rank)), np.empty(rank)
    no_vectors, work = np.empty((0, rank)), eigen_workspace(rank)
    best, best_gain = -1, MIN_GAIN * norm
    while found:
        top = 0
        for i in range(found):
            if bounds[i] > bounds[top]:
                top = i
        bit = bits[top]
        if bounds[top] <= best_gain:
            break
        found -= 1
        bits[top], bounds[top] = bits[found], bounds[found]
        row, sample = divmod(bit, signs.shape[1])
        for j in range(0, S.size, WIDTH):
            store(trial, j, S.size - j, load(S, j, S.size - j))
        for i in range(size):
            trial[row, i] -= 2.0 * signs[row, sample] * A[i, sample]
        gain = (gram_svd(trial, gram, values, no_vectors, work) or thin_svd(trial)[1].sum()) - norm
        if gain > best_gain:
            best, best_gain = bit, gain
    return best
