"""Proximal gradient descent on F(t) = mean(Theta(u) - y u), where u = A [Phi Psi] t and Theta' = g."""

from math import isfinite

import numpy as np

from rbench.arguments import as_count, as_number
from rbench.compiled import kernel
from rbench.errors import InputError
from rbench.suites.demixing.design import DenseDesign, Design
from rbench.suites.demixing.links import smooth_link
from rbench.suites.demixing.model import Measurements, Mixture, back_projection, checked, mixture
from rbench.suites.demixing.thresholds import keep_largest, shrink
from rbench.suites.demixing.transforms import analyze

MAX_HALVINGS = 50
DIVERGED = 1e6  # times the size of the values


def dht(
    data: Measurements, step: float | None = None, tolerance: float = 1e-6, max_iterations: int = 300
) -> Mixture:
    """Demixing with hard thresholding (Algorithm 2): keep the 2 * sparsity largest entries of each step.

    By default the step is doubled at each iteration, then halved until F falls enough. A number fixes it,
    as in the paper, and raises `FloatingPointError` if the iterates diverge. Both blocks of the gradient
    are divided by the number of measurements. Raises `NotApplicable` unless the link is smooth and
    increasing.

    Parameters
    ----------
    data : Measurements
        The operator and the values.
    step : float, optional
        A fixed step, in place of the line search.
    tolerance : float
        The relative change at which the iteration stops.
    max_iterations : int
        The most iterations. If they run out, `converged` is false.

    Returns
    -------
    Mixture
        The signal and its coefficients.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> from rbench.suites.demixing import cosine, problem
    >>> data, truth = problem(np.random.default_rng(0), sparsity=2, length=64)
    >>> round(cosine(dht(data), truth), 4)
    1.0
    """
    if step is not None and not 0 < step < np.inf:
        raise InputError(f"step must be positive, or None for a line search, not {step!r}.")
    return _descend(data, None, step, tolerance, max_iterations)


def dst(
    data: Measurements, penalty: float = 0.02, tolerance: float = 1e-6, max_iterations: int = 300
) -> Mixture:
    """Demixing with soft thresholding: minimise F(t) + lambda ||t||_1.

    `penalty` is lambda as a share of the least value that makes t = 0 the solution.

    Parameters
    ----------
    data : Measurements
        The operator and the values.
    penalty : float
        The weight of the L1 norm, as a share of the least that makes the solution zero.
    tolerance : float
        The relative change at which the iteration stops.
    max_iterations : int
        The most iterations. If they run out, `converged` is false.

    Returns
    -------
    Mixture
        The signal and its coefficients.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> from rbench.suites.demixing import cosine, problem
    >>> data, truth = problem(np.random.default_rng(0), sparsity=2, length=64)
    >>> round(cosine(dst(data), truth), 2)
    1.0
    """
    return _descend(data, as_number(penalty, "penalty"), None, tolerance, max_iterations)


def lasso(
    data: Measurements, penalty: float = 0.2, tolerance: float = 1e-6, max_iterations: int = 300
) -> Mixture:
    """`dst` with the identity in place of the link. It finds x up to a factor.

    Parameters
    ----------
    data : Measurements
        The operator and the values.
    penalty : float
        The weight of the L1 norm, as a share of the least that makes the solution zero.
    tolerance : float
        The relative change at which the iteration stops.
    max_iterations : int
        The most iterations. If they run out, `converged` is false.

    Returns
    -------
    Mixture
        The signal and its coefficients, up to a factor.

    Examples
    --------
    >>> from rbench.suites.demixing import cosine, problem
    >>> data, truth = problem(np.random.default_rng(0), sparsity=2, length=64)
    >>> round(cosine(lasso(data), truth), 2)
    0.95
    """
    return dst(data._replace(link="identity"), penalty, tolerance, max_iterations)._replace(scaled=False)


def _descend(
    data: Measurements, penalty: float | None, fixed_step: float | None, tolerance: float, max_iterations: int
) -> Mixture:
    """Threshold softly with a `penalty`, and hard without."""
    data = checked(data)
    as_count(max_iterations, "max_iterations")
    link, antiderivative = smooth_link(data.link)
    y, m = data.values, len(data.values)
    t, u = np.zeros(2 * data.operator.shape[1]), np.zeros(m)
    gradient = analyze(data.bases, back_projection(data, link(u) - y))
    count, weight = (2 * data.sparsity, 0.0) if penalty is None else (0, penalty * np.abs(gradient).max())
    design = (DenseDesign if isinstance(data.operator, np.ndarray) else Design)(data)
    limit = DIVERGED**2 * max(m, y.dot(y))

    new, mean = np.empty_like(t), np.full(m, 1 / m)
    loss, mean_y, step = antiderivative(u).dot(mean), y / m, float(fixed_step or 1)
    for iteration in range(1, max_iterations + 1):
        for _ in range(MAX_HALVINGS):
            slope, change, norm = _threshold_step(t, gradient, step, count, weight, new)
            u = design.apply(new)
            new_loss = antiderivative(u).dot(mean) - u.dot(mean_y)
            if fixed_step or new_loss <= loss + slope + change**2 / (2 * step) + 1e-14 * abs(loss):
                break
            step /= 2
        t, new, loss = new, t, new_loss
        if not (u.dot(u) <= limit and isfinite(slope)):
            cause = (
                f"The step {fixed_step:g} is too long: shorten it, or leave it out for a line search."
                if fixed_step
                else "The loss has no minimum, as when values lie outside the range of the link."
            )
            raise FloatingPointError(f"The descent diverged at iteration {iteration}. {cause}")
        if (converged := change <= tolerance * norm) or iteration == max_iterations:
            break
        if not fixed_step:
            step *= 2
        residual = link(u) - y
        gradient = (
            design.gradient_for_hard_step(residual, t, count, step) if count else design.gradient(residual)
        )
    return mixture(data, t, iterations=iteration, converged=converged)


@kernel(fastmath={"reassoc", "contract"})
def _threshold_step(
    t: np.ndarray, gradient: np.ndarray, step: float, count: int, weight: float, new: np.ndarray
) -> tuple[float, float, float]:
    """Write the next iterate to `new`. Return gradient . d, ||d|| and ||new||, for d = new - t."""
    for j in range(len(t)):
        new[j] = t[j] - step * gradient[j]
    if count:
        floor, size = np.inf, 0
        for j in range(len(t)):
            if t[j] != 0:
                floor, size = min(floor, abs(new[j])), size + 1
        keep_largest(new, count, floor if size == count else 0.0)
    else:
        shrink(new, step * weight)
    slope = change = norm = 0.0
    for j in range(len(t)):
        slope += gradient[j] * (new[j] - t[j])
        change += (new[j] - t[j]) ** 2
        norm += new[j] ** 2
    return slope, change**0.5, norm**0.5
