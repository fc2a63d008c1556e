"""The batch studies: their problems, metrics and method adapters (Chachlakis 2021, Sections 2.2, 2.4.1, 2.5).

The data are one tensor. An estimate is `(core, factors)`, or a full tensor of the data's shape.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rbench.arguments import as_count, as_number
from rbench.errors import InputError
from rbench.linalg.products import frobenius
from rbench.suites.tucker.batch import Tucker, l1hooi, l1pca, pca, reconstruct, unfolding
from rbench.suites.tucker.inputs import Layout, Ranks, as_shape, as_tensor, per_mode

Estimate = np.ndarray | tuple[np.ndarray, Sequence[np.ndarray]]


def problem(
    rng: np.random.Generator,
    shape: Sequence[int] = (10, 15, 10, 15, 10),
    ranks: Ranks = (6, 6, 4, 4, 4),
    core_std: float = 3.0,
    outliers: int = 300,
    outlier_std: float = 26.0,
) -> tuple[np.ndarray, np.ndarray]:
    """A random Tucker tensor (the truth) in unit Gaussian noise, with Gaussian outliers on some entries.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    shape : sequence of int
        The tensor's shape.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    core_std : float
        The standard deviation of the core's entries.
    outliers : int
        The number of corrupted entries.
    outlier_std : float
        The outliers' standard deviation.

    Returns
    -------
    X, truth : ndarray
        The tensor with and without its noise and outliers.

    References
    ----------
    Chachlakis 2021, Figure 2.9.

    Examples
    --------
    >>> X, truth = problem(np.random.default_rng(0), [5, 6, 7], ranks=2, outliers=3)
    >>> X.shape, int(np.linalg.matrix_rank(truth.reshape(5, -1)))
    ((5, 6, 7), 2)
    """
    layout = Layout.of(as_shape(shape), ranks)
    core = as_number(core_std, "core_std", strict=True) * rng.standard_normal(layout.core_shape)
    clean = reconstruct((core, layout.unpack(layout.random(rng))))
    X = clean + rng.standard_normal(clean.shape)
    _corrupt(rng, X, outliers, as_number(outlier_std, "outlier_std"))
    return X, clean


def matrices(
    rng: np.random.Generator,
    shape: Sequence[int] = (20, 20, 14),
    signal_std: float = 7.0,
    corrupted: int = 2,
    outliers: int = 30,
    corruption_db: float = 14.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Matrices b_i u v' (the truth) along the last mode, in unit Gaussian noise (Section 2.4.1).

    Each of `corrupted` matrices has `outliers` Gaussian outliers of variance `corruption_db`.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    shape : (int, int, int)
        The rows, the columns and the number of matrices.
    signal_std : float
        The standard deviation of b_i.
    corrupted : int
        The number of matrices with outliers.
    outliers : int
        The number of outliers in each of those.
    corruption_db : float
        Their variance, in dB.

    Returns
    -------
    X, truth : ndarray
        The matrices with and without their noise and outliers.

    References
    ----------
    Chachlakis 2021, Figure 2.5.

    Examples
    --------
    >>> X, truth = matrices(np.random.default_rng(0))
    >>> X.shape, int(np.linalg.matrix_rank(truth[:, :, 0]))
    ((20, 20, 14), 1)
    """
    X, clean = problem(rng, as_shape(shape, order=3), [1, 1, None], signal_std, outliers=0)
    std = 10 ** (as_number(corruption_db, "corruption_db", -1000, 1000) / 20)
    for i in rng.choice(X.shape[2], as_count(corrupted, "corrupted", 0, X.shape[2]), replace=False):
        _corrupt(rng, X[:, :, i], outliers, std)
    return X, clean


