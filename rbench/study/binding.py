"""Check a study as a whole, and bind each of its functions to the grid."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, get_args

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.calls import Call, bind_call, check_complete, resolve_constant, split_target
from rbench.study.grid import Grid, Label, build_grid, unique_labels
from rbench.study.model import (
    Aggregate,
    AggregateName,
    Direction,
    Example,
    Method,
    Metric,
    Padding,
    Reference,
    Study,
)
from rbench.study.targets import with_functions
from rbench.study.vectorized import MAX_BLOCK, vectorized_places

MAX_REALIZATIONS = 100_000_000
PARTS = {"rate": ("events", "trials"), "se_error": ("estimate", "se")}  # aggregates of a pair of numbers

type Coords = dict[str, list[Label] | dict[str, float]]  # for each own axis, its labels or its start and step


@dataclass(frozen=True)
class Output:
    """A metric, an example or an aggregate function: a call whose values may have axes of their own."""

    call: Call
    coords: Coords
    finite: bool = False
    count: int | None = None  # how many realizations an example keeps
    parts: tuple[str, ...] = ()  # the call returns a tuple of these, which is stored along the first own axis

    @property
    def value_coords(self) -> Coords:
        """The own axes of each part, and of the aggregate."""
        return dict(list(self.coords.items())[1:]) if self.parts else dict(self.coords)


@dataclass(frozen=True)
class BoundStudy:
    study: Study
    grid: Grid
    problem: Call
    methods: dict[str, Call]
    metrics: dict[str, Metric]
    outputs: dict[str, Output]  # the metrics, then the examples
    aggregates: dict[str, Output]  # by metric
    references: dict[str, tuple[Call, str]]  # with the metric that each is a curve for
    baseline: str
    realizations: int
    seed: int
    vectorized: frozenset[str]  # the places, such as "methods.mine", whose functions take a block
    block: int
    targets: dict[str, float | str]  # by metric with `near`: its best value, or the axis that gives it
    test_share: float | None

    def calls(self) -> Iterator[Call]:
        yield self.problem
        yield from self.methods.values()
        yield from (output.call for output in (*self.outputs.values(), *self.aggregates.values()))
        yield from (call for call, _ in self.references.values())

    def method_axes(self, name: str) -> set[str]:
        """The axes along which a method's estimate can change."""
        return self.problem.axes | self.methods[name].axes

    def cell_axes(self, name: str) -> set[str]:
        """The axes along which a method's scores can change. Along the others they are copies."""
        return self.method_axes(name).union(*(output.call.axes for output in self.outputs.values()))

    def bindings(self) -> dict[str, list[str]]:
        """The parameters that each column of the grid sets."""
        targets: dict[str, list[str]] = {
            column: [] for axis in self.grid.axes.values() for column in axis.columns
        }
        for call in self.calls():
            for parameter, sources in call.columns.items():
                for column in {source.column for source in sources}:
                    targets[column].append(f"{call.where}.{parameter}")
        return targets


