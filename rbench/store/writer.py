"""The one writer of a results folder."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from rbench.errors import RunError
from rbench.files import write_atomically
from rbench.store import chunking, faults, format1, layout, records
from rbench.store.arrays import Arrays
from rbench.store.catalog import Catalog, Version
from rbench.store.cells import WARNED, Offsets, Result
from rbench.store.chunks import Folder
from rbench.store.estimates import Estimates
from rbench.store.faults import FaultRecord
from rbench.store.privacy import Scrubber
from rbench.store.repair import delete_other_generation, refresh_status

_FLUSH_SECONDS = 2.0
_MAX_FLUSH_SECONDS = 60.0
_MAX_BUFFER_BYTES = 2**25
_FILES_TOLERATED = 1.25  # times as many as suitable chunks would make


def make_room(catalog: Catalog, result: Result) -> None:
    """Extend the catalog by a result's shapes, labels, CPU types and warnings."""
    result.arrange(catalog.own_labels)
    for output, values in result.values.items():
        record = catalog.outputs[catalog.slots[output]]
        record.labelled = sorted(
            {*record.labelled, *(dim for each, _, dim in result.labelled if each == output)}
        )
        record.fit(values.shape[2:])
    catalog.cpu_types = list(
        dict.fromkeys([*catalog.cpu_types, result.cpu_type, *result.other_cpu_types.values()])
    )
    catalog.warned |= result.outcomes is not None and bool(result.outcomes.max(initial=0) >= WARNED)


class Writer:
    """Buffers results and writes them every few seconds. It needs the folder's lock.

    `catalog` is changed in place, and `previous` is the one on disk. Chunks hold whole `block`s where they can.
    """

    def __init__(
        self,
        out: Path,
        catalog: Catalog,
        previous: Catalog | None,
        study: str,
        scrub: Scrubber,
        confirm_lock: Callable[[], None],
        block: int = 1,
    ) -> None:
        self.out, self.catalog, self._committed, self._block = out, catalog, previous, block
        self.study, self.scrub, self._confirm_lock = scrub.json(study), scrub, confirm_lock
        self._buffer: list[Result] = []
        self._buffered_bytes = 0
        self._next_flush = time.monotonic() + _FLUSH_SECONDS
        migrating = "reads" in (catalog.format1 or {})
        with self.writing():
            if previous is None:
                records.forget_all(out)
                vars(catalog).update(vars(chunking.with_suitable_chunks(catalog, block)))
            self.witnesses, self.estimates = records.Witnesses(out), Estimates(out, own=True)
            self.commit()
            if previous is not None:
                delete_other_generation(out, catalog)
                suitable = chunking.with_suitable_chunks(catalog, block)
                if chunking.file_count(catalog) > _FILES_TOLERATED * chunking.file_count(suitable):
                    self.rewrite(suitable)
                refresh_status(self.arrays)
            if catalog.format1 and ((out / format1.BUNDLE).exists() or migrating):
                self.tidy_faults()
                records.write_provenance(out, scrub(records.read_provenance(out)))
                (out / format1.BUNDLE).unlink(missing_ok=True)

    def commit(self) -> None:
        catalog = self.catalog
        chunking.chunk_new_outputs(catalog, self._block)
        for version in (catalog.problem, *catalog.methods, *catalog.outputs):
            version.identity = replace(version.identity, parts=self.scrub(version.identity.parts))
        for method in catalog.methods:
            method.shown = self.scrub(method.shown)
        if catalog.format1:
            catalog.format1.pop("reads", None)  # they name the owner's folders
        with self.writing():
            layout.commit(self.out, catalog, self.study, self._committed)
            self._committed, self.arrays = copy.deepcopy(catalog), Arrays(catalog, Folder(self.out))
            if chunking.has_outgrown(catalog):
                self.rewrite(chunking.with_suitable_chunks(catalog, self._block))

    def rewrite(self, new: Catalog) -> None:
        """Move the arrays into the chunks of `new`, which may lack some rows and slots."""
        new.generation += 1
        delete_other_generation(self.out, self.catalog)
        chunking.copy_arrays(
            self.catalog, new, Arrays(self.catalog, Folder(self.out)), Arrays(new, Folder(self.out))
        )
        vars(self.catalog).update(vars(new))
        self.commit()
        delete_other_generation(self.out, self.catalog)

    def add(self, result: Result) -> bool:
        """Return False for a result that was encoded for chunks which have been replaced since."""
        if result.chunks and result.generation != self.catalog.generation:
            return False
        make_room(self.catalog, result)
        self._buffer.append(result)
        self._buffered_bytes += result.nbytes
        return True

    def flush_is_due(self) -> bool:
        return time.monotonic() >= self._next_flush or self._buffered_bytes > _MAX_BUFFER_BYTES

    def flush(self) -> None:
        start, catalog = time.monotonic(), self.catalog
        results, self._buffer, self._buffered_bytes = self._buffer, [], 0
        with self.writing():
            self.append_faults(faults.fault_records(catalog, results))
            for entry in self._addressed(results, lambda result: result.data_witnesses, of_data=True):
                self.witnesses.add(*entry)
            for entry in self._addressed(results, lambda result: result.estimate_witnesses):
                self.witnesses.add(*entry)
            self.witnesses.save()
            for result in results:  # before a commit can replace the chunks that these are for
                for name, content in result.chunks.items():
                    self.arrays.files[name] = content
            if catalog != self._committed:
                self.commit()
            for result in results:
                self.arrays.stage(result)
            self.arrays.save()
            self.estimates.add(self._addressed(results, lambda result: result.estimates))
        # Writing may take a fortieth of the time.
        now = time.monotonic()
        self._next_flush = now + min(max(_FLUSH_SECONDS, 40 * (now - start)), _MAX_FLUSH_SECONDS)

    def append_faults(self, new: Iterable[FaultRecord]) -> None:
        if lines := faults.as_lines(map(self._scrubbed, new)):
            with (self.out / faults.FAULTS).open("ab") as file:
                file.write(lines)

    def tidy_faults(self) -> None:
        """Keep only the records of the rows that the catalog has."""
        serials = {method.serial for method in self.catalog.methods}
        kept = [self._scrubbed(record) for record in faults.read_records(self.out) if record.row in serials]
        if (self.out / faults.FAULTS).exists():
            write_atomically(self.out / faults.FAULTS, faults.as_lines(kept))

    def _scrubbed(self, record: FaultRecord) -> FaultRecord:
        return replace(record, message=self.scrub(record.message), traceback=self.scrub(record.traceback))

    def _addressed[Entry](
        self,
        results: list[Result],
        entries: Callable[[Result], dict[Offsets, Entry]],
        *,
        of_data: bool = False,
    ) -> Iterator[tuple[Version, int, int, Entry]]:
        """Yield each entry with its version, key and realization."""
        catalog = self.catalog
        versions = [catalog.problem if of_data else catalog.methods[row] for row in catalog.rows]
        keys = cache(lambda method: catalog.keys(versions[method])[catalog.positions()].tolist())
        for result in (result for result in results if entries(result)):
            methods, points = result.cells.methods.tolist(), result.cells.points.tolist()
            for (series, offset), entry in entries(result).items():
                method = methods[series]
                yield versions[method], keys(method)[points[series]], result.cells.start + offset, entry

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            self._confirm_lock()
            yield
        except OSError as error:
            raise RunError(
                f"cannot write to {self.out}: {error.strerror or error}. What was stored before is intact; "
                "once there is room, the same command carries on."
            ) from error
