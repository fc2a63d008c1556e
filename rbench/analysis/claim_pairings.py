"""Finds the rows that a claim compares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from rbench.analysis.claim_syntax import Condition, ParsedClaim, Side
from rbench.analysis.reader import Reader
from rbench.analysis.sample import Sample
from rbench.analysis.selection import NotInRun, is_number, plain, select
from rbench.analysis.stored import load
from rbench.errors import did_you_mean
from rbench.store.view import Status


@dataclass(frozen=True)
class Pairing:
    """A method's rows and, point by point, the rows or the numbers that they are held against."""

    method: str
    sample: Sample
    ids: xr.DataArray
    target: xr.DataArray  # the rows of the `rival`, or without one the numbers
    conditions: list[Condition]
    rival: Sample | None = None
    target_name: str = ""
    target_point: str = ""  # where it differs from the subject's
    steps: bool = False  # of a trend: all of them count, whatever `over` says
    minus: int | None = None  # the position of the method to subtract

    @property
    def sides(self) -> list[tuple[Sample, np.ndarray]]:
        """The rows of the subject and of any rival, then those to subtract from each."""
        sides = [(self.sample, self.ids.values.ravel())]
        sides += [(self.rival, self.target.values.ravel())] if self.rival else []
        if self.minus is None:
            return sides
        sizes = [sample.ids[0].size for sample, _ in sides]
        return sides + [
            (sample, ids % size + self.minus * size) for (sample, ids), size in zip(sides, sizes, strict=True)
        ]

    @property
    def lacks_results(self) -> bool:
        return any(sample.tally.missing[ids].any() for sample, ids in self.sides)

    @property
    def incomplete(self) -> bool:
        """Whether some point has no value, though the method applies there."""
        for sample, ids in self.sides:
            skipped = sample.cells.counts[..., Status.NOT_APPLICABLE].ravel()[ids // sample.width]
            if ((sample.successes(ids) == 0) & (sample.tally.count[ids] == 0) & (skipped == 0)).any():
                return True
        return False


def pairings_of(reader: Reader, claim: ParsedClaim) -> list[Pairing]:
    minus = None if claim.minus is None else _position(reader, claim.minus)
    return [replace(pairing, minus=minus) for pairing in _pairings(reader, claim)]


def _position(reader: Reader, method: str | None) -> int:
    if method is None or method not in reader.labels:
        raise NotInRun(f"This run has no method {method!r}." + did_you_mean(method, reader.labels))
    return reader.labels.index(method)


def _pairings(reader: Reader, claim: ParsedClaim) -> Iterator[Pairing]:
    metrics = [claim.metric, *(target.metric for target in claim.targets if isinstance(target, Side))]
    for name in metrics:
        if name not in reader.results or (
            reader.metric(name).aggregate == "function" and f"{name}_replicates" not in reader.results
        ):
            raise NotInRun(f"{name} has not been computed yet")
    samples = {name: reader.sample(name) for name in dict.fromkeys(metrics)}
    sample = samples[claim.metric]
    for axis in [*claim.where, *([claim.axis] if claim.axis else [])]:
        if axis not in sample.ids.dims:
            raise NotInRun(f"{claim.metric} has no axis {axis!r}." + did_you_mean(axis, sample.ids.dims))

    def rows(side: Side) -> xr.DataArray:
        ids = samples[side.metric].ids.isel(estimator=_position(reader, side.method), drop=True)
        return select(ids, side.where)

    named = [
        target.method for target in claim.targets if isinstance(target, Side) and target.where == claim.where
    ]
    for method in claim.methods or [label for label in reader.current if label not in (*named, claim.minus)]:
        subject = Side(claim.metric, method, claim.where)
        ids = rows(subject)
        if claim.axis:
            yield from _trend(claim, method, sample, ids)
            continue
        for target in claim.targets:
            if isinstance(target, float):
                yield Pairing(method, sample, ids, xr.full_like(ids, target, float), claim.conditions)
            elif isinstance(target, str):
                pair = _aligned(ids, select(_reference(reader, target), claim.where))
                yield Pairing(method, sample, *pair, claim.conditions, target_name=target)
            else:
                for side in _rivals(reader, claim, subject, target):
                    pair, described = _aligned(ids, rows(side)), _describe(side, subject)
                    yield Pairing(method, sample, *pair, claim.conditions, samples[side.metric], *described)


def _reference(reader: Reader, name: str) -> xr.DataArray:
    if name not in reader.results:
        raise NotInRun(f"{name} has not been computed yet")
    return reader.results[name].copy(data=load(reader.results[name]))


def _rivals(reader: Reader, claim: ParsedClaim, subject: Side, target: Side) -> list[Side]:
    """Give a target its method: by default the subject's, and for "others" each other one but the oracles."""
    methods: Sequence[str | None] = [target.method or subject.method]
    if target.method == "others" and "others" not in reader.labels:
        skipped = claim.methods or [str(subject.method)]
        methods = [
            one for one in reader.current if one not in skipped and not reader.info.methods[one].oracle
        ]
    return [side for method in methods if (side := replace(target, method=method)) != subject]


def _trend(claim: ParsedClaim, method: str, sample: Sample, ids: xr.DataArray) -> Iterator[Pairing]:
    """The last point has to be beyond the first, and no step may clearly go the other way."""
    axis = claim.axis
    if is_number(ids[axis].values.tolist()[0]):
        ids = ids.sortby(axis)
    if ids.sizes[axis] < 2:
        raise NotInRun(f"This run has one value of {axis}")
    start = f"{axis}={plain(ids[axis].values.tolist()[0])}"
    last, first = _aligned(ids.isel({axis: -1}), ids.isel({axis: 0}))
    yield Pairing(method, sample, last, first, claim.conditions, sample, target_point=start)
    later, earlier = _aligned(ids.isel({axis: slice(1, None)}), ids.isel({axis: slice(-1)}))
    not_back = [Condition(claim.conditions[0].side, presumed=True)]
    steps = Pairing(
        method, sample, later, earlier, not_back, sample, target_point=f"the {axis} before", steps=True
    )
    if claim.over != "mean":
        yield steps
        return
    for index in range(later.sizes[axis]):  # each has its own mean
        yield replace(steps, ids=later.isel({axis: index}), target=earlier.isel({axis: index}))


def _aligned(subject: xr.DataArray, target: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Pair the points by position along the axes that both have, and repeat them along the others."""
    target = target.reset_coords(drop=True)
    for dim in set(subject.dims) & set(target.dims):
        if target.sizes[dim] == 1:
            target = target.isel({dim: 0}, drop=True)
        elif target.sizes[dim] != subject.sizes[dim]:
            raise NotInRun(f"The subject and the target have different numbers of values of {dim}")
        else:
            target = target.assign_coords({dim: subject[dim].values})
    subject = subject.drop_vars(
        [dim for dim in target.dims if dim in subject.coords and dim not in subject.dims]
    )
    subject, target = xr.broadcast(subject, target)
    return subject, target.transpose(*subject.dims)


def _describe(side: Side, subject: Side) -> tuple[str, str]:
    """Return a target's name and point, as far as they differ from the subject's."""
    changed = [
        f"{axis}={plain(value)}" for axis, value in side.where.items() if subject.where.get(axis) != value
    ]
    other_method = side.method if side.method != subject.method else None
    other_metric = side.metric if side.metric != subject.metric else ""
    return other_method or other_metric, ", ".join(changed)