def bind(study: Study) -> BoundStudy:
    """Return the study ready to run, or raise InputError."""
    if not isinstance(study, Study):
        raise InputError(f"expected an rbench.Study, not {type(study).__name__}.")
    study = with_functions(study)
    grid = build_grid(study.grid)
    vectorized = vectorized_places(study)
    block = ("block",) if "problem" in vectorized else ()
    problem = bind_call("problem", study.problem, {}, grid, problem=None, positional=("rng",), required=block)

    def call(where: str, part: Any, *positional: str, **keywords: tuple[str, ...]) -> Call:
        return bind_call(
            where, part.function, part.settings, grid, problem=problem, positional=positional, **keywords
        )

    methods = {}
    for name, method in _parts("methods", study.methods, Method, needed=True).items():
        truth = ("truth",) if checks.flag(f"methods.{name}.oracle", method.oracle) else ()
        methods[name] = call(f"methods.{name}", method, "data", offered=("rng",), required=truth)

    metrics = _parts("metrics", study.metrics, Metric, needed=True)
    outputs, aggregates, targets = {}, {}, {}
    for name, metric in metrics.items():
        where = f"metrics.{name}"
        _check_metric(where, metric)
        scorer = call(where, metric, "estimate", "truth", offered=("rng", "data"))
        parts = PARTS.get(metric.aggregate, ()) if isinstance(metric.aggregate, str) else ()
        coords: Coords = {f"{name}_part": list(parts)} if parts else {}
        coords |= _own_coords(where, metric, grid, problem)
        outputs[name] = Output(scorer, coords, finite=metric.finite, parts=parts)
        if isinstance(metric.better, Mapping):
            targets[name] = _target(f"{where}.better", metric.better, scorer, grid)
        if not isinstance(metric.aggregate, str):
            where, given = f"{where}.aggregate", metric.aggregate
            aggregate = given if isinstance(given, Aggregate) else Aggregate(given)
            reducer = call(where, aggregate, "values")
            aggregates[name] = Output(reducer, _own_coords(where, aggregate, grid, problem))
    examples = _parts("examples", study.examples, Example)
    for name, example in examples.items():
        where = f"examples.{name}"
        scorer = call(where, example, "estimate", "truth", offered=("rng", "data"))
        count = checks.whole_number(f"{where}.count", example.count, 1)
        outputs[name] = Output(scorer, _own_coords(where, example, grid, problem), count=count)
    references = {}
    for name, reference in _parts("references", study.references, Reference).items():
        shown = checks.one_of(f"references.{name}.metric", reference.metric or next(iter(metrics)), metrics)
        references[name] = call(f"references.{name}", reference), shown

    baseline = next(iter(methods)) if study.baseline is None else study.baseline
    bound = BoundStudy(
        study=study,
        grid=grid,
        problem=problem,
        methods=methods,
        metrics=metrics,
        outputs=outputs,
        aggregates=aggregates,
        references=references,
        baseline=checks.one_of("baseline", baseline, methods),
        realizations=_realizations(study),
        seed=checks.whole_number("seed", study.seed, 0),
        vectorized=vectorized,
        block=checks.whole_number("block", study.block, 1, MAX_BLOCK),
        targets=targets,
        test_share=_test_share(study, problem, grid),
    )
    _check_axes_are_taken(bound)
    for each in bound.calls():
        check_complete(each)
    _check_names(bound, [*metrics, *examples, *references])
    return bound


def _parts[Part: (Method, Metric, Example, Reference)](
    section: str, entries: Any, kind: type[Part], *, needed: bool = False
) -> dict[str, Part]:
    entries = checks.mapping(section, entries)
    if needed and not entries:
        raise InputError(f"the study has no {section}. Add at least one.")
    for name in entries:
        check_name = checks.label if kind is Method else checks.variable_name
        check_name(section.removesuffix("s"), name)
    return {name: entry if isinstance(entry, kind) else kind(entry) for name, entry in entries.items()}


def _realizations(study: Study) -> int:
    if study.realizations != "paper":
        return checks.whole_number("realizations", study.realizations, 1, MAX_REALIZATIONS)
    if study.paper_realizations is None:
        raise InputError("realizations=paper needs `paper_realizations` in the study. Give a number instead.")
    return checks.whole_number("paper_realizations", study.paper_realizations, 1, MAX_REALIZATIONS)


def _check_metric(where: str, metric: Metric) -> None:
    if isinstance(metric.aggregate, str):
        checks.one_of(f"{where}.aggregate", metric.aggregate, get_args(AggregateName))
    if not isinstance(metric.better, Mapping):
        checks.one_of(f"{where}.better", metric.better, (*get_args(Direction), "{near: TARGET}"))
    checks.one_of(f"{where}.pad", metric.pad, get_args(Padding))
    checks.flag(f"{where}.finite", metric.finite)
    checks.flag(f"{where}.timing", metric.timing)
    ends = checks.listed(metric.range)
    is_pair = len(ends) == 2 and all(isinstance(end, Real | None) for end in ends)
    if not is_pair or (None not in ends and ends[0] >= ends[1]):
        raise InputError(
            f"{where}.range must be [low, high], either of which may be null, not {metric.range!r}."
        )


def _values_of(setting: str, call: Call, grid: Grid) -> list[tuple[dict[str, int], Any]]:
    """Return the value of a function's setting at each of the grid points that the function tells apart."""
    axes = sorted(call.axes)
    points = (
        dict.fromkeys(grid.axes, 0) | dict(zip(axes, indices, strict=True))
        for indices in itertools.product(*(range(grid.sizes[axis]) for axis in axes))
    )
    return [(point, (call.defaults | call.settings_at(grid, point)).get(setting)) for point in points]


