"""Everything before the first write: identify the study, find what is missing, and try it."""

import math
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rich.filesize import decimal

from rbench.engine.display import Display
from rbench.engine.process import INSIDE_RUNNER
from rbench.engine.runners import Batch, pool_for, run_batch
from rbench.errors import InputError
from rbench.store.catalog import Catalog, extend
from rbench.store.cells import Result, new_cells
from rbench.store.layout import RESULTS, read_root
from rbench.store.progress import Progress
from rbench.store.records import check_unclaimed, replay_command
from rbench.store.view import Status
from rbench.study import checks
from rbench.study.binding import BoundStudy, bind
from rbench.study.bundle import Bundle, freeze
from rbench.study.grid import label_text
from rbench.study.identity import Identities, identify
from rbench.study.inputs import Inputs, named_paths, setting_paths
from rbench.study.model import Study
from rbench.study.options import Options

# The trial always tries the first grid point. These bound its time on the last point, and on the others.
_LAST_POINT_SECONDS = 5.0
_OTHER_POINTS_SECONDS = 0.3
_REPEAT_SECONDS = 0.5


@dataclass(frozen=True)
class Prepared:
    bound: BoundStudy
    options: Options
    bundle: Bundle
    token: str  # names the study's runner processes
    identities: Identities
    inputs: Inputs
    out: Path

    def allowed(self) -> np.ndarray:
        """Which (method, point) pairs this run is asked for."""
        chosen = [self.options.only is None or name in self.options.only for name in self.bound.methods]
        return np.repeat(np.array(chosen)[:, None], self.bound.grid.size, axis=1)

    def stored_catalog(self) -> Catalog | None:
        root = read_root(self.out)
        return root and Catalog.from_json(root["catalog"])  # type: ignore[return-value]

    def claim_out(self) -> Catalog | None:
        """Return the stored catalog, if any. Refuse a folder that holds another study, or the user's own files."""
        if stored := self.stored_catalog():
            self.extended(stored)
        else:
            check_unclaimed(self.out)
        return stored

    def progress(self, catalog: Catalog) -> Progress:
        return Progress(self.out, catalog, retry=self.options.retry)

    def extended(self, stored: Catalog | None) -> tuple[Catalog, list[str]]:
        catalog, reasons = extend(stored, self.bound, self.identities)
        for where, identity in self.identities.by_place.items():
            self.inputs.check_reads(where, catalog.reads.get(identity.id, {}), self.out)
        return catalog, reasons if stored else self._why_a_new_folder()

    def note_files(self, result: Result, catalog: Catalog) -> None:
        for where, opened in result.reads.items():
            for identity in self.identities.sharing_code(where):
                self.inputs.note_reads(identity, opened - result.writes, catalog.reads, self.out)
        self.inputs.note_writes(result.writes, catalog.reads)

    def data_notes(self) -> list[str]:
        """Name the problem's files, so that a report shows which data it is about."""
        contents = {
            path.name: self.inputs.content(path)
            for path in sorted(setting_paths(self.bound.problem.settings))
        }
        return [f"Data: {name} ({content[:8]})" for name, content in contents.items() if content]

    def place(self, point: int) -> str:
        labels = self.bound.grid.labels_at(point)
        return (
            f" at {', '.join(f'{name}={label_text(label)}' for name, label in labels.items())}"
            if labels
            else ""
        )

    def trial(self, cells: np.ndarray) -> list[Result]:
        """Compute some of `cells` here and now. An InputError from one of them refuses the study."""
        if not len(cells):
            return []
        lowest, highest = (
            np.full(len(self.bound.methods), self.bound.grid.size),
            np.zeros(len(self.bound.methods), int),
        )
        np.minimum.at(lowest, cells["method"], cells["point"])
        np.maximum.at(highest, cells["method"], cells["point"])
        first, last = (cells["point"] == end[cells["method"]] for end in (lowest, highest))
        results = self.compute(cells[first], math.inf)
        results += self.compute(cells[last & ~first], _LAST_POINT_SECONDS, results)
        return results + self.compute(cells[~last & ~first], _OTHER_POINTS_SECONDS, results)

    def compute(
        self, cells: np.ndarray, budget_seconds: float, earlier: list[Result] | None = None
    ) -> list[Result]:
        results = _compute(self.token, Batch(cells, budget_seconds, self.options.timeout), earlier or [])
        for result in results:
            for fault in (fault for fault in result.faults if fault.bad_input):
                cell = result.cells[fault.rows[0]]
                name = (
                    ""
                    if fault.message.startswith(("problem", "the problem"))
                    else list(self.bound.methods)[cell["method"]]
                )
                where = f"{name}{self.place(int(cell['point']))}".strip()
                raise InputError(f"{where}: {fault.message}" if where else fault.message)
        return results

    def unrepeatable(self, results: list[Result]) -> list[str]:
        """Compute the trial's first cells again, if that is cheap, and warn of methods that answer differently."""
        if not results or not 0 < results[0].busy_seconds < _REPEAT_SECONDS:
            return []
        first, differing = results[0], set()
        timings = [metric.timing for metric in self.bound.metrics.values()] + [True] * len(self.bound.outputs)
        for again in self.compute(first.cells, math.inf, results)[:1]:
            for output, (rows, values) in first.values.items():
                rows_again, values_again = again.values.get(output, (rows[:0], values))
                if (
                    not timings[output]
                    and np.array_equal(rows, rows_again)
                    and values.shape == values_again.shape
                ):
                    same = (values == values_again) | (np.isnan(values) & np.isnan(values_again))
                    differing.update(
                        first.cells["method"][rows[~same.reshape(len(rows), -1).all(axis=1)]].tolist()
                    )
        names = ", ".join(name for method, name in enumerate(self.bound.methods) if method in differing)
        return [
            f"The same cell gave two different results for {names}, so this study cannot be reproduced. Draw "
            "random numbers from `rng`, keep no state between calls, and give measured times `timing: true`."
        ] * bool(names)

    def check_space(self, needed: int) -> None:
        free = shutil.disk_usage(
            next(folder for folder in (self.out, *self.out.parents) if folder.exists())
        ).free
        if needed > free:
            raise InputError(
                f"this run needs up to {decimal(needed)}, but the disk of {self.out} has {decimal(free)} free. "
                "Ask for fewer realizations, or choose another `out`."
            )

    def show_faults(self, result: Result, display: Display, *, replayable: bool = True) -> None:
        for fault in result.faults:
            cell = result.cells[fault.rows[0]]
            name, point, realization = (
                list(self.bound.methods)[cell["method"]],
                int(cell["point"]),
                int(cell["realization"]),
            )
            if fault.status == Status.NOT_APPLICABLE:
                display.fault(name, f"{name} does not apply{self.place(point)}: {fault.message}", None)
                continue
            frames = [line.strip() for line in fault.traceback.splitlines() if line.startswith("  File")]
            lines = [
                f"{name} {Status(fault.status).words}{self.place(point)} in realization {realization}: {fault.message}"
            ]
            lines += frames[-1:] if fault.status == Status.FAILED else frames[:1]  # the innermost
            if replayable:
                lines.append(replay_command(self.out, name, self.bound.grid.labels_at(point), realization))
            display.fault((name, fault.status, *frames), "\n  ".join(lines), "red")

    def _why_a_new_folder(self) -> list[str]:
        siblings = [] if self.options.out else list(self.out.parent.glob(f"*/{RESULTS}/zarr.json"))
        if not siblings:
            return []
        latest = max(siblings, key=lambda path: path.stat().st_mtime).parents[1]
        try:
            other = Catalog.from_json((read_root(latest) or {})["catalog"])
        except InputError:
            return []
        return [
            f"This starts a new folder beside {latest.name}: {self.identities.study.changes_from(other.identity)}."
        ]


