"""The parts of a study, as users write them. `docs/studies.md` explains each field."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

Function = Callable[..., Any]


@dataclass(frozen=True)
class Axis:
    """A grid axis. `values` is a list, or a mapping from label to value."""

    values: Sequence[Any] | Mapping[Any, Any]
    _: KW_ONLY
    to: Sequence[str] | None = None
    zip: Mapping[str, Sequence[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    """`function(data, **settings)` returns an estimate. An oracle also gets `truth=`."""

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    oracle: bool = False


@dataclass(frozen=True)
class Aggregate:
    """`function(values, **settings)` reduces all realizations' values of one method at one grid point."""

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    dims: Sequence[str] = ()
    coords: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Metric:
    """`function(estimate, truth, **settings)` returns a number, an array over `dims`, or None."""

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    dims: Sequence[str] = ()
    coords: Mapping[str, Any] = field(default_factory=dict)
    aggregate: str | Aggregate | Function = "mean"
    better: str = "lower"
    range: Sequence[float | None] = (None, None)
    pad: str = "nan"
    finite: bool = True
    timing: bool = False


@dataclass(frozen=True)
class Example:
    """Called like a metric, for the first `count` realizations only. Its arrays are kept for pictures."""

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    dims: Sequence[str] = ()
    coords: Mapping[str, Any] = field(default_factory=dict)
    count: int = 1


@dataclass(frozen=True)
class Reference:
    """`function(**settings)` is a theory curve for `metric`, by default the primary one."""

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    metric: str | None = None


@dataclass(frozen=True)
class Study:
    """A problem, methods, metrics and a grid. Give a function its settings with `functools.partial`.

    >>> import numpy as np
    >>> study = Study(
    ...     lambda rng, n: (rng.standard_t(3, n), 0.0),
    ...     methods={"mean": np.mean, "median": np.median},
    ...     metrics={"rmse": Metric(lambda estimate, truth: estimate - truth, aggregate="rms")},
    ...     grid={"n": [10, 100]},
    ... )
    """

    problem: Function
    _: KW_ONLY
    methods: Mapping[str, Method | Function]
    metrics: Mapping[str, Metric | Function]
    grid: Mapping[str, Axis | Sequence[Any] | Mapping[Any, Any]] = field(default_factory=dict)
    references: Mapping[str, Reference | Function] = field(default_factory=dict)
    examples: Mapping[str, Example | Function] = field(default_factory=dict)
    baseline: str | None = None
    realizations: int | str = 100
    paper_realizations: int | None = None
    seed: int = 0
    vectorized: bool | Sequence[str] = False
    block: int = 1000
    tune: Sequence[str] | Mapping[str, Any] = ()
    name: str = "study"
    description: str = ""
    source: str = ""
    notes: Sequence[str] = ()
    labels: Mapping[str, str | Mapping[str, str]] = field(default_factory=dict)
    style: Mapping[str, Any] = field(default_factory=dict)
    figures: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Any] = field(default_factory=dict)
    claims: Sequence[Any] = ()
