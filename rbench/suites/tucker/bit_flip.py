"""L1-PCA by bit flipping (Markopoulos et al. 2017; Chachlakis 2021, Algorithm 2.4).

With samples x_k in the columns of A and signs B (rank, samples), let S = B A'. Each step negates the sign
that raises the nuclear norm of S most. Bounds on each flip's gain find that sign without trying them all.
"""

import math
from typing import Any

import numpy as np

from rbench.compiled import kernel, leaf
from rbench.linalg.bases import gram_svd, inverse_root, numerical_rank, polar, thin_svd
from rbench.linalg.eigen import eigen_workspace
from rbench.linalg.lanes import (
    WIDTH,
    above,
    entry,
    fma,
    load,
    lowest_bit,
    quotient,
    square_root,
    store,
    times,
    total,
    zeros,
)
from rbench.linalg.products import multiply, multiply_transposed, transposed

MIN_GAIN = 1e-12  # relative to the nuclear norm; a smaller gain may be rounding
LONG_LIST = 16  # flips that cost more to try than one SVD and `_screen`
# The trapezoid rule in log t, for t from 1e-9 to 877, and a bound on its error. Both are relative to the norm.
NODES, FIRST_NODE, NODE_STEP, QUADRATURE_ERROR = 56, 1e-9, 0.5, 1e-7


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
    work, scratch = eigen_workspace(rank), np.empty(rank * (rank + 2) + (rank + 2) * WIDTH)
    bits, bounds = np.empty(signs.size, np.intp), np.empty(signs.size)
    for _ in range(max_flips):
        norm = gram_svd(S, root, values, vectors, work)
        regular = norm > 0.0
        if regular:
            inverse_root(values, vectors, root)
            found, sure = _bound_gains(Z, signs, energies, root, values, vectors, norm, scratch, bits, bounds)
        else:
            found, norm = _bound_gains_singular(A, signs, S, bits, bounds)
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
def _bound_gains(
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
    # `scratch` holds the Hessian's weights; then, in the eigenbasis of G, e_l and a register for each entry of w.
    a, w = rank * rank, rank * (rank + 2)
    inverse, terms = a + rank, w + rank * WIDTH
    for i in range(rank):
        scratch[inverse + i] = 1.0 / sigma[i]
        for j in range(rank):
            scratch[i * rank + j] = 0.5 / (sigma[i] * sigma[j] * (sigma[i] + sigma[j]))
    floor, found = MIN_GAIN * norm, 0
    for row in range(rank):
        aa = 0.0
        for i in range(rank):
            scratch[np.uintp(a + i)] = vectors[i, row]
            aa += (vectors[i, row] * entry(scratch, inverse + i)) ** 2
        for start in range(0, count, WIDTH):
            left, projections = count - start, zeros()
            for i in range(rank):
                projections = fma(entry(root, row * rank + i), load(Z, i * count + start, left), projections)
            b, energy = load(signs, row * count + start, left), load(energies, start, left)
            hopeful = above(times(root[row, row], energy), fma(b, projections, 0.5 * floor))
            if not hopeful:
                continue
            linear = curvature = aw = ww = zeros()
            for i in range(rank):
                along = across = zeros()
                for j in range(rank):
                    along = fma(entry(vectors, i * rank + j), load(Z, j * count + start, left), along)
                a_i, inverse_i = entry(scratch, a + i), entry(scratch, inverse + i)
                w_i = fma(times(-2.0, b), along, times(2.0 * a_i, energy))
                store(scratch, w + i * WIDTH, WIDTH, w_i)
                for j in range(i):
                    E = fma(a_i, load(scratch, w + j * WIDTH, WIDTH), times(entry(scratch, a + j), w_i))
                    across = fma(times(entry(scratch, i * rank + j), E), E, across)
                own, white = 2.0 * entry(scratch, i * rank + i) * a_i * a_i, times(inverse_i, w_i)
                curvature = fma(times(own, w_i), w_i, fma(1.0, across, curvature))
                linear, aw, ww = (
                    fma(a_i, white, linear),
                    fma(a_i * inverse_i, white, aw),
                    fma(white, white, ww),
                )
            spread, middle = square_root(times(aa, ww)), fma(1.0, aw, 1.0)
            most = _taylor_bound(linear, curvature, fma(1.0, spread, middle))
            hopeful &= above(most, floor)
            store(scratch, terms, WIDTH, most)
            store(scratch, terms + WIDTH, WIDTH, _taylor_bound(linear, curvature, fma(-1.0, spread, middle)))
            while hopeful:
                lane = lowest_bit(hopeful)
                hopeful &= hopeful - 1
                bits[found], bounds[found] = row * count + start + lane, entry(scratch, terms + lane)
                floor = max(floor, min(entry(scratch, terms + WIDTH + lane), bounds[found]))
                found += 1
    kept = 0
    for i in range(found):
        if bounds[i] >= floor:
            bits[kept], bounds[kept] = bits[i], bounds[i]
            kept += 1
    return kept, kept == 1 and floor > MIN_GAIN * norm


@kernel(forceinline=True)
def _taylor_bound(linear: Any, curvature: Any, growth: Any) -> Any:
    """linear - 4 curvature / (1 + sqrt(growth))^2, in each lane."""
    denominator = fma(0.5, square_root(growth), 0.5)
    return fma(-1.0, quotient(curvature, times(denominator, denominator)), linear)


@kernel(error_model="numpy")
def _bound_gains_singular(
    A: np.ndarray, signs: np.ndarray, S: np.ndarray, bits: np.ndarray, bounds: np.ndarray
) -> tuple[int, float]:
    """Like `_bound_gains`, for any S. Returns the number of flips and the nuclear norm of S.

    Within the row space of S, concavity of tr sqrt(S'S) bounds the gain. The part of x outside it adds at
    most twice its length.
    """
    rank, count = signs.shape
    left, sigma, right = thin_svd(S)
    norm, span = sigma.sum(), numerical_rank(sigma)
    along, outside = _split(A, right, span)
    found = 0
    for k in range(count):
        weighted = 0.0
        for i in range(span):
            weighted += along[i, k] ** 2 / sigma[i]
        for row in range(rank):
            projection = 0.0
            for i in range(span):
                projection += left[i, row] * along[i, k]
            bits[found] = row * count + k
            bounds[found] = 2.0 * (weighted + math.sqrt(outside[k]) - signs[row, k] * projection)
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
    best, best_gain, tried = -1, MIN_GAIN * norm, 0
    while found:
        top = hopeful = 0
        for i in range(found):
            hopeful += bounds[i] > best_gain
            if bounds[i] > bounds[top]:
                top = i
        if not hopeful:
            break
        tried += 1
        if tried == 2 and hopeful > LONG_LIST:
            found = _screen(A, signs, S, bits, bounds, found, best_gain)
            continue
        bit = bits[top]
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


@kernel(error_model="numpy")
def _screen(
    A: np.ndarray,
    signs: np.ndarray,
    S: np.ndarray,
    bits: np.ndarray,
    bounds: np.ndarray,
    found: int,
    floor: float,
) -> int:
    """Keep the listed flips that may be the best and gain more than `floor`. Returns their number.

    The bounds are loose where S is nearly singular. This finds each gain to seven digits of the norm without an
    eigenproblem. As sqrt(z) is the integral of (2 / pi) z / (z + t^2) over t > 0, a gain is that of
    -(2 / pi) s r'(s) / r(s), with s = t^2 and r = det(G + E + s) / det(G + s). Let S = U diag(sigma) V', let the
    flip add d' to row l, and let a = U'e_l and y = V'd. Then r = (1 + q)^2 + p m, where q, p and m sum
    a sigma y, a^2 s and y^2 over sigma^2 + s, and m also has the rest of |d|^2 over s.
    """
    rank, count = signs.shape
    left, sigma, right = thin_svd(S)
    along, outside = _split(A, right, rank)
    unit = longest = 0.0
    for k in range(count):
        energy = outside[k]
        for i in range(rank):
            energy += along[i, k] ** 2
        longest = max(longest, energy)
    for i in range(rank):
        unit += sigma[i]
    unit += 2.0 * math.sqrt(longest)  # now no flip gives a larger norm
    # Row i has 1 / (sigma_i^2 + s) at each node, and then its derivative. The last row is for sigma = 0.
    poles, nodes = np.empty((rank + 1, 2 * NODES)), np.empty((2, NODES))
    for j in range(NODES):
        t = unit * FIRST_NODE * math.exp(j * NODE_STEP)
        nodes[0, j], nodes[1, j] = t * t, -2.0 / math.pi * NODE_STEP * t * t * t
        for i in range(rank + 1):
            poles[i, j] = 1.0 / (t * t + (sigma[i] ** 2 if i < rank else 0.0))
            poles[i, NODES + j] = -(poles[i, j] ** 2)
    # Past the last node, the integrand is the change in the trace of G over t^2.
    tail = 2.0 / math.pi * NODE_STEP / (math.exp(NODE_STEP) - 1.0) / math.sqrt(nodes[0, NODES - 1])
    weights, sums, gains = np.empty((3, rank + 1)), np.empty((3, 2 * NODES)), np.empty(found)
    weights[0, rank] = weights[1, rank] = 0.0
    error = QUADRATURE_ERROR * unit
    for place in range(found):
        gains[place] = -np.inf
        if bounds[place] <= floor:
            continue
        row, k = divmod(bits[place], count)
        weights[2, rank] = trace = 4.0 * outside[k]
        for i in range(rank):
            a, y = left[i, row], -2.0 * signs[row, k] * along[i, k]
            weights[0, i], weights[1, i], weights[2, i] = a * sigma[i] * y, a * a, y * y
            trace += (2.0 * a * sigma[i] + y) * y
        multiply(weights, poles, sums)
        integral = zeros()
        for j in range(0, NODES, WIDTH):
            s, q, dq = (
                load(nodes, j, WIDTH),
                fma(1.0, load(sums, j, WIDTH), 1.0),
                load(sums, NODES + j, WIDTH),
            )
            p_over_s, m = load(sums, 2 * NODES + j, WIDTH), load(sums, 4 * NODES + j, WIDTH)
            p, dp = times(s, p_over_s), fma(s, load(sums, 3 * NODES + j, WIDTH), p_over_s)
            slope = fma(times(2.0, q), dq, fma(dp, m, times(p, load(sums, 5 * NODES + j, WIDTH))))
            integral = fma(load(nodes, NODES + j, WIDTH), quotient(slope, fma(q, q, times(p, m))), integral)
        gains[place] = total(integral) + tail * trace
        floor = max(floor, gains[place] - error)
    kept = 0
    for place in range(found):
        if not gains[place] + error < floor:
            bits[kept], bounds[kept] = bits[place], bounds[place]
            kept += 1
    return kept


@kernel
def _split(A: np.ndarray, right: np.ndarray, span: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's coordinates along the first `span` orthonormal rows of `right`, and the energy left over."""
    size, count = A.shape
    along, inside, outside = np.empty((len(right), count)), np.empty((size, count)), np.empty(count)
    multiply(right, A, along)
    for i in range(span, len(right)):
        for k in range(count):
            along[i, k] = 0.0
    multiply(transposed(right), along, inside)
    for k in range(count):
        energy = 0.0
        for i in range(size):
            energy += (A[i, k] - inside[i, k]) ** 2
        outside[k] = energy
    return along, outside
