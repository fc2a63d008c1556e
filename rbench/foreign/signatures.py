"""The Python signature of a function in Octave or R."""

import inspect
from typing import Any

from rbench.foreign.programs import Header


def signature_of(header: Header, *, takes_rng: bool) -> inspect.Signature:
    """Any parameter may be filled from a tuple of data or be optional, so each has a default, if only `...`."""
    parameters = [
        _Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=header.defaults.get(name, ...),
            annotation=header.types.get(name, inspect.Parameter.empty),
        )
        for name in header.parameters
    ]
    if takes_rng and header.parameters[:1] != ("rng",):
        parameters.insert(0, _Parameter("(rng)", inspect.Parameter.POSITIONAL_ONLY))
    if header.takes_more:
        parameters.append(_Parameter("(more)", inspect.Parameter.VAR_POSITIONAL))
        parameters.append(_Parameter("(settings)", inspect.Parameter.VAR_KEYWORD))
    return _Signature(parameters)


class _Parameter(inspect.Parameter):
    """One whose name Python would not allow, such as `lambda` or `conf.level`."""

    def __init__(self, name: str, kind: Any, **details: Any) -> None:
        super().__init__("parameter", kind, **details)
        self.own_name = name

    @property
    def name(self) -> str:
        return self.own_name

    def __str__(self) -> str:
        stars: dict[Any, str] = {self.VAR_POSITIONAL: "*", self.VAR_KEYWORD: "**"}
        return stars.get(self.kind, "") + self.name.strip("()")

    def replace(self, **changes: Any) -> _Parameter:
        own = {"name": self.name, "kind": self.kind, "default": self.default, "annotation": self.annotation}
        return _Parameter(**own | changes)


class _Signature(inspect.Signature):
    def format(self, **_: Any) -> str:
        return f"({', '.join(map(str, self.parameters.values()))})"
