"""Read the records of store format 1. Its arrays are laid out as those of format 2 are."""

import itertools
import pickletools
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

BUNDLE = "replay.pickle"  # the study's code, which format 2 keeps out of the folder


class Evidence(TypedDict):
    """What is known of the versions that came from format 1, by which a study can recognize them."""

    values: dict[str, list[str]]  # by axis: a digest of what each label stood for
    labels: dict[str, list[Any]]
    serials: int  # those below this are of format 1
    bundled: list[str]  # the identities whose code the bundle has
    syntax: NotRequired[list[dict[str, str]]]  # for each module of the bundle, digests of its definitions
    reads: NotRequired[dict[str, dict[str, str]]]  # by identity: each file that it opened, with its hash


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Turn a catalog into one of format 2. Its versions have no keys until a study recognizes them."""
    for records in (old["methods"], old["outputs"]):
        for serial, record in enumerate(records):
            record |= {"serial": serial, "tag": record["identity"]["id"][:8]}
    methods = [old["methods"][row] for row in old["rows"]]
    outputs = [old["outputs"][slot] for slot in old["slots"]]
    opened = old.pop("reads")
    evidence = Evidence(
        values={name: axis.pop("ids") for name, axis in old["axes"].items()},
        labels={name: axis["labels"][:] for name, axis in old["axes"].items()},
        serials=max(len(old["methods"]), len(old["outputs"])),
        bundled=[record["identity"]["id"] for record in (old, *methods, *outputs)],
        reads={name: {path: content for content, path in opened[name].values()} for name in opened},
    )
    problem = {"name": "problem", "identity": old.pop("identity"), "axes": old.pop("problem_axes")}
    return old | {"problem": problem, "serials": evidence["serials"], "slot_chunk": 4, "format1": evidence}


def fault_cells(cells: list[list[int]]) -> tuple[list[list[int]], np.ndarray, np.ndarray]:
    """From each cell's indices along the axes and realizations: the series, each cell's, and its realization."""
    *indices, realizations = np.array(cells)
    places, series = np.unique(np.array([realizations * 0, *indices]).T, axis=0, return_inverse=True)
    return places[:, 1:].tolist(), series, realizations


def bundled_sources(out: Path) -> dict[str, str]:
    """The text of the user's modules, by their files' paths. The pickle's opcodes are read, and never run."""
    texts: list[str] = []
    memo: list[Any] = []
    latest: Any = None
    with suppress(OSError, ValueError, IndexError):
        for opcode, argument, _ in pickletools.genops((out / BUNDLE).read_bytes()):
            if opcode.name == "MEMOIZE":
                memo.append(latest)
            elif opcode.name != "FRAME":
                latest = memo[argument] if opcode.name.endswith("BINGET") else argument  # type: ignore[index]
                if isinstance(latest, str):
                    texts.append(latest)
    # A module is the tuple of its text and its file.
    return {
        file: text for text, file in itertools.pairwise(texts) if file.endswith(".py") and "\n" not in file
    }
