"""`rbench replay`: one cell again, in this process, with the code as the latest run had it."""

import faulthandler
import math
import os
import pdb
import sys
import threading
from contextlib import suppress
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from rbench.cli.results import folder_and_keys
from rbench.engine import replay_cache
from rbench.engine.batches import Batch
from rbench.engine.evaluation import Evaluator
from rbench.engine.watch import Watch
from rbench.errors import InputError, did_you_mean
from rbench.store.arrays import Arrays
from rbench.store.catalog import Catalog
from rbench.store.cells import Cells, status_of, worst_status
from rbench.store.chunks import Folder
from rbench.store.faults import read_faults
from rbench.store.reading import find
from rbench.store.view import FAILURES, Status
from rbench.study import checks
from rbench.study.binding import bind
from rbench.study.global_generators import GLOBAL_GENERATORS
from rbench.study.grid import label_key, label_text
from rbench.study.yaml_files import parse_yaml


def replay_command(words: list[str]) -> int:
    debug = "--pdb" in words
    out, keys = folder_and_keys("replay", [word for word in words if word != "--pdb"])
    folder, catalog, _ = find(out)
    if not keys:
        fault = next((fault for fault in read_faults(folder, catalog) if fault["status"] in FAILURES), None)
        if fault is None:
            raise InputError(
                "no cell has failed. Name one: estimator=NAME, each grid axis, and realization=R."
            )
        keys = {key: label_text(value) for key, value in fault["point"].items()}
        keys |= {"estimator": fault["estimator"], "realization": str(fault["realization"])}
    cell = _cell(catalog, keys)
    if not (kept := replay_cache.load(catalog.bundle)):
        raise InputError(
            "`replay` needs the study's code, which is not kept with the results but in the cache of the user who "
            "ran it. Run the study on this folder once more, and then replay."
        )
    bundle, timeout = kept
    row, position = catalog.rows[cell.methods[0]], catalog.positions()[cell.points]
    stored = Status(Arrays(catalog, Folder(folder)).status.read(row, position, cell.start, cell.stop).item())
    print(f"Replaying {' '.join(f'{k}={v}' for k, v in keys.items())}, stored as {stored.words}.", flush=True)

    with suppress(OSError):
        os.chdir(bundle.working_folder)
    errors: list[BaseException] = []
    faulthandler.enable(sys.__stderr__ or 2)
    with bundle.opened() as study, threadpool_limits(1):
        bound, timer = bind(study), threading.Timer(timeout or 0, _give_up)
        if stored is Status.TIMED_OUT and timeout and not debug:
            # The first ends any processes that the call waits for. The second works even if C code holds the lock.
            timer.start()
            faulthandler.dump_traceback_later(timeout + 1, exit=True)
        try:
            seeded = frozenset((call.where, name) for call in bound.calls() for name in GLOBAL_GENERATORS)
            batch = Batch(cell, seeded=seeded, careful=stored in FAILURES, alone=True)
            result, _ = Evaluator(bound, Watch(), errors.append).run(batch)
        except KeyboardInterrupt as interrupt:
            if debug:
                pdb.post_mortem(interrupt.__traceback__)
            raise
        finally:
            timer.cancel()
            faulthandler.cancel_dump_traceback_later()
        for fault_seen in result.faults:
            print(fault_seen.traceback or f"Not applicable: {fault_seen.message}\n", end="", file=sys.stderr)
        for output, values in result.values.items():
            print(f"{list(bound.outputs)[output]} = {values[0, 0]}")
        status = Status(worst_status(status_of(result.outcomes)).item())  # type: ignore[arg-type]
        print(f"Now: {status.words}.")
        if debug and errors:
            pdb.post_mortem(errors[0].__traceback__)
    return int(status in FAILURES)


def _give_up() -> None:
    print("Timeout!", file=sys.stderr, flush=True)
    faulthandler.dump_traceback(sys.__stderr__ or 2)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)


def _cell(catalog: Catalog, keys: dict[str, str]) -> Cells:
    checks.known_keys("`replay`", keys, ["estimator", *catalog.axis_order, "realization"])
    method, point = _position("estimator", keys, [catalog.methods[row].label for row in catalog.rows]), 0
    for name in catalog.axis_order:
        labels = [catalog.axes[name].labels[position] for position in catalog.axes[name].chosen]
        point = point * len(labels) + _position(name, keys, labels)
    number = parse_yaml(keys.get("realization", "0"))
    number = checks.whole_number("realization", number, 0, catalog.stored_realizations - 1)
    wanted = np.array([[[number < (catalog.outputs[slot].count or math.inf)]] for slot in catalog.slots])
    return Cells(np.array([method]), np.array([point]), np.array([point]), number, number + 1, wanted)


def _position(name: str, keys: dict[str, str], labels: list[Any]) -> int:
    known = [label_key(label) for label in labels]
    if name not in keys and len(labels) == 1:
        return 0
    typed = [keys.get(name)]
    with suppress(ValueError):
        typed.append(label_key(float(keys.get(name, ""))))
    for text in typed:
        if text in known:
            return known.index(text)
    hint = did_you_mean(keys[name], known) if name in keys else ""
    raise InputError(f"`replay` needs {name}= one of {', '.join(known[:20])}.{hint}")
