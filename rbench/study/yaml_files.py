"""Read YAML as people write it, and find the files that rbench and other packages publish."""

import importlib.metadata
import importlib.util
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rbench.errors import InputError, did_you_mean
from rbench.study.typed import DOUBTFUL, NUMBER, SIGNS, Typed, plain, read_number

ENTRY_POINTS = "rbench.studies"
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/, jobs/ and slurm/ inside the package, and a checkout beside it.
SHIPPED = _PACKAGE if (_PACKAGE / "conf" / "config.yaml").is_file() else _PACKAGE.parent


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars, not PyYAML's, which reads 12:00:00 as 43200, 010 as 8, `no` as false and 1e-3 as text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs: list[Any] = []
        for key, value in node.value:
            if not (pairs and value.value == "" and _rejoin(node, pairs[-1][1], key)):
                pairs.append((key, value))
        node.value = pairs
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and (key.value in seen or seen.add(key.value)):  # type: ignore[func-returns-value]
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                )
        return {plain(key): value for key, value in super().construct_mapping(node, deep).items()}

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        items: list[Any] = []
        for item in node.value:
            if not (items and _rejoin(node, items[-1], item)):
                items.append(item)
        node.value = items
        return super().construct_sequence(node, deep)

    def construct_number(self, node: Any) -> int | float | Typed:
        number = read_number(node.value)
        return Typed(node.value) if "e" in node.value.lower() and number % 1 == 0 else number


def _rejoin(parent: Any, before: Any, piece: Any) -> bool:
    """Inside brackets, YAML splits `range(1, 9)` and `(3, 3)` at their commas. Add `piece` if it is such a part."""
    is_split = (
        parent.flow_style
        and before.tag == "!typed"
        and before.value.count("(") > before.value.count(")")
        and isinstance(piece, yaml.ScalarNode)
    )
    if is_split:
        before.value += f", {piece.style or ''}{piece.value}{piece.style or ''}"
    return bool(is_split)


_Loader.add_implicit_resolver("!number", NUMBER, list(f"{SIGNS}.0123456789"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:bool", re.compile("(true|false)$", re.IGNORECASE), list("tTfF")
)
_Loader.add_implicit_resolver("!typed", DOUBTFUL, None)
_Loader.add_constructor("!number", _Loader.construct_number)
_Loader.add_constructor("!typed", lambda _, node: Typed(node.value))


class _Dumper(yaml.SafeDumper):
    """Quotes what `_Loader` would take for something else than text, and only that."""

    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers

    def represent_typed(self, text: Typed) -> Any:
        return self.represent_scalar(self.resolve(yaml.ScalarNode, text, (True, False)), str(text))

    def represent_number(self, number: float) -> Any:
        return self.represent_scalar(
            "!number", self.represent_float(number).value if isinstance(number, float) else str(number)
        )


_Dumper.add_representer(Typed, _Dumper.represent_typed)
_Dumper.add_representer(int, _Dumper.represent_number)
_Dumper.add_representer(float, _Dumper.represent_number)


def dump_yaml(values: Any) -> str:
    """YAML that reads back as the same values."""
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


def read_yaml(path: Path) -> dict[Any, Any]:
    return plain(read_as_typed(path))


def read_as_typed(path: Path) -> dict[Any, Any]:
    """Read a file, and mark as Typed what can be read in several ways."""
    try:
        content = parse_yaml(path.read_bytes())
    except OSError as error:
        others = did_you_mean(path.name, [other.name for other in path.parent.glob("*.y*ml")])
        raise InputError(f"cannot read {path}: {error.strerror}.{others}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must be YAML with lines of the form `key: value`.")
    return content


def parse_yaml(text: str | bytes, *, as_text: bool = False) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        line = (
            f"line {error.problem_mark.line + 1}: " if error.problem_mark and isinstance(text, bytes) else ""
        )
        hint = " Indent with spaces, not tabs." if "'\\t'" in f"{error.problem}" else ""
        if isinstance(text, bytes) and "\xa0".encode() in text:
            hint += " The file has no-break spaces, as web pages do. Replace them by plain ones."
        if "got '{'" in f"{error.problem}":
            hint = ' Inside brackets, put "${...}" in quotes.'
        raise InputError(f"{line}{error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.") from None


class Published(NamedTuple):
    package: str
    path: Path


def published(kind: str) -> dict[str, list[Published]]:
    """Every "experiment" or "job" by name: rbench's, then those of the packages that have the entry point."""
    own, theirs = {"experiment": ("conf/exp", "exp"), "job": ("jobs", "jobs")}[kind]
    folders = [("rbench", SHIPPED / own)]
    for point in sorted(importlib.metadata.entry_points(group=ENTRY_POINTS), key=lambda point: point.value):
        package = point.dist.name if point.dist else point.name
        folders += [(package, folder / theirs) for folder in _folders(package, point.module)]
    found: dict[str, list[Published]] = {}
    for package, folder in dict.fromkeys(folders):
        for path in sorted(folder.glob("[!.]*.y*ml")):
            found.setdefault(path.stem, []).append(Published(package, path))
    return found


def _folders(package: str, module: str) -> list[Path]:
    """Where a package's files are. Finding them runs none of its code."""
    top, *inner = module.split(".")
    spec = importlib.util.find_spec(top)
    folders = [Path(folder, *inner) for folder in (spec and spec.submodule_search_locations) or ()]
    if not any(folder.is_dir() for folder in folders):
        warnings.warn(
            f"{package} names {module} under the entry point {ENTRY_POINTS}, but no such package is installed.",
            stacklevel=2,
        )
    return folders


def find_published(kind: str, name: str) -> Path | None:
    """The file of an "experiment" or "job", if there is one of that name."""
    files = published(kind).get(name, [])
    if len(files) > 1:
        raise InputError(
            f"the {kind} {name!r} comes with both {files[0].package} and {files[1].package}. Uninstall one, or "
            f"name the file that you mean: {' or '.join(str(file.path) for file in files)}"
        )
    return files[0].path if files else None


def experiments() -> dict[str, Path]:
    """The experiments that come with rbench itself."""
    return {
        name: files[0].path for name, files in published("experiment").items() if files[0].package == "rbench"
    }
