"""The parts of a study, as users write them in Python. A study file has the same keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Any, Literal, Protocol, Required, TypedDict

type Function = Callable[..., Any]
type Target = Function | str | PathLike[str]  # a path names a function in a MATLAB or R file
AggregateName = Literal["mean", "rms", "median", "sd", "rate", "empirical_se", "se_error"]
Direction = Literal["lower", "higher", "none"]
Padding = Literal["nan", "last"]


class Estimator(Protocol):
    """A model in scikit-learn's manner."""

    def fit(self, features: Any, targets: Any, /) -> Any: ...

    def predict(self, features: Any, /) -> Any: ...


class Near(TypedDict):
    """The best value of a metric: a number, or the name of the metric's setting that holds it."""

    near: float | str


class Side(TypedDict, total=False):
    """A claim's target that is its subject with another method, metric or grid point."""

    method: str
    metric: str
    where: Mapping[str, Any]


type Targets = float | str | Side | Sequence[float | str | Side]


class Claim(TypedDict, total=False):
    """A statement that the report tests: its text, a subject, and one relation such as `below`."""

    text: Required[str]
    method: str | Sequence[str]
    metric: str
    where: Mapping[str, Any]
    minus: str
    below: Targets
    above: Targets
    at_most: Targets
    at_least: Targets
    about: Targets
    between: Sequence[float | None]
    matches: Targets
    falls: str
    rises: str
    by: float | Sequence[float | None]
    factor: float | Sequence[float | None]
    tolerance: float | str
    over: Literal["all", "any", "mean"]
    given: Mapping[str, Any]
    untested: str


