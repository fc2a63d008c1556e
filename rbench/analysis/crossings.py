"""Where a method's curve meets a level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.batches import blocks
from rbench.analysis.differences import PairedDifference
from rbench.analysis.influence import InfluenceFunction
from rbench.analysis.reader import Reader
from rbench.analysis.sample import Sample
from rbench.analysis.selection import as_builtin, is_number, plain
from rbench.analysis.summary import axis_column, summary_of
from rbench.errors import InputError, did_you_mean

COLUMNS = ("value", "se", "low", "high", "diff", "diff_low", "diff_high", "share", "reason")


def crossing(
    results: xr.Dataset,
    metric: str | None = None,
    *,
    level: float,
    along: str,
    baseline: str | None = None,
    only: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Find where each method's curve first meets a level.

    That is the SNR for an error rate, the sample size for a power, or the iterations to a tolerance. The curve is
    interpolated between its two nearest points, on a log scale where it is positive and spans decades, and never
    extrapolated. Intervals come from the delta method, and allow for the error of interpolating where a
    third point shows that the curve bends.

    Parameters
    ----------
    results
        What `rbench.run` or `rbench.load` returns, or any selection of it.
    metric
        Its name. The default is the primary metric.
    level
        The value of the metric to meet.
    along
        An axis of numbers: the grid's, or the metric's own.
    baseline
        The method that `diff` is taken from. The default is the study's.
    only
        The methods to keep.

    Returns
    -------
    pandas.DataFrame
        A row for each `estimator` and each value of the other axes: the crossing's `value`, `se` and 95% interval
        `low` to `high`; the paired `diff` from the baseline's, with `diff_low` and `diff_high`; the `share` of
        realizations that gave a value at the two points; and the `reason` for a NaN, or for doubt.

    Examples
    --------
    >>> import rbench, tempfile
    >>> methods = {"slow": lambda n: 1 / n, "fast": lambda n: 0.5 / n}
    >>> study = rbench.Study(lambda rng, n: (n, 0), methods=methods, metrics={"x": max}, grid={"n": [1, 10, 100]})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> crossing(results, "x", level=0.02, along="n")[["estimator", "value", "diff"]].round(6).values.tolist()
    [['slow', 50.0, 0.0], ['fast', 25.0, -25.0]]
    """
    reader = Reader(results, only, baseline)
    sample = reader.sample(metric or reader.metrics[0])
    axes = [str(dim) for dim in sample.ids.dims[1:]]
    if along not in axes:
        raise InputError(
            f"along: there is no axis {along!r}. There are: {', '.join(axes) or 'none'}.{did_you_mean(along, axes)}"
        )
    if sample.ids[along].dtype.kind not in "iuf" or sample.ids.sizes[along] < 2:
        raise InputError(f"along: a crossing needs two or more numbers on the axis {along!r}.")
    if not is_number(level := as_builtin(level)):
        raise InputError(f"level must be a number, not {level!r}.")
    if baseline is not None and baseline not in reader.chosen:
        raise InputError(f"baseline: there is no method {baseline!r}.{did_you_mean(baseline, reader.labels)}")
    baseline = baseline or (
        reader.info.baseline if reader.info.baseline in reader.chosen else reader.chosen[0]
    )

    def curves(array: xr.DataArray) -> xr.DataArray:
        return array.sortby(along).transpose(..., along)

    layout = curves(sample.ids.sel(estimator=reader.chosen))
    x = layout[along].values.astype(float)
    ids = layout.values.reshape(-1, len(x))
    values = curves(summary_of(sample, reader.chosen)["value"]).values.reshape(ids.shape)
    brackets = [_bracket(x, y, level, along) for y in values]
    each = len(ids) // len(reader.chosen)
    rivals = reader.chosen.index(baseline) * each + np.arange(len(ids)) % each
    parts = []
    for block in blocks(len(ids), 4 * sample.terms):
        rows = np.arange(len(ids))[block]
        (line, parabola), (base_line, base_parabola) = (
            _interpolated(sample, ids[index], [brackets[row] for row in index], x, level)
            for index in (rows, rivals[rows])
        )
        own = line.estimate()
        gap = line.value - base_line.value
        difference = PairedDifference(parabola, base_parabola, False, reader.info.test_share)
        ends = (
            _widened_to(own.value, *parabola.estimate().interval()),
            _widened_to(gap, *difference.interval()),
        )
        parts.append(np.column_stack([own.value, own.se, *ends[0], gap, *ends[1]]))
    others = layout.dims[:-1]
    table = pd.MultiIndex.from_product([layout[dim].values for dim in others]).to_frame(index=False)
    table.columns = pd.Index([axis_column(dim, COLUMNS) for dim in others])
    table[list(COLUMNS[:-2])] = np.concatenate(parts)
    around = np.take_along_axis(ids, np.array([[one.left, one.right] for one in brackets]), -1)
    share = np.where(table["value"].notna(), sample.share(around).min(-1), np.nan)
    return table.assign(share=share, reason=[one.reason for one in brackets])


