"""Decide which stored versions of its methods and metrics a study carries on with."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path

import numpy as np

from rbench.engine.checking import Checker, Finding
from rbench.engine.observing import MAX_POINTS
from rbench.engine.preparation import Prepared, prepare
from rbench.engine.recognition import is_unrecognized, recognize
from rbench.errors import InputError
from rbench.store.catalog import Catalog, Version
from rbench.store.matching import Match, Source, find_matches
from rbench.study.grid import label_key
from rbench.study.identity import Identified
from rbench.study.model import Axis

_DIFFERENT_DATA = "the problem's data differ from the stored ones, although its code and settings do not"


class OtherStudy(Exception):
    """A folder holds another study. The message says how it differs."""


@dataclass
class Continuation:
    """A stored catalog with the study's grid, and what the study has in it. None stands for a new version."""

    catalog: Catalog
    rows: list[int | None]
    slots: list[int | None]
    matches: list[Match] = field(default_factory=list)  # less those that have failed the check
    reasons: list[str] = field(default_factory=list)


def same_study(prepared: Prepared, folder: Path, stored: Catalog) -> Catalog:
    """Return a copy of `stored` with the study's grid, or raise OtherStudy. Nothing is computed."""
    catalog, problem = copy.deepcopy(stored), prepared.identities.problem
    if catalog.axes.keys() == prepared.bound.grid.axes.keys():
        catalog.choose_grid(prepared.bound)
        recognize(prepared, folder, catalog)
        if "problem" in prepared.options.keep:
            for method in catalog.methods:
                method.shift = (method.shift + problem.identity.key - catalog.problem.identity.key) % 2**64
            _keep(prepared, catalog.problem, problem)
    if why := _change(prepared, catalog, catalog.problem, problem, "problem"):
        raise OtherStudy(why)
    return catalog


def continue_from(prepared: Prepared, checker: Checker, folder: Path, stored: Catalog) -> Continuation:
    """Raise OtherStudy if the problem or its data differ, and InputError if `keep` is not borne out."""
    catalog, identities = same_study(prepared, folder, stored), prepared.identities
    source = Source(folder, catalog)
    methods = [
        _History(prepared, source, name, function, identities.estimate_keys(name))
        for name, function in identities.methods.items()
    ]
    outputs = [
        _History(prepared, source, name, function, function.keys)
        for name, function in identities.outputs.items()
    ]
    matches = {(match.method, match.row): match for match in find_matches(source, identities)}
    if wider := _continue_on_stored_points(prepared, folder, stored):
        for history, chosen in zip((*methods, *outputs), (*wider.rows, *wider.slots), strict=True):
            history.candidates = [index for index in history.candidates if index == chosen]
    findings = _check_in_turn(prepared, checker, matches, methods)
    if any(finding.data for finding in findings.values()) or checker.data_differ(source):
        if "problem" in prepared.options.keep:
            raise InputError("keep=[problem] is refused: the problem's data differ from the stored ones.")
        raise OtherStudy(_DIFFERENT_DATA)

    links = [matches[pair].links[index] for pair, finding in findings.items() for index in finding.links]
    changed = {(link.output, link.slot) for link in links}
    for output, history in enumerate(outputs):
        history.candidates = [slot for slot in history.candidates if (output, slot) not in changed]
    sound = [
        replace(match, links=[link for link in match.links if (link.output, link.slot) not in changed])
        for pair, match in matches.items()
        if not findings.get(pair, Finding()).estimates
    ]
    reasons = [reason for history in (*methods, *outputs) if (reason := history.reason())]
    return Continuation(catalog, [m.chosen for m in methods], [o.chosen for o in outputs], sound, reasons)


def _continue_on_stored_points(prepared: Prepared, folder: Path, stored: Catalog) -> Continuation | None:
    """A study that has none of the stored values of an axis is checked with those added, if they are plain numbers."""
    study, wider = prepared.bound.study, {}
    for name, axis in prepared.bound.grid.axes.items():
        old = [stored.axes[name].labels[index] for index in stored.axes[name].chosen]
        if not set(map(label_key, stored.axes[name].labels)) & set(map(label_key, axis.labels)):
            are_numbers = all(isinstance(label, Real) for label in (*old, *axis.labels))
            if not are_numbers or axis.columns != {name: axis.labels}:
                return None
            wider[name] = Axis([*axis.labels, *old[:MAX_POINTS]], to=axis.to)
    if not wider:
        return None
    with ExitStack() as exits:
        try:
            widened = replace(study, grid={**study.grid, **wider})
            other = exits.enter_context(prepare(widened, prepared.options))
            other.identities  # noqa: B018
        except InputError, LookupError:  # the study does not extend to those values, as a tuned one does not
            return None
        return continue_from(other, Checker(other), folder, stored)


