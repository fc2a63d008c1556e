"""PCA, Tucker and their L1 forms, of data that are all at hand (Chachlakis 2021, Sections 2.2 and 2.5).

The tensor functions return `(core, factors)` as tensorly does: the core is X times the transpose of each
(size, rank) factor. `ranks` is one rank for every mode or one for each. `None` leaves a mode uncompressed, with
the identity as its factor, which makes L1-Tucker2 (equation 2.7) of L1-Tucker.

An L1 `solver` is "fixed_point" (equation 2.34), "bit_flip" (Algorithm 2.4), "exact", or a function
`solver(A, basis)` that returns a better orthonormal basis for the columns of A.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_choice, as_count, as_number
from rbench.errors import InputError
from rbench.linalg.products import mode_product, unfold
from rbench.suites.tucker.exact import best_signs, exact_l1pca
from rbench.suites.tucker.inputs import Layout, Ranks, as_tensor
from rbench.suites.tucker.sweeps import (
    FIXED_POINT,
    MAX_SWEEPS,
    SOLVERS,
    SVD,
    TOL,
    basis_of,
    first_bases,
    fit_jointly,
    fit_separately,
    project,
)

Solver = str | Callable[[np.ndarray, np.ndarray], ArrayLike]
Bases = Sequence[ArrayLike | None]


class Tucker(NamedTuple):
    """A core and one orthonormal factor for each mode."""

    core: np.ndarray
    factors: list[np.ndarray]


def pca(X: ArrayLike, rank: int) -> np.ndarray:
    """The (D, rank) leading left singular vectors of X, whose columns are the samples. X is not centred."""
    flat, layout = _checked(as_tensor(X, order=2), [as_count(rank, "rank"), None])
    return _first_factor(layout, _start(flat, layout, None))


def l1pca(
    X: ArrayLike, rank: int, solver: Solver = "bit_flip", *, init: ArrayLike | None = None, tol: float = TOL
) -> np.ndarray:
    """The (D, rank) orthonormal basis Q that maximises ||Q'X||_1, where the columns of X are the samples.

    The iterative solvers climb to a local maximum from `init`, by default `pca(X, rank)`. The fixed-point
    iteration stops at a relative gain of `tol`; bit flipping stops when no flip gains. The exact search
    refuses a problem that it could not finish.

    >>> X = [[4, -3, 5, -4, 0], [0, 0, 0, 0, 9]]  # PCA turns wholly to the outlier, (0, 1)
    >>> abs(l1pca(X, 1, "exact")).round(2).ravel()
    array([0.87, 0.49])
    """
    flat, layout = _checked(as_tensor(X, order=2), [as_count(rank, "rank"), None])
    packed = _start(flat, layout, None if init is None else [init, None])
    _refine_modes(flat, layout, packed, solver, tol)
    return _first_factor(layout, packed)


def hosvd(X: ArrayLike, ranks: Ranks) -> Tucker:
    """The truncated higher-order SVD: each factor is the PCA of that mode's unfolding."""
    flat, layout = _checked(X, ranks)
    return _tucker(flat, layout, _start(flat, layout, None))


def hooi(
    X: ArrayLike, ranks: Ranks, *, init: Bases | None = None, tol: float = TOL, max_sweeps: int = MAX_SWEEPS
) -> Tucker:
    """Higher-order orthogonal iteration from `init`, by default the HOSVD's factors.

    It stops when a sweep over the modes raises the core's norm by at most `tol` of itself.
    """
    flat, layout = _checked(X, ranks)
    packed = _start(flat, layout, init)
    fit_jointly(flat, layout, packed, SVD, as_number(tol, "tol"), _sweeps(max_sweeps))
    return _tucker(flat, layout, packed)


def l1hosvd(
    X: ArrayLike, ranks: Ranks, solver: Solver = "fixed_point", *, init: Bases | None = None, tol: float = TOL
) -> Tucker:
    """L1-HOSVD (Algorithm 2.2): each factor is the `l1pca` of that mode's unfolding, from `init` or the HOSVD."""
    flat, layout = _checked(X, ranks)
    packed = _start(flat, layout, init)
    _refine_modes(flat, layout, packed, solver, tol)
    return _tucker(flat, layout, packed)


def l1hooi(
    X: ArrayLike,
    ranks: Ranks,
    solver: Solver = "fixed_point",
    *,
    init: Bases | None = None,
    tol: float = TOL,
    max_sweeps: int = MAX_SWEEPS,
    trace: list[float] | None = None,
) -> Tucker:
    """L1-HOOI (Algorithm 2.3): raise the core's L1 norm by the L1-PCA of one mode after another.

    It starts from `init`, by default L1-HOSVD's factors by the fixed-point iteration, and stops when a sweep
    gains at most `tol` of the norm. A list given as `trace` gets the norm at the start and after each sweep.
    """
    flat, layout = _checked(X, ranks)
    code, tol, max_sweeps = _compiled(solver), as_number(tol, "tol"), _sweeps(max_sweeps)
    packed = first_bases(flat, layout, FIXED_POINT, tol) if init is None else layout.pack(init)
    norms = [] if trace is None and code else [_l1_norm(flat, layout, packed)]
    if code:
        norms += fit_jointly(flat, layout, packed, code, tol, max_sweeps).tolist()
    else:
        for _ in range(max_sweeps):
            for mode in layout.modes:
                factors = layout.unpack(packed)
                others = [
                    factors[m].T if m != mode and m in layout.modes else None for m in range(len(factors))
                ]
                partial = multiply_modes(flat.reshape(layout.shape), others)
                _solve(unfolding(partial, mode), basis_of(packed, layout.shape, layout.ranks, mode), solver)
            norms.append(_l1_norm(flat, layout, packed))
            if norms[-1] - norms[-2] <= tol * norms[-2]:
                break
    if trace is not None:
        trace += norms
    return _tucker(flat, layout, packed)


