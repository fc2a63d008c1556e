"""The compiled loops over modes that every Tucker method here shares.

A tensor is flat, with its `shape` beside it, so that one compilation serves every order. `ranks` has an entry
for each mode, 0 where the mode is left uncompressed. `packed` holds the other modes' bases one after another,
each with one vector a row.
"""

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.bases import principal_basis
from rbench.linalg.products import frobenius, mode_product, rescale, unfold
from rbench.suites.tucker.bit_flip import flip_bits, signs_of
from rbench.suites.tucker.fixed_point import fixed_point
from rbench.suites.tucker.inputs import Layout

SOLVERS = ("svd", "fixed_point", "bit_flip")
SVD, FIXED_POINT = 0, 1
TOL = 1e-6
MAX_SWEEPS = 100
MAX_FLIPS_PER_BIT = 20


@kernel
def basis_of(packed: np.ndarray, shape: np.ndarray, ranks: np.ndarray, mode: int) -> np.ndarray:
    """A (rank, size) view of one mode's basis."""
    start = 0
    for earlier in range(mode):
        start += shape[earlier] * ranks[earlier]
    return packed[start : start + shape[mode] * ranks[mode]].reshape(ranks[mode], shape[mode])


@kernel
def project(X: np.ndarray, shape: np.ndarray, ranks: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """The flat core of X."""
    current = shape.copy()
    for mode in range(shape.size):
        if ranks[mode]:
            X = mode_product(X, current, mode, basis_of(packed, shape, ranks, mode))
            current[mode] = ranks[mode]
    return X


@kernel
def energy_share(X: np.ndarray, shape: np.ndarray, ranks: np.ndarray, packed: np.ndarray) -> float:
    """The share of the energy of X that is in its core; NaN if X is zero."""
    norm = frobenius(X)
    return min(frobenius(project(X, shape, ranks, packed)) / norm, 1.0) ** 2 if norm else np.nan


def fit_separately(
    X: np.ndarray, layout: Layout, packed: np.ndarray, solver: int = SVD, tol: float = TOL
) -> None:
    """HOSVD or L1-HOSVD on `packed`, in place."""
    _sweep(X, layout.shape, layout.ranks, packed, solver, tol, 1, False)


def fit_jointly(
    X: np.ndarray, layout: Layout, packed: np.ndarray, solver: int, tol: float, max_sweeps: int
) -> np.ndarray:
    """HOOI or L1-HOOI on `packed`, in place, until a sweep raises the core's norm by at most `tol` of itself.

    Returns that norm (Frobenius for the SVD, else L1) after each sweep. The first sweep is compared with the
    norm after its own first step.
    """
    return _sweep(X, layout.shape, layout.ranks, packed, solver, tol, min(max_sweeps, 10**6), True)


def initial_bases(X: np.ndarray, layout: Layout, solver: int, tol: float) -> np.ndarray:
    """The packed bases that `fit_jointly` starts from: the HOSVD's, or for an L1 solver the L1-HOSVD's.

    Whole unfoldings are too wide for bit flipping to pay, so L1-HOSVD takes the fixed-point iteration.
    """
    packed = layout.empty()
    fit_separately(X, layout, packed)
    if solver != SVD:
        fit_separately(X, layout, packed, FIXED_POINT, tol)
    return packed


@kernel
def _sweep(
    X: np.ndarray,
    shape: np.ndarray,
    ranks: np.ndarray,
    packed: np.ndarray,
    solver: int,
    tol: float,
    sweeps: int,
    jointly: bool,
) -> np.ndarray:
    order = shape.size
    norms, previous = np.empty(sweeps), -1.0
    # partial[i + 1] is partial[i] projected along chain[i]. The mode that will change last is projected
    # first, so the costly products at the head of the chain serve several steps, even across sweeps.
    partial, chain, current = [X], np.empty(order, np.intp), shape.copy()
    applied = np.zeros(order, np.intp)
    for sweep in range(sweeps):
        for mode in range(order):
            if not ranks[mode]:
                continue
            while applied[mode]:
                partial.pop()
                undone = chain[len(partial) - 1]
                applied[undone], current[undone] = 0, shape[undone]
            for back in range(1, order if jointly else 0):
                other = (mode - back) % order
                if ranks[other] and not applied[other]:
                    chain[len(partial) - 1] = other
                    partial.append(
                        mode_product(partial[-1], current, other, basis_of(packed, shape, ranks, other))
                    )
                    applied[other], current[other] = 1, ranks[other]
            A, basis = unfold(partial[-1], current, mode), basis_of(packed, shape, ranks, mode)
            unit = rescale(A)
            if solver == SVD:
                norms[sweep] = unit * principal_basis(A, basis)
            elif solver == FIXED_POINT:
                norms[sweep] = unit * fixed_point(A, basis, tol)
            else:
                signs = signs_of(A, basis)
                norms[sweep] = unit * flip_bits(A, signs, basis, MAX_FLIPS_PER_BIT * signs.size)
            if previous < 0.0:
                previous = norms[sweep]
        if norms[sweep] - previous <= tol * previous:
            return norms[: sweep + 1]
        previous = norms[sweep]
    return norms
