"""The conditions that results are computed under, apart from their identity: files, libraries and the CPU."""

from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import rbench
from rbench.engine.preparation import Prepared
from rbench.store.catalog import Catalog, Version
from rbench.store.cells import Result
from rbench.study.fingerprint import digest
from rbench.study.identity import Identified
from rbench.study.origin import BASE_LIBRARIES, library_version

_MAX_READS = 1000  # of one function; the check of stored cells covers the rest


def environment(prepared: Prepared, cpu_type: str) -> str:
    """Within one environment, results are the same to the last bit."""
    libraries = frozenset().union(*(function.code.libraries for function in prepared.identities))
    return digest(cpu_type, _versions(libraries))[:8]


@cache
def _versions(libraries: frozenset[str]) -> list[str]:
    others = sorted(filter(None, map(library_version, libraries)))
    return [rbench.__version__, *map(metadata.version, BASE_LIBRARIES), *others]


def current_versions(prepared: Prepared, catalog: Catalog) -> Iterator[tuple[Identified, Version]]:
    methods = [catalog.methods[row] for row in catalog.rows]
    outputs = [catalog.outputs[slot] for slot in catalog.slots]
    return zip(prepared.identities, [catalog.problem, *methods, *outputs], strict=True)


def note_conditions(prepared: Prepared, catalog: Catalog, result: Result, *, is_stored: bool = True) -> None:
    prepared.seeded |= result.seeded
    prepared.inputs.note_writes(map(Path, result.writes))
    catalog.written = sorted(prepared.inputs.written)[:_MAX_READS]
    users = {where for where, _ in prepared.seeded}
    for function, version in current_versions(prepared, catalog):
        version.draws_by_name |= function.call.where in users
        if (opened := result.reads.get(function.call.where)) and len(version.reads) < _MAX_READS:
            version.reads = prepared.inputs.reads(map(Path, sorted(opened))) | version.reads
    place = environment(prepared, result.cpu_type)
    for method in set(result.cells.methods.tolist()) if is_stored else ():
        record = catalog.methods[catalog.rows[method]]
        record.environments = sorted({*record.environments, place})
        record.unkept = record.unkept or result.unkept.get(method, "")
