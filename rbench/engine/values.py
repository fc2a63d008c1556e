"""Turn what a metric returns into an array over its own axes."""

from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.study.binding import Output
from rbench.study.grid import Label, unique_labels

_NUMBERED = {"start": 0, "step": 1}


class Scores:
    """Checks one output's values.

    A pandas or xarray value is matched by label, as the order may differ from call to call. Where `coords` gives no
    labels, they are collected in `own_labels`, which all outputs share.
    """

    def __init__(self, output: Output, own_labels: dict[str, list[Label]]) -> None:
        self._output, self._own_labels, self._where = output, own_labels, output.call.where
        self._coords, self._is_number = output.value_coords, not (output.coords or output.parts)
        self.labelled: set[tuple[int, str]] = set()  # those own axes, by index and name

    def block(self, size: int, value: Any) -> np.ndarray | None:
        """The values of a block, which may be the metric's own array. None means that it has no values."""
        is_array = type(value) is np.ndarray
        if self._is_number and is_array and value.shape == (size,) and value.dtype.kind in "biuf":
            return value
        return None if value is None else self.array(value, size)

    def array(self, value: Any, block: int | None = None) -> np.ndarray:
        """The values of a `block` of realizations have one more axis, in front."""
        parts = self._output.parts
        if not parts:
            return self._part(value, block)
        if not isinstance(value, tuple | list) or len(value) != len(parts):
            raise InputError(f"{self._where} must return the pair ({', '.join(parts)}), not {value!r:.80}.")
        arrays = [self._part(part, block) if np.ndim(part) else as_real(self._where, part) for part in value]
        try:
            arrays = list(np.broadcast_arrays(*arrays))
        except ValueError:
            raise InputError(f"{self._where} returned {' and '.join(parts)} of different shapes.") from None
        return np.stack([self._part(part, block) for part in arrays], axis=block is not None)

    def _part(self, value: Any, block: int | None) -> np.ndarray:
        coords = self._coords
        array = as_real(self._where, value)
        if block is None and self._output.finite:  # before labels that it lacks add NaN
            self.check_finite(array)
        if hasattr(value, "reindex"):
            value = self._by_label(value, coords if block is None else {"realization": None, **coords})
            array = as_real(self._where, value)
        if block is None:
            return array.reshape(_checked_shape(self._where, array.shape, coords))
        if array.shape[:1] != (block,):
            raise InputError(
                f"{self._where} is declared vectorized, so it must return one value for each of the {block} "
                f"realizations of a block, not the shape {array.shape}. Keep the first axis, as `mean(axis=1)` does, "
                "or leave it out of `vectorized`."
            )
        return array.reshape(block, *_checked_shape(self._where, array.shape[1:], coords))

    @staticmethod
    def check_finite(array: np.ndarray) -> None:
        if not np.isfinite(array).all():
            raise FloatingPointError(
                f"the value {'holds' if array.ndim else 'is'} {array[~np.isfinite(array)][0]}. "
                "If that is expected, declare the metric with `finite: false`."
            )

    def _by_label(self, value: Any, coords: dict[str, Any]) -> Any:
        if hasattr(value, "dims"):
            value = value.transpose(*coords) if set(value.dims) == set(coords) else value
            indexes = {dim: value.get_index(dim) for dim in value.dims}
        else:
            indexes = dict(zip(("index", "columns"), value.axes, strict=False))
        for (name, index), (dim, labels) in zip(indexes.items(), coords.items(), strict=False):
            if type(index).__name__ == "RangeIndex":
                continue
            if labels == _NUMBERED:
                found = unique_labels(f"the index of {self._where}", [_as_label(label) for label in index])
                labels = self._own_labels[dim] = list(dict.fromkeys([*self._own_labels.get(dim, []), *found]))
                is_xarray = hasattr(value, "dims")
                value = value.assign_coords({name: found}) if is_xarray else value.set_axis(found, axis=name)
                value = value.reindex(**{name: labels})
                self.labelled.add((list(self._output.coords).index(dim), dim))
            elif isinstance(labels, list):
                if unknown := [label for label in index if label not in labels]:
                    raise InputError(
                        f"{self._where} returned the label {unknown[0]!r}, which `coords` lacks along {dim!r}."
                    )
                value = value.reindex(**{name: labels})
        return value


def _as_label(label: Any) -> Any:
    return label if isinstance(label, bool | int | float | str | tuple | np.number) else str(label)


def as_real(where: str, value: Any) -> np.ndarray:
    is_masked = isinstance(value, np.ndarray) and hasattr(value, "mask")
    try:
        array = np.ma.filled(value.astype(float), np.nan) if is_masked else np.array(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        fix = " Take abs() or .real of it." if array.dtype.kind == "c" else ""
        raise InputError(f"{where} must return real numbers, not {value!r:.80}.{fix}")
    return array.astype(float, copy=False)


def _checked_shape(where: str, shape: tuple[int, ...], coords: dict[str, Any]) -> tuple[int, ...]:
    if not coords and set(shape) <= {1}:
        return ()
    if len(shape) != len(coords):
        raise InputError(
            f"{where} returned shape {shape}, but its `dims` are {list(coords)}. "
            "Name each axis in `dims`, or reduce the value."
        )
    for size, (dim, labels) in zip(shape, coords.items(), strict=True):
        if isinstance(labels, list) and size > len(labels):
            raise InputError(
                f"{where} returned {size} values along {dim!r}, but `coords` labels {len(labels)}."
            )
    return shape
