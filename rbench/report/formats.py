"""Tables as LaTeX, Markdown and CSV, in which a user's text stays text."""

import re
import textwrap
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from rbench.report.tables import Cell, Table
from rbench.report.wording import NONE, rounded

_TEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # else read as options of the row before
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", '"': "''", "`": r"\textasciigrave{}", NONE: "--"},
    **{
        "§": r"$\mathsection$",
        "†": r"$\dagger$",
        "‡": r"$\ddagger$",
        "µ": r"$\mu$",
        "±": r"$\pm$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
    },
    **{
        "∞": r"$\infty$",
        "≈": r"$\approx$",
        "→": r"$\to$",
        "\N{MINUS SIGN}": "$-$",
        "\N{SCRIPT SMALL L}": r"$\ell$",
    },
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu"
_GREEK += " nu xi pi rho sigma tau upsilon phi chi psi omega"
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_TEX |= {
    unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"): f"$\\{name}$"
    for case, letters in (("SMALL", _GREEK), ("CAPITAL", _CAPITALS))
    for name in letters.split()
}


def _tex_character(character: str) -> str:
    if character in _TEX or character.isascii():
        return _TEX.get(character, character if character.isprintable() else " ")
    kind, *parts = unicodedata.decomposition(character).split() or [""]
    if kind in ("<sub>", "<super>"):
        inner = _tex_text("".join(chr(int(part, 16)) for part in parts))
        return f"\\text{kind[1:-1]}script{{{inner}}}"
    accented = ord(character) < 0x180 and parts and kind[0] != "<" and parts[-1] != "0328"
    if accented or character in "ßæÆøØœŒłŁ°·—“”\N{MULTIPLICATION SIGN}\N{RIGHT SINGLE QUOTATION MARK}":
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"  # pdfLaTeX stops at a character that it has no glyph for


def _tex_text(text: str) -> str:
    return "".join(map(_tex_character, text))


def _tex_cell(cell: Cell) -> str:
    text = _tex_text(cell.text)
    if cell.number and cell.text != NONE:
        text = re.sub(r"(?<!e)-", "$-$", text)
        text = re.sub(r"e\+?(-?\d+)", lambda match: rf"$\times10^{{{int(match[1])}}}$", text)
    text = rf"\textbf{{\boldmath {text}}}" if cell.bold else text
    return text + (rf"\,\textsuperscript{{{_tex_text(cell.marks)}}}" if cell.marks else "")


def latex(table: Table) -> str:
    """Return a `tabular` for the booktabs package. The title is a comment, for the caption."""
    notes = [line for note in table.footnotes for line in textwrap.wrap(note, 60)]
    lines = [
        f"% {_tex_text(table.title)}. Parentheses hold the standard error of the last digits.",
        r"{\footnotesize\setlength{\tabcolsep}{3pt}%",
        f"\\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}",
        r"\toprule",
        " & ".join(map(_tex_text, table.header)) + r" \\",
        r"\midrule",
        *(" & ".join(map(_tex_cell, row)) + r" \\" for row in table.rows),
        r"\bottomrule",
        *(rf"\multicolumn{{{len(table.header)}}}{{l}}{{\scriptsize {_tex_text(line)}}} \\" for line in notes),
        r"\end{tabular}}",
    ]
    return "\n".join(lines).replace("\n(", "\n{}(") + "\n"


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def markdown(table: Table) -> str:
    def written(cell: Cell) -> str:
        text = cell.text if cell.number else _markdown_text(cell.text)
        return (f"**{text}**" if cell.bold else text) + (
            f" {_markdown_text(cell.marks)}" if cell.marks else ""
        )

    rows = [
        [*map(_markdown_text, table.header)],
        ["--:" if numeric else ":--" for numeric in table.numeric],
        *([*map(written, row)] for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return (
        "\n\n".join([f"**{_markdown_text(table.title)}**", grid, *map(_markdown_text, table.footnotes)])
        + "\n"
    )


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    risky = (
        isinstance(value, str)
        and re.match(r"\s*[=+\-@]|[\t\r]", value)
        and not re.fullmatch(r"[+-]?([\d.]+(e-?\d+)?|inf)", value)
    )
    return f"'{value}" if risky else value


def full_csv(frame: pd.DataFrame) -> str:
    changed = {}
    for name, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            risky = {value: _inert(value) for value in column.dropna().unique() if _inert(value) != value}
            changed[name] = column.replace(risky) if risky else column
    return frame.assign(**changed).rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def rounded_csv(frame: pd.DataFrame) -> str:
    """Write a leaderboard with each number to the digits that its own error supports."""
    errors = dict.fromkeys(("value", "se", "low", "high"), frame["se"])
    for kind in ("diff", "ratio"):
        half = np.minimum(frame[f"{kind}_high"] - frame[kind], frame[kind] - frame[f"{kind}_low"])
        errors |= dict.fromkeys((kind, f"{kind}_low", f"{kind}_high"), half)
    columns = {name: [*map(rounded, frame[name], error, strict=False)] for name, error in errors.items()}
    for name in frame.columns.intersection(["win_rate", "failure_rate", "seconds"]):
        columns[name] = [f"{value:.3g}".replace("nan", "") for value in frame[name]]
    return full_csv(frame.assign(**columns))
