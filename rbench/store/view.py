"""What a Dataset of results says about itself: status codes and the description of its study."""

import json
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal

from rbench.errors import InputError
from rbench.store.presentation import Presentation
from rbench.study.grid import Label
from rbench.study.model import AggregateName, Claim, Direction, Padding

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr


class Status(IntEnum):
    NOT_RUN = 0
    OK = 1
    FAILED = 2
    TIMED_OUT = 3
    CRASHED = 4
    NOT_APPLICABLE = 5

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


FAILURES = (Status.FAILED, Status.TIMED_OUT, Status.CRASHED)


def is_failure(status: np.ndarray) -> np.ndarray:
    return (status >= Status.FAILED.value) & (status <= Status.CRASHED.value)


@dataclass(frozen=True, kw_only=True)
class MethodInfo:
    axes: list[str]  # the grid axes that it depends on; along the others its time and status are copies
    target: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    oracle: bool = False
    current: bool = True  # false for an old version (`mine@3fa2b1c9`) or a method that left the study


@dataclass(frozen=True, kw_only=True)
class MetricInfo:
    aggregate: AggregateName | Literal["function"] = "mean"  # a function has `<metric>_replicates`
    better: Direction | Literal["near"] = "lower"
    target: float | None = None  # the best value, for "near"
    target_axis: str | None = None  # or the grid axis whose values are the targets
    dims: list[str] = field(default_factory=list)  # without `<metric>_part`, the axis of a rate's two counts
    range: list[float | None] = field(default_factory=lambda: [None, None])
    pad: Padding = "nan"  # "last": a short trace, NaN in the store, is read as holding its last value
    finite: bool = True
    timing: bool = False


@dataclass(frozen=True)
class Choice:
    """The value of an axis that `tune` chose for a method."""

    estimator: str
    axis: str
    value: Label
    at: dict[str, Label]  # the grid point, as far as the choice depends on it
    edge: bool  # it is the least or the largest value, so a better one may lie beyond


@dataclass(frozen=True, kw_only=True)
class StudyInfo(Presentation):
    """The study of the latest run, as plain data."""

    name: str
    methods: dict[str, MethodInfo]  # by label, in the study's order, then those that are not current
    metrics: dict[str, MetricInfo]  # the first is the primary one
    realizations: int
    baseline: str
    axes: list[str] = field(default_factory=list)
    method_axes: list[str] = field(default_factory=list)  # taken by methods and not by the problem
    examples: dict[str, int] = field(default_factory=dict)  # variable: how many realizations it keeps
    references: dict[str, str] = field(default_factory=dict)  # variable: the metric that it is a curve for
    seed: int = 0
    precision: float | None = None
    events: int | None = None
    floor: float | None = None
    test_share: float | None = None
    description: str = ""
    source: str = ""
    notes: list[str] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    config: str = ""  # the resolved study, as YAML
    command: str = ""  # reproduces the run; empty for a study built in Python

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> StudyInfo:
        fields = json.loads(text)
        fields["methods"] = {label: MethodInfo(**info) for label, info in fields["methods"].items()}
        fields["metrics"] = {name: MetricInfo(**info) for name, info in fields["metrics"].items()}
        return StudyInfo(**fields)


def describe(results: xr.Dataset) -> StudyInfo:
    """Return the study that `results` came from."""
    if "study" not in results.attrs:
        raise InputError("this Dataset does not describe its study. Open results with rbench.load(out).")
    return StudyInfo.from_json(results.attrs["study"])
