"""What a parameter expects, so that `no`, `inf`, `1/2` and `1e3` reach a function as they were meant."""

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

import numpy as np

from rbench.errors import InputError
from rbench.study.arithmetic import calculate, is_formula
from rbench.study.nested import leaves
from rbench.study.unquoted import FLAGS, NUMBER, SIGNS, Unquoted, is_count, read_number

type Kind = Literal["bool", "int", "float", "text", "none", "sequence"]

_ANNOTATIONS: dict[Kind, str] = {
    "bool": r"bool_?|True|False",
    "int": r"u?int\d*|Integral",
    "float": r"float\d*|complex\d*|Real|Number",
    "text": r"str|\w*Path\w*",
    "none": r"None|Optional",
    "sequence": r"(?i:tuple|list|sequence|iterable|ndarray|arraylike)",
}
_TYPES: dict[Kind, Any] = {
    "bool": bool,
    "int": Integral,
    "float": Complex,
    "text": str | PurePath,
    "none": type(None),
}
_TELLS_NOTHING = {"none", "sequence"}  # about how to read a single value


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """A signature whose annotations are text: they may hold names that only a type checker knows."""
    return inspect.signature(function, annotation_format=Format.STRING)


@dataclass(frozen=True)
class Expected:
    """The kinds of value that a parameter takes. No kinds means that nothing tells."""

    kinds: tuple[Kind, ...] = ()
    words: tuple[str, ...] = ()  # texts that it is known to take
    items: tuple[tuple[Any, Expected], ...] = ()  # for each key of a default that is a dict

    @classmethod
    def by(cls, function: Callable[..., Any], name: str) -> Self:
        """Go by the annotation, else by the default, else by what the function does with the parameter."""
        try:
            parameter = signature(function).parameters[name]
        except KeyError, TypeError, ValueError:
            return cls()
        annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
        literals = re.findall(r"'([^']*)'", annotation) if "Literal" in annotation else []
        by_default, uses = cls.like(parameter.default), list(_uses(function, name))

        kinds = {kind for kind, names in _ANNOTATIONS.items() if re.search(rf"\b({names})\b", annotation)}
        if literals:
            kinds.add("text")
        if kinds <= _TELLS_NOTHING or parameter.default is None:
            kinds.update(by_default.kinds)
        if by_default.words:
            kinds.add("text")
        if kinds <= _TELLS_NOTHING:
            used = {kind for kind, _ in uses}
            kinds |= {"text"} if "text" in used else used  # `if name:` may guard the use of a text
        words = {*literals, *by_default.words, *(word for _, word in uses if word)}
        return cls(tuple(sorted(kinds)), tuple(sorted(words)), by_default.items)

    @classmethod
    def like(cls, default: Any) -> Self:
        """What a parameter with this default takes."""
        if isinstance(default, np.ndarray | np.generic):
            default = default.flat[:1].tolist() if default.ndim else default.item()
        values = leaves(default)
        kinds = {next((kind for kind in _TYPES if isinstance(value, _TYPES[kind])), None) for value in values}
        if isinstance(default, tuple | list):
            kinds.add("sequence")
        words = tuple(value for value in values if isinstance(value, str))
        items = [(key, cls.like(item)) for key, item in default.items()] if type(default) is dict else []
        return cls(tuple(sorted(filter(None, kinds))), words, tuple(items))

    @property
    def number(self) -> bool:
        return "int" in self.kinds or "float" in self.kinds

    @property
    def text(self) -> bool:
        return "text" in self.kinds

    def read(self, where: str, value: Any) -> Any:
        """Return `value` with what is Unquoted in it read as meant, or raise InputError if that is ambiguous.

        Text with a reference in it, such as `${grid.n}/2`, is left for later.
        """
        if type(value) is dict:
            return {key: self.of_item(key).read(where, item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self.read(where, item) for item in value)
        return self._read(where, str(value)) if isinstance(value, Unquoted) and "${" not in value else value

    def of_item(self, key: Any) -> Expected:
        if (known := dict(self.items).get(key)) and not set(known.kinds) <= _TELLS_NOTHING:
            return known
        if self.number or "bool" in self.kinds:  # in `dict[str, float]`, the text is the keys'
            return Expected(tuple(kind for kind in self.kinds if kind != "text"), self.words)
        return self

    def as_number(self, number: float) -> float:
        """Give a number that was calculated, or typed with an exponent, the type that is expected."""
        if "float" in self.kinds and "int" not in self.kinds:
            return float(number)
        if "int" in self.kinds and "float" not in self.kinds and is_count(number):
            return int(number)
        return number

    def _read(self, where: str, text: str) -> Any:
        word = text.lower()
        if NUMBER.match(text):
            return self.as_number(read_number(text))
        if text in self.words:
            return text
        if word in FLAGS:
            return FLAGS[word] if "bool" in self.kinds or (self.number and not self.text) else text
        if text in ("T", "F"):  # as R writes flags
            return text == "T" if "bool" in self.kinds and not self.text else text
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
        if text == "None":
            if "none" in self.kinds or not self.text:
                return None
        elif self.text or not self.kinds:  # as in `penalty: none`
            return text
        elif self.kinds != ("none",):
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
        formula = re.sub("(?i)infinity|∞", "inf", text).replace("π", "pi")
        formula = re.sub(r"float\(['\"]([-+]?\w+)['\"]\)", r"(\1)", formula)  # float("inf")
        formula = re.sub(r"\b(np|numpy|math)\.e\b", "exp(1)", formula)
        is_range = re.fullmatch(r"\d+(-\d+)+|\d+/\d+/\d+|0[xob]\w+", text)  # or a date, or a code
        if is_range or not is_formula(formula):
            looks_like_number = re.match(rf"[{SIGNS}(]*\.?\d|\w+ ?[*/^]", text)
            if looks_like_number and self.number and not self.text:
                raise InputError(
                    f"{where} is the text {text!r}, but the function expects a number. "
                    "Write one such as 0.5, 1e-3 or ${grid.n}/2, or put the text in quotes."
                )
            return text
        if not self.number and re.fullmatch(rf"[{SIGNS}]?[a-zA-Z]+|\(\w+\)", text):
            return text  # such as `norm: inf`
        may_be_name = not self.number and not re.search(r"[*^(a-z]", text)  # such as the code rate 1/2
        # In -2**2 the sign may have come with the base, from ${vars.x}.
        has_negative_base = re.search(r"(?<!\*\*)(?<!\^)-[\d.]+\s*(\*\*|\^)", text)
        if may_be_name or has_negative_base:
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

    def has_number(*nodes: ast.AST) -> bool:
        return any(isinstance(node, ast.Constant) and isinstance(node.value, int | float) for node in nodes)

    as_number: list[tuple[Kind, str]] = [("int", ""), ("float", "")]
    for node in ast.walk(tree):
        match node:
            case ast.If(x) | ast.IfExp(x) | ast.While(x) | ast.UnaryOp(ast.Not(), x) if is_it(x):
                yield "bool", ""
            case ast.If(ast.BoolOp(_, xs)) | ast.IfExp(ast.BoolOp(_, xs)) if is_it(*xs):
                yield "bool", ""
            case ast.Call(ast.Name("bool"), [x]) | ast.BoolOp(ast.And(), [x, *_]) if is_it(x):
                yield "bool", ""
            case ast.Compare(x, _, [ast.Constant(bool())]) if is_it(x):
                yield "bool", ""
            case ast.BinOp(x, _, y) if is_it(x, y) and has_number(x, y):
                yield from as_number
            case ast.BinOp(x, ast.Mult() | ast.Sub() | ast.Pow() | ast.FloorDiv(), y) if is_it(x, y):
                yield from as_number
            case ast.Compare(x, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_], ys) if is_it(x, *ys):
                yield from as_number
            case ast.Compare(x, _, ys) if is_it(x, *ys):
                constants = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
                yield from (("text", word) for word in constants if isinstance(word, str))
            case ast.Subscript(slice=x) if is_it(x):
                yield "text", ""
            case ast.Attribute(x, attribute) if is_it(x) and hasattr(str, attribute):
                yield "text", ""
