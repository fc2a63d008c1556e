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
    """The objective, computed afresh from the views. `rank` is checked, as fewer columns would cost less."""
    if (given := checked_solution(data, estimate)[0].shape[1]) != rank:
        raise InputError(f"G has {given} columns, but the cost is compared at rank {rank}.")
    return objective(data, estimate, ridge, l21)


def cost_trace(
    estimate: Sequence[Any], truth: int, data: Sequence[View], ridge: float = 0.0, l21: float = 0.0
) -> np.ndarray:
    """The method's own record of its cost after each iteration; the final cost alone if it has none."""
    costs = getattr(estimate, "costs", None)
    return np.array([objective(data, estimate, ridge, l21)]) if costs is None else costs[1:]


def iterations(estimate: Sequence[Any], truth: int) -> int | None:
    """The number of iterations, for methods that iterate."""
    costs = getattr(estimate, "costs", None)
    return None if costs is None else len(costs) - 1


def dist(estimate: Sequence[Any], truth: int, data: Sequence[View], ridge: float = 0.0) -> float:
    """The sine of the largest angle between the span of G and that of the exact solution."""
    G, _ = checked_solution(data, estimate)
    best = exact(data, G.shape[1], ridge).common
    return min(float(np.linalg.norm(G - best @ (best.T @ G), 2)), 1.0)


def fit(estimate: Sequence[Any], truth: int, data: Sequence[View]) -> float:
    """The mean over views of ||X_i Q_i - G||^2, with the clean columns alone."""
    G, weights = checked_solution(data, estimate)
    return float(
        np.mean([np.sum((X[:, :truth] @ Q[:truth] - G) ** 2) for X, Q in zip(data, weights, strict=True)])
    )


def leak(estimate: Sequence[Any], truth: int, data: Sequence[View]) -> float:
    """The mean over views of ||X_i Q_i||^2, with the outlying columns alone."""
    _, weights = checked_solution(data, estimate)
    return float(
        np.mean([np.sum((X[:, truth:] @ Q[truth:]) ** 2) for X, Q in zip(data, weights, strict=True)])
    )


def kept(estimate: Sequence[Any], truth: int) -> float | None:
    """The share of the outlying columns whose weights are not all zero."""
    used = np.concatenate([np.any(Q[truth:], axis=1) for Q in estimate[1]])
    return float(used.mean()) if used.size else None
