"""What a figure shows, before it is drawn."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rbench.report.figure_specs import FigureSpec

MOST_PANELS = 36
type Point = dict[str, Any]  # a value of each of some dimensions
type Labels = dict[str, list[Any]]  # the values of each dimension
type Columns = dict[str, Any]  # of a figure's CSV file: arrays of one length, or single values
type Role = Literal["aggregate", "points", "box", "steps", "realization", "reference"]


@dataclass(frozen=True)
class Curve:
    """In the units that are shown, such as dB."""

    label: str
    name: str  # of its method or reference
    x: np.ndarray
    y: np.ndarray
    role: Role = "aggregate"
    variant: int | None = None  # tells apart the lines of one method, or the references
    band: tuple[np.ndarray, np.ndarray] | None = None
    quantiles: np.ndarray | None = None  # of boxes: (5, points), from the lower whisker's end up
    eventless: np.ndarray | None = None  # the points whose value is 0 only because no event was seen
    tags: dict[int, str] = field(default_factory=dict)  # written beside these points
    numbers: Columns = field(default_factory=dict)

    def bounds(self, *, log: bool) -> np.ndarray:
        """The upper bounds that stand for the points with no event, where 0 cannot be drawn. NaN elsewhere."""
        if self.eventless is None or self.band is None:
            return np.full(len(self.y), np.nan)
        return np.where(self.eventless & (log | np.isneginf(self.y)), self.band[1], np.nan)


@dataclass(frozen=True)
class Guide:
    """A line across a panel, such as a metric's target."""

    side: Literal["x", "y"]
    at: float
    label: str


@dataclass(frozen=True, kw_only=True)
class Panel:
    title: str = ""
    xlabel: str = ""
    ylabel: str = ""
    curves: list[Curve] = field(default_factory=list)
    guides: list[Guide] = field(default_factory=list)
    xticks: Sequence[str] | None = None  # labels of the positions 0, 1, 2, ...
    yticks: Sequence[str] | None = None
    picture: np.ndarray | None = None
    numbers: Columns = field(default_factory=dict)  # of the picture
    variable: str = ""  # panels of one variable share their scale

    @property
    def empty(self) -> bool:
        return not self.curves and self.picture is None


@dataclass(frozen=True)
class Plot:
    spec: FigureSpec
    panels: list[Panel]
    across: int = 1
    remarks: list[str] = field(default_factory=list)
    point: str = ""  # the axes that are held at one value, which no title names

    @property
    def curves(self) -> list[Curve]:
        return [curve for panel in self.panels for curve in panel.curves]

    @property
    def notes(self) -> list[str]:
        log = bool({"y", "value"} & set(self.spec.log))
        bounded = [
            (curve, ~np.isnan(curve.bounds(log=log))) for curve in self.curves if curve.role != "steps"
        ]
        values = [curve.y[~bounds] for curve, bounds in bounded]
        values += [panel.picture for panel in self.panels if panel.picture is not None]
        lost = any((array <= 0).any() if log else np.isneginf(array).any() for array in values)
        notes = ["Values of 0 or less cannot be drawn on this scale, and are left out."] if lost else []
        if any(bounds.any() for _, bounds in bounded):
            notes.append("An arrow starts at the upper end of the 95% interval of a point with no event.")
        return self.remarks + notes

    @property
    def characters(self) -> str:
        """All that its labels hold."""
        spec = self.spec
        texts: list[Any] = [spec.xlabel, spec.ylabel, *(spec.titles or ())]
        for positions in (spec.xticks, spec.yticks, spec.hlines, spec.vlines):
            texts += (positions or {}).values()
        for panel in self.panels:
            texts += [panel.title, panel.xlabel, panel.ylabel, panel.variable]
            texts += [*(guide.label for guide in panel.guides), *(panel.xticks or ()), *(panel.yticks or ())]
        texts += [text for curve in self.curves for text in (curve.label, *curve.tags.values())]
        return " ".join(filter(None, texts))

    def numbers(self) -> pd.DataFrame:
        """A row for each point that is drawn, or each row of an image."""
        parts = [panel.numbers for panel in self.panels] + [curve.numbers for curve in self.curves]
        parts = [part for part in parts if part]
        counts = [max(np.size(column) for column in part.values()) for part in parts]
        names = dict.fromkeys(name for part in parts for name in part)
        columns = {}
        for name in names:
            pieces = [
                np.broadcast_to(np.asarray(part.get(name)), count)
                for part, count in zip(parts, counts, strict=True)
            ]
            alike = len({piece.dtype.kind for piece in pieces}) == 1
            columns[name] = np.concatenate(pieces, dtype=None if alike else object)
        return pd.DataFrame(columns)


@dataclass(frozen=True)
class Facets:
    """The points, one for each panel, of the dimensions that a figure does not draw within a panel."""

    points: list[Point]
    across: int  # the panels in a row, or 0 if any number will do
    notes: list[str]

    @staticmethod
    def of(labels: Labels, order: list[str], most: int = MOST_PANELS) -> Facets:
        """The dimensions in `order` change fastest. To keep to `most` panels, the longest axes are thinned."""
        dims = [dim for dim in labels if dim not in order] + [dim for dim in order if dim in labels]
        counts = {dim: len(labels[dim]) for dim in dims}
        total = math.prod(counts.values())
        while math.prod(counts.values()) > most:
            axes = [dim for dim in dims if dim not in ("metric", "estimator") and counts[dim] > 1]
            counts[max(axes or dims, key=counts.__getitem__)] -= 1
        points = list(product({dim: _evenly(labels[dim], counts[dim]) for dim in dims}))
        several = [count for count in counts.values() if count > 1]
        row = several[-1] if len(several) > 1 else 0
        across = row if row <= 7 else row // 2 if row in (8, 10) else 0
        note = f"Shows {len(points)} of {total:,} panels; choose others with `where`."
        return Facets(points, across, [note] if len(points) < total else [])


def _evenly(values: list[Any], count: int) -> list[Any]:
    return [values[index] for index in np.linspace(0, len(values) - 1, count).round().astype(int)]


def product(labels: Labels) -> Iterator[Point]:
    return (dict(zip(labels, values, strict=True)) for values in itertools.product(*labels.values()))


def labels_of(arrays: list[xr.DataArray]) -> Labels:
    return {str(dim): array[dim].values.tolist() for array in arrays for dim in array.dims}


def at(array: xr.DataArray, point: Point) -> xr.DataArray:
    return array.isel(
        {dim: array.get_index(dim).get_loc(label) for dim, label in point.items() if dim in array.dims}
    )


def is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())
