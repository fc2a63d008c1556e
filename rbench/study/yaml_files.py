"""Read YAML as people write it, and find the files that ship with rbench."""

import re
from pathlib import Path
from typing import Any

import yaml

from rbench.errors import InputError, did_you_mean

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/, jobs/ and slurm/ inside the package, and a checkout beside it.
SHIPPED = _PACKAGE if (_PACKAGE / "conf" / "config.yaml").is_file() else _PACKAGE.parent
_RANGE = re.compile(r"range\(\s*(-?[\d_]+)\s*(?:,\s*(-?[\d_]+)\s*)?(?:,\s*(-?[\d_]+)\s*)?\)")
_MAX_RANGE = 1_000_000


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars, not PyYAML's, which reads 12:00:00 as 43200, 010 as 8, `no` as false and 1e-3 as text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and (key.value in seen or seen.add(key.value)):  # type: ignore[func-returns-value]
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)

    def construct_number(self, node: Any) -> int | float:
        text = node.value.replace("_", "").replace("\N{MINUS SIGN}", "-").lower()
        if text.lstrip("+-").isdigit():
            return int(text)
        number = float(text.replace(".inf", "inf").replace(".nan", "nan"))
        # 2e4 is a count. Larger ones stay floats, whose products cannot overflow in compiled code.
        return int(number) if "e" in text and number.is_integer() and abs(number) < 2**31 else number


_SIGNS = "-+\N{MINUS SIGN}"  # the last comes with numbers pasted from a paper
_NUMBER = (
    rf"[{_SIGNS}]?((\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][{_SIGNS}]?\d+)?|\.(inf|Inf|INF))$|\.(nan|NaN|NAN)$"
)
_Loader.add_implicit_resolver("!number", re.compile(_NUMBER), list(f"{_SIGNS}.0123456789"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:bool", re.compile("(true|false)$", re.IGNORECASE), list("tTfF")
)
_Loader.add_constructor("!number", _Loader.construct_number)


def read_yaml(path: Path) -> dict[Any, Any]:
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
        if "got '{'" in f"{error.problem}":
            hint = ' Inside brackets, put "${...}" in quotes.'
        raise InputError(f"{line}{error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.") from None


def experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted((SHIPPED / "conf" / "exp").glob("*.yaml"))}


def expand_ranges(value: Any) -> Any:
    """Turn each `range(1, 9, 2)` into its numbers, spliced in if it stands in a list."""
    if isinstance(value, dict):
        return {key: expand_ranges(item) for key, item in value.items()}
    if isinstance(value, list):
        items: list[Any] = []
        for item in value:
            # Inside brackets, YAML splits range(1, 9) at its commas.
            if items and isinstance(items[-1], str) and re.fullmatch(r"range\([^)]*", items[-1]):
                item = f"{items.pop()},{item}"
            items.append(item)
        expanded = [(item, expand_ranges(item)) for item in items]
        return [
            x for item, new in expanded for x in (new if isinstance(item, str) and new is not item else [new])
        ]
    if isinstance(value, str) and value.startswith("range("):
        match = _RANGE.fullmatch(value)
        bounds = [int(number) for number in match.groups() if number] if match else []
        if not bounds or bounds[2:] == [0] or len(range(*bounds)) > _MAX_RANGE:
            raise InputError(
                f"{value} must be range(start, stop, step) of at most {_MAX_RANGE:,} whole numbers."
            )
        return list(range(*bounds))
    return value
