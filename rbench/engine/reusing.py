"""Find the cells that a study lacks in its other rows and in other folders, and check them."""

import copy
import itertools
from collections import Counter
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
from rbench.store.matching import Link, Match, Source, find_matches
from rbench.study.grid import representatives


def reusable(
    prepared: Prepared, checker: Checker, out: Path, own: Continuation
) -> tuple[list[Match], list[str]]:
    """Return the matches to copy, and what is taken and left, in words."""
    named, searched = dict[Path, Catalog](), dict(prepared.neighbours)
    for path in prepared.options.reuse:
        named |= _folders(path)
    for path in prepared.options.searched:
        searched |= catalogs_in(path)
    search = _Search(prepared, checker, Source(out, own.catalog), own)
    notes = search.take_own()
    for folder, catalog in (named | searched).items():
        if folder.resolve() != out.resolve():
            try:
                notes += search.take_from(_source(prepared, folder, catalog), is_named=folder in named)
            except Damaged as error:
                notes.append(f"Nothing is taken from {_shown(folder)}: {error}")
    return search.taken, notes


class _Search:
    def __init__(self, prepared: Prepared, checker: Checker, ours: Source, own: Continuation) -> None:
        self._prepared, self._checker, self._own = prepared, checker, own
        bound, self._identities = prepared.bound, prepared.identities
        self._methods, self._outputs = list(bound.methods), list(bound.outputs)
        counts = [output.count or bound.realizations for output in bound.outputs.values()]
        self._caps = np.minimum(counts, bound.realizations)
        self.taken: list[Match] = []
        # How many realizations each (method, output, point) has, with those of the matches taken so far.
        self._have = np.zeros((len(own.rows), len(own.slots), bound.grid.size), int)
        for (method, row), (output, slot) in itertools.product(enumerate(own.rows), enumerate(own.slots)):
            if row is not None and slot is not None:
                self._have[method, output] = ours.done(row, slot)[0, own.catalog.positions()]

    def take_own(self) -> list[str]:
        offers = []
        for match in self._own.matches:
            if self._is_continued(match):
                # These have been checked. Along an axis that a method ignores, new labels get copies of its cells.
                current = [link for link in match.links if link.slot == self._own.slots[link.output]]
                others = [link for link in match.links if link.slot != self._own.slots[link.output]]
                for copies in self._needed(replace(match, links=current, with_failures=True)):
                    self._take(copies)
                match = replace(match, links=others)
            offers.append(match)
        return self._take_all(self._accepted(offers, left=[]), "other versions in this folder")

    def take_from(self, source: Source, *, is_named: bool) -> list[str]:
        offers, left = list(find_matches(source, self._identities)), list[str]()
        notes = self._take_all(self._accepted(offers, left), _shown(source.folder))
        if is_named:
            left += _unmatched(self._prepared, source, offers)
        return notes + [f"Left in {_shown(source.folder)}: {why}." for why in dict.fromkeys(left)]

    def _is_continued(self, match: Match) -> bool:
        return match.source.catalog is self._own.catalog and self._own.rows[match.method] == match.row

    def _accepted(self, offers: list[Match], left: list[str]) -> list[Match]:
        """What the offers have that is needed and passes the check. `left` gains the reasons against the rest."""
        candidates = [
            unchanged
            for match in offers
            if self._prepared.is_asked_for(self._methods[match.method])
            for needed in self._needed(match)
            for unchanged in self._with_same_files(needed, left)
        ]
        findings = self._checker.check(candidates) if candidates else []
        if any(finding.data for finding in findings):
            left.append("everything, as the problem's data differ")
            return []
        accepted: list[Match] = []
        for match, finding in zip(candidates, findings, strict=True):
            name = self._methods[match.method]
            is_seeded = any(where == f"methods.{name}" for where, _ in self._prepared.seeded)
            if finding.estimates:
                left.append(f"{name}, as a sample of its results differs")
            elif (finding.unrepeatable or is_seeded) and match.record.name != name:
                left.append(f"{match.record.name}, as its random numbers are not those of {name}")
            else:
                differing = [self._outputs[match.links[index].output] for index in finding.links]
                left += [f"{output}, as a sample of its values differs" for output in differing]
                links = [link for index, link in enumerate(match.links) if index not in finding.links]
                accepted += self._needed(replace(match, links=links))
                if any((match.counts(link, failures=True) > match.counts(link)).any() for link in links):
                    left.append(f"the failed cells of {name}, which are tried again")
        return accepted

    def _with_same_files(self, match: Match, left: list[str]) -> Iterator[Match]:
        """The match, less whatever has read a file that is different here."""
        catalog, identities, name = match.source.catalog, self._identities, self._methods[match.method]
        for version, function in (
            (catalog.problem, identities.problem),
            (match.record, identities.methods[name]),
        ):
            if file := changed_file(self._prepared, version, function):
                left.append(f"{name}, as the file {file} has changed")
                return
        functions = list(identities.outputs.values())
        links = [
            link
            for link in match.links
            if not changed_file(self._prepared, catalog.outputs[link.slot], functions[link.output])
        ]
        yield from self._needed(replace(match, links=links))

    def _needed(self, match: Match) -> Iterator[Match]:
        """The match at those grid points where it has more than the study, if there are any."""
        links, wanted = [], np.zeros(len(match.positions), bool)
        for link in match.links:
            if (is_more := self._gain(match, link) > 0).any():
                links.append(replace(link, positions=np.where(is_more, link.positions, -1)))
                wanted |= is_more
        if self._prepared.options.estimates is not False and not self._is_continued(match):
            estimates = np.minimum(self._caps, Estimates(match.source.folder).extent(match.record))
            wanted |= (self._have[match.method] < estimates[:, None]).any(axis=0) & (match.positions >= 0)
        if wanted.any():
            yield replace(match, positions=np.where(wanted, match.positions, -1), links=links)

    def _gain(self, match: Match, link: Link) -> np.ndarray:
        offered = np.minimum(match.counts(link, failures=match.with_failures), self._caps[link.output])
        return np.maximum(offered - self._have[match.method, link.output], 0)

    def _take(self, match: Match) -> int:
        """Return how many cells it brings, without the copies along the axes that its method ignores."""
        self.taken.append(match)
        most = np.zeros(len(match.positions), int)
        for link in match.links:
            most = np.maximum(most, gain := self._gain(match, link))
            self._have[match.method, link.output] += gain
        bound = self._prepared.bound
        series = representatives(bound.grid.sizes, bound.cell_axes(self._methods[match.method]))
        return int(most[np.unique(series)].sum())

    def _take_all(self, matches: list[Match], place: str) -> list[str]:
        cells = Counter[str]()
        for match in matches:
            cells[self._methods[match.method]] += self._take(match)
        notes = []
        if cells.total():
            notes.append(f"Reused: {cells.total():,} cells of {', '.join(+cells)}, from {place}.")
        if names := dict.fromkeys(self._methods[match.method] for match in matches if not match.links):
            notes.append(f"Reused: the stored estimates of {', '.join(names)}, from {place}.")
        return notes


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


def _shown(folder: Path) -> str:
    return str(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)
