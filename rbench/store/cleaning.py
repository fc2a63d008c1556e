"""What a results folder holds beyond its latest study, and how to delete it."""

import copy
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from rbench.store.arrays import Arrays
from rbench.store.catalog import Catalog
from rbench.store.chunks import Folder
from rbench.store.estimates import ESTIMATES
from rbench.store.lock import locked
from rbench.store.privacy import Scrubber
from rbench.store.reading import find
from rbench.store.repair import discard_damage
from rbench.store.writer import Writer


@dataclass(frozen=True)
class Leftover:
    name: str
    kind: str
    bytes: int


def leftovers(out: Path, catalog: Catalog) -> list[Leftover]:
    """The old versions of methods and metrics, and the stored estimates."""
    arrays, rows, slots = Arrays(catalog, Folder(out)), Counter[int](), Counter[str]()
    for array in (*arrays, *arrays.outcomes[:1]):
        for file, (chunk, _) in array.stored().items():
            size = (out / file).stat().st_size
            rows[chunk[0]] += size
            slots[array.path] += size * (chunk[0] in catalog.rows)
    found = []
    for row, method in enumerate(catalog.methods):
        if row not in catalog.rows:
            kind = "old version of a method" if "@" in method.label else "removed method"
            found.append(Leftover(method.label, kind, rows[row]))
    for slot, output in enumerate(catalog.outputs):
        if slot not in catalog.slots:
            found.append(Leftover(output.variable, "old or removed metric", slots[arrays.values[slot].path]))
    if (out / ESTIMATES).is_file():
        found.append(Leftover(ESTIMATES, "stored estimates", (out / ESTIMATES).stat().st_size))
    return found


def delete_leftovers(out: Path) -> None:
    with locked(out) as confirm_lock:
        _, catalog, info = find(out)
        discard_damage(out, catalog)
        scrub = Scrubber([Path.cwd()])
        writer = Writer(out, copy.deepcopy(catalog), catalog, info.to_json(), scrub, confirm_lock)
        with writer.writing():
            (out / ESTIMATES).unlink(missing_ok=True)
            new = copy.deepcopy(writer.catalog)
            gone = [method for row, method in enumerate(new.methods) if row not in new.rows]
            new.methods = [new.methods[row] for row in new.rows]
            new.outputs = [new.outputs[slot] for slot in new.slots]
            new.rows, new.slots, new.slot_chunk = list(range(len(new.rows))), list(range(len(new.slots))), 1
            for method in new.methods:
                method.unkept = "`clean` has deleted them"
            current = {label: method for label, method in info.methods.items() if method.current}
            writer.study = writer.scrub.json(replace(info, methods=current).to_json())
            writer.rewrite(new)
            writer.tidy_faults()
            for method in gone:
                writer.witnesses.forget(method)
            writer.witnesses.save()
