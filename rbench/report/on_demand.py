"""What `rbench.figure` and `rbench.table` share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import xarray as xr

from rbench.analysis.reader import Reader
from rbench.analysis.selection import NotInRun
from rbench.errors import InputError
from rbench.report.options import errors_about
from rbench.report.statistics import Statistics
from rbench.report.wording import sentence
from rbench.store.presentation import read_labels, read_style
from rbench.store.view import describe


@contextmanager
def as_input_errors(function: str) -> Iterator[None]:
    """A report skips what a run does not have. Whoever asks for that gets an error."""
    with errors_about(function):
        try:
            yield
        except NotInRun as reason:
            raise InputError(sentence(reason)) from None


def declared(declarations: Mapping[str, Any]) -> dict[Any, Any]:
    """Leave out those that an override has set to null."""
    return {name: keys for name, keys in declarations.items() if keys is not None}


def statistics_of(
    results: xr.Dataset, *, style: Mapping[str, Any] | None = None, labels: Mapping[str, Any] | None = None
) -> Statistics:
    """`style` and `labels` change the study's."""
    if not isinstance(results, xr.Dataset):
        raise InputError(
            f"it takes the Dataset from rbench.run or rbench.load, not a {type(results).__name__}."
        )
    if "status" not in results:
        raise InputError(
            'these results lack `status`. Keep it in a selection, as in results[["error", "status"]].'
        )
    info = describe(results)
    texts, tex = read_labels(labels or {})
    changes = read_style(style or {}, None)
    for key in changes.keys() & info.style.keys() & {"sheet", "methods"}:
        if isinstance(changes[key], dict):
            changes[key] = info.style[key] | changes[key]
    tex = {name: source for name, source in info.tex.items() if name not in texts} | tex
    info = replace(info, labels=info.labels | texts, tex=tex, style=info.style | changes)
    stored = [str(label) for label in results["estimator"].values.ravel()]
    old = not any(info.methods[label].current for label in stored if label in info.methods)
    return Statistics(Reader(results.assign_attrs(study=info.to_json()), stored if old else None))
