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
    fit_jointly,
    fit_separately,
    initial_bases,
    project,
)

Solver = str | Callable[[np.ndarray, np.ndarray], ArrayLike]
Bases = Sequence[ArrayLike | None]


class Tucker(NamedTuple):
    """A core and one orthonormal factor for each mode.

    Parameters
    ----------
    core : ndarray, shape (d_1, ..., d_N)
        The tensor's coordinates in the factors.
    factors : list of ndarray
        A (D_n, d_n) matrix with orthonormal columns for each mode.

    References
    ----------
    Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> core, factors = hosvd(np.ones((4, 5, 6)), [1, 2, 3])
    >>> core.shape, [factor.shape for factor in factors]
    ((1, 2, 3), [(4, 1), (5, 2), (6, 3)])
    """

    core: np.ndarray
    factors: list[np.ndarray]


def pca(X: ArrayLike, rank: int) -> np.ndarray:
    """The (D, rank) leading left singular vectors of X, whose columns are the samples. X is not centred.

    Parameters
    ----------
    X : array_like, shape (D, N)
        The samples, one in each column.
    rank : int
        The number of components.

    Returns
    -------
    ndarray, shape (D, rank)
        An orthonormal basis.

    References
    ----------
    Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> abs(pca([[3, -6], [4, -8]], 1)).round(2).ravel()
    array([0.6, 0.8])
    """
    flat, layout = _checked(as_tensor(X, order=2), [as_count(rank, "rank"), None])
    return _first_factor(layout, _start(flat, layout, None))


def l1pca(
    X: ArrayLike, rank: int, solver: Solver = "bit_flip", *, init: ArrayLike | None = None, tol: float = TOL
) -> np.ndarray:
    """The (D, rank) orthonormal basis Q that maximises ||Q'X||_1, where the columns of X are the samples.

    The iterative solvers climb to a local maximum from `init`, by default `pca(X, rank)`. The fixed-point
    iteration stops at a relative gain of `tol`; bit flipping stops when no flip gains. The exact search
    refuses a problem that it could not finish.

    Parameters
    ----------
    X : array_like, shape (D, N)
        The samples, one in each column.
    rank : int
        The number of components.
    solver : str or callable
        "fixed_point", "bit_flip", "exact", or `solver(A, basis)`, which returns a better basis for the
        columns of A.
    init : array_like, shape (D, rank), optional
        An orthonormal basis to start from.
    tol : float
        The relative gain at which the iteration stops.

    Returns
    -------
    ndarray, shape (D, rank)
        An orthonormal basis.

    References
    ----------
    Chachlakis 2021, equation 2.34 and Algorithm 2.4.

    Examples
    --------
    >>> X = [[4, -3, 5, -4, 0], [0, 0, 0, 0, 9]]  # PCA turns wholly to the outlier, (0, 1)
    >>> abs(l1pca(X, 1, "exact")).round(2).ravel()
    array([0.87, 0.49])
    """
    flat, layout = _checked(as_tensor(X, order=2), [as_count(rank, "rank"), None])
    packed = _start(flat, layout, None if init is None else [init, None])
    _refine_modes(flat, layout, packed, solver, tol)
    return _first_factor(layout, packed)


def hosvd(X: ArrayLike, ranks: Ranks) -> Tucker:
    """The truncated higher-order SVD: each factor is the PCA of that mode's unfolding.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.

    Returns
    -------
    Tucker
        The core and the factors.

    References
    ----------
    Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> X = np.arange(24.0).reshape(2, 3, 4)  # each unfolding has rank 2
    >>> np.allclose(reconstruct(hosvd(X, 2)), X)
    True
    """
    flat, layout = _checked(X, ranks)
    return _tucker(flat, layout, _start(flat, layout, None))


def hooi(
    X: ArrayLike, ranks: Ranks, *, init: Bases | None = None, tol: float = TOL, max_sweeps: int = MAX_SWEEPS
) -> Tucker:
    """Higher-order orthogonal iteration from `init`, by default the HOSVD's factors.

    It stops when a sweep over the modes raises the core's norm by at most `tol` of itself.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    init : sequence of arrays, optional
        A (D_n, d_n) orthonormal basis for each mode to start from.
    tol : float
        The relative gain at which the iteration stops.
    max_sweeps : int
        The most passes over the modes.

    Returns
    -------
    Tucker
        The core and the factors.

    References
    ----------
    Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((4, 5, 6))
    >>> print(np.linalg.norm(hooi(X, 2).core) > np.linalg.norm(hosvd(X, 2).core))
    True
    """
    flat, layout = _checked(X, ranks)
    packed = _start(flat, layout, init)
    fit_jointly(flat, layout, packed, SVD, as_number(tol, "tol"), _sweeps(max_sweeps))
    return _tucker(flat, layout, packed)


