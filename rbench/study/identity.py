"""What a stored result was computed from: code, settings and input files."""

import hashlib
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbench.errors import InputError, RunError
from rbench.study.binding import BoundStudy
from rbench.study.calls import Call, brief, map_leaves
from rbench.study.fingerprint import Fingerprint, digest


@dataclass(frozen=True)
class Identity:
    id: str
    parts: dict[str, list[str]]  # "setting df": [digest, text]; they explain a change, and decide nothing

    def changes_from(self, old: "Identity") -> str:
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
    files: dict[Path, tuple[int, int]]  # each input file's size and time of change
    named_files: frozenset[Path]  # those of them whose content is part of an identity

    def check_files(self) -> None:
        for path, stamp in self.files.items():
            if not path.is_file() or _stamp(path) != stamp:
                raise RunError(
                    f"the input file {path} changed during the run. Results since then are not stored."
                )

    def note_reads(
        self, reads: dict[str, set[str]], writes: set[str], known: dict[str, dict[str, str]]
    ) -> None:
        """Add to `known` the files that a function opened although neither its settings nor its code name them."""
        for where, files in reads.items():
            seen = known.setdefault(self._by_place()[where], {})
            for file in map(Path, files - writes - seen.keys()):
                if file.is_file() and file not in self.named_files:
                    self.files[file], seen[str(file)] = _stamp(file), file_digest(file)
        for written in writes:
            self.files.pop(Path(written), None)
            for seen in known.values():
                seen.pop(written, None)

    def check_reads(self, known: dict[str, dict[str, str]]) -> None:
        for where, identity in self._by_place().items():
            for file, expected in (
                (Path(file), expected) for file, expected in known.get(identity, {}).items()
            ):
                if not file.is_file():
                    continue
                self.files[file] = _stamp(file)
                if file_digest(file) != expected:
                    raise InputError(
                        f"{where} reads {file}, which has changed since the stored results were computed. Choose "
                        "another `out`, or pass that file or its folder as a setting: then each version is kept apart."
                    )

    def _by_place(self) -> dict[str, str]:
        places = {f"methods.{name}": identity.id for name, identity in self.methods.items()}
        places |= {
            f"{kind}.{name}": i.id for name, i in self.outputs.items() for kind in ("metrics", "examples")
        }
        return {"problem": self.study.id, **places}


def named_paths(bound: BoundStudy) -> dict[str, set[Path]]:
    """The files that each function's settings or code name, and the folders that its settings name."""
    found = {}
    for call in (bound.problem, *bound.methods.values(), *(output.call for output in bound.outputs.values())):
        paths = set(_setting_paths(call.settings))
        for text, module in Fingerprint(call.function).texts:
            home = getattr(sys.modules.get(module), "__file__", None) or "."
            paths |= {
                path
                for folder in (Path(), Path(home).parent)
                if (path := _existing(folder, text)) and path.is_file()
            }
        found[call.where] = paths
    found["grid"] = set(_setting_paths([axis.columns for axis in bound.grid.axes.values()]))
    return found


def identify(bound: BoundStudy, paths: dict[str, set[Path]], written: Collection[Path]) -> Identities:
    """Identify each part of a study. Files that it writes, such as logs, are not its inputs."""
    stamps: dict[Path, tuple[int, int]] = {}
    contents: dict[Path, str] = {}

    def content(path: Path) -> str:
        if path not in contents:
            hashes = []
            for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
                if file.is_file():
                    stamps[file] = _stamp(file)
                    hashes.append((str(file.relative_to(path)), file_digest(file)))
            contents[path] = digest(hashes)
        return contents[path]

    def is_input(path: Path) -> bool:
        return not any(target.is_relative_to(path) for target in written)

    def located(value: Any) -> Any:
        """An input is known by its name and content, so the study's folder can move."""
        path = _setting_path(value)
        return (path.name, content(path)) if path and is_input(path) else value

    def identity(call: Call, **extra: Any) -> Identity:
        code = Fingerprint(call.function)
        parts = {"the function": [code.root, call.target]}
        parts |= {f"the code of {name}": [part, ""] for name, part in code.parts.items()}
        for name, value in _own_settings(call).items():
            parts[f"setting {name}"] = [Fingerprint(map_leaves(located, value)).digest, brief(value)]
        for path in sorted(filter(is_input, paths[call.where] - set(_setting_paths(call.settings)))):
            parts[f"the file {path.name}"] = [digest(parts.get(f"the file {path.name}"), content(path)), ""]
        parts |= {name: [digest(value), brief(value)] for name, value in extra.items()}
        return Identity(
            digest(call.where, code.digest, [(name, part[0]) for name, part in parts.items()]), parts
        )

    values = {}
    for name, axis in bound.grid.axes.items():
        columns = map_leaves(lambda leaf: _whole(located(leaf)), dict(sorted(axis.columns.items())))
        values[name] = [
            Fingerprint((list(columns), row)).digest for row in zip(*columns.values(), strict=True)
        ]
    return Identities(
        identity(bound.problem, seed=bound.seed, axes=sorted(bound.grid.axes)),
        {name: identity(call, oracle="truth" in call.supplied) for name, call in bound.methods.items()},
        {name: identity(o.call, coords=o.coords, finite=o.finite) for name, o in bound.outputs.items()},
        values,
        stamps,
        frozenset(stamps),
    )


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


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


def _existing(folder: Path, text: str) -> Path | None:
    try:
        path = (folder / Path(text).expanduser()).resolve()
        return path if path.exists() and not path.is_relative_to("/proc") else None
    except (OSError, ValueError, RuntimeError):  # most strings are not paths
        return None


def _setting_path(value: Any) -> Path | None:
    path = _existing(Path(), str(value)) if isinstance(value, str | Path) else None
    # A folder above the working folder holds the results themselves.
    return (
        path if path and (path.is_file() or (path.is_dir() and not Path.cwd().is_relative_to(path))) else None
    )


def _setting_paths(settings: Any) -> list[Path]:
    found: list[Path | None] = []
    map_leaves(lambda leaf: found.append(_setting_path(leaf)), settings)
    return [path for path in found if path]