@dataclass(frozen=True)
class Axis:
    """The long form of a grid axis. A plain list of values is enough for most.

    Parameters
    ----------
    values
        A list, or a mapping from a label to its value.
    to
        The parameters that the axis sets, such as ``"methods.mine.rank"``. By default it sets every parameter
        of its own name that has no value.
    zip
        Further settings that move with the axis, each with one value for each of `values`.

    Examples
    --------
    >>> Axis([10, 100], zip={"outliers": [1, 10]}).zip["outliers"]
    [1, 10]
    """

    values: Sequence[Any] | Mapping[Any, Any]
    _: KW_ONLY
    to: Sequence[str] | None = None
    zip: Mapping[str, Sequence[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    """One of the competitors. A plain function is enough for most.

    Parameters
    ----------
    function
        ``function(data, **settings)`` returns an estimate. It also gets ``rng`` if it has that parameter.
        A class or object with ``fit`` and ``predict`` is a method too, and so is a function in a MATLAB or R file,
        such as ``"lrut.m"`` or ``"tests.R:welch"``.
    settings
        Its keyword arguments.
    oracle
        Whether it also gets ``truth``. Reports label such a method.

    Examples
    --------
    >>> import numpy as np
    >>> Method(np.quantile, settings={"q": 0.5}).oracle
    False
    """

    function: Target | Estimator
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    oracle: bool = False


@dataclass(frozen=True)
class Aggregate:
    """A function that reduces all of a method's values at one grid point. Its interval is bootstrapped.

    Parameters
    ----------
    function
        ``function(values, **settings)`` takes an array of shape (realizations, *the metric's dims*), and
        returns a number or an array over `dims`.
    settings
        Its keyword arguments.
    dims, coords
        The names and labels of the axes of its result, as for a `Metric`.

    Examples
    --------
    >>> import numpy as np
    >>> tail = Aggregate(np.quantile, settings={"q": [0.9, 0.99]}, coords={"level": [0.9, 0.99]})
    >>> worst_errors = Metric(lambda estimate, truth: abs(estimate - truth), aggregate=tail)
    """

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    dims: Sequence[str] = ()
    coords: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Metric:
    """How an estimate is scored, and how the scores of all realizations are summed up.

    Parameters
    ----------
    function
        ``function(estimate, truth, **settings)`` returns a number, an array over `dims`, or None if it does not
        apply to the method. It also gets ``data`` and ``rng`` if it has those parameters.
    settings
        Its keyword arguments.
    dims
        The names of the axes of an array value.
    coords
        For each of `dims`, a list of labels or ``{"start": 1, "step": 1}``. The default is 0, 1, 2, ...
    aggregate
        ``"mean"``, ``"rms"``, ``"median"``, ``"sd"``, ``"rate"`` or a function of all values. For a rate,
        `function` returns the pair (events, trials), and the value is the ratio of their totals.
        ``"empirical_se"`` and ``"se_error"`` serve the measures of those names in `rbench.measures`.
    better
        ``"lower"``, ``"higher"``, ``"none"``, or ``{"near": 0.05}`` if the best value is closest to a target.
    range
        The lowest and highest possible value, either of which may be None. Intervals stay inside them.
    pad
        With ``"last"``, a trace that is shorter than others holds its last value.
    finite
        Whether NaN and infinity are failures. If False they are stored, and NaN is a missing result.
    timing
        Whether the value is a measured time, which differs from run to run.

    Examples
    --------
    >>> size = Metric(lambda pvalue, truth: pvalue <= 0.05, better={"near": 0.05}, range=(0, 1))
    >>> ber = Metric(lambda bits, sent: ((bits != sent).sum(), sent.size), aggregate="rate")
    """

    function: Target
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    dims: Sequence[str] = ()
    coords: Mapping[str, Any] = field(default_factory=dict)
    aggregate: AggregateName | Aggregate | Function = "mean"
    better: Direction | Near = "lower"
    range: Sequence[float | None] = (None, None)
    pad: Padding = "nan"
    finite: bool = True
    timing: bool = False


@dataclass(frozen=True)
class Example:
    """Arrays that are kept for pictures, from the first few realizations.

    Parameters
    ----------
    function
        It is called like a metric's, and returns an array over `dims`.
    settings, dims, coords
        As for a `Metric`.
    count
        How many realizations to keep.

    Examples
    --------
    >>> Example(lambda estimate, truth: estimate, dims=["row", "column"]).count
    1
    """

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    dims: Sequence[str] = ()
    coords: Mapping[str, Any] = field(default_factory=dict)
    count: int = 1


@dataclass(frozen=True)
class Reference:
    """A theory curve, which figures draw and claims can be tested against.

    Parameters
    ----------
    function
        ``function(**settings)`` gets the grid axes that it names, and returns a number or an array over the
        metric's own axes.
    settings
        Its keyword arguments.
    metric
        The metric that it is a curve for. The default is the primary one.

    Examples
    --------
    >>> Reference(lambda n: n**-0.5, metric="rmse").function(100)
    0.1
    """

    function: Function
    _: KW_ONLY
    settings: Mapping[str, Any] = field(default_factory=dict)
    metric: str | None = None


@dataclass(frozen=True)
class Study:
    """A problem, the methods that compete on it, the metrics that score them, and a grid of settings.

    Give a function its settings with `functools.partial`.

    Parameters
    ----------
    problem
        ``problem(rng, **settings)`` draws one realization and returns the pair (data, truth).
    methods, metrics
        Functions, or `Method` and `Metric` records, by name. The first metric is the primary one.
    grid
        The values of each axis. An axis sets the parameters of its name.
    references, examples
        Theory curves and arrays for pictures, by name.
    baseline
        The method that the others are compared with. The default is the first.
    realizations
        How many times the problem is drawn at each grid point. ``"paper"`` means `paper_realizations`.
    paper_realizations
        The count that the study's source used.
    seed
        Every random number follows from it.
    test_share
        If the realizations are random splits of one data set, the share of it that each holds out. Comparisons
        are then widened as in Nadeau and Bengio (2003). `rbench.splits.holdout` sets it.
    vectorized
        True, or the names of those functions that take a block of realizations along the first axis.
    block
        How many realizations such a block has.
    tune
        The axes on which each method gets its best value, chosen on realizations that are never scored.
    name, description, source, notes
        Text for the report.
    labels, style, figures, tables
        What the report shows, and how.
    claims
        Statements that the report tests.

    Examples
    --------
    >>> import numpy as np
    >>> study = Study(
    ...     lambda rng, n: (rng.standard_t(3, n), 0.0),
    ...     methods={"mean": np.mean, "median": np.median},
    ...     metrics={"rmse": Metric(lambda estimate, truth: estimate - truth, aggregate="rms")},
    ...     grid={"n": [10, 100]},
    ... )
    """

    problem: Target
    _: KW_ONLY
    methods: Mapping[str, Method | Target | Estimator]
    metrics: Mapping[str, Metric | Target]
    grid: Mapping[str, Axis | Sequence[Any] | Mapping[Any, Any]] = field(default_factory=dict)
    references: Mapping[str, Reference | Function] = field(default_factory=dict)
    examples: Mapping[str, Example | Function] = field(default_factory=dict)
    baseline: str | None = None
    realizations: int | Literal["paper"] = 100
    paper_realizations: int | None = None
    seed: int = 0
    test_share: float | None = None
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
    claims: Sequence[Claim] = ()
