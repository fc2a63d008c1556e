"""How a study wants its results shown, as plain data that travels with them."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbench.errors import InputError
from rbench.study import checks
from rbench.study.model import Study


@dataclass(frozen=True, kw_only=True)
class Presentation:
    labels: dict[str, str] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)


def present(study: Study, folder: Path | None) -> Presentation:
    """`folder` is where the study's file is, if it has one."""
    return Presentation(
        labels={str(name): str(text) for name, text in checks.mapping("labels", study.labels).items()},
        figures=plain("figures", checks.mapping("figures", study.figures)),
    )


def plain(where: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except AttributeError, TypeError:
        raise InputError(f"{where} may hold only text, numbers, lists and mappings.") from None
