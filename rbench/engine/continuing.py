"""Decide which stored versions of its methods and metrics a study carries on with."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rbench.engine.checking import Checker, Finding
from rbench.engine.preparation import Prepared
from rbench.engine.recognition import is_unrecognized, recognize
from rbench.errors import InputError
from rbench.store.catalog import Catalog, Version
from rbench.store.matching import Match, Source, find_matches
from rbench.study.identity import Identified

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
    catalog, identities, keep = (
        same_study(prepared, folder, stored),
        prepared.identities,
        prepared.options.keep,
    )
    source = Source(folder, catalog)
    kept = {}
    for functions, versions, current in (
        (identities.methods, catalog.methods, catalog.rows),
        (identities.outputs, catalog.outputs, catalog.slots),
    ):
        for name in functions.keys() & keep:
            named = _latest_first(versions, current, name)
            # A run without `keep` may have begun a new version already.
            sizes = [
                source.extents.get(index, 0) if versions is catalog.methods else 0 for index in named[:2]
            ]
            is_begun = (
                len(named) > 1
                and versions[named[0]].identity.id == functions[name].identity.id
                and sizes[1] > sizes[0]
            )
            if named:
                kept[name] = named[is_begun]
                _keep(prepared, versions[kept[name]], functions[name])
    matches = {(match.method, match.row): match for match in find_matches(source, identities)}
    options = [
        [kept[name]] if name in kept else _latest_first(catalog.methods, catalog.rows, name)
        for name in identities.methods
    ]
    queues = [
        [
            row
            for row in rows
            if _agrees(prepared, catalog, catalog.methods[row], function, identities.estimate_keys(name))
        ]
        for (name, function), rows in zip(identities.methods.items(), options, strict=True)
    ]
    findings = _check_in_turn(prepared, checker, matches, queues)
    if any(finding.data for finding in findings.values()) or checker.data_differ(source):
        if "problem" in keep:
            raise InputError("keep=[problem] is refused: the problem's data differ from the stored ones.")
        raise OtherStudy(_DIFFERENT_DATA)
    differing = {pair for pair, finding in findings.items() if finding.estimates}
    changed = {
        (link.output, link.slot)
        for pair, finding in findings.items()
        for link in (matches[pair].links[i] for i in finding.links)
    }
    rows = [queue[0] if queue else None for queue in queues]
    slots: list[int | None] = []
    for output, (name, function) in enumerate(identities.outputs.items()):
        named = [kept[name]] if name in kept else _latest_first(catalog.outputs, catalog.slots, name)
        alike = (
            slot
            for slot in named
            if _agrees(prepared, catalog, catalog.outputs[slot], function, function.keys)
        )
        slots.append(next((slot for slot in alike if (output, slot) not in changed), None))

    reasons = []
    for functions, versions, current, chosen, text in (
        (
            identities.methods,
            catalog.methods,
            catalog.rows,
            rows,
            "{} runs again: {}. Its old results stay as {}.",
        ),
        (
            identities.outputs,
            catalog.outputs,
            catalog.slots,
            slots,
            "{} is scored again: {}. Its old values stay as {}.",
        ),
    ):
        for (name, function), index in zip(functions.items(), chosen, strict=True):
            if not (named := _latest_first(versions, current, name)) or index == kept.get(name, named[0]):
                continue
            latest = versions[kept.get(name, named[0])]
            keys = identities.estimate_keys(name) if versions is catalog.methods else function.keys
            is_relabelled = latest.identity.id == function.identity.id and not catalog.agrees(
                latest, function.identity, keys
            )
            if not is_relabelled and (
                name in keep or ("problem" in keep and latest.identity.id == function.identity.id)
            ):
                refused = name if name in keep else "problem"
                raise InputError(
                    f"keep=[{refused}] is refused: {name} now gives other results than the stored ones."
                )
            why = _change(prepared, catalog, latest, function, name) or (
                "a label of the grid stands for another value now, so the cells that it touches are computed"
                if is_relabelled
                else "its code and settings are the same, but a sample of its stored results no longer is"
            )
            is_back = index is not None
            reasons.append(
                f"{name} is as it once was: its results from then come back."
                if is_back
                else text.format(name, why, latest.retired_name)
            )
    sound = [
        replace(match, links=[link for link in match.links if (link.output, link.slot) not in changed])
        for pair, match in matches.items()
        if pair not in differing
    ]
    return Continuation(catalog, rows, slots, sound, reasons)


def _check_in_turn(
    prepared: Prepared, checker: Checker, matches: dict[tuple[int, int], Match], queues: list[list[int]]
) -> dict[tuple[int, int], Finding]:
    """Drop rows from the front of each method's queue until one passes the check."""
    findings: dict[tuple[int, int], Finding] = {}
    asked = [prepared.is_asked_for(name) or name in prepared.options.keep for name in prepared.bound.methods]
    while not any(finding.data for finding in findings.values()):
        heads = [(method, queue[0]) for method, queue in enumerate(queues) if queue and asked[method]]
        if not (heads := [pair for pair in heads if pair in matches and pair not in findings]):
            break
        findings |= zip(
            heads,
            checker.check([matches[pair] for pair in heads], thorough=bool(prepared.options.keep)),
            strict=True,
        )
        for method, _ in (pair for pair in heads if findings[pair].estimates):
            queues[method].pop(0)
    return findings


def _latest_first(versions: Sequence[Any], current: list[int], name: str) -> list[int]:
    named = [index for index, version in enumerate(versions) if version.name == name]
    return sorted(named, key=lambda index: (index not in current, -index))


def _keep(prepared: Prepared, version: Version, function: Identified) -> None:
    """Let a stored version stand for a function that has been edited."""
    version.shift = (version.shift + function.identity.key - version.identity.key) % 2**64
    version.identity, version.reads = function.identity, prepared.inputs.reads(function.files)


def _agrees(
    prepared: Prepared, catalog: Catalog, version: Version, function: Identified, keys: np.ndarray
) -> bool:
    return catalog.agrees(version, function.identity, keys) and not changed_file(prepared, version, function)


def changed_file(prepared: Prepared, version: Version, function: Identified) -> str | None:
    prepared.inputs.reads(function.files)  # which makes known those that are outside the project
    return prepared.inputs.changed(version.reads)


def _change(prepared: Prepared, catalog: Catalog, version: Version, function: Identified, name: str) -> str:
    """What tells a stored version from a function without computing anything, or ""."""
    if is_unrecognized(catalog, version):
        return function.identity.settings().changes_from(version.identity.settings()) or (
            "rbench 0.1 stored it, and it cannot be told that its code and files are still the same "
            f"(if they are, run with keep=[{name}])"
        )
    if version.identity.id != function.identity.id:
        return function.identity.changes_from(version.identity) or "it has changed"
    return f"the file {file} has changed" if (file := changed_file(prepared, version, function)) else ""
