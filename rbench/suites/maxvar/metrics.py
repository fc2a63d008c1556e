"""Metrics. An estimate is a `Solution` or a pair (G, weights); the truth is the number of clean columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.suites.maxvar.model import View, checked_solution, objective
from rbench.suites.maxvar.spectral import exact


def cost(
    estimate: Sequence[Any], truth: int, data: Sequence[View], rank: int, ridge: float = 0.0, l21: float = 0.0
) -> float:
    """The objective, computed afresh from the views. `rank` is checked, as fewer columns would cost less.

    Parameters
    ----------
    estimate : Solution or (G, weights)
        A method's result.
    truth : int
        The number of leading columns of each view that are not outliers.
    data : sequence of matrices
        The views.
    rank : int
        The number of columns of G.
    ridge : float
        The weight of ||Q_i||^2 / 2.
    l21 : float
        The weight of the sum of the row norms of Q_i.

    Returns
    -------
    float
        What `objective` gives.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> views = [np.array([[1.0, 0.0], [0.0, 2.0]])]
    >>> estimate = np.array([[1.0], [0.0]]), [np.array([[0.5], [1.0]])]
    >>> cost(estimate, 1, views, rank=1)
    2.125
    """
    if (given := checked_solution(data, estimate)[0].shape[1]) != rank:
        raise InputError(f"G has {given} columns, but the cost is compared at rank {rank}.")
    return objective(data, estimate, ridge, l21)


def cost_trace(
    estimate: Sequence[Any], truth: int, data: Sequence[View], ridge: float = 0.0, l21: float = 0.0
) -> np.ndarray:
    """The method's own record of its cost after each iteration; the final cost alone if it has none.

    Parameters
    ----------
    estimate : Solution or (G, weights)
        A method's result.
    truth : int
        The number of leading columns of each view that are not outliers.
    data : sequence of matrices
        The views.
    ridge : float
        The weight of ||Q_i||^2 / 2.
    l21 : float
        The weight of the sum of the row norms of Q_i.

    Returns
    -------
    ndarray, shape (iterations,)
        The costs.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> from rbench.suites.maxvar import altmaxvar, dense_problem
    >>> views, clean = dense_problem(np.random.default_rng(0), 40, 5, factors=2)
    >>> estimate = altmaxvar(views, 2, max_iterations=3)
    >>> cost_trace(estimate, clean, views).shape
    (3,)
    """
    costs = getattr(estimate, "costs", None)
    return np.array([objective(data, estimate, ridge, l21)]) if costs is None else costs[1:]


def iterations(estimate: Sequence[Any], truth: int) -> int | None:
    """The number of iterations, for methods that iterate.

    Parameters
    ----------
    estimate : Solution or (G, weights)
        A method's result.
    truth : int
        The number of leading columns of each view that are not outliers.

    Returns
    -------
    int or None
        None for a method that does not iterate.

    Examples
    --------
    >>> from rbench.suites.maxvar import altmaxvar, dense_problem
    >>> views, clean = dense_problem(np.random.default_rng(0), 40, 5, factors=2)
    >>> estimate = altmaxvar(views, 2, max_iterations=3)
    >>> iterations(estimate, clean)
    3
    """
    costs = getattr(estimate, "costs", None)
    return None if costs is None else len(costs) - 1


def dist(estimate: Sequence[Any], truth: int, data: Sequence[View], ridge: float = 0.0) -> float:
    """The sine of the largest angle between the span of G and that of the exact solution.

    Parameters
    ----------
    estimate : Solution or (G, weights)
        A method's result.
    truth : int
        The number of leading columns of each view that are not outliers.
    data : sequence of matrices
        The views.
    ridge : float
        The weight of ||Q_i||^2 / 2.

    Returns
    -------
    float
        From 0 to 1.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> views = [np.diag([3.0, 1.0])]
    >>> estimate = np.array([[0.8], [0.6]]), [np.zeros((2, 1))]
    >>> round(dist(estimate, 2, views, ridge=1), 6)
    0.6
    """
    G, _ = checked_solution(data, estimate)
    best = exact(data, G.shape[1], ridge).common
    return min(float(np.linalg.norm(G - best @ (best.T @ G), 2)), 1.0)


def fit(estimate: Sequence[Any], truth: int, data: Sequence[View]) -> float:
    """The mean over views of ||X_i Q_i - G||^2, with the clean columns alone.

    Parameters
    ----------
    estimate : Solution or (G, weights)
        A method's result.
    truth : int
        The number of leading columns of each view that are not outliers.
    data : sequence of matrices
        The views.

    Returns
    -------
    float
        Lower is better.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> views = [np.array([[1.0, 0.0], [0.0, 2.0]])]
    >>> estimate = np.array([[1.0], [0.0]]), [np.array([[0.5], [1.0]])]
    >>> fit(estimate, 1, views)
    0.25
    """
    G, weights = checked_solution(data, estimate)
    return float(
        np.mean([np.sum((X[:, :truth] @ Q[:truth] - G) ** 2) for X, Q in zip(data, weights, strict=True)])
    )


def leak(estimate: Sequence[Any], truth: int, data: Sequence[View]) -> float:
    """The mean over views of ||X_i Q_i||^2, with the outlying columns alone.

    Parameters
    ----------
    estimate : Solution or (G, weights)
        A method's result.
    truth : int
        The number of leading columns of each view that are not outliers.
    data : sequence of matrices
        The views.

    Returns
    -------
    float
        0 if the outlying columns are ignored.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> views = [np.array([[1.0, 0.0], [0.0, 2.0]])]
    >>> estimate = np.array([[1.0], [0.0]]), [np.array([[0.5], [1.0]])]
    >>> leak(estimate, 1, views)
    4.0
    """
    _, weights = checked_solution(data, estimate)
    return float(
        np.mean([np.sum((X[:, truth:] @ Q[truth:]) ** 2) for X, Q in zip(data, weights, strict=True)])
    )


def kept(estimate: Sequence[Any], truth: int) -> float | None:
    """The share of the outlying columns whose weights are not all zero.

    Parameters
    ----------
    estimate : Solution or (G, weights)
        A method's result.
    truth : int
        The number of leading columns of each view that are not outliers.

    Returns
    -------
    float or None
        None if there are no outlying columns.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> kept((None, [np.array([[1.0], [0.0], [2.0]])]), 1)
    0.5
    """
    used = np.concatenate([np.any(Q[truth:], axis=1) for Q in estimate[1]])
    return float(used.mean()) if used.size else None
