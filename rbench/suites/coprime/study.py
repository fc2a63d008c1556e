"""The problem, methods and theory curves of the coprime experiments.

A method takes an `Observation` and returns an estimate of Z (D x D, Hermitian), to which the metrics apply
MUSIC; or a vector of DoAs in degrees, which gets the DoA metrics alone.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rbench.arguments import as_count
from rbench.errors import InputError
from rbench.suites.coprime import checks, combining, structure, theory
from rbench.suites.coprime.geometry import coarray, coprime_positions
from rbench.suites.coprime.prior import Prior
from rbench.suites.coprime.signals import covariance, draw_wishart, square_root

PriorSetting = Prior | Mapping[str, Any] | Sequence[Any]


class Observation(NamedTuple):
    """What the receiver knows. As in the thesis, that includes the powers and the prior.

    Parameters
    ----------
    covariance : ndarray, shape (L, L)
        The sample covariance.
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.
    snapshots : int
        Q, the number of snapshots.
    sources : int
        K, the number of sources. It must be less than D.
    powers : tuple of float
        The sources' powers.
    noise_power : float
        The noise's power at each sensor.
    prior : Prior
        The distribution of the directions.

    References
    ----------
    Chachlakis 2021, Section 4.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> data.covariance.shape, data.sources, data.powers
    ((6, 6), 2, (10.0, 10.0))
    """

    covariance: np.ndarray
    positions: np.ndarray
    snapshots: int
    sources: int
    powers: tuple[float, ...]
    noise_power: float
    prior: Prior


class Scene(NamedTuple):
    """The truth.

    Parameters
    ----------
    doas : ndarray, shape (K,)
        The directions in degrees, sorted.
    Z : ndarray, shape (D, D)
        The coarray's true covariance.
    support : (float, float)
        The prior's range, in which MUSIC searches.

    References
    ----------
    Chachlakis 2021, Section 4.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> truth.doas, truth.Z.shape
    (array([-20.,  35.]), (8, 8))
    """

    doas: np.ndarray
    Z: np.ndarray
    support: tuple[float, float]


class _Model(NamedTuple):
    positions: np.ndarray
    doas: np.ndarray | None
    powers: tuple[float, ...]
    prior: Prior
    fixed: tuple[np.ndarray, Scene] | None


def problem(
    rng: np.random.Generator,
    m: int = 2,
    n: int = 3,
    positions: Sequence[int] | None = None,
    doas: Sequence[float] | None = None,
    sources: int | None = None,
    prior: PriorSetting = (-90, 90),
    snr_db: float = 10,
    snapshots: int = 100,
) -> tuple[Observation, Scene]:
    """Observe sources of equal power in noise of power 1, with the (m, n) coprime array or at `positions`.

    The sources are at `doas`, or the first `sources` of them; with no `doas`, they are drawn from the prior.
    That is a `Prior`, its fields as a mapping, or [low, high].

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    m : int
        The smaller number of the coprime pair.
    n : int
        The larger.
    positions : sequence of int, optional
        Another array, in place of the coprime one.
    doas : sequence of float, optional
        Fixed directions, in degrees.
    sources : int, optional
        The number of sources.
    prior : Prior, mapping or (float, float)
        The distribution of the directions.
    snr_db : float
        Each source's power.
    snapshots : int
        Q, the number of snapshots.

    Returns
    -------
    data : Observation
        What a method is given.
    truth : Scene
        The directions and the true Z.

    References
    ----------
    Chachlakis 2021, Section 4.2.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> data.positions
    array([0, 2, 3, 4, 6, 9])
    """
    model = _model(m, n, positions, doas, sources, prior, snr_db)
    root, scene = model.fixed or _scene(model, model.prior.draw(rng, len(model.powers)))
    R = draw_wishart(rng, root, as_count(snapshots, "snapshots"))
    return Observation(
        R, model.positions, snapshots, len(model.powers), model.powers, 1.0, model.prior
    ), scene


def selection(data: Observation) -> np.ndarray:
    """Selection combining.

    Parameters
    ----------
    data : Observation
        What `problem` draws.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, equation 4.13.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> np.allclose(selection(data), truth.Z, atol=1.5)
    True
    """
    return combining.selection(data.covariance, data.positions)


def averaging(data: Observation) -> np.ndarray:
    """Averaging combining.

    Parameters
    ----------
    data : Observation
        What `problem` draws.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, equation 4.16.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> np.allclose(averaging(data), truth.Z, atol=1.5)
    True
    """
    return combining.averaging(data.covariance, data.positions)


def mmse(data: Observation) -> np.ndarray:
    """MMSE combining.

    Parameters
    ----------
    data : Observation
        What `problem` draws.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, equation 4.35.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> np.allclose(mmse(data), truth.Z, atol=1.5)
    True
    """
    return combining.mmse(
        data.covariance,
        data.positions,
        snapshots=data.snapshots,
        powers=data.powers,
        noise_power=data.noise_power,
        prior=data.prior,
    )


def psr(data: Observation) -> np.ndarray:
    """The principal square root of the spatially smoothed average.

    Parameters
    ----------
    data : Observation
        What `problem` draws.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, equation 4.17.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> np.allclose(psr(data), truth.Z, atol=1.5)
    True
    """
    return structure.psr(averaging(data))


def hpsdt(data: Observation, mu: float = 1.5) -> np.ndarray:
    """H-PSD-T of the average.

    Parameters
    ----------
    data : Observation
        What `problem` draws.
    mu : float
        The weight of the trace.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, Section 4.6.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> np.allclose(hpsdt(data), truth.Z, atol=1.5)
    True
    """
    return structure.hpsdt(averaging(data), mu)


def structured(data: Observation, tolerance: float = 1e-5) -> np.ndarray:
    """Algorithm 4.1 on the average.

    Parameters
    ----------
    data : Observation
        What `problem` draws.
    tolerance : float
        The relative change at which the iteration stops.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, Algorithm 4.1.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> np.allclose(structured(data), truth.Z, atol=1.5)
    True
    """
    return structure.structured(averaging(data), data.sources, tolerance=tolerance)


def structured_trace(data: Observation, iterations: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """The iterates of Algorithm 4.1 (I x D x D), and the squared norms after its three steps (I x 3).

    Parameters
    ----------
    data : Observation
        What `problem` draws.
    iterations : int
        I, the number of iterations.

    Returns
    -------
    iterates : ndarray, shape (I, D, D)
        Each iteration's estimate.
    norms : ndarray, shape (I, 3)
        The squared norms.

    References
    ----------
    Chachlakis 2021, Figure 4.13.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(0), doas=[-20, 35], snapshots=10_000)
    >>> [part.shape for part in structured_trace(data, iterations=4)]
    [(4, 8, 8), (4, 3)]
    """
    steps = structure.structured_steps(averaging(data), data.sources)
    iterates, norms = zip(*islice(steps, as_count(iterations, "iterations")), strict=True)
    return np.array(iterates), np.array(norms)


def closed_form(combiner: str, setting: Mapping[str, Any], snapshots: int, lags: bool = False) -> float:
    """A combiner's mean squared error. `setting` holds the problem's settings other than `snapshots`.

    Parameters
    ----------
    combiner : {"selection", "averaging", "mmse"}
        The estimate of Z.
    setting : mapping
        The arguments of `problem`, other than `rng` and `snapshots`.
    snapshots : int
        Q, the number of snapshots.
    lags : bool
        Whether to take the 2D - 1 autocorrelations in place of Z.

    Returns
    -------
    float
        What `expected_error` gives.

    References
    ----------
    Chachlakis 2021, Propositions 4.1 and 4.2.

    Examples
    --------
    >>> setting = {"m": 2, "n": 3, "positions": None, "sources": None, "prior": [-90, 90]}
    >>> setting |= {"doas": [-20, 35], "snr_db": 0}
    >>> closed_form("selection", setting, snapshots=100)
    5.76
    """
    model = _model(**setting)
    return theory.expected_error(
        combiner,
        model.positions,
        snapshots=snapshots,
        powers=model.powers,
        doas=model.doas,
        prior=model.prior,
        lags=lags,
    )


def least_rmse(setting: Mapping[str, Any], snapshots: int) -> float:
    """The Cramer-Rao bound on the scale of the RMSE, in degrees. `setting` is as for `closed_form`.

    Parameters
    ----------
    setting : mapping
        The arguments of `problem`, other than `rng` and `snapshots`.
    snapshots : int
        Q, the number of snapshots.

    Returns
    -------
    float
        The root of the mean of the bound's diagonal.

    References
    ----------
    Chachlakis 2021, equation 4.45.

    Examples
    --------
    >>> setting = {"m": 2, "n": 3, "positions": None, "sources": None, "prior": [-90, 90]}
    >>> setting |= {"doas": [-20, 35], "snr_db": 0}
    >>> round(least_rmse(setting, snapshots=100), 3)
    0.231
    """
    model = _model(**setting)
    if model.doas is None:
        raise InputError("The Cramer-Rao bound needs fixed doas.")
    bound = theory.cramer_rao(model.positions, model.doas, snapshots=snapshots, powers=model.powers)
    return math.sqrt(bound.diagonal().mean())


def _model(
    m: int,
    n: int,
    positions: Sequence[int] | None,
    doas: Sequence[float] | None,
    sources: int | None,
    prior: PriorSetting,
    snr_db: float,
) -> _Model:
    """Return the checked settings. They are the same in every realization, so the work is cached."""
    try:
        if not isinstance(prior, Prior):
            prior = Prior(**prior) if isinstance(prior, Mapping) else Prior(*prior)
    except TypeError:
        raise InputError(
            f"prior must be [low, high] or have low, high, mean and std, not {prior!r}."
        ) from None
    try:
        lists = tuple(None if values is None else tuple(values) for values in (positions, doas))
    except TypeError:
        raise InputError(f"positions and doas must be lists, not {positions!r} and {doas!r}.") from None
    return _cached_model(m, n, lists[0], lists[1], sources, prior, snr_db)


@lru_cache(256)
def _cached_model(
    m: int,
    n: int,
    positions: tuple[int, ...] | None,
    doas: tuple[float, ...] | None,
    sources: int | None,
    prior: Prior,
    snr_db: float,
) -> _Model:
    array = coarray(coprime_positions(m, n) if positions is None else positions)
    if sources is None:
        if doas is None:
            raise InputError("Give doas, or the number of sources to draw from the prior.")
        sources = len(doas)
    checks.source_count(sources, len(array.counts))
    powers = (10 ** (checks.vector(snr_db, "snr_db", -300, 300).item() / 10),) * sources
    model = _Model(_frozen(array.positions), None, powers, prior, None)
    if doas is None:
        return model
    if sources > len(doas):
        raise InputError(f"There are {sources} sources but only {len(doas)} doas.")
    angles = np.sort(
        checks.vector(doas[:sources], "doas, which MUSIC seeks within the prior,", prior.low, prior.high)
    )
    return model._replace(doas=angles, fixed=_scene(model, angles))


def _scene(model: _Model, doas: np.ndarray) -> tuple[np.ndarray, Scene]:
    """Return a square root of the true R, and the truth."""
    R = covariance(model.positions, doas, model.powers[0])
    truth = Scene(
        _frozen(doas), _frozen(combining.selection(R, model.positions)), (model.prior.low, model.prior.high)
    )
    return square_root(R), truth


def _frozen(array: np.ndarray) -> np.ndarray:
    """Return a read-only copy, which realizations can share."""
    array = array.copy()
    array.flags.writeable = False
    return array
