"""One metric's results as rows of realizations, the form in which every statistic takes them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rbench.analysis import batches
from rbench.analysis.aggregates import from_replicates, influence_of
from rbench.analysis.batches import TemporaryArray, blocks
from rbench.analysis.influence import InfluenceFunction
from rbench.analysis.stored import CellStatus
from rbench.store.view import MetricInfo, Status, StudyInfo, is_failure

# read(ids, stop, size) yields arrays (*ids.shape, parts, realizations) in the spans of `batches.spans`.
type ReadRows = Callable[[np.ndarray, int, int], Iterator[np.ndarray]]

FEW = 5  # realizations
REPLICATES = 400  # of the bootstrap
SPREADS = ("sd", "empirical_se", "se_error")


@dataclass(frozen=True)
class RowCounts:
    """What each row of a Sample holds, by flat index. A rate's values are its realizations' own ratios."""

    count: np.ndarray
    missing: np.ndarray  # realizations that ran and gave no value, where the method applies at all
    failed: np.ndarray  # those of them that are failures
    events: np.ndarray  # values above 0
    zeros: np.ndarray
    ones: np.ndarray
    least: np.ndarray
    most: np.ndarray
    weight: np.ndarray  # the total of the second part, such as a rate's trials

    @staticmethod
    def empty(rows: int) -> RowCounts:
        count, missing, failed, events, zeros, ones = np.zeros((6, rows), int)
        least, most = np.full((2, rows), np.nan)
        return RowCounts(count, missing, failed, events, zeros, ones, least, most, np.zeros(rows))


@dataclass(frozen=True)
class Sample:
    """One metric's values, NaN where there is none.

    A row belongs to a method, a grid point and an index on the metric's own axes. For an aggregate that is a
    function, it holds the estimate and then its bootstrap replicates.
    """

    metric: MetricInfo
    info: StudyInfo
    ids: xr.DataArray  # the row of each (estimator, *grid axes, *own axes)
    own: list[str]  # the metric's own axes
    cells: CellStatus
    read: ReadRows
    groups: Sequence[np.ndarray]  # rows that are cheap to read together; they cover all
    piece_length: int  # the `size` at which such a group fits the processor's cache
    source: Sample | None = None  # the values behind a function's replicates, if any are missing

    @property
    def length(self) -> int:
        return self.cells.length

    @property
    def resampled(self) -> bool:
        """Whether the aggregate is a function, so that rows hold bootstrap replicates."""
        return self.metric.aggregate == "function"

    @property
    def streamed(self) -> bool:
        """Whether rows are too long to hold, and so are read from the store in pieces."""
        return self.length > batches.SINGLES and not self.resampled

    @cached_property
    def terms(self) -> int:
        """About how many terms a row's influence function has."""
        return REPLICATES if self.resampled else batches.batch_count(self.length)

    @cached_property
    def width(self) -> int:
        """The number of rows for each method and grid point."""
        return math.prod(self.ids.sizes[dim] for dim in self.own)

    @cached_property
    def _ran(self) -> np.ndarray:
        return self.cells.ran.ravel()

    def ran(self, ids: np.ndarray) -> np.ndarray:
        """How many of each row's cells have run."""
        return self._ran[ids // self.width]

    def successes(self, ids: np.ndarray) -> np.ndarray:
        return np.asarray(self.cells.successes.flat[ids // self.width])

    def extent(self, ids: np.ndarray) -> np.ndarray:
        """How many realizations each row has, up to the last that has run."""
        return self.cells.extent.ravel()[ids // self.width]

    def stop(self, ids: np.ndarray) -> int:
        """How many realizations to read for these rows."""
        return int(self.extent(ids).max(initial=1)) if self.streamed else self.length

    def values(self, ids: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the rows' values in pieces (*ids.shape, realizations). A rate gives events over trials."""
        return map(self.per_realization, self.read(ids, self.stop(ids), self.piece_length))

    @np.errstate(all="ignore")
    def per_realization(self, piece: np.ndarray) -> np.ndarray:
        """Return a piece's one value for each realization: for a rate, events over trials."""
        return piece[..., 0, :] / piece[..., 1, :] if self.metric.aggregate == "rate" else piece[..., 0, :]

    def status(self, ids: np.ndarray, stop: int, size: int) -> Iterator[np.ndarray]:
        """Yield the status of the rows' cells, in the pieces of `read`. Replicates have none."""
        if self.streamed:
            yield from self.cells.pieces(ids // self.width, stop, size)
        else:
            yield self.cells.head.reshape(-1, self.length)[ids // self.width]

    def lacks(self, piece: np.ndarray, status: np.ndarray) -> np.ndarray:
        """Return where a cell has run and given no value. The padding of a short trace does not count."""
        padded = self.own and self.metric.finite
        return np.isnan(piece[..., 0, :]) & (status > (Status.OK if padded else Status.NOT_RUN).value)

    @property
    def tally(self) -> RowCounts:
        return self._scanned[0]

    def influence(self, ids: np.ndarray) -> InfluenceFunction:
        """Aggregate each row's own values."""
        if kept := self._scanned[1]:
            arrays: dict[str, Any] = {name: table[ids] for name, table in kept.items()}
            return InfluenceFunction(aggregate=self.metric.aggregate, **arrays)
        if self.resampled:
            return from_replicates(next(self.read(ids, 0, 0)), self.tally.count[ids])
        return influence_of(
            lambda: self.read(ids, self.length, self.piece_length), self.metric.aggregate, self.length
        )

    @cached_property
    def _scanned(self) -> tuple[RowCounts, dict[str, Any]]:
        """Read every row once. Return the counts, and the arrays of the influence functions by name.

        Those of traces and replicates are not kept if they are short: they are many, and cheap to make again.
        """
        counts = RowCounts.empty(self.ids.size)
        kept: dict[str, Any] = {}
        for ids in self.groups:
            counting = self._counted(ids, counts)
            if self.streamed or not (self.own or self.resampled):
                for name, part in self._influence_from(counting, ids).arrays.items():
                    if name not in kept:
                        shape = (self.ids.size, *part.shape[1:])
                        kept[name] = TemporaryArray(shape) if part.ndim > 1 else np.empty(shape, part.dtype)
                    kept[name][ids] = part
            for _ in counting:  # whatever is left of it
                pass
        everything = np.arange(self.ids.size)
        if self.resampled:
            self._count_realizations(counts, everything)
        # A metric that gives None, or a method that does not apply at a point, lacks nothing there.
        unconverged = (self.successes(everything) > 0) & (not self.metric.finite)
        applies = (counts.count > 0) | (counts.failed > 0) | unconverged
        counts.missing[~applies] = 0
        return counts, kept

    def _influence_from(self, first_pass: Iterator[np.ndarray], ids: np.ndarray) -> InfluenceFunction:
        """Aggregate rows from a pass over them. An aggregate that needs more passes reads them again."""
        later = (self.read(ids, self.stop(ids), self.piece_length) for _ in itertools.count())
        passes = itertools.chain([first_pass], later)
        return influence_of(lambda: next(passes), self.metric.aggregate, self.length)

    def _counted(self, ids: np.ndarray, counts: RowCounts) -> Iterator[np.ndarray]:
        """Yield the rows' pieces, and add each to the counts on the way."""
        stop, start = self.stop(ids), 0
        statuses, status_stop = self.status(ids, stop, self.piece_length), 0
        for piece in self.read(ids, stop, self.piece_length):
            values = self.per_realization(piece)
            least, most = values.min(-1), values.max(-1)
            counts.count[ids] += piece.shape[-1]
            if incomplete := np.isnan(least).any():
                least, most = np.fmin.reduce(values, -1), np.fmax.reduce(values, -1)
                counts.count[ids] -= _count(np.isnan(piece[..., 0, :]))
            if incomplete and not self.resampled:
                while status_stop <= start:  # the status is read only as far as it is needed
                    status = next(statuses)
                    status_stop += status.shape[-1]
                lacks = self.lacks(piece, status)
                counts.missing[ids] += _count(lacks)
                counts.failed[ids] += _count(lacks & is_failure(status))
            counts.least[ids] = np.fmin(counts.least[ids], least)
            counts.most[ids] = np.fmax(counts.most[ids], most)
            all_positive = not incomplete and (least > 0).all()
            counts.events[ids] += piece.shape[-1] if all_positive else _count(values > 0)
            if (least <= 0).any():
                counts.zeros[ids] += _count(values == 0)
            if (most == 1).any():
                counts.ones[ids] += _count(values == 1)
            if piece.shape[-2] > 1:
                counts.weight[ids] += (np.nansum if incomplete else np.sum)(piece[..., 1, :], -1)
            start += piece.shape[-1]
            yield piece

    def _count_realizations(self, counts: RowCounts, ids: np.ndarray) -> None:
        """Replace the counts of replicates by those of the realizations behind them."""
        count = self.successes(ids)
        if self.source is not None:
            theirs, points, by_point = self.source.tally, ids // self.width, (-1, self.source.width)
            count = theirs.count.reshape(by_point).max(-1)[points]
            counts.missing[:] = theirs.missing.reshape(by_point).min(-1)[points]
            counts.failed[:] = theirs.failed.reshape(by_point).min(-1)[points]
        count = np.where(counts.count > 0, count, 0)
        counts.zeros[:] = counts.zeros * count // np.maximum(counts.count, 1)
        counts.count[:] = count

    @np.errstate(all="ignore")
    def share(self, ids: np.ndarray) -> np.ndarray:
        """The share of the realizations that ran which gave a value."""
        return self.tally.count[ids] / self.ran(ids)

    def has_few_events(self, ids: np.ndarray) -> np.ndarray:
        """Whether a row counts rare events, as a bit error rate does at a high SNR, and has met too few of them."""
        zeros = self.tally.zeros[ids]
        events = self.tally.count[ids] - zeros
        return (events < FEW) & (zeros > 9 * events)

    def nonnegative(self, ids: np.ndarray) -> np.ndarray:
        """Whether a row's aggregate cannot be below 0, so that a ratio of two means something."""
        if self.metric.aggregate in SPREADS:
            return np.full(ids.shape, self.metric.aggregate != "se_error")
        return ~(self.tally.least[ids] < 0)

    def target(self, ids: np.ndarray) -> np.ndarray:
        """The best value of a metric that has `near`."""
        if self.metric.target_axis is None:
            return np.full(ids.shape, self.metric.target, float)
        targets = self.ids[self.metric.target_axis].broadcast_like(self.ids).transpose(*self.ids.dims)
        return targets.values.astype(float).ravel()[ids]

    @cached_property
    def is_binary(self) -> bool:
        """Whether all values are 0 or 1. A metric that is always 0 may be exact, unless its range says otherwise."""
        tally = self.tally
        happens = list(self.metric.range) == [0, 1] or tally.ones.any()
        return bool(happens and (tally.zeros + tally.ones == tally.count).all())

    @cached_property
    def largest(self) -> float:
        """The largest finite value of any method at any point, or 0."""
        return float(self.tally.most.max(where=np.isfinite(self.tally.most), initial=0))

    @cached_property
    @np.errstate(all="ignore")
    def design_effects(self) -> np.ndarray:
        """For each row of a rate, how many trials are worth one independent trial. NaN if nothing shows it.

        A row with few events cannot show how they cluster. It takes at least the average over the method's rows
        that differ from it in numbers alone, such as the SNR, or failing that over all of its rows, or all rows.
        """
        tally, own = self.tally, np.empty(self.ids.size)
        for block in blocks(self.ids.size, self.terms):
            ids = np.arange(self.ids.size)[block]
            rate = self.influence(ids)
            own[block] = rate.se**2 * tally.weight[ids] / (rate.value * (1 - rate.value))
        events = np.minimum(tally.count - tally.zeros, tally.count - tally.ones)
        weights = np.where(np.isfinite(own), np.minimum(events, 2 * FEW), 0).reshape(self.ids.shape)
        weighted = np.where(weights > 0, weights * own.reshape(self.ids.shape), 0)
        every = tuple(range(self.ids.ndim))
        numeric = tuple(axis for axis in every[1:] if self.ids[self.ids.dims[axis]].dtype.kind in "iuf")
        typical = np.full(self.ids.shape, np.nan)
        for axes in (numeric, every[1:], every):
            average = weighted.sum(axes, keepdims=True) / weights.sum(axes, keepdims=True)
            typical = np.where(np.isnan(typical), average, typical)
        return np.where(events < 2 * FEW, np.fmax(own, typical.ravel()), own)

    def pooled(self) -> Sample:
        """Average each realization over the metric's own axes (its squares, for an RMS; a rate's are summed)."""
        width, power = self.width, 2 if self.metric.aggregate == "rms" else 1

        @np.errstate(all="ignore")
        def pool(piece: np.ndarray) -> np.ndarray:
            piece = np.square(piece) if power == 2 else piece
            total, count = piece.sum(-3), np.asarray(width)
            if np.isnan(total).any():
                total, count = np.nansum(piece, -3), np.count_nonzero(~np.isnan(piece), -3)
            if self.metric.aggregate == "rate":
                return np.where(count > 0, total, np.nan)
            return (total / count) ** (1 / power)

        def read(ids: np.ndarray, stop: int, size: int) -> Iterator[np.ndarray]:
            return map(pool, self.read(ids[..., None] * width + np.arange(width), stop, size))

        ids = row_ids(self.ids, self.ids.dims[: -len(self.own)])
        points = np.arange(ids.size)
        if self.streamed:
            groups = [np.unique(group // width) for group in self.groups]
        else:
            groups = [points[block] for block in blocks(ids.size, width * self.length)]
        return replace(self, ids=ids, own=[], read=read, groups=groups)


def _count(mask: np.ndarray) -> np.ndarray:
    """Count along the last axis. NumPy counts a whole array many times faster than it does along an axis."""
    if mask.shape[-1] < 2000:
        return np.count_nonzero(mask, -1)
    return np.array([np.count_nonzero(row) for row in mask])


def row_ids(layout: xr.DataArray, dims: Sequence[Any]) -> xr.DataArray:
    """Number the rows, in the order of `dims`."""
    shape = [layout.sizes[dim] for dim in dims]
    return xr.DataArray(
        np.arange(math.prod(shape)).reshape(shape), {dim: layout[dim].values for dim in dims}, dims
    )
