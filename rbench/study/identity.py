"""What a stored result was computed from: code, settings and input files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbench.study.binding import BoundStudy
from rbench.study.calls import Call, brief, map_leaves
from rbench.study.fingerprint import Fingerprint, digest
from rbench.study.inputs import Inputs, setting_paths


@dataclass(frozen=True)
class Identity:
    id: str
    parts: dict[str, list[str]]  # "setting df": [digest, text]; they explain a change, and decide nothing

    def changes_from(self, old: Identity) -> str:
        changes = []
        for name in {**old.parts, **self.parts}:
            (before, was), (after, now) = (
                parts.get(name, ["", "unset"]) for parts in (old.parts, self.parts)
            )
            if before != after:
                changes.append(
                    f"{name} was {was} and is {now}" if was and now and was != now else f"{name} changed"
                )
        return "; ".join(changes[:6]) + (f"; and {len(changes) - 6} more" if changes[6:] else "")


@dataclass(frozen=True)
class Identities:
    study: Identity  # the problem, the seed and the axes' names: what one results folder stands for
    methods: dict[str, Identity]
    outputs: dict[str, Identity]
    values: dict[str, list[str]]  # for each axis, a digest of what each label stands for
    by_place: dict[str, Identity]  # all of the above but the values, by a name such as "methods.mine"

    def sharing_code(self, where: str) -> set[str]:
        """The ids of the functions that may use a file which `where` opened: a cached loader opens it only once."""
        code = {
            name for name in self.by_place[where].parts if name.startswith("the code of ") and "<" not in name
        }
        return {i.id for place, i in self.by_place.items() if place == where or code & i.parts.keys()}


def identify(bound: BoundStudy, paths: dict[str, set[Path]], inputs: Inputs) -> Identities:
    """Identify each part of a study. `paths` are those that each function names."""
    by_place = {}

    def identity(call: Call, **extra: Any) -> Identity:
        code = Fingerprint(call.function)
        parts = {"the function": [code.root, call.target]}
        parts |= {f"the code of {name}": [part, ""] for name, part in code.parts.items()}
        settings = _own_settings(call)
        for name, value in settings.items():
            parts[f"setting {name}"] = [Fingerprint(inputs.located(name, value)).digest, brief(value)]
        for path in sorted(paths[call.where] - setting_paths(settings)):
            if content := inputs.content(path):
                parts[f"the file {path.name}"] = [digest(parts.get(f"the file {path.name}"), content), ""]
        parts |= {name: [digest(value), brief(value)] for name, value in extra.items()}
        whole = digest(call.where, code.digest, [(name, part[0]) for name, part in parts.items()])
        by_place[call.where] = Identity(whole, parts)
        return by_place[call.where]

    values = {}
    for name, axis in bound.grid.axes.items():
        columns = {
            key: map_leaves(_whole, inputs.located(key, axis.columns[key])) for key in sorted(axis.columns)
        }
        values[name] = [
            Fingerprint((list(columns), row)).digest for row in zip(*columns.values(), strict=True)
        ]
    return Identities(
        identity(bound.problem, seed=bound.seed, axes=sorted(bound.grid.axes)),
        {name: identity(call, oracle="truth" in call.supplied) for name, call in bound.methods.items()},
        {name: identity(o.call, coords=o.coords, finite=o.finite) for name, o in bound.outputs.items()},
        values,
        by_place,
    )


def _own_settings(call: Call) -> dict[str, Any]:
    """The settings that differ from the function's defaults: `df=3` and no `df` are the same study."""
    return {
        name: value
        for name, value in call.settings.items()
        if name not in call.defaults or Fingerprint(value).digest != Fingerprint(call.defaults[name]).digest
    }


def _whole(value: Any) -> Any:
    """10 and 10.0 are one value of an axis."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