def l1hosvd(
    X: ArrayLike, ranks: Ranks, solver: Solver = "fixed_point", *, init: Bases | None = None, tol: float = TOL
) -> Tucker:
    """L1-HOSVD (Algorithm 2.2): each factor is the `l1pca` of that mode's unfolding, from `init` or the HOSVD.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    solver : str or callable
        "fixed_point", "bit_flip", "exact", or `solver(A, basis)`, which returns a better basis for the
        columns of A.
    init : sequence of arrays, optional
        A (D_n, d_n) orthonormal basis for each mode to start from.
    tol : float
        The relative gain at which the iteration stops.

    Returns
    -------
    Tucker
        The core and the factors.

    References
    ----------
    Chachlakis 2021, Algorithm 2.2.

    Examples
    --------
    >>> X = np.ones((6, 6, 6))
    >>> X[0, 0, 0] = 30  # an outlier
    >>> print(abs(hosvd(X, 1).factors[0]).max().round(2), abs(l1hosvd(X, 1).factors[0]).max().round(2))
    0.98 0.63
    """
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

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    solver : str or callable
        "fixed_point", "bit_flip", "exact", or `solver(A, basis)`, which returns a better basis for the
        columns of A.
    init : sequence of arrays, optional
        A (D_n, d_n) orthonormal basis for each mode to start from.
    tol : float
        The relative gain at which the iteration stops.
    max_sweeps : int
        The most passes over the modes.
    trace : list, optional
        A list to which the core's L1 norms are appended.

    Returns
    -------
    Tucker
        The core and the factors.

    References
    ----------
    Chachlakis 2021, Algorithm 2.3.

    Examples
    --------
    >>> X, norms = np.random.default_rng(0).standard_normal((4, 5, 6)), []
    >>> core, factors = l1hooi(X, 2, trace=norms)
    >>> core.shape, norms[-1] > norms[0]
    ((2, 2, 2), True)
    """
    flat, layout = _checked(X, ranks)
    code, tol, max_sweeps = _compiled(solver), as_number(tol, "tol"), _sweeps(max_sweeps)
    packed = initial_bases(flat, layout, FIXED_POINT, tol) if init is None else layout.pack(init)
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
    """The unit vectors u and v that maximise the sum of `|u' X[:, :, i] v|` (Section 2.4), as factors of rank 1.

    For N matrices of size D x M, `search` is "exhaustive" (2^(N-1) sign patterns), "polynomial" (Algorithm 2.1,
    of the order of N^(DM-1) patterns) or "auto", the quicker. One too large to finish is refused at once.

    Parameters
    ----------
    X : array_like, shape (D, M, N)
        N matrices, along the last axis.
    search : {"auto", "exhaustive", "polynomial"}
        How the sign patterns are listed.

    Returns
    -------
    Tucker
        A core of shape (1, 1, N), and the factors u, v and the identity.

    References
    ----------
    Chachlakis 2021, Section 2.4 and Algorithm 2.1.

    Examples
    --------
    >>> X = np.einsum("i,j,n->ijn", [0.6, 0.8], [1, 0], [1, -2, 3])
    >>> abs(l1tucker2_exact(X).core).round(2).ravel()
    array([1., 2., 3.])
    """
    X = as_tensor(X, order=3)
    unit = np.abs(X).max() or 1.0
    U, _, Vt = np.linalg.svd(X / unit @ best_signs(X / unit, search), full_matrices=False)
    return _tucker(X.ravel(), Layout.of(X.shape, [1, 1, None]), np.concatenate([U[:, 0], Vt[0]]))


def multiply_modes(X: ArrayLike, matrices: Bases) -> np.ndarray:
    """X times a (new size, old size) matrix along each mode; `None` leaves a mode alone.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    matrices : sequence of arrays or None
        An (M_n, D_n) matrix for each mode.

    Returns
    -------
    ndarray, shape (M_1, ..., M_N)
        The product.

    References
    ----------
    Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> multiply_modes(np.ones((2, 3)), [None, [[1, 1, 1]]]).tolist()
    [[3.0], [3.0]]
    """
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
    """The full tensor of `(core, factors)`.

    Parameters
    ----------
    tucker : (core, factors)
        A (d_1, ..., d_N) core and a (D_n, d_n) factor for each mode.

    Returns
    -------
    ndarray, shape (D_1, ..., D_N)
        The core times every factor.

    References
    ----------
    Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> reconstruct(([[2.0]], [[[1], [0]], [[0.6], [0.8]]])).tolist()
    [[1.2, 1.6], [0.0, 0.0]]
    """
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
    return initial_bases(flat, layout, SVD, TOL) if init is None else layout.pack(init)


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