def l1tucker2_exact(X: ArrayLike, search: str = "auto") -> Tucker:
    """The unit vectors u and v that maximise the sum of |u' X[:, :, i] v| (Section 2.4), as factors of rank 1.

    For N matrices of size D x M, `search` is "exhaustive" (2^(N-1) sign patterns), "polynomial" (Algorithm 2.1,
    of the order of N^(DM-1) patterns) or "auto", the quicker. One too large to finish is refused at once.
    """
    X = as_tensor(X, order=3)
    unit = np.abs(X).max() or 1.0
    U, _, Vt = np.linalg.svd(X / unit @ best_signs(X / unit, search), full_matrices=False)
    return _tucker(X.ravel(), Layout.of(X.shape, [1, 1, None]), np.concatenate([U[:, 0], Vt[0]]))


def multiply_modes(X: ArrayLike, matrices: Bases) -> np.ndarray:
    """X times a (new size, old size) matrix along each mode; `None` leaves a mode alone."""
    X = as_tensor(X)
    if len(matrices) != X.ndim:
        raise InputError(f"A tensor of shape {X.shape} takes {X.ndim} factors, not {len(matrices)}.")
    if all(matrix is None for matrix in matrices):
        return X.copy()
    for mode in reversed(range(X.ndim)):
        if (matrix := matrices[mode]) is not None:
            A = as_tensor(matrix, f"Factor {mode}", order=2)
            if A.shape[1] != X.shape[mode]:
                raise InputError(
                    f"Factor {mode} has shape {A.shape}, but that mode has size {X.shape[mode]}."
                )
            flat = mode_product(X.ravel(), np.array(X.shape, np.intp), mode, A)
            X = flat.reshape(*X.shape[:mode], len(A), *X.shape[mode + 1 :])
    return X


def reconstruct(tucker: tuple[ArrayLike, Bases]) -> np.ndarray:
    """The full tensor of `(core, factors)`."""
    return multiply_modes(*tucker)


def unfolding(X: np.ndarray, mode: int) -> np.ndarray:
    """A new matrix of the fibres along `mode` of a tensor that `as_tensor` has passed."""
    return unfold(X.ravel(), np.array(X.shape, np.intp), mode)


def _checked(X: ArrayLike, ranks: Ranks) -> tuple[np.ndarray, Layout]:
    X = as_tensor(X, least_order=2)
    return X.ravel(), Layout.of(X.shape, ranks)


def _sweeps(max_sweeps: int) -> int:
    return as_count(max_sweeps, "max_sweeps")


def _start(flat: np.ndarray, layout: Layout, init: Bases | None) -> np.ndarray:
    return first_bases(flat, layout, SVD, TOL) if init is None else layout.pack(init)


def _compiled(solver: Solver) -> int | None:
    """The kernels' number for an L1 solver, or None for one that runs in Python."""
    if callable(solver) or as_choice(solver, "solver", [*SOLVERS[1:], "exact"]) == "exact":
        return None
    return SOLVERS.index(solver)


def _solve(A: np.ndarray, basis: np.ndarray, solver: Solver) -> None:
    """Fit the rows of `basis`, in place, to the columns of A, by a solver that runs in Python."""
    if callable(solver):
        found = Layout.of([len(A)], len(basis)).pack([solver(A, basis.T.copy())], "The solver's result")
        basis[:] = found.reshape(basis.shape)
    else:
        exact_l1pca(A, basis)


def _refine_modes(flat: np.ndarray, layout: Layout, packed: np.ndarray, solver: Solver, tol: float) -> None:
    code, tol = _compiled(solver), as_number(tol, "tol")
    if code:
        fit_separately(flat, layout, packed, code, tol)
        return
    for mode in layout.modes:
        _solve(unfold(flat, layout.shape, mode), basis_of(packed, layout.shape, layout.ranks, mode), solver)


def _l1_norm(flat: np.ndarray, layout: Layout, packed: np.ndarray) -> float:
    return float(np.abs(project(flat, layout.shape, layout.ranks, packed)).sum())


def _first_factor(layout: Layout, packed: np.ndarray) -> np.ndarray:
    return packed.reshape(-1, layout.shape[0]).T.copy()


def _tucker(flat: np.ndarray, layout: Layout, packed: np.ndarray) -> Tucker:
    core = project(flat, layout.shape, layout.ranks, packed).reshape(layout.core_shape)
    return Tucker(core, [np.ascontiguousarray(factor) for factor in layout.unpack(packed)])
