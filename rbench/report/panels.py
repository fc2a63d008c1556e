"""What a figure shows, before it is drawn."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from rbench.report.declarations import FigureSpec

MOST_PANELS = 36


@dataclass(frozen=True)
class Curve:
    label: str
    method: str | None  # None for a reference
    x: np.ndarray
    y: np.ndarray
    role: str = "aggregate"  # or realization, reference, steps, points
    variant: int | None = None  # tells apart the lines of one method, or the references
    band: tuple[np.ndarray, np.ndarray] | None = None
    tags: list[str] = field(default_factory=list)  # written beside the points


@dataclass(frozen=True, kw_only=True)
class Panel:
    title: str = ""
    xlabel: str = ""
    ylabel: str = ""
    curves: list[Curve] = field(default_factory=list)
    xticks: list[str] | None = None  # labels of the positions 0, 1, 2, ...
    yticks: list[str] | None = None
    picture: np.ndarray | None = None
    variable: str = ""  # panels of one variable share their scale


@dataclass(frozen=True)
class Plot:
    spec: FigureSpec
    panels: list[Panel]
    across: int = 1
    remarks: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        values = [curve.y for panel in self.panels for curve in panel.curves if curve.role != "steps"]
        values += [panel.picture for panel in self.panels if panel.picture is not None]
        log = {"y", "value"} & set(self.spec.log)
        lost = any((array <= 0).any() if log else np.isneginf(array).any() for array in values)
        return self.remarks + ["Values of 0 or less cannot be drawn on this scale, and are left out."] * lost


@dataclass(frozen=True)
class Facets:
    """The points, one for each panel, of the dimensions that a figure does not draw within a panel."""

    points: list[dict[str, Any]]
    across: int
    notes: list[str]

    @staticmethod
    def of(labels: dict[str, list[Any]], order: list[str], most: int = MOST_PANELS) -> Facets:
        dims = [dim for dim in labels if dim not in order] + [dim for dim in order if dim in labels]
        shown = {dim: labels[dim] for dim in dims}
        total = math.prod(map(len, shown.values()))
        counts = {dim: len(values) for dim, values in shown.items()}
        while math.prod(counts.values()) > most:
            counts[
                max(
                    counts,
                    key=lambda dim: (dim not in ("metric", "estimator") and counts[dim] > 1, counts[dim]),
                )
            ] -= 1
        for dim, count in counts.items():
            shown[dim] = [
                shown[dim][index] for index in np.linspace(0, len(shown[dim]) - 1, count).round().astype(int)
            ]
        points = list(product(shown))
        several = [count for count in counts.values() if count > 1]
        row = several[-1] if len(several) > 1 else 0
        across = row if row <= 7 else row // 2 if row in (8, 10) else 0
        notes = (
            [f"Shows {len(points)} of {total:,} panels; choose others with `where`."]
            if len(points) < total
            else []
        )
        return Facets(points, across, notes)


def product(labels: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(labels, values, strict=True)) for values in itertools.product(*labels.values()))


def labels_of(arrays: list[xr.DataArray]) -> dict[str, list[Any]]:
    return {str(dim): array[dim].values.tolist() for array in arrays for dim in array.dims}


def at(array: xr.DataArray, point: dict[str, Any]) -> xr.DataArray:
    return array.isel(
        {dim: array.get_index(dim).get_loc(label) for dim, label in point.items() if dim in array.dims}
    )


def is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())
