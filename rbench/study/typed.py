"""Values as people type them. `no`, `inf`, `1/2` and `1e3` mean what the function that takes them expects."""

import ast
import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from numbers import Complex, Integral
from pathlib import PurePath
from typing import Any, Literal, Self

from rbench.errors import InputError
from rbench.study.arithmetic import calculate, is_formula

type Kind = Literal["bool", "int", "float", "text", "none", "sequence"]

SIGNS = "-+\N{MINUS SIGN}"  # the last comes with numbers pasted from a paper
NUMBER = re.compile(
    rf"([{SIGNS}]?((\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][{SIGNS}]?\d+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN))$"
)
_FLAGS = {"yes": True, "on": True, "y": True, "no": False, "off": False, "n": False}
# Text that may stand for something else.
DOUBTFUL = re.compile(
    rf"(?i:{'|'.join(_FLAGS)}|none|infinity)$|[{SIGNS}(\d]|\.\d|(np|numpy|math)\.(inf|nan|pi)\b"
    r"|(?i:inf|nan|pi)\b|[\w.]+\("
)
_ANNOTATIONS: dict[Kind, str] = {
    "bool": r"bool_?|True|False",
    "int": r"u?int\d*|Integral",
    "float": r"float\d*|complex\d*|Real|Number",
    "text": r"str|\w*Path\w*",
    "none": r"None|Optional",
    "sequence": r"(?i:tuple|list|sequence|iterable|ndarray|arraylike)",
}


