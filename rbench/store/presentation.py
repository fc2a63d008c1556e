"""How a study wants its results shown, as plain data that travels with them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.model import Study

# These set up a session or name programs and folders, so a style sheet leaves them out, as matplotlib's do.
_NOT_STYLE = ("animation.", "backend", "docstring.", "interactive", "savefig.directory", "toolbar", "webagg.")


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """The declarations as the user wrote them. `rbench.report` reads them into typed records."""

    labels: dict[str, str] = field(default_factory=dict)
    tex: dict[str, str] = field(default_factory=dict)  # of those labels that have it
    style: dict[str, Any] = field(default_factory=dict)  # its `sheet` is a mapping of rcParams
    figures: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Any] = field(default_factory=dict)


def present(study: Study, folder: Path | None) -> Presentation:
    """`folder` is where the study's file is, if it has one."""
    labels, tex = read_labels(study.labels)
    return Presentation(
        labels=labels,
        tex=tex,
        style=read_style(study.style, folder),
        figures=plain("figures", checks.mapping("figures", study.figures)),
        tables=plain("tables", checks.mapping("tables", study.tables)),
    )


def plain(where: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except AttributeError, TypeError:
        raise InputError(f"{where} may hold only text, numbers, lists and mappings.") from None


def read_labels(labels: object) -> tuple[dict[str, str], dict[str, str]]:
    """Return each name's text, and the TeX of those that have it."""
    forms = {
        str(name): read_label(f"labels.{name}", label, str(name))
        for name, label in checks.mapping("labels", labels).items()
        if label is not None
    }
    texts = {name: text for name, (text, _) in forms.items()}
    return texts, {name: tex for name, (_, tex) in forms.items() if tex is not None}


def read_style(declaration: object, folder: Path | None) -> dict[str, Any]:
    style = {key: value for key, value in checks.mapping("style", declaration).items() if value is not None}
    if "sheet" in style:
        style["sheet"] = read_sheet(style["sheet"], folder)
    return plain("style", style)


def read_label(where: str, label: object, name: str | None = None) -> tuple[str, str | None]:
    """Return the text and the TeX of `label`, which is text or `{text:, tex:}`. The text defaults to `name`."""
    forms = dict(label) if isinstance(label, Mapping) else {"text": label}
    checks.known_keys(where, forms, ("text", "tex"))
    text, tex = forms.get("text", name), forms.get("tex")
    if text is None:
        raise InputError(f"{where} needs `text` too, for the page and the terminal.")
    if not isinstance(text, str | int | float) or not isinstance(tex, str | int | float | None):
        raise InputError(f"{where} must be text, not {label!r}. Put it in quotes.")
    if tex is not None:
        _check_tex(f"{where}.tex", str(tex))
    return str(text), None if tex is None else str(tex).strip()


def _check_tex(where: str, tex: str) -> None:
    """Refuse what would stop LaTeX far from its cause."""
    if re.search(r"[\0-\t\v-\x1f]", tex):
        raise InputError(f"{where} is {tex!r}: a backslash was lost. Use single quotes, or r'...' in Python.")
    bare = re.sub(r"\\.", "", tex)
    if "%" in bare:
        raise InputError(f"{where} has a % that would start a comment. Write \\%.")
    if bare.count("{") != bare.count("}") or bare.count("$") % 2:
        raise InputError(f"{where} has a brace or $ without its partner: {tex}")


def read_sheet(sheet: object, folder: Path | None = None) -> dict[str, Any]:
    """Return the checked rcParams of a file, one of matplotlib's styles, a mapping, or a list of these."""
    import matplotlib
    from cycler import Cycler

    settings = {}
    for where, key, value in _settings(sheet, folder or Path()):
        if key not in matplotlib.rcParams:
            raise InputError(f"{where}: matplotlib has no {key!r}.{did_you_mean(key, matplotlib.rcParams)}")
        if not key.startswith(_NOT_STYLE):
            settings[key] = plain(f"{where}: {key}", repr(value) if isinstance(value, Cycler) else value)
            try:
                matplotlib.RcParams({key: settings[key]})
            except (ValueError, TypeError) as error:
                hint = ' A colour such as "#1f77b4" needs its quotes.' * (value == "" and "color" in key)
                raise InputError(f"{where}: {str(error).rstrip('.')}.{hint}") from None
    return settings


def _settings(sheet: object, folder: Path, prefix: str = "") -> Iterator[tuple[str, str, object]]:
    """Yield each setting's place, key and value. matplotlib's own reader only logs a bad line."""
    if isinstance(sheet, Mapping):
        for key, value in sheet.items():
            if isinstance(value, Mapping):  # as an override writes font.size
                yield from _settings(value, folder, f"{prefix}{key}.")
            else:
                yield "style.sheet", f"{prefix}{key}", value
    elif isinstance(sheet, list | tuple):
        for part in sheet:
            yield from _settings(part, folder)
    elif not isinstance(sheet, str | Path):
        raise InputError(f"style.sheet takes a file, a style's name or a mapping of rcParams, not {sheet!r}.")
    elif sheet != "default":
        file = _find_sheet(sheet, folder)
        for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
            if setting := re.sub(r'("[^"]*")|#.*', r"\1", line).strip():
                where = f"style.sheet: {file.name}, line {number}"
                key, colon, text = setting.partition(":")
                if not colon:
                    raise InputError(f"{where}: expected `key: value`, not {setting!r}.")
                yield where, key.strip(), re.sub(r'^"([^"]*)"$', r"\1", text.strip())


def _find_sheet(sheet: str | Path, folder: Path) -> Path:
    import matplotlib

    if (file := folder / Path(sheet).expanduser()).is_file():
        return file
    libraries = (Path(home, "stylelib") for home in (matplotlib.get_data_path(), matplotlib.get_configdir()))
    styles = {file.stem: file for library in libraries for file in library.glob("*.mplstyle")}
    if str(sheet) not in styles:
        hint = did_you_mean(sheet, [*styles, *(near.name for near in file.parent.glob("*.mplstyle"))])
        raise InputError(f"style.sheet: {str(sheet)!r} is neither a file nor a style of matplotlib.{hint}")
    return styles[str(sheet)]
