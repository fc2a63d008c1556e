"""Read YAML as people write it."""

import re
from pathlib import Path
from typing import Any

import yaml

from rbench.errors import InputError, did_you_mean
from rbench.study.unquoted import AMBIGUOUS, NUMBER, SIGNS, Unquoted, plain, read_number


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars, not PyYAML's, which reads 12:00:00 as 43200, 010 as 8, `no` as false and 1e-3 as text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs: list[Any] = []
        for key, value in node.value:
            # In {a: (1, 2)}, YAML finds a key "2)" without a value.
            if not (pairs and value.value == "" and _rejoin(node, pairs[-1][1], key)):
                pairs.append((key, value))
        node.value = pairs
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            # 1 and 1.0 are one key to Python.
            name = read_number(key.value) if key.tag == "!number" else key.value
            if name in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return {plain(key): value for key, value in super().construct_mapping(node, deep).items()}

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        items: list[Any] = []
        for item in node.value:
            if not (items and _rejoin(node, items[-1], item)):
                items.append(item)
        node.value = items
        return super().construct_sequence(node, deep)

    def construct_number(self, node: Any) -> int | float | Unquoted:
        number = read_number(node.value)
        # 1e3 may be a count or a float.
        return Unquoted(node.value) if "e" in node.value.lower() and number % 1 == 0 else number


def _rejoin(parent: Any, before: Any, piece: Any) -> bool:
    """Inside brackets, YAML splits `range(1, 9)` and `(3, 3)` at their commas. Add `piece` if it is such a part."""
    is_split = (
        parent.flow_style
        and before.tag == "!unquoted"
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
_Loader.add_implicit_resolver("!unquoted", AMBIGUOUS, None)
_Loader.add_constructor("!number", _Loader.construct_number)
_Loader.add_constructor("!unquoted", lambda _, node: Unquoted(node.value))


class _Dumper(yaml.SafeDumper):
    """Quotes what `_Loader` would take for something else than text, and only that."""

    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers

    def represent_unquoted(self, text: Unquoted) -> Any:
        return self.represent_scalar(self.resolve(yaml.ScalarNode, text, (True, False)), str(text))

    def represent_number(self, number: float) -> Any:
        text = self.represent_float(number).value if isinstance(number, float) else str(number)
        return self.represent_scalar("!number", text)


_Dumper.add_representer(Unquoted, _Dumper.represent_unquoted)
_Dumper.add_representer(int, _Dumper.represent_number)
_Dumper.add_representer(float, _Dumper.represent_number)


def dump_yaml(values: Any) -> str:
    """YAML that reads back as the same values."""
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


def read_yaml(path: Path) -> dict[Any, Any]:
    return plain(read_with_unquoted(path))


def read_with_unquoted(path: Path) -> dict[Any, Any]:
    """Read a file, and mark as Unquoted what can be read in several ways."""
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
        mark = error.problem_mark
        line = f"line {mark.line + 1}: " if mark and isinstance(text, bytes) else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in f"{error.problem}" else ""
        if isinstance(text, bytes) and "\xa0".encode() in text:
            hint += " The file has no-break spaces, as web pages do. Replace them by plain ones."
        if "got '{'" in f"{error.problem}":
            hint = ' Inside brackets, put "${...}" in quotes.'
        raise InputError(f"{line}{error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.") from None