class _History:
    """The stored versions of one method or metric.

    Attributes:
        latest: the index of the version that the last run had, or that `keep` names.
        candidates: those that could be the function, the latest first. The check removes some.
    """

    def __init__(
        self, prepared: Prepared, source: Source, name: str, function: Identified, keys: np.ndarray
    ) -> None:
        self._prepared, self._catalog = prepared, source.catalog
        self._name, self._function, self._keys = name, function, keys
        self._is_method = function.call.where.startswith("methods.")
        self._versions: Sequence[Version] = (
            self._catalog.methods if self._is_method else self._catalog.outputs
        )
        current = self._catalog.rows if self._is_method else self._catalog.slots
        named = [index for index, version in enumerate(self._versions) if version.name == name]
        named.sort(key=lambda index: (index not in current, -index))
        if named and name in prepared.options.keep:
            named = [self._to_keep(named, source)]
            _keep(prepared, self._versions[named[0]], function)
        self.latest = named[0] if named else None
        self.candidates = [
            index
            for index in named
            if self._catalog.agrees(self._versions[index], function.identity, keys)
            and not changed_file(prepared, self._versions[index], function)
        ]

    @property
    def chosen(self) -> int | None:
        return self.candidates[0] if self.candidates else None

    def reason(self) -> str:
        """Why the study does not carry on with the latest version, or "" if it does."""
        if self.latest is None or self.chosen == self.latest:
            return ""
        name, latest, identity = self._name, self._versions[self.latest], self._function.identity
        if not (why := _change(self._prepared, self._catalog, latest, self._function, name)):
            if not self._catalog.agrees(latest, identity, self._keys):
                why = "a label of the grid stands for another value now, so the cells that it touches are computed"
            elif kept := [each for each in (name, "problem") if each in self._prepared.options.keep]:
                raise InputError(
                    f"keep=[{kept[0]}] is refused: {name} now gives other results than the stored ones."
                )
            else:
                why = "its code and settings are the same, but a sample of its stored results no longer is"
        if self.chosen is not None:
            return f"{name} is as it once was: its results from then come back."
        action = "runs again" if self._is_method else "is scored again"
        return f"{name} {action}: {why}. Its old results stay as {latest.retired_name}."

    def _to_keep(self, named: list[int], source: Source) -> int:
        """A run without `keep` may have begun a new version already, and have been stopped."""
        is_begun = self._versions[named[0]].identity.id == self._function.identity.id
        if self._is_method and is_begun:
            return max(named[:2], key=lambda row: source.extents.get(row, 0))
        return named[0]


def _check_in_turn(
    prepared: Prepared, checker: Checker, matches: dict[tuple[int, int], Match], methods: list[_History]
) -> dict[tuple[int, int], Finding]:
    """Drop each method's candidates until one passes the check. Return the findings by method and row."""
    findings: dict[tuple[int, int], Finding] = {}
    keep = prepared.options.keep
    asked = [
        index
        for index, name in enumerate(prepared.bound.methods)
        if prepared.is_asked_for(name) or name in keep
    ]
    while not any(finding.data for finding in findings.values()):
        heads = [(method, row) for method in asked for row in methods[method].candidates[:1]]
        if not (heads := [pair for pair in heads if pair in matches and pair not in findings]):
            break
        found = checker.check([matches[pair] for pair in heads], thorough=bool(keep))
        for (method, row), finding in zip(heads, found, strict=True):
            findings[method, row] = finding
            if finding.estimates:
                methods[method].candidates.remove(row)
    return findings


def _keep(prepared: Prepared, version: Version, function: Identified) -> None:
    """Let a stored version stand for a function that has been edited."""
    version.shift = (version.shift + function.identity.key - version.identity.key) % 2**64
    version.identity, version.reads = function.identity, prepared.inputs.reads(function.files)


def changed_file(prepared: Prepared, version: Version, function: Identified) -> str | None:
    prepared.inputs.reads(function.files)  # which makes known those that are outside the project
    return prepared.inputs.changed(version.reads)


def _change(prepared: Prepared, catalog: Catalog, version: Version, function: Identified, name: str) -> str:
    """What tells a stored version from a function without computing anything, or ""."""
    if is_unrecognized(catalog, version):
        return function.identity.settings().changes_from(version.identity.settings()) or (
            "rbench 0.1 stored it, and rbench cannot tell whether its code and files are still the same "
            f"(if they are, run with keep=[{name}])"
        )
    if version.identity.id != function.identity.id:
        return function.identity.changes_from(version.identity) or "it has changed"
    return f"the file {file} has changed" if (file := changed_file(prepared, version, function)) else ""
