"""Find the cells that a study lacks in its other rows and in other folders, and check them."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from rbench.engine.checking import Checker
from rbench.engine.continuing import Continuation, changed_file
from rbench.engine.preparation import Prepared, catalogs_in
from rbench.engine.recognition import is_unrecognized, recognize
from rbench.errors import InputError
from rbench.store.arrays import RESULTS
from rbench.store.catalog import Catalog
from rbench.store.chunks import Damaged
from rbench.store.estimates import Estimates
from rbench.store.layout import read_catalog
from rbench.store.matching import Match, Source, find_matches


def reusable(
    prepared: Prepared, checker: Checker, out: Path, own: Continuation
) -> tuple[list[Match], list[str]]:
    """Return the matches to copy, and what is taken and left, in words."""
    named = {folder: catalog for path in prepared.options.reuse for folder, catalog in _folders(path).items()}
    searched = {
        folder: catalog for path in prepared.options.searched for folder, catalog in catalogs_in(path).items()
    }
    others = {
        folder: catalog
        for folder, catalog in (named | prepared.neighbours | searched).items()
        if folder.resolve() != out.resolve()
    }
    ours, catalog = Source(out, own.catalog), own.catalog
    # How many realizations each (method, output) has at each point, with those that earlier matches bring.
    have = np.zeros((len(own.rows), len(own.slots), prepared.bound.grid.size), int)
    for method, row in enumerate(own.rows):
        for output, slot in enumerate(own.slots):
            if row is not None and slot is not None:
                have[method, output] = ours.done(row, slot)[0, catalog.positions()]
    taken, notes = [], []
    for folder, stored in {out: catalog, **others}.items():
        try:
            source = ours if folder == out else _source(prepared, folder, stored)
            offers = own.matches if folder == out else list(find_matches(source, prepared.identities))
            matches, left = _accepted(prepared, checker, source, offers, have, own if folder == out else None)
            counts = [_count(prepared, match, have) for match in matches]
        except Damaged as error:
            notes.append(f"Nothing is taken from {_shown(folder)}: {error}")
            continue
        taken += matches
        if names := dict.fromkeys(
            _method(prepared, m) for m, count in zip(matches, counts, strict=True) if count
        ):
            where = "other versions in this folder" if folder == out else _shown(folder)
            notes.append(f"Reused: {sum(counts):,} cells of {', '.join(names)}, from {where}.")
        if names := dict.fromkeys(_method(prepared, match) for match in matches if not match.links):
            notes.append(f"Reused: the stored estimates of {', '.join(names)}, from {_shown(folder)}.")
        if folder in named:
            left += _unmatched(prepared, source, offers)
        notes += [f"Left in {_shown(folder)}: {why}." for why in dict.fromkeys(left) if folder != out]
    return taken, notes


def _folders(path: Path) -> dict[Path, Catalog]:
    folder = path.parent if path.name == RESULTS else path
    found = {folder: catalog} if (catalog := read_catalog(folder)) else catalogs_in(folder)
    if not found:
        raise InputError(f"`reuse` names {path}, which holds no results.")
    return found


def _source(prepared: Prepared, folder: Path, catalog: Catalog) -> Source:
    if catalog.format1 and catalog.axes.keys() == prepared.bound.grid.axes.keys():
        catalog = copy.deepcopy(catalog)
        catalog.choose_grid(prepared.bound)
        recognize(prepared, folder, catalog)
    return Source(folder, catalog)


def _accepted(
    prepared: Prepared,
    checker: Checker,
    source: Source,
    offers: list[Match],
    have: np.ndarray,
    own: Continuation | None,
) -> tuple[list[Match], list[str]]:
    """The offers that bring anything new and pass the check, cut down to that; and why the others are left."""
    identities, catalog, left = prepared.identities, source.catalog, []
    outputs, candidates, copies = list(identities.outputs.values()), [], list[Match]()
    for match in offers:
        name = _method(prepared, match)
        if own and own.rows[match.method] == match.row:
            # It has been checked. Along an axis that the method ignores, new labels get copies of its cells.
            links = [link for link in match.links if link.slot == own.slots[link.output]]
            copies += _needed(
                prepared, replace(match, links=links, with_failures=True), have, estimates=False
            )
            match = replace(
                match, links=[link for link in match.links if all(link is not other for other in links)]
            )
        links = [
            link
            for link in match.links
            if not changed_file(prepared, catalog.outputs[link.slot], outputs[link.output])
        ]
        is_other_row = not own or own.rows[match.method] != match.row
        for needed in _needed(prepared, replace(match, links=links), have, estimates=is_other_row):
            pairs = (catalog.problem, identities.problem), (match.record, identities.methods[name])
            if file := next(filter(None, (changed_file(prepared, *pair) for pair in pairs)), None):
                left.append(f"{name}, as the file {file} has changed")
            elif prepared.is_asked_for(name):
                candidates.append(needed)
    accepted: list[Match] = []
    findings = checker.check(candidates) if candidates else []
    if any(finding.data for finding in findings):
        return copies, ["everything, as the problem's data differ"]
    users = {where for where, _ in prepared.seeded}
    for match, finding in zip(candidates, findings, strict=True):
        name = _method(prepared, match)
        if finding.estimates:
            left.append(f"{name}, as a sample of its results differs")
        elif match.record.name != name and (finding.unrepeatable or f"methods.{name}" in users):
            left.append(f"{match.record.name}, as its random numbers are not those of {name}")
        else:
            left += [
                f"{list(identities.outputs)[match.links[i].output]}, as a sample of its values differs"
                for i in finding.links
            ]
            match.links = [link for index, link in enumerate(match.links) if index not in finding.links]
            accepted += _needed(
                prepared, match, have, estimates=not own or own.rows[match.method] != match.row
            )
            if any(
                (np.subtract(*source.done(match.row, link.slot))[link.positions[link.positions >= 0]]).any()
                for link in match.links
            ):
                left.append(f"the failed cells of {name}, which are tried again")
    return copies + accepted, left


def _needed(prepared: Prepared, match: Match, have: np.ndarray, *, estimates: bool) -> Iterator[Match]:
    """The match at those grid points where it has more than the study, if there are any."""
    links, wanted = [], np.zeros(len(match.positions), bool)
    caps = np.array(
        [
            min(output.count or 2**62, prepared.bound.realizations)
            for output in prepared.bound.outputs.values()
        ]
    )
    for link in match.links:
        is_more = (
            np.minimum(_offered(match, link.slot, link.positions), caps[link.output])
            > have[match.method, link.output]
        )
        if is_more.any():
            links.append(replace(link, positions=np.where(is_more, link.positions, -1)))
            wanted |= is_more
    if estimates and prepared.options.estimates is not False:
        extent = Estimates(match.source.folder).extent(match.record)
        wanted |= (have[match.method] < np.minimum(caps, extent)[:, None]).any(axis=0) & (
            match.positions >= 0
        )
    if wanted.any():
        yield replace(match, positions=np.where(wanted, match.positions, -1), links=links)


def _offered(match: Match, slot: int, positions: np.ndarray) -> np.ndarray:
    return np.where(
        positions >= 0, match.source.done(match.row, slot)[0 if match.with_failures else 1, positions], 0
    )


def _count(prepared: Prepared, match: Match, have: np.ndarray) -> int:
    """Add a match to `have`, and return the cells that it brings, without the copies along ignored axes."""
    bound, gained = prepared.bound, np.zeros(len(match.positions), int)
    for link in match.links:
        more = (
            np.minimum(_offered(match, link.slot, link.positions), bound.realizations)
            - have[match.method, link.output]
        )
        have[match.method, link.output] += np.maximum(more, 0)
        gained = np.maximum(gained, more)
    keys = prepared.identities.estimate_keys(_method(prepared, match)) + sum(
        f.keys for f in prepared.identities.outputs.values()
    )
    return 0 if match.with_failures else int(gained[np.unique(keys, return_index=True)[1]].sum())


def _unmatched(prepared: Prepared, source: Source, offers: list[Match]) -> Iterator[str]:
    """Why a folder that the user has named does not have a method's or a metric's cells."""
    catalog, identities = source.catalog, prepared.identities
    if is_unrecognized(catalog, catalog.problem):
        yield "everything, as rbench 0.1 stored it for a problem that may differ; run its own study on it first"
        return
    if not offers and (change := identities.problem.identity.changes_from(catalog.problem.identity)):
        yield f"everything, as the problem differs: {change}"
        return
    rows, slots = {match.row for match in offers}, {link.slot for match in offers for link in match.links}
    for functions, versions, current, found in (
        (identities.methods, catalog.methods, catalog.rows, rows),
        (identities.outputs, catalog.outputs, catalog.slots if offers else [], slots),
    ):
        for version in (versions[index] for index in current if index not in found):
            if version.name in functions:
                change = functions[version.name].identity.changes_from(version.identity)
                yield f"{version.name}, as {change or 'it has none of this grid'}"
            elif any(function.identity.id == version.identity.id for function in functions.values()):
                yield f"{version.name}, as its random numbers go by its name"
            else:
                yield f"{version.name}, as this study does not have it"


def _method(prepared: Prepared, match: Match) -> str:
    return list(prepared.bound.methods)[match.method]


def _shown(folder: Path) -> str:
    return str(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)
