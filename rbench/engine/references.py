"""Evaluate a study's theory curves."""

from typing import Any

import numpy as np

from rbench.engine.isolation import isolate
from rbench.engine.values import Scores
from rbench.errors import InputError, NotApplicable
from rbench.store.catalog import Curve
from rbench.store.cells import stack_padded
from rbench.study.binding import BoundStudy, Output
from rbench.study.calls import Call
from rbench.study.grid import Label, representatives


def reference_curves(bound: BoundStudy, own_labels: dict[str, list[Label]]) -> dict[str, Curve]:
    """Return each reference's values over the grid and, if it gives arrays, its metric's own axes."""
    curves = {}
    for name, (call, metric) in bound.references.items():
        coords = (bound.aggregates.get(metric) or bound.outputs[metric]).value_coords
        points, inverse = np.unique(representatives(bound.grid.sizes, call.axes), return_inverse=True)
        values = [_value(bound, call, point, coords, own_labels) for point in points.tolist()]
        ndim = max(value.ndim for value in values)
        stacked = stack_padded([value.reshape(value.shape or (1,) * ndim) for value in values])[inverse]
        on_grid = stacked.reshape((*bound.grid.sizes.values(), *stacked.shape[1:]))
        curves[name] = Curve(dims=list(coords), values=on_grid.tolist())
    return curves


def _value(
    bound: BoundStudy, call: Call, point: int, coords: dict[str, Any], own_labels: dict[str, list[Label]]
) -> np.ndarray:
    try:
        value = call.function(**isolate(call.settings_at(bound.grid, bound.grid.indices(point))))
    except NotApplicable:
        value = None
    except Exception as error:
        raise InputError(
            f"{call.where} fails at {bound.grid.labels_at(point)}: {type(error).__name__}: {error}"
        ) from error
    output = Output(call, coords if np.ndim(value) else {})
    return np.array(np.nan) if value is None else Scores(output, dict(own_labels)).array(value)
