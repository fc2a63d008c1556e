"""All that a figure shows, and where. matplotlib and pgfplots both draw a Layout. Lengths are in points."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rbench.report.panels import Panel, Plot
from rbench.report.scales import Scale
from rbench.report.shapes import Shape, Tag
from rbench.report.style import COLUMN_INCHES, Look
from rbench.report.typesetting import Typesetter

INCH = 72
PAD = 3  # around a panel's text
SLANT = 40  # degrees


class Box(NamedTuple):
    left: float = 0
    bottom: float = 0
    width: float = 0
    height: float = 0


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A panel, placed."""

    panel: Panel
    row: int
    column: int
    title: str
    x: Scale
    y: Scale
    shapes: list[Shape] = field(default_factory=list)  # from back to front
    tags: list[Tag] = field(default_factory=list)
    box: Box = field(default_factory=Box)  # of the axes, without their labels


@dataclass(frozen=True)
class Legend:
    entries: list[tuple[str, Look]]  # they fill the first column first
    place: str
    columns: int
    size: tuple[float, float]
    frame: int = 0  # that holds it, if it is inside


@dataclass(frozen=True, kw_only=True)
class Layout:
    plot: Plot
    size: tuple[float, float]
    grid: tuple[int, int]  # rows, columns
    frames: list[Frame]
    legend: Legend | None
    typesetter: Typesetter
    notes: list[str]

    @property
    def wide(self) -> bool:
        return self.size[0] > 1.4 * COLUMN_INCHES * INCH
