"""Axes and outputs become folders in the store, so their names must suit this system's files."""

from rbench import system
from rbench.errors import InputError
from rbench.study import checks
from rbench.study.binding import BoundStudy


def check_folder_names(bound: BoundStudy) -> None:
    outputs = bound.outputs | bound.aggregates
    own_axes = [dim for output in outputs.values() for dim in output.coords]
    folders: dict[str, str] = {}
    for name in (*checks.STORE_NAMES, *bound.grid.axes, *own_axes, *outputs):
        if system.is_reserved_name(name):
            raise InputError(
                f"the name {name!r} cannot be a folder's name on Windows. "
                "Choose another, and give the text to show under `labels`."
            )
        if (other := folders.setdefault(system.folded_name(name), name)) != name:
            raise InputError(
                f"the names {other!r} and {name!r} would be one folder of the results, as this system ignores "
                f"case. Rename one. An axis can still set that parameter, as in `{name}_: {{values: [...], to: "
                f"[problem.{name}]}}`."
            )