@contextmanager
def prepare(study: Study, options: Options) -> Iterator[Prepared]:
    if INSIDE_RUNNER in os.environ:
        raise InputError(
            "a module that the study imports starts a run of its own. Put that call under `if __name__ == '__main__':`."
        )
    bound = bind(study)
    for name in options.only or ():
        checks.one_of("a name in `only`", name, bound.methods)
    bundle, token = freeze(bound), f"rbench-{uuid.uuid4().hex}"
    with pool_for(token, bundle):
        paths = named_paths(bound)
        storage = Path("storage").absolute()
        written = _written_files(bound, token, paths, options.timeout) | {(options.out or storage).resolve()}
        inputs = Inputs(written)
        identities = identify(bound, paths, inputs)
        folder = re.sub(r"[^\w .+=-]|^\.", "_", str(study.name))
        yield Prepared(
            bound,
            options,
            bundle,
            token,
            identities,
            inputs,
            options.out or storage / folder / identities.study.id[:12],
        )


def _compute(token: str, batch: Batch, earlier: list[Result]) -> list[Result]:
    results: list[Result] = []
    waiting, budget = batch.part(slice(None)), batch.budget_seconds
    while waiting and budget > 0:
        seeded = frozenset().union(*(result.seeded_globals for result in earlier + results))
        result, leftovers = run_batch(
            token, replace(waiting.pop(0), budget_seconds=budget, seeded_globals=seeded)
        )
        waiting[:0] = leftovers
        if result is not None:
            results.append(result)
            budget -= result.busy_seconds or batch.timeout or 1.0
    return results


def _written_files(
    bound: BoundStudy, token: str, paths: dict[str, set[Path]], timeout: float | None
) -> set[Path]:
    """Call each function that names a file once, to tell its logs from its inputs."""
    if not any(paths.values()):
        return set()
    scored = paths["grid"] or any(paths[output.call.where] for output in bound.outputs.values())
    cells = new_cells(len(bound.methods), len(bound.outputs))
    cells["method"] = range(len(cells))
    cells["wanted"][[bool(scored or paths[call.where]) for call in bound.methods.values()]] = True
    return {
        Path(file) for result in _compute(token, Batch(cells, timeout=timeout), []) for file in result.writes
    }
