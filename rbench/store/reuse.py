"""Copy the cells that another row has, in this folder or another, with all that belongs to them."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rbench.store.catalog import Catalog, Version
from rbench.store.chunks import Damaged
from rbench.store.estimates import Estimates
from rbench.store.faults import FaultRecord, read_records
from rbench.store.matching import Link, Match, Source
from rbench.store.view import FAILURES
from rbench.store.writer import Writer


def make_room_for(catalog: Catalog, match: Match) -> None:
    """Extend the catalog by the shapes and labels of a match's cells, and the conditions that they ran under."""
    source, method = match.source.catalog, catalog.methods[catalog.rows[match.method]]
    pairs: list[tuple[Version, Version]] = [(method, match.record), (catalog.problem, source.problem)]
    for link in match.links:
        output, stored = catalog.outputs[catalog.slots[link.output]], source.outputs[link.slot]
        pairs.append((output, stored))
        labels = catalog.own_labels
        for dim in stored.labelled:
            labels[dim] = list(dict.fromkeys([*labels.get(dim, []), *source.own_labels[dim]]))
        output.labelled = sorted({*output.labelled, *stored.labelled})
        if stored.shape is not None:
            sizes = zip(stored.coords, stored.shape, strict=True)
            output.fit(tuple(len(labels[dim]) if dim in stored.labelled else size for dim, size in sizes))
    for version, other in pairs:
        version.reads = other.reads | version.reads
        version.environments = sorted({*version.environments, *other.environments})
        version.draws_by_name |= other.draws_by_name
    method.unkept = method.unkept or match.record.unkept
    catalog.cpu_types = list(dict.fromkeys([*catalog.cpu_types, *source.cpu_types]))
    catalog.warned |= source.warned


def take(writer: Writer, match: Match, *, with_estimates: bool) -> None:
    """Copy what the match has and the store lacks. What the cells need comes first, and the outcomes last."""
    catalog = writer.catalog
    if match.source.folder == writer.out:  # its arrays may have been renamed or rewritten since
        match = replace(match, source=Source(writer.out, catalog))
    method = catalog.methods[catalog.rows[match.method]]
    with writer.writing():
        if match.record is not method:
            source = match.source
            keys = np.unique(source.catalog.keys(match.record)[match.positions[match.positions >= 0]])
            writer.append_faults(_messages(catalog, match))
            theirs, problem = source.witnesses, source.catalog.problem
            for ours, version, wanted in (
                (method, match.record, keys),
                (catalog.problem, problem, theirs.keys(problem)),
            ):
                for key in np.intersect1d(wanted, theirs.keys(version)).tolist():
                    for realization, witness in theirs.of(version, key).items():
                        writer.witnesses.add(ours, key, realization, witness)
            writer.witnesses.save()
            for key in keys.tolist() if with_estimates else ():
                _copy_estimates(writer, match, key)
        for link in match.links:
            _copy_cells(writer, match, link)


def _copy_estimates(writer: Writer, match: Match, key: int) -> None:
    catalog, theirs = writer.catalog, Estimates(match.source.folder)
    method, start = catalog.methods[catalog.rows[match.method]], 0
    # Reading stops before each write, as both may be of one file.
    while some := list(itertools.islice(theirs.read(match.record, [key], start, catalog.realizations), 4096)):
        writer.estimates.add((method, *entry) for entry in some)
        start = some[-1][1] + 1


def _messages(catalog: Catalog, match: Match) -> Iterator[FaultRecord]:
    """The warnings and the reasons for `NotApplicable`. Failed cells are not taken."""
    source, method = match.source.catalog, catalog.methods[catalog.rows[match.method]]
    keys = source.keys(match.record)
    ours = np.where(match.positions >= 0, keys[match.positions], 0)
    for record in read_records(match.source.folder):
        if record.row == match.record.serial and record.status not in FAILURES:
            points, series = np.nonzero(ours[:, None] == keys[record.positions(source)])
            chosen, offsets = np.nonzero(record.mask[series] & (ours[points] > 0)[:, None])
            if len(chosen):
                moved = record.at(catalog, catalog.positions()[points[chosen]], record.start + offsets)
                yield replace(moved, estimator=method.name, row=method.serial)


def _copy_cells(writer: Writer, match: Match, link: Link) -> None:
    catalog, arrays, source = writer.catalog, writer.arrays, match.source.arrays
    row, slot, positions = catalog.rows[match.method], catalog.slots[link.output], catalog.positions()
    stop = min(match.extent, catalog.realizations, catalog.outputs[slot].count or catalog.realizations)
    linked = np.flatnonzero(link.positions >= 0)
    cpu_types = [catalog.cpu_types.index(name) for name in match.source.catalog.cpu_types]
    marks, values = arrays.outcomes[slot], arrays.values[slot]
    for _, group, _ in arrays.tiling.groups(positions[linked]):
        points, series = linked[group], np.arange(len(group))
        for start, end in arrays.windows(0, stop, len(points) * math.prod(values.own), values.length):
            with suppress(Damaged):  # those cells are computed instead
                outcomes = match.offered(link, points, start, end)
                if not (mask := (outcomes > 0) & (marks.read(row, positions[points], start, end) == 0)).any():
                    continue
                there = match.row, link.positions[points], start, end
                parts = [(marks, outcomes), (arrays.seconds, source.seconds.read(*there))]
                if catalog.outputs[slot].chunks:
                    parts.append((values, match.values(link, points, start, end, catalog.own_labels)))
                if arrays.cpu_type:
                    indices = source.cpu_type.read(*there) if source.cpu_type else np.zeros_like(outcomes)
                    parts.append((arrays.cpu_type, np.array(cpu_types or [0], np.uint8)[indices]))
                for array, part in parts:
                    array.stage(row, positions[points], start, part, None if mask.all() else mask, series)
                arrays.save()
