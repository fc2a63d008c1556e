"""Carry through Hydra and OmegaConf what they must not resolve, and would not keep.

Characters of Unicode's private use area stand in for the braces of `${problem.x}` and `${calc:...}`, which are
resolved at each grid point, and for `${` in text for people. Two more enclose what is Unquoted.
"""

import re
from typing import Any

from rbench.study.arithmetic import is_formula
from rbench.study.interpolation import CALC, PER_POINT
from rbench.study.nested import map_leaves
from rbench.study.unquoted import AMBIGUOUS, NUMBER, Unquoted, plain

TEXT_SECTIONS = ("description", "source", "notes", "labels", "style", "figures", "tables", "claims")
_OPEN, _CLOSE, _BEGIN, _END = "\ue000", "\ue001", "\ue002", "\ue003"
_BRACES = re.compile(rf"{PER_POINT.pattern}|{CALC.pattern}|\$\{{|\}}")
_INNERMOST = re.compile(f"{_BEGIN}([^{_BEGIN}{_END}]*){_END}")


def escape(key: str, value: Any) -> Any:
    """Escape all text in the value of a dotted `key`."""

    def escape_leaf(leaf: Any) -> Any:
        if not isinstance(leaf, str):
            return leaf
        is_unquoted = isinstance(leaf, Unquoted)
        if key.partition(".")[0] in TEXT_SECTIONS:
            text = leaf.replace("${", _OPEN)
        else:
            text = escape_references(leaf)
            # "${vars.n}/2" is in quotes because YAML wants it so, and may still be meant as a number.
            is_unquoted |= "${" in leaf and not re.fullmatch(r"\$\{[^{}]*\}", leaf)
        return f"{_BEGIN}{text}{_END}" if is_unquoted else text

    return map_leaves(escape_leaf, value)


def escape_references(text: str) -> str:
    closers: list[str] = []  # what each open reference will end with

    def swap(match: re.Match[str]) -> str:
        if match[1]:
            return f"{_OPEN}{match[1]}.{match[2]}{_CLOSE}"
        if match[0] == "}":
            return closers.pop() if closers else "}"
        if match[0] != "${":
            closers.append(_CLOSE)
            return f"{_OPEN}calc:"
        in_calc = closers[-1:] == [_CLOSE]  # where a negative number needs brackets
        closers.append("})" if in_calc else "}")
        return "(${" if in_calc else "${"

    return _BRACES.sub(swap, text)


def unescape(value: Any) -> Any:
    """Undo `escape` or `escape_references`."""
    return map_leaves(lambda leaf: _unescape(leaf) if isinstance(leaf, str) else leaf, value)


def _unescape(leaf: str) -> str:
    text = leaf.replace(_OPEN, "${").replace(_CLOSE, "}")
    is_unquoted = isinstance(leaf, Unquoted)
    if text.startswith(_BEGIN) and text.endswith(_END):
        text, is_unquoted = text[1:-1], True
    while _INNERMOST.search(text):  # values that were put into a longer text
        in_formula = is_formula(PER_POINT.sub("1", _INNERMOST.sub("1", text)))
        text = _INNERMOST.sub(_as_operand if in_formula else _as_text, text)
    return Unquoted(text) if is_unquoted and (AMBIGUOUS.match(text) or text.startswith("${")) else text


def _as_text(match: re.Match[str]) -> str:
    return str(plain(Unquoted(match[1])))


def _as_operand(match: re.Match[str]) -> str:
    """With `w: 2*pi`, `1/${vars.w}` is 1/(2*pi). A date such as 2024-10-12 is no formula."""
    is_single = NUMBER.match(match[1]) or re.fullmatch(r"\w+|[\d-]+|\d+/\d+/\d+", match[1])
    return _as_text(match) if is_single or not is_formula(PER_POINT.sub("1", match[1])) else f"({match[1]})"
