"""Check a study as a whole, and bind each of its functions to the grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.calls import Call, bind_call, check_complete, resolve_constant, split_target
from rbench.study.grid import Grid, build_grid, unique_labels
from rbench.study.model import Aggregate, Example, Method, Metric, Reference, Study
from rbench.study.targets import with_functions
from rbench.study.vectorized import MAX_BLOCK, vectorized_places

MAX_REALIZATIONS = 100_000_000


@dataclass(frozen=True)
class Output:
    """A metric, an example or an aggregate function: a call whose values may have axes of their own."""

    call: Call
    coords: dict[str, Any]  # for each own axis, its labels or {"start": ..., "step": ...}
    finite: bool = False
    count: int | None = None  # how many realizations an example keeps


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
    outputs, aggregates = {}, {}
    for name, metric in metrics.items():
        where = f"metrics.{name}"
        _check_metric(where, metric)
        scorer = call(where, metric, "estimate", "truth", offered=("rng", "data"))
        outputs[name] = Output(scorer, _own_coords(where, metric, grid, problem), finite=metric.finite)
        if not isinstance(metric.aggregate, str):
            where += ".aggregate"
            reducer = (
                metric.aggregate if isinstance(metric.aggregate, Aggregate) else Aggregate(metric.aggregate)
            )
            aggregates[name] = Output(
                call(where, reducer, "values"), _own_coords(where, reducer, grid, problem)
            )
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

    baseline = checks.one_of(
        "baseline", next(iter(methods)) if study.baseline is None else study.baseline, methods
    )
    seed = checks.whole_number("seed", study.seed, 0)
    bound = BoundStudy(
        study,
        grid,
        problem,
        methods,
        metrics,
        outputs,
        aggregates,
        references,
        baseline,
        _realizations(study),
        seed,
        vectorized,
        checks.whole_number("block", study.block, 1, MAX_BLOCK),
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
        (checks.label if kind is Method else checks.variable_name)(section[:-1], name)
    return {name: entry if isinstance(entry, kind) else kind(entry) for name, entry in entries.items()}


def _realizations(study: Study) -> int:
    if study.realizations != "paper":
        return checks.whole_number("realizations", study.realizations, 1, MAX_REALIZATIONS)
    if study.paper_realizations is None:
        raise InputError("realizations=paper needs `paper_realizations` in the study. Give a number instead.")
    return checks.whole_number("paper_realizations", study.paper_realizations, 1, MAX_REALIZATIONS)


def _check_metric(where: str, metric: Metric) -> None:
    if isinstance(metric.aggregate, str):
        checks.one_of(f"{where}.aggregate", metric.aggregate, ("mean", "rms", "median"))
    checks.one_of(f"{where}.better", metric.better, ("lower", "higher", "none"))
    checks.one_of(f"{where}.pad", metric.pad, ("nan", "last"))
    checks.flag(f"{where}.finite", metric.finite)
    checks.flag(f"{where}.timing", metric.timing)
    ends = checks.listed(metric.range)
    if (
        len(ends) != 2
        or not all(isinstance(end, Real | None) for end in ends)
        or (None not in ends and ends[0] >= ends[1])
    ):
        raise InputError(
            f"{where}.range must be [low, high], either of which may be null, not {metric.range!r}."
        )


def _own_coords(where: str, part: Metric | Example | Aggregate, grid: Grid, problem: Call) -> dict[str, Any]:
    given = resolve_constant(f"{where}.coords", checks.mapping(f"{where}.coords", part.coords), grid, problem)
    dims = unique_labels(f"{where}.dims", checks.listed(part.dims) or list(given))
    checks.known_keys(f"{where}.dims", given, [str(dim) for dim in dims])
    coords: dict[str, Any] = {}
    for dim in map(str, dims):
        checks.axis_name(dim)
        labels = given.get(dim, {})
        if isinstance(labels, dict):
            checks.known_keys(f"{where}.coords.{dim}", labels, ("start", "step"))
            coords[dim] = {"start": 0, "step": 1, **labels}
            if (
                not all(isinstance(number, Real) for number in coords[dim].values())
                or not coords[dim]["step"]
            ):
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
