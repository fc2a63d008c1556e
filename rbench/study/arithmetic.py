"""Arithmetic in study files: `${calc:...}`, and numbers typed as `1/2` or `10**2`."""

import ast
import math
import operator
import re
from collections.abc import Mapping
from functools import lru_cache
from numbers import Real
from typing import Any

from rbench.errors import InputError

MAX_LENGTH = 500
MAX_BITS = 1024  # as large as a float can be
CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
FUNCTIONS: dict[str, Any] = {
    **{function.__name__: function for function in (abs, min, max, int, float)},
    "round": lambda number, digits=None: round(number, digits and max(digits, -MAX_BITS)),
    **{name: getattr(math, name) for name in ("ceil", "floor", "sqrt", "exp", "log", "log2", "log10")},
}


def _power(base: float, exponent: float) -> float:
    math.pow(base, exponent)  # raises at once where the result is too large, or not real
    return base**exponent


_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_NODES = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, *_OPERATORS)


def calculate(formula: str, names: Mapping[str, Any] | None = None) -> int | float:
    """Evaluate a formula of numbers and `names`, by Python's rules, or raise InputError.

    >>> calculate("2^10 // 3")
    341
    """
    from simpleeval import InvalidExpression, SimpleEval

    for value in (names or {}).values():
        if not isinstance(value, Real):
            raise InputError(f"{value!r} is not a number.")
    try:
        evaluator = SimpleEval(_OPERATORS, FUNCTIONS, {**CONSTANTS, **(names or {})})
        result = evaluator.eval(formula, _parse(formula))
        if isinstance(result, int) and result.bit_length() > MAX_BITS:
            raise OverflowError
    except OverflowError:
        raise InputError("the result is too large.") from None
    except (ArithmeticError, InvalidExpression, TypeError, ValueError) as error:
        raise InputError(f"{str(error).rstrip('.')}.") from None
    return result


def is_formula(text: str) -> bool:
    try:
        _parse(text)
    except InputError:
        return False
    return True


@lru_cache(maxsize=256)
def _parse(formula: str) -> ast.expr:
    if len(formula) > MAX_LENGTH:
        raise InputError(f"a formula may have at most {MAX_LENGTH} characters.")
    python = re.sub(r"\b(np|numpy|math)\.", "", formula.strip().lower())
    try:
        tree = ast.parse(python.replace("^", "**").replace("\N{MINUS SIGN}", "-"), mode="eval").body
    except SyntaxError, ValueError:
        raise InputError("this is not arithmetic.") from None
    called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            known = node.id in (FUNCTIONS if node in called else CONSTANTS) or re.fullmatch(r"_\d+", node.id)
            if not known:
                raise InputError(
                    f"{node.id!r} is not known. Write an axis as ${{grid.{node.id}}}. "
                    f"The functions are {', '.join(FUNCTIONS)}."
                )
        elif not (isinstance(node, _NODES) or (isinstance(node, ast.Constant) and _is_number(node.value))):
            raise InputError("only numbers, + - * / // % ** and a few functions may be used.")
    return tree


def _is_number(value: object) -> bool:
    return type(value) in (int, float)
