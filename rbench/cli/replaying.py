"""`rbench replay`: one cell again, in this process, with the code as the latest run had it."""

import faulthandler
import math
import os
import pdb
import pickle
import sys
from contextlib import suppress
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rbench.cli.results import folder_and_keys
from rbench.engine.evaluation import Evaluator
from rbench.engine.watch import Watch
from rbench.errors import InputError, did_you_mean
from rbench.store.catalog import Catalog
from rbench.store.cells import is_failure, new_cells, overall_status
from rbench.store.layout import Layout
from rbench.store.reading import find
from rbench.store.records import BUNDLE, read_faults
from rbench.store.view import FAILURES, Status
from rbench.study import checks
from rbench.study.binding import bind
from rbench.study.grid import label_key, label_text
from rbench.study.seeds import GLOBAL_GENERATORS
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
    if not (folder / BUNDLE).is_file():
        raise InputError(
            f"{folder} has no {BUNDLE}, which holds the study's code. Run the study again to write it."
        )
    bundle, timeout = pickle.loads((folder / BUNDLE).read_bytes())
    place: Any = [[catalog.rows[cell["method"][0]]], *catalog.positions(cell["point"]), cell["realization"]]
    stored = Status(int(Layout(folder, catalog).status[tuple(np.ravel(place).tolist())]))
    print(f"Replaying {' '.join(f'{k}={v}' for k, v in keys.items())}, stored as {stored.words}.", flush=True)

    with suppress(OSError):
        os.chdir(bundle.working_folder)
    errors: list[BaseException] = []
    faulthandler.enable(sys.__stderr__ or 2)
    with bundle.opened() as study, threadpool_limits(1):
        bound = bind(study)
        if stored is Status.TIMED_OUT and timeout and not debug:
            faulthandler.dump_traceback_later(timeout + 1, exit=True)
        try:
            result = Evaluator(bound, Watch(), errors.append).run(
                cell, math.inf, frozenset(GLOBAL_GENERATORS)
            )
        except KeyboardInterrupt as interrupt:
            if debug:
                pdb.post_mortem(interrupt.__traceback__)
            raise
        faulthandler.cancel_dump_traceback_later()
        for fault_seen in result.faults:
            print(fault_seen.traceback or f"Not applicable: {fault_seen.message}\n", end="", file=sys.stderr)
        for output, (_, values) in result.values.items():
            print(f"{list(bound.outputs)[output]} = {values[0]}")
        status = overall_status(result.cells["outcome"])
        print(f"Now: {Status(status[0]).words}.")
        if debug and errors:
            pdb.post_mortem(errors[0].__traceback__)
    return int(is_failure(status)[0])


def _cell(catalog: Catalog, keys: dict[str, str]) -> np.ndarray:
    checks.known_keys("`replay`", keys, ["estimator", *catalog.axis_order, "realization"])
    cell = new_cells(1, len(catalog.slots))
    cell["method"] = _position("estimator", keys, [catalog.methods[row].label for row in catalog.rows])
    for name in catalog.axis_order:
        labels = [catalog.axes[name].labels[position] for position in catalog.axes[name].chosen]
        cell["point"] = cell["point"] * len(labels) + _position(name, keys, labels)
    number = parse_yaml(keys.get("realization", "0"))
    cell["realization"] = number = checks.whole_number(
        "realization", number, 0, catalog.stored_realizations - 1
    )
    cell["wanted"] = [number < (catalog.outputs[slot].count or math.inf) for slot in catalog.slots]
    return cell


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
