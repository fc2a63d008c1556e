"""Bind, freeze and identify a study, and compute a few of its cells on this machine."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rbench.engine.batches import Batch
from rbench.engine.process import INSIDE_RUNNER
from rbench.engine.runners import pool_for, run_batch
from rbench.errors import InputError
from rbench.store.arrays import RESULTS
from rbench.store.catalog import Catalog
from rbench.store.cells import Result
from rbench.store.layout import read_catalog
from rbench.study import checks
from rbench.study.binding import BoundStudy, bind
from rbench.study.bundle import Bundle, freeze
from rbench.study.grid import label_text
from rbench.study.identity import Identities, identify
from rbench.study.inputs import Inputs
from rbench.study.model import Study
from rbench.study.options import Options
from rbench.study.portable_names import check_folder_names


@dataclass
class Prepared:
    """A study that is ready to run.

    Attributes:
        token: names the study's runner processes.
        storage: where its default folders are.
        neighbours: the catalog of each of those, the latest first.
        seeded: each function that has been seen to use a global generator, with that generator.
    """

    bound: BoundStudy
    options: Options
    bundle: Bundle
    token: str
    inputs: Inputs
    storage: Path
    neighbours: dict[Path, Catalog]
    seeded: frozenset[tuple[str, str]] = frozenset()

    @cached_property
    def identities(self) -> Identities:
        return identify(self.bound, self.inputs)

    def is_asked_for(self, method: str) -> bool:
        return self.options.only is None or method in self.options.only

    def place(self, point: int) -> str:
        """Such as " at n=10, df=3"."""
        labels = [f"{name}={label_text(label)}" for name, label in self.bound.grid.labels_at(point).items()]
        return f" at {', '.join(labels)}" if labels else ""

    def compute(self, batch: Batch) -> list[Result]:
        """Compute `batch` here and now, as far as its budget goes. An InputError in a cell refuses the study."""
        results: list[Result] = []
        waiting, budget = [batch] if len(batch.cells) else [], batch.budget_seconds
        while waiting and budget > 0:
            batch = replace(waiting.pop(0), budget_seconds=budget, seeded=self.seeded)
            result, waiting[:0] = run_batch(self.token, replace(batch, timeout=self.options.timeout))
            if result is not None:
                self._refuse_bad_input(result)
                self.seeded |= result.seeded
                self.inputs.note_writes(map(Path, result.writes))
                results.append(result)
                budget -= result.busy_seconds or self.options.timeout or 1.0  # a hang or a crash has no time
        return results

    def _refuse_bad_input(self, result: Result) -> None:
        for fault in (fault for fault in result.faults if fault.bad_input):
            method, point, _ = result.first_cell(fault)
            is_named = fault.message.startswith(("problem", "the problem", "methods."))
            where = f"{'' if is_named else list(self.bound.methods)[method]}{self.place(point)}".strip()
            raise InputError(f"{where}: {fault.message}" if where else fault.message)


@contextmanager
def prepare(study: Study, options: Options) -> Iterator[Prepared]:
    if INSIDE_RUNNER in os.environ:
        raise InputError(
            "a module that the study imports starts a run of its own. Put that call under `if __name__ == '__main__':`."
        )
    bound = bind(study)
    check_folder_names(bound)
    for name in options.only or ():
        checks.one_of("a name in `only`", name, bound.methods)
    for name in options.keep:
        checks.one_of("a name in `keep`", name, ["problem", *bound.methods, *bound.outputs])
    bundle, token = freeze(bound), f"rbench-{uuid.uuid4().hex}"
    with pool_for(token, bundle):
        folder_name = re.sub(r"[^\w .+=-]|^\.", "_", str(study.name))
        storage = (options.storage or Path("storage", folder_name)).absolute()
        neighbours = catalogs_in(storage)
        inputs = Inputs(options.folder or Path.cwd(), options.out or storage)
        own = options.out and read_catalog(options.out)
        for catalog in [own] if own else neighbours.values():
            inputs.written.update(catalog.written)
        yield Prepared(bound, options, bundle, token, inputs, storage, neighbours)


def catalogs_in(parent: Path) -> dict[Path, Catalog]:
    """The results folders right under `parent` that this rbench can read, the latest first."""
    found = {}
    for root in sorted(parent.glob(f"*/{RESULTS}/zarr.json"), key=lambda path: -path.stat().st_mtime_ns):
        with suppress(InputError):
            if catalog := read_catalog(root.parents[1]):
                found[root.parents[1]] = catalog
    return found
