"""Views, solutions and the objective."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rbench.arguments import as_count
from rbench.errors import InputError

View = Any  # (entities, features): a NumPy array or a SciPy sparse matrix


class Solution(NamedTuple):
    """What a MAX-VAR method returns.

    Parameters
    ----------
    common : ndarray, shape (entities, rank)
        G, with orthonormal columns.
    weights : list of ndarray
        Q_i, of shape (features, rank), for each view.
    costs : ndarray, optional
        The cost at the start and after each iteration, if the method iterates.
    converged : bool
        False if `max_iterations` ended the method.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> objective([np.eye(2)], Solution(np.eye(2, 1), [np.eye(2, 1)]))
    0.0
    """

    common: np.ndarray
    weights: list[np.ndarray]
    costs: np.ndarray | None = None
    converged: bool = True


def objective(views: Sequence[View], solution: Sequence[Any], ridge: float = 0.0, l21: float = 0.0) -> float:
    """Return the cost of a `Solution`, or of a pair (G, [Q_1, Q_2, ...]).

    Parameters
    ----------
    views : sequence of matrices
        Each is dense or sparse, of shape (entities, features). They are not centred.
    solution : Solution or (G, weights)
        G must have orthonormal columns.
    ridge : float
        The weight of ||Q_i||^2 / 2.
    l21 : float
        The weight of the sum of the row norms of Q_i.

    Returns
    -------
    float
        The sum over views of ||X_i Q_i - G||^2 / 2 and the penalties.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> views = [np.array([[1.0, 0.0], [0.0, 2.0]])]
    >>> estimate = np.array([[1.0], [0.0]]), [np.array([[0.5], [1.0]])]
    >>> objective(views, estimate)
    2.125
    """
    G, weights = checked_solution(views, solution)
    return float(
        sum(
            np.sum((X @ Q - G) ** 2) / 2 + ridge * np.sum(Q**2) / 2 + l21 * np.linalg.norm(Q, axis=1).sum()
            for X, Q in zip(views, weights, strict=True)
        )
    )


def checked_views(views: Sequence[View], rank: int) -> list[View]:
    """Return the views as arrays or CSR arrays of floats, or say what is wrong with them."""
    if sparse.issparse(views) or getattr(views, "ndim", 3) != 3 or len(views) == 0:
        raise InputError("views must be a list of matrices, one for each view.")
    result: list[View] = []
    for number, view in enumerate(views):
        X = view if sparse.issparse(view) else np.asarray(view)
        if X.ndim != 2 or X.dtype.kind not in "biuf":
            raise InputError(f"views[{number}] must be a real matrix, not {X.dtype} of shape {X.shape}.")
        if result and X.shape[0] != result[0].shape[0]:
            raise InputError(
                f"Each view needs one row for each entity, but views[0] has {result[0].shape[0]} rows and "
                f"views[{number}] has {X.shape[0]}."
            )
        X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else np.ascontiguousarray(X, float)
        entries = np.asarray(X.data if sparse.issparse(X) else X)
        if not np.isfinite(entries).all():
            raise InputError(f"There is a NaN or an infinity in views[{number}].")
        if not entries.any():
            raise InputError(f"views[{number}] is empty or all zero.")
        result.append(X)
    as_count(rank, "rank", most=min(result[0].shape[0], sum(X.shape[1] for X in result)))
    return result


def checked_solution(views: Sequence[View], solution: Sequence[Any]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return G and the Q_i. A G that breaks the constraint could have any cost, so it is refused."""
    if not isinstance(solution, tuple | list) or len(solution) < 2:
        raise InputError("A solution must be a Solution or a pair (G, [Q_1, Q_2, ...]).")
    G, weights = np.asarray(solution[0], float), [np.asarray(Q, float) for Q in solution[1]]
    if G.ndim != 2 or len(G) != views[0].shape[0]:
        raise InputError(f"G must have shape ({views[0].shape[0]}, rank), not {G.shape}.")
    shapes, given = [(X.shape[1], G.shape[1]) for X in views], [Q.shape for Q in weights]
    if given != shapes:
        raise InputError(f"The weights must have shapes {shapes}, not {given}.")
    if not np.abs(G.T @ G - np.eye(G.shape[1])).max() < 1e-5:
        raise InputError("G must have orthonormal columns.")
    if not all(np.isfinite(Q).all() for Q in weights):
        raise InputError("There is a NaN or an infinity in the weights.")
    return G, weights