def _widened_to(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.minimum(low, value), np.maximum(high, value)


@dataclass(frozen=True)
class _Bracket:
    """The two points of a curve between which it meets the level."""

    left: int = 0
    right: int = 0
    third: int = 0  # a neighbour, which shows how the curve bends; `left` if there is none
    found: bool = False
    logarithmic: bool = False
    reason: str = ""


def _bracket(x: np.ndarray, y: np.ndarray, level: float, along: str) -> _Bracket:
    known = np.flatnonzero(~np.isnan(y) & np.isfinite(x))
    if len(known) < 2:
        return _Bracket(reason="It has fewer than two values")
    sides = np.sign(y[known] - level)
    changes = np.flatnonzero(sides[:-1] != sides[1:])
    if not len(changes):
        side = {1: "above", -1: "below", 0: "at"}[int(sides[0])]
        span = f"from {along} = {plain(x[known[0]])} to {plain(x[known[-1]])}"
        return _Bracket(reason=f"It is {side} the level {span}")
    left, right = known[changes[0]], known[changes[0] + 1]
    ends, positive = y[[left, right]], y[y > 0]
    if not np.isfinite(ends).all():
        return _Bracket(reason="It is infinite next to the level")
    logarithmic = bool(level > 0 and not (y < 0).any())
    if logarithmic:  # one decade is enough, unless the level is near the top, as a power of 80% is
        spread = positive.max() / min(positive.min(), level)
        logarithmic = bool(spread >= 100 or (spread >= 10 and level <= positive.max() / 2))
    if logarithmic and ends.min() == 0:
        zero = plain(x[left if ends[0] == 0 else right])
        return _Bracket(
            reason=f"It is 0 at {along} = {zero}, so a finer grid or more realizations are needed"
        )
    again = np.count_nonzero(np.diff(sides[sides != 0])) > 1
    beside = [
        i for i in (left - 1, right + 1) if i in known and np.isfinite(y[i]) and (y[i] > 0 or not logarithmic)
    ]
    third = max(beside, key=y.__getitem__, default=left)  # the larger error rate is the better known
    return _Bracket(left, right, third, True, logarithmic, "It meets the level again later" if again else "")


def _is_geometric(x: np.ndarray) -> bool:
    """Whether an axis spans a decade in steps that grow, as sample sizes do and decibels do not."""
    x = x[np.isfinite(x)]
    return bool(len(x) > 2 and x[-1] >= 10 * x[0] > 0 and np.median(x) < (x[0] + x[-1]) / 3)


@np.errstate(all="ignore")
def _interpolated(
    sample: Sample, ids: np.ndarray, brackets: list[_Bracket], x: np.ndarray, level: float
) -> tuple[InfluenceFunction, InfluenceFunction]:
    """Return the crossings of the line through two points, and of the parabola through three if it clearly bends."""
    *points, found, logarithmic = (
        np.array([getattr(one, name) for one in brackets])
        for name in ("left", "right", "third", "found", "logarithmic")
    )

    def on_its_scale(y: InfluenceFunction) -> InfluenceFunction:
        scaled = y.times(np.where(logarithmic, 1 / y.value, 1))
        return replace(scaled, value=np.where(logarithmic, np.log(y.value), y.value))

    a, b, c = (on_its_scale(sample.influence(ids[np.arange(len(ids)), point])) for point in points)
    geometric = _is_geometric(x)
    at_a, at_b, at_c = (np.log(x[point]) if geometric else x[point] for point in points)
    fraction = np.where(
        found, (np.where(logarithmic, np.log(level), level) - a.value) / (b.value - a.value), np.nan
    )
    at = at_a + fraction * (at_b - at_a)
    value = np.exp(at) if geometric else at
    slope = (value if geometric else 1) * (at_b - at_a) / (b.value - a.value)  # of the crossing by the height
    line = replace(a.times(slope * (fraction - 1)).minus(b.times(slope * fraction)), value=value)
    bend = c.minus(b).times(1 / (at_c - at_b)).minus(b.minus(a).times(1 / (at_b - at_a)))
    shift = bend.times(slope * (at - at_a) * (at - at_b) / (at_c - at_a))
    clear = np.abs(shift.value) > 2 * shift.se
    parabola = line.minus(
        shift.rearranged(lambda name, part: part if name == "count" else np.where(clear, part.T, 0).T)
    )
    # The parabola is an approximation too. A quarter of its correction counts as one more error.
    model_error = (value - parabola.value) / 4
    return line, replace(parabola, terms=np.column_stack([parabola.terms, model_error]), count=line.count)