def _target(where: str, better: Mapping[str, Any], call: Call, grid: Grid) -> float | str:
    checks.known_keys(where, better, ["near"])
    near = better.get("near")
    found: list[tuple[dict[str, int], Any]] = [({}, near)]
    if isinstance(near, str):
        found = _values_of(near, call, grid)
    if not all(isinstance(value, Real) and math.isfinite(value) for _, value in found):
        raise InputError(
            f"{where}.near must be a number, or name a numeric setting of the metric, not {near!r}."
        )
    if len({value for _, value in found}) == 1:
        return float(found[0][1])
    for axis in sorted(call.axes):
        if all(grid.labels[axis][point[axis]] == value for point, value in found):
            return axis
    raise InputError(
        f"{where}.near is {near!r}, which varies. Make it a grid axis of its own, with plain numbers."
    )


def _test_share(study: Study, problem: Call, grid: Grid) -> float | None:
    """A problem that splits one data set names the setting that holds its share. Of several, the largest is safe."""
    setting = getattr(problem.function, "test_share_setting", None)
    shares = [value for _, value in _values_of(setting, problem, grid)] if setting else []
    for share in shares:
        checks.positive_or_none(f"problem.{setting}", share, below=1)
    if checks.positive_or_none("test_share", study.test_share, below=1) and set(shares) - {study.test_share}:
        raise InputError(
            f"test_share is {study.test_share}, but problem.{setting} is {shares[0]}. Give it to the problem only."
        )
    return max(shares, default=study.test_share)


def _own_coords(where: str, part: Metric | Example | Aggregate, grid: Grid, problem: Call) -> Coords:
    given = resolve_constant(f"{where}.coords", checks.mapping(f"{where}.coords", part.coords), grid, problem)
    dims = unique_labels(f"{where}.dims", checks.listed(part.dims) or list(given))
    checks.known_keys(f"{where}.dims", given, [str(dim) for dim in dims])
    coords: Coords = {}
    for dim in map(str, dims):
        checks.axis_name(dim)
        labels = given.get(dim, {})
        if isinstance(labels, dict):
            checks.known_keys(f"{where}.coords.{dim}", labels, ("start", "step"))
            coords[dim] = steps = {"start": 0, "step": 1, **labels}
            if not all(isinstance(number, Real) for number in steps.values()) or not steps["step"]:
                raise InputError(f"{where}.coords.{dim} needs numbers for start and step, not {labels!r}.")
        else:
            coords[dim] = unique_labels(f"{where}.coords.{dim}", checks.listed(labels))
    return coords


def _check_axes_are_taken(bound: BoundStudy) -> None:
    bindings = bound.bindings()
    owners = [call.where for call in bound.calls()]
    parameters = [name for call in bound.calls() for name in call.parameters]
    for name, axis in bound.grid.axes.items():
        for target in axis.to or ():
            if (owner := split_target(target)[0]) not in owners:
                raise InputError(
                    f"grid.{name}.to names {target!r}, but the study has no {owner!r}. A target looks like "
                    f"problem.{name} or methods.NAME.{name}.{did_you_mean(owner, owners)}"
                )
        # The leading column of a zipped axis may be nothing but labels.
        for column in list(axis.columns)[1:] or [name]:
            if bindings[column]:
                continue
            if fixed := [call.where for call in bound.calls() if column in call.settings]:
                raise InputError(
                    f"no function takes the grid axis {column!r}: {fixed[0]}.{column} has a value of its own. "
                    f"Remove that, or write the axis as {{values: [...], to: [{fixed[0]}.{column}]}}."
                )
            raise InputError(
                f"no function takes the grid axis {column!r}. The problem takes "
                f"{', '.join(bound.problem.parameters) or 'no settings'}.{did_you_mean(column, parameters)}"
            )


def _check_names(bound: BoundStudy, variables: list[str]) -> None:
    own: dict[str, tuple[str, Any]] = {}
    for output in (*bound.outputs.values(), *bound.aggregates.values()):
        for dim, labels in output.coords.items():
            first, first_labels = own.setdefault(dim, (output.call.where, labels))
            if labels != first_labels:
                raise InputError(
                    f"{first} and {output.call.where} label their axis {dim!r} differently. "
                    "Give them the same coords, or rename one axis."
                )
    names = [*bound.grid.axes, *own, *variables]
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"{name!r} names two of the study's axes, metrics, examples and references. Rename one."
            )
