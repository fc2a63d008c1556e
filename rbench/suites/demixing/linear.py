"""Methods that see only the linear estimate A'y / m. They ignore the link and find x up to a factor."""

import numpy as np

from rbench.arguments import as_count
from rbench.suites.demixing.model import Measurements, Mixture, back_projection, checked, mixture
from rbench.suites.demixing.thresholds import keep_largest, project_l1
from rbench.suites.demixing.transforms import analyze


def oneshot(data: Measurements) -> Mixture:
    """Keep the `sparsity` largest coefficients of the linear estimate in each basis (Algorithm 1).

    Parameters
    ----------
    data : Measurements
        The operator and the values.

    Returns
    -------
    Mixture
        The signal and its coefficients, up to a factor.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> from rbench.suites.demixing import cosine, problem
    >>> data, truth = problem(np.random.default_rng(0), sparsity=2, length=64)
    >>> round(cosine(oneshot(data), truth), 2)
    0.89
    """
    data = checked(data)
    stacked = analyze(data.bases, back_projection(data, data.values))
    for part in stacked.reshape(2, -1):
        keep_largest(part, data.sparsity, 0.0)
    return mixture(data, stacked, scaled=False)


def nlcd_lasso(data: Measurements, tolerance: float = 1e-6, max_iterations: int = 200) -> Mixture:
    """Minimise ||A'y / m - Phi w - Psi z|| with the L1 norms of w and z at most sqrt(sparsity).

    The two blocks are minimised in turn, exactly. The radius suits a link of gain near 1.

    Parameters
    ----------
    data : Measurements
        The operator and the values.
    tolerance : float
        The relative change at which the iteration stops.
    max_iterations : int
        The most iterations. If they run out, `converged` is false.

    Returns
    -------
    Mixture
        The signal and its coefficients, up to a factor.

    References
    ----------
    Modelled on Soltani and Hegde 2017.

    Examples
    --------
    >>> from rbench.suites.demixing import cosine, problem
    >>> data, truth = problem(np.random.default_rng(0), sparsity=2, length=64)
    >>> round(cosine(nlcd_lasso(data), truth), 2)
    0.88
    """
    data = checked(data)
    as_count(max_iterations, "max_iterations")
    linear = back_projection(data, data.values)
    parts = np.zeros((2, len(linear)))
    iterations, converged = 0, False
    while iterations < max_iterations and not converged:
        before = parts.copy()
        for this, other in ((0, 1), (1, 0)):
            parts[this] = data.bases[this].analyze(linear - data.bases[other].synthesize(parts[other]))
            project_l1(parts[this], data.sparsity**0.5)
        iterations += 1
        converged = bool(np.linalg.norm(parts - before) <= tolerance * np.linalg.norm(parts))
    return mixture(data, parts.ravel(), iterations=iterations, converged=converged, scaled=False)
