"""Describe code by its syntax tree, which neither the Python version nor comments and layout change."""

import ast
import inspect
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

from rbench.study.bytecode import instructions

_WITHOUT_EFFECT = frozenset(
    ["annotation", "returns", "type_params", "type_comment", "kind", "ctx", "str", "is_lazy"]
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
type _Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def source_text(code: CodeType) -> str:
    """Return the whole file, notebook cell or `python -c` command that holds `code`, or "" if it is gone."""
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename)
    with suppress(OSError):
        cells = tuple(CellType() for _ in code.co_freevars)
        lines = lines or inspect.findsource(FunctionType(code, {"__name__": "__main__"}, closure=cells))[0]
    return "".join(lines)


def syntax(code: CodeType) -> Any:
    """Return a function's parameters and body as nested lists, or None if no source compiles to `code`.

    Its name, decorators and defaults are left out, as the function object holds what they came to.
    """
    found = _functions(source_text(code))
    same = [node for compiled, node in found if compiled == code]
    if not same:
        namesakes = [(compiled, node) for compiled, node in found if compiled.co_name == code.co_name]
        same = [node for compiled, node in namesakes if _steps(compiled) == _steps(code)]
    if not same:
        return None
    arguments = [(name, value) for name, value in ast.iter_fields(same[0].args) if "defaults" not in name]
    return [[(name, _outline(value)) for name, value in arguments if value], _outline(same[0].body)]


def top_level_syntax(text: str) -> dict[str, Any]:
    """For each name that a module binds, the statements that bind it and all that those refer to."""
    statements = ast.parse(text).body
    binding: dict[str, set[int]] = defaultdict(set)
    for index, statement in enumerate(statements):
        if _is_comment(statement):
            continue
        # A statement that binds no name, such as a call, may change any.
        for name in list(_bound_names(statement)) or [""]:
            binding[name].add(index)
    reading = [{node.id for node in ast.walk(each) if isinstance(node, ast.Name)} for each in statements]
    outlines = [_outline(statement) for statement in statements]
    found = {}
    for name in list(binding):
        reached, more = set[int](), binding[name] | binding.get("", set())
        while more:
            reached |= more
            more = {i for index in more for read in reading[index] for i in binding.get(read, ())} - reached
        found[name] = [outlines[index] for index in sorted(reached)]
    return found


def _bound_names(statement: ast.AST) -> Iterator[str]:
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
    elif isinstance(statement, ast.alias):
        if statement.name != "*":
            yield statement.asname or statement.name.partition(".")[0]
    elif isinstance(statement, ast.Name) and isinstance(statement.ctx, ast.Store):
        yield statement.id
    elif isinstance(statement, ast.Attribute | ast.Subscript) and isinstance(statement.ctx, ast.Store):
        yield from (node.id for node in ast.walk(statement.value) if isinstance(node, ast.Name))
    else:
        for child in ast.iter_child_nodes(statement):
            yield from _bound_names(child)


def _outline(node: Any) -> Any:
    """Empty fields are left out, so that a field which a later Python adds changes nothing."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_comment(item)]
    if isinstance(node, ast.Constant | ast.MatchSingleton):
        return repr(node.value)
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.Assign([node.target], node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = [(name, value) for name, value in ast.iter_fields(node) if value and name not in _WITHOUT_EFFECT]
    return [type(node).__name__, *((name, _outline(value)) for name, value in fields)]


def _is_comment(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


@lru_cache(maxsize=256)
def _functions(text: str) -> list[tuple[CodeType, _Function]]:
    """Each function in `text`: what it compiles to, and its tree."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError, ValueError:
        return []
    nodes: dict[tuple[str, int], list[_Function]] = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            nodes["<lambda>", node.lineno].append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes[node.name, min(each.lineno for each in (node, *node.decorator_list))].append(node)
    found, queue = [], [module]
    for code in queue:
        queue += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        # Of the lambdas on one line, it is the innermost whose body holds all of the code.
        around = [node for node in nodes[code.co_name, code.co_firstlineno] if _holds(node, code)]
        found += [(code, node) for node in around[-1:]]
    return found


def _holds(node: _Function, code: CodeType) -> bool:
    if not isinstance(node, ast.Lambda):
        return True
    body: Any = node.body
    spans: list[Any] = [span for span in code.co_positions() if span[3]]
    return all(
        (body.lineno, body.col_offset) <= (line, column)
        and (last, end) <= (body.end_lineno, body.end_col_offset)
        for line, last, column, end in spans
    )


def _steps(code: CodeType) -> list[Any]:
    """A notebook compiles one statement at a time, which changes how calls on modules are prepared."""
    return [
        (operation, _steps(argument) if isinstance(argument, CodeType) else (type(argument), argument))
        for operation, argument in instructions(code, without=("PUSH_NULL",))
    ]
