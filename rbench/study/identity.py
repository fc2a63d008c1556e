"""What a cell is computed from: code, the value of every setting, input files and the seed.

A function has a 64-bit key at each grid point: the sum of a hash of its code and a hash of each setting. So the
key does not depend on whether a value comes from an axis, and a cell's key is the sum of its functions' keys.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rbench.study.binding import BoundStudy
from rbench.study.calls import Call, brief
from rbench.study.fingerprint import LastingFingerprint, digest
from rbench.study.grid import representatives
from rbench.study.inputs import Inputs, literal_files
from rbench.study.interpolation import PerPoint
from rbench.study.nested import map_leaves

_ADDRESSES_AND_FOLDERS = re.compile(r""" at 0x[0-9a-fA-F]+|[^'"]*[/\\]""")


@dataclass(frozen=True)
class Identity:
    """A function's code and settings, apart from the values that the grid gives it."""

    id: str
    parts: dict[str, list[str]]  # "setting df": [digest, text]; they explain a change, and decide nothing
    key: int = 0  # the part of its keys that is the same at every grid point

    def settings(self) -> Identity:
        """Its settings, seed and axes alone, as they are shown."""
        shown = {name: _ADDRESSES_AND_FOLDERS.sub("", part[1]) for name, part in self.parts.items()}
        return Identity("", {name: [text] * 2 for name, text in shown.items() if not name.startswith("the ")})

    def changes_from(self, old: Identity) -> str:
        changes = []
        for name in {**old.parts, **self.parts}:
            old_digest, was = old.parts.get(name, ["", "unset"])
            new_digest, now = self.parts.get(name, ["", "unset"])
            if old_digest != new_digest:
                shows_change = was and now and was != now
                changes.append(f"{name} was {was} and is {now}" if shows_change else f"{name} changed")
        return "; ".join(changes[:6]) + (f"; and {len(changes) - 6} more" if len(changes) > 6 else "")


@dataclass(frozen=True)
class Identified:
    """One function of a study."""

    call: Call
    identity: Identity
    keys: np.ndarray  # at each grid point
    code: LastingFingerprint
    files: set[Path]  # those that its code names


@dataclass(frozen=True)
class Identities:
    problem: Identified  # with the seed and the axes' names, it is what one results folder stands for
    methods: dict[str, Identified]
    outputs: dict[str, Identified]

    def __iter__(self) -> Iterator[Identified]:
        return iter([self.problem, *self.methods.values(), *self.outputs.values()])

    def estimate_keys(self, method: str) -> np.ndarray:
        return self.problem.keys + self.methods[method].keys


def identify(bound: BoundStudy, inputs: Inputs) -> Identities:
    problem = _identified("problem", bound.problem, bound, inputs, seed=bound.seed)
    methods = {
        name: _identified("method", call, bound, inputs, oracle="truth" in call.supplied)
        for name, call in bound.methods.items()
    }
    outputs = {
        name: _identified("metric", output.call, bound, inputs, coords=output.coords, finite=output.finite)
        for name, output in bound.outputs.items()
    }
    return Identities(problem, methods, outputs)


def _identified(role: str, call: Call, bound: BoundStudy, inputs: Inputs, **extra: Any) -> Identified:
    """`extra` is what else its results depend on, beside its code and settings."""
    code = LastingFingerprint(call.function)
    if call.where in bound.vectorized:
        extra["block"] = bound.block
    parts = {"the function": [code.root, call.target]}
    parts |= {f"the code of {name}": [part, ""] for name, part in code.parts.items()}
    parts |= {f"the version of {name}": [str(number)] * 2 for name, number in code.versions.items()}

    constant, varying = _hash(role, code.digest, extra), np.zeros(bound.grid.size, np.uint64)
    for name, value in call.settings.items():
        if name in call.columns:
            varying += _varying_terms(role, call, name, bound, inputs)
            written = map_leaves(lambda leaf: repr(leaf) if isinstance(leaf, PerPoint) else leaf, value)
            parts[f"setting {name}"] = [LastingFingerprint(written).digest, brief(value)]
        elif term := _term(role, call, name, value, inputs):
            constant = (constant + term) % 2**64
            parts[f"setting {name}"] = [f"{term:016x}", brief(value)]

    if call is bound.problem:  # they are part of its identity, but not of its keys
        extra["axes"] = sorted(bound.grid.axes)
    parts |= {name: [digest(value), brief(value)] for name, value in extra.items()}
    from_axes = [(name, parts[f"setting {name}"][0]) for name in call.columns]
    identity = Identity(digest(constant, extra, from_axes, sorted(call.axes)), parts, constant)
    return Identified(call, identity, varying + np.uint64(constant), code, literal_files(code.texts))


def _varying_terms(role: str, call: Call, name: str, bound: BoundStudy, inputs: Inputs) -> np.ndarray:
    grid, axes = bound.grid, {source.axis for source in call.columns[name]}
    points, inverse = np.unique(representatives(grid.sizes, axes), return_inverse=True)
    values = (call.settings_at(grid, grid.indices(point))[name] for point in points.tolist())
    return np.array([_term(role, call, name, value, inputs) for value in values], np.uint64)[inverse]


def _term(role: str, call: Call, name: str, value: Any, inputs: Inputs) -> int:
    """A setting at its default adds nothing: `df=3` and no `df` are the same study."""
    default = call.defaults.get(name)
    is_alike = name in call.defaults and type(value) is type(default)
    if is_alike and LastingFingerprint(value).digest == LastingFingerprint(default).digest:
        return 0
    return _hash(role, name, LastingFingerprint(inputs.with_contents(name, value)).digest)


def _hash(*parts: Any) -> int:
    return int(digest(*parts), 16)
