"""The two studies that `tune` makes of one: the search for the best values, and the study that uses them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.study import checks
from rbench.study.binding import MAX_REALIZATIONS, BoundStudy, bind
from rbench.study.calls import Call, split_target
from rbench.study.grid import Grid, GridAxis
from rbench.study.interpolation import FromAxis, PerPoint
from rbench.study.model import Axis, Method, Study
from rbench.study.nested import map_leaves

# Not the study's own number: asking for more realizations must not change the choices.
DEFAULT_REALIZATIONS = 200


@dataclass(frozen=True)
class Search:
    """The grid axes of one tuned method, by their part in the tuning. Each is in the grid's order."""

    per: tuple[str, ...]  # a value is chosen at each point of these
    tuned: tuple[str, ...]
    pooled: tuple[str, ...]  # its score depends on these too, but one value serves all their points


@dataclass(frozen=True)
class Tuning:
    bound: BoundStudy  # as it was written, with the tuned axes in its grid
    axes: tuple[str, ...]
    realizations: int
    searches: dict[str, Search]  # by method

    @property
    def metric(self) -> str:
        return next(iter(self.bound.metrics))

    def shape(self, axes: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(self.bound.grid.sizes[axis] for axis in axes)

    def search_study(self) -> Study:
        """The tuned methods at every value, scored by the primary metric on realizations of their own."""
        bound, study = self.bound, self.bound.study
        calls = [bound.problem, *(bound.methods[name] for name in self.searches), *_scorers(bound)]
        places = {call.where for call in calls}
        columns = {source for call in calls for sources in call.columns.values() for source in sources}
        grid = {}
        for name, axis in study.grid.items():
            if taken := {source.column for source in columns if source.axis == name}:
                axis = axis if isinstance(axis, Axis) else Axis(axis)
                to = axis.to and [each for each in checks.listed(axis.to) if split_target(each)[0] in places]
                grid[name] = replace(axis, to=to, zip={k: x for k, x in axis.zip.items() if k in taken})
        return Study(
            study.problem,
            methods={name: study.methods[name] for name in self.searches},
            metrics={self.metric: study.metrics[self.metric]},
            grid=grid,
            realizations=self.realizations,
            seed=int.from_bytes(hashlib.sha256(f"tuning {bound.seed}".encode()).digest()[:6]),
            vectorized=sorted(bound.vectorized & places),
            block=study.block,
            name=f"{study.name} (tuning)",
        )

    def study_with(self, chosen: Mapping[str, np.ndarray]) -> Study:
        """The study without the tuned axes. A method that is not in `chosen` gets their first values.

        `chosen` has, at each point of a method's `per` axes, an index into the product of its tuned axes.
        """
        study = self.bound.study
        methods = {
            name: self._method(name, chosen.get(name)) if name in self.searches else method
            for name, method in study.methods.items()
        }
        grid = {name: axis for name, axis in study.grid.items() if name not in self.axes}
        return replace(study, methods=methods, grid=grid, tune=())

    def _method(self, name: str, chosen: np.ndarray | None) -> Method:
        search, call, grid = self.searches[name], self.bound.methods[name], self.bound.grid
        chosen = np.zeros(self.shape(search.per), int) if chosen is None else chosen

        def with_choice(leaf: Any) -> Any:
            if not isinstance(leaf, PerPoint) or not {x.axis for x in leaf.sources()} & set(search.tuned):
                return leaf
            tuned = Tuned(leaf, {axis: grid.axes[axis] for axis in search.tuned}, search.per, chosen)
            return tuned if tuned.sources() else tuned.at(grid, {})

        return Method(
            call.function, settings=map_leaves(with_choice, call.settings), oracle="truth" in call.supplied
        )


@dataclass(frozen=True, repr=False, eq=False)
class Tuned(PerPoint):
    """A setting that follows axes which are no longer in the grid, at the values chosen for each point."""

    setting: PerPoint
    axes: dict[str, GridAxis]
    per: tuple[str, ...]
    chosen: np.ndarray

    def sources(self) -> list[FromAxis]:
        others = [source for source in self.setting.sources() if source.axis not in self.axes]
        return others + [FromAxis(axis, axis) for axis in self.per]

    def at(self, grid: Grid, indices: Mapping[str, int]) -> Any:
        candidate = int(self.chosen[tuple(indices[axis] for axis in self.per)])
        return self.setting.at(Grid(grid.axes | self.axes), {**indices, **Grid(self.axes).indices(candidate)})

    def __repr__(self) -> str:
        return f"tuned {self.setting!r}"


def tuning_of(study: Study) -> Tuning | None:
    """Read the study's `tune`, or raise InputError. None if it tunes nothing."""
    if not getattr(study, "tune", None):
        return None
    bound = bind(study)
    keys = dict(study.tune) if isinstance(study.tune, Mapping) else {"axes": study.tune}
    checks.known_keys("tune", keys, ("axes", "realizations", "per"))
    axes = _axes("tune", keys.get("axes") or [], bound)
    if not axes:
        raise InputError("tune names no axes. Write tune: {axes: [NAME], ...}, with an axis of the grid.")
    for call in bound.calls():
        if not call.where.startswith("methods.") and (shared := [axis for axis in axes if axis in call.axes]):
            raise InputError(
                f"tune names {shared[0]!r}, which {call.where} takes. Only an axis that methods alone take can be "
                "tuned. Give the method's parameter an axis of its own."
            )
    name, primary = next(iter(bound.metrics.items()))
    if primary.better == "none":
        raise InputError(f"tune goes by the first metric, but {name} has `better: none`. Put another first.")
    per = tuple(bound.grid.axes) if keys.get("per") is None else _axes("tune.per", keys["per"], bound)
    if keys.get("per") is not None and (both := [axis for axis in per if axis in axes]):
        raise InputError(f"tune has {both[0]!r} both in `axes` and in `per`. Remove it from one.")
    searches = {}
    for name, call in bound.methods.items():
        if tuned := tuple(axis for axis in axes if axis in call.axes):
            scored = bound.method_axes(name).union(*(scorer.axes for scorer in _scorers(bound)))
            others = [axis for axis in bound.grid.axes if axis in scored and axis not in axes]
            pooled = tuple(axis for axis in others if axis not in per)
            searches[name] = Search(tuple(axis for axis in others if axis in per), tuned, pooled)
    count = keys.get("realizations", DEFAULT_REALIZATIONS)
    return Tuning(bound, axes, checks.whole_number("tune.realizations", count, 1, MAX_REALIZATIONS), searches)


def untuned(study: Study) -> Study:
    """The study in the shape that tuning gives it, for checks that come before anything is computed."""
    tuning = tuning_of(study)
    return tuning.study_with({}) if tuning else study


def _axes(where: str, names: Any, bound: BoundStudy) -> tuple[str, ...]:
    given = [str(name) for name in checks.listed(names)]
    for name in given:
        for axis in bound.grid.axes:
            if name != axis and name in bound.grid.axes[axis].columns:
                raise InputError(
                    f"{where} names {name!r}, which goes along with the axis {axis!r}. Name that."
                )
        checks.one_of(f"a name in `{where}`", name, bound.grid.axes)
    return tuple(axis for axis in bound.grid.axes if axis in given)


def _scorers(bound: BoundStudy) -> list[Call]:
    """The primary metric's call, and that of its aggregate function."""
    name = next(iter(bound.metrics))
    return [outputs[name].call for outputs in (bound.outputs, bound.aggregates) if name in outputs]