class Typed(str):
    """A scalar that stood without quotes in a study file or an override, and can be read in several ways."""

    __slots__ = ()


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply `change` to all that is inside plain dicts, lists and tuples."""
    if type(value) is dict:
        return {key: map_leaves(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_leaves(change, item) for item in value)
    return change(value)


def leaves(value: Any) -> list[Any]:
    """All that is inside plain dicts, lists and tuples."""
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def read_number(text: str) -> int | float:
    """Read what matches NUMBER. `2e4` is a count, and `2.0e4` is not."""
    text = text.replace("_", "").replace("\N{MINUS SIGN}", "-").lower()
    if text.lstrip("+-").isdigit():
        return int(text)
    number = float(text.replace(".inf", "inf").replace(".nan", "nan"))
    return int(number) if "e" in text and is_count(number) and not re.search(r"\.0*e", text) else number


def is_count(number: float) -> bool:
    """Larger numbers stay floats, whose products cannot overflow in compiled code."""
    return abs(number) < 2**31 and float(number).is_integer()


def plain(value: Any) -> Any:
    """Read what is Typed in `value` where no function tells its kind: as a number if it is one, else as text."""

    def read(leaf: Any) -> Any:
        if not isinstance(leaf, Typed):
            return leaf
        return read_number(leaf) if NUMBER.match(leaf) else str(leaf)

    return map_leaves(read, value)


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """A signature whose annotations are text: they may hold names that only a type checker knows."""
    return inspect.signature(function, annotation_format=Format.STRING)


@dataclass(frozen=True)
class Expected:
    """The kinds of value that a parameter takes. No kinds means that nothing tells."""

    kinds: tuple[Kind, ...] = ()
    words: tuple[str, ...] = ()  # texts that it is known to take

    @classmethod
    def by(cls, function: Callable[..., Any], name: str) -> Self:
        """Go by the annotation, else by the default, else by what the function does with the parameter."""
        try:
            parameter = signature(function).parameters[name]
        except KeyError, TypeError, ValueError:
            return cls()
        annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
        words = re.findall(r"'([^']*)'", annotation) if "Literal" in annotation else []
        kinds = {kind for kind, names in _ANNOTATIONS.items() if re.search(rf"\b({names})\b", annotation)}
        by_default = cls.like(parameter.default)
        if words or by_default.words:
            kinds.add("text")
        if kinds <= {"none", "sequence"} or parameter.default is None:
            kinds.update(by_default.kinds)
        uses = list(_uses(function, name))
        if kinds <= {"none", "sequence"}:
            used = {kind for kind, _ in uses}
            kinds |= {"text"} if "text" in used else used  # `if name:` may guard the use of a text
        words += [*by_default.words, *(word for _, word in uses if word)]
        return cls(tuple(sorted(kinds)), tuple(sorted(set(words))))

    @classmethod
    def like(cls, default: Any) -> Self:
        types: dict[Kind, Any] = {
            "bool": bool,
            "int": Integral,
            "float": Complex,
            "text": str | PurePath,
            "none": type(None),
        }
        items = leaves(default)
        kinds = {next((kind for kind in types if isinstance(item, types[kind])), None) for item in items}
        if isinstance(default, tuple | list):
            kinds.add("sequence")
        return cls(tuple(sorted(filter(None, kinds))), tuple(x for x in items if isinstance(x, str)))

    @property
    def number(self) -> bool:
        return "int" in self.kinds or "float" in self.kinds

    @property
    def text(self) -> bool:
        return "text" in self.kinds

    def read(self, where: str, value: Any) -> Any:
        """Return `value` with what is Typed in it read as meant, or raise InputError if that is in doubt."""
        return map_leaves(lambda x: self._read(where, str(x)) if isinstance(x, Typed) else x, value)

    def as_number(self, number: float) -> float:
        """Give a number that was calculated, or typed with an exponent, the type that is expected."""
        if ("int" in self.kinds) == ("float" in self.kinds):
            return number
        return float(number) if "float" in self.kinds else int(number) if is_count(number) else number

    def _read(self, where: str, text: str) -> Any:
        word = text.lower()
        if NUMBER.match(text):
            return self.as_number(read_number(text))
        if text in self.words:
            return text
        if word in _FLAGS:
            return _FLAGS[word] if "bool" in self.kinds or (self.number and not self.text) else text
        if word == "none":
            return self._read_none(where, text)
        if re.fullmatch(r"\((.*,.*)?\)", text) and (not self.text or "sequence" in self.kinds):
            return self._read_tuple(where, text)
        if self.text and not self.number:
            return text
        if self.number and re.fullmatch(r"[-+]?([\d.]+[-+])?[\d.]+[ij]", text):
            with suppress(ValueError):
                return complex(text.replace("i", "j"))
        return self._read_formula(where, text)

    def _read_none(self, where: str, text: str) -> Any:
        if text == "None" and ("none" in self.kinds or not self.text):
            return None
        if text != "None" and (self.text or not self.kinds):
            return text
        if not self.text and self.kinds != ("none",):
            return None
        raise InputError(f"{where} is {text}. Write null for no value, or '{text}' in quotes for the text.")

    def _read_tuple(self, where: str, text: str) -> Any:
        def read(node: ast.expr) -> Any:
            if isinstance(node, ast.Tuple | ast.List):
                return (tuple if isinstance(node, ast.Tuple) else list)(map(read, node.elts))
            return node.value if isinstance(node, ast.Constant) else calculate(ast.unparse(node))

        try:
            return read(ast.parse(text.replace("\N{MINUS SIGN}", "-"), mode="eval").body)
        except SyntaxError, ValueError:
            raise InputError(
                f"{where} is {text}. Write a list in square brackets, or text in quotes."
            ) from None

    def _read_formula(self, where: str, text: str) -> Any:
        formula = re.sub("(?i)infinity", "inf", text)
        is_range = re.fullmatch(r"\d+(-\d+)+|\d+/\d+/\d+|0[xob]\w+", text)  # or a date, or a code
        if is_range or not is_formula(formula):
            if self.number and not self.text and re.match(rf"[{SIGNS}(]*\.?\d", text):
                raise InputError(
                    f"{where} is the text {text!r}, but the function expects a number. "
                    "Write one such as 0.5 or 1e-3, or put the text in quotes."
                )
            return text
        if not self.number and re.fullmatch(rf"[{SIGNS}]?[a-zA-Z]+|\(\w+\)", text):
            return text  # such as `norm: inf`
        in_doubt = not self.number and not re.search(r"[*^(a-z]", text)
        # The sign of a power's base may have come from ${vars.x}.
        if in_doubt or re.search(r"(?<!\*\*)(?<!\^)-[\d.]+\s*(\*\*|\^)", text):
            raise InputError(
                f"{where} is {text}. Write \"${{calc:{text}}}\" for the number, or '{text}' in quotes for the text."
            )
        try:
            return self.as_number(calculate(formula))
        except InputError as error:
            raise InputError(f"{where} is {text}: {error}") from None


def _uses(function: Callable[..., Any], name: str) -> Iterator[tuple[Kind, str]]:
    """What a function's own lines take a parameter for, with any text that they compare it to."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except OSError, SyntaxError, TypeError:
        return

    def is_it(*nodes: ast.AST) -> bool:
        return any(isinstance(node, ast.Name) and node.id == name for node in nodes)

    for node in ast.walk(tree):
        match node:
            case ast.If(test=x) | ast.IfExp(test=x) | ast.UnaryOp(ast.Not(), x) if is_it(x):
                yield "bool", ""
            case ast.If(test=ast.BoolOp(values=xs)) | ast.IfExp(test=ast.BoolOp(values=xs)) if is_it(*xs):
                yield "bool", ""
            case ast.BinOp(x, ast.Mult() | ast.Sub() | ast.Pow() | ast.FloorDiv(), y) if is_it(x, y):
                yield from (("int", ""), ("float", ""))
            case ast.Compare(x, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_], ys) if is_it(x, *ys):
                yield from (("int", ""), ("float", ""))
            case ast.Compare(x, _, ys) if is_it(x, *ys):
                constants = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
                yield from (("text", word) for word in constants if isinstance(word, str))
            case ast.Subscript(slice=x) if is_it(x):
                yield "text", ""
            case ast.Attribute(x, attribute) if is_it(x) and hasattr(str, attribute):
                yield "text", ""