def noise(
    rng: np.random.Generator, shape: Sequence[int] = (10, 10, 10), variance: float = 0.0
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Unit Gaussian entries, one with an outlier of the given variance. The truth is the fibres through that one.

    As the entries are exchangeable, it is the first.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    shape : sequence of int
        The tensor's shape.
    variance : float
        The outlier's variance.

    Returns
    -------
    X : ndarray
        The tensor.
    truth : list of ndarray
        For each mode, the fibre through the first entry.

    References
    ----------
    Chachlakis 2021, Figure 2.1.

    Examples
    --------
    >>> X, fibres = noise(np.random.default_rng(0), [3, 4])
    >>> np.array_equal(fibres[1], X[0])
    True
    """
    X = rng.standard_normal(as_shape(shape))
    X.flat[0] += np.sqrt(as_number(variance, "variance")) * rng.standard_normal()
    return X, [unfolding(X, mode)[:, 0].copy() for mode in range(X.ndim)]


def _corrupt(rng: np.random.Generator, X: np.ndarray, count: int, std: float) -> None:
    """Add outliers in place. With the same generator, a larger count keeps those of a smaller."""
    if as_count(count, "outliers", 0, X.size):
        places = rng.permutation(X.size)[:count]
        X.flat[places] += std * rng.standard_normal(count)


def vectorised(X: np.ndarray, rank: int = 1, solver: str | None = None) -> np.ndarray:
    """X projected on the `pca` of its vectorised slices along the last mode, or with a `solver` on their `l1pca`.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    rank : int
        The number of components.
    solver : str, optional
        A solver of `l1pca`. None gives PCA.

    Returns
    -------
    ndarray
        The projection, with the shape of X.

    References
    ----------
    Chachlakis 2021, Figure 2.5.

    Examples
    --------
    >>> vectorised(np.array([[3.0, 0.0], [0.0, 1.0]])).round(2).tolist()
    [[3.0, 0.0], [0.0, 0.0]]
    """
    samples = X.reshape(-1, X.shape[-1])
    Q = pca(samples, rank) if solver is None else l1pca(samples, rank, solver)
    return (Q @ (Q.T @ samples)).reshape(X.shape)


def with_rank(X: np.ndarray, fit: Callable[..., Estimate], ranks: Ranks, mode: int, rank: int) -> Estimate:
    """`fit(X, ranks)` with the rank of one mode, counted from 1, replaced.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    fit : callable
        A method such as `hooi`.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    mode : int
        The mode whose rank is replaced.
    rank : int
        Its new rank.

    Returns
    -------
    (core, factors) or ndarray
        What `fit` returns.

    References
    ----------
    Chachlakis 2021, Figure 2.9.

    Examples
    --------
    >>> with_rank(np.ones((4, 4, 4)), l1hooi, ranks=2, mode=1, rank=3).core.shape
    (3, 2, 2)
    """
    changed = per_mode(ranks, X.ndim, "ranks")
    changed[as_count(mode, "mode", 1, X.ndim) - 1] = rank
    return fit(X, changed)


def l1hooi_trace(X: np.ndarray, ranks: Ranks, solver: str = "fixed_point") -> tuple[Tucker, list[float]]:
    """`l1hooi`, and the core's L1 norm at the start and after each sweep.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    solver : str
        A solver of `l1hooi`.

    Returns
    -------
    fit : Tucker
        The core and the factors.
    norms : list of float
        One more than there were sweeps.

    References
    ----------
    Chachlakis 2021, Figure 2.8.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((4, 5, 6))
    >>> estimate = l1hooi_trace(X, 2)
    >>> print(np.isclose(abs(estimate[0].core).sum(), estimate[1][-1]))
    True
    """
    norms: list[float] = []
    return l1hooi(X, ranks, solver, trace=norms), norms


def squared_error(estimate: Estimate, truth: np.ndarray) -> float:
    """||estimate - truth||^2.

    Parameters
    ----------
    estimate : (core, factors) or ndarray
        A Tucker decomposition, or a full tensor.
    truth : ndarray
        The tensor without noise.

    Returns
    -------
    float
        The sum over all entries.

    References
    ----------
    Chachlakis 2021, Figure 2.5.

    Examples
    --------
    >>> squared_error(np.ones((2, 2)), np.zeros((2, 2)))
    4.0
    """
    return _distance(estimate, truth) ** 2


def nse(estimate: Estimate, truth: np.ndarray) -> float:
    """The normalised squared error ||estimate - truth||^2 / ||truth||^2.

    Parameters
    ----------
    estimate : (core, factors) or ndarray
        A Tucker decomposition, or a full tensor.
    truth : ndarray
        The tensor without noise.

    Returns
    -------
    float
        Its mean over realizations is the MNSE.

    References
    ----------
    Chachlakis 2021, Figure 2.9.

    Examples
    --------
    >>> nse(np.ones((2, 2)), np.full((2, 2), 2.0))
    0.25
    """
    return (_distance(estimate, truth) / frobenius(as_tensor(truth, "The truth").ravel())) ** 2


def _distance(estimate: Estimate, truth: np.ndarray) -> float:
    factored = isinstance(estimate, Sequence) and len(estimate) == 2
    full = reconstruct(estimate) if factored else as_tensor(estimate, "The estimate")  # type: ignore[arg-type]
    if full.shape != truth.shape:
        raise InputError(
            f"An estimate must be (core, factors) or a full tensor of shape {truth.shape}, but it has {full.shape}."
        )
    return frobenius((full - truth).ravel())


def noise_level(shape: Sequence[int], ranks: Ranks, core_std: float) -> float:
    """The mean of ||noise||^2 / ||truth||^2 in `problem`, whose truth has a chi-squared energy.

    Parameters
    ----------
    shape : sequence of int
        The tensor's shape.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    core_std : float
        The standard deviation of the core's entries.

    Returns
    -------
    float
        The error of the noisy tensor itself, without outliers.

    References
    ----------
    Chachlakis 2021, Figure 2.9.

    Examples
    --------
    >>> noise_level([10, 10], ranks=2, core_std=5)
    2.0
    """
    freedom = math.prod(Layout.of(as_shape(shape), ranks).core_shape)
    return math.prod(shape) / (core_std**2 * (freedom - 2)) if freedom > 2 else math.inf


def fibre_fit(estimate: tuple[Any, Sequence[np.ndarray]], truth: Sequence[np.ndarray]) -> float:
    """The mean over modes of the share of the corrupted fibre's energy that lies in the basis.

    Parameters
    ----------
    estimate : (core, factors)
        Only the factors are used.
    truth : list of ndarray
        The fibres that `noise` returns.

    Returns
    -------
    float
        From 0 to 1.

    References
    ----------
    Chachlakis 2021, Figure 2.1.

    Examples
    --------
    >>> fibre_fit((None, [np.eye(2, 1)]), [np.array([3.0, 4.0])])
    0.36
    """
    return float(np.mean([np.square(x @ U).sum() / (x @ x) for U, x in zip(estimate[1], truth, strict=True)]))


def l1_norms(estimate: tuple[Tucker, list[float]], truth: Any) -> np.ndarray:
    """The norms of `l1hooi_trace`.

    Parameters
    ----------
    estimate : (Tucker, list of float)
        What `l1hooi_trace` returns.
    truth : object
        Not used.

    Returns
    -------
    ndarray, shape (sweeps + 1,)
        The core's L1 norm at the start and after each sweep.

    References
    ----------
    Chachlakis 2021, Figure 2.8.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((4, 5, 6))
    >>> estimate = l1hooi_trace(X, 2)
    >>> print(l1_norms(estimate, None)[-1] > l1_norms(estimate, None)[0])
    True
    """
    return np.array(estimate[1])


def smallest_gain(estimate: tuple[Tucker, list[float]], truth: Any) -> float:
    """The least relative gain of a sweep in `l1hooi_trace`.

    Parameters
    ----------
    estimate : (Tucker, list of float)
        What `l1hooi_trace` returns.
    truth : object
        Not used.

    Returns
    -------
    float
        It is negative only by rounding.

    References
    ----------
    Chachlakis 2021, Figure 2.8.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((4, 5, 6))
    >>> estimate = l1hooi_trace(X, 2)
    >>> print(smallest_gain(estimate, None) > -1e-12)
    True
    """
    return (np.diff(estimate[1]) / estimate[1][:-1]).min()


def share_of_bound(estimate: tuple[Tucker, list[float]], truth: Any, data: np.ndarray) -> float:
    """The final norm of `l1hooi_trace` over its bound, sqrt(size of the core) ||X||_F (Lemma 2.5).

    Parameters
    ----------
    estimate : (Tucker, list of float)
        What `l1hooi_trace` returns.
    truth : object
        Not used.
    data : ndarray
        The tensor that was decomposed.

    Returns
    -------
    float
        At most 1.

    References
    ----------
    Chachlakis 2021, Lemma 2.5.

    Examples
    --------
    >>> X = np.ones((3, 3))
    >>> print(share_of_bound(l1hooi_trace(X, 1), None, X).round(6))
    1.0
    """
    return estimate[1][-1] / (np.sqrt(estimate[0].core.size) * np.linalg.norm(data))
