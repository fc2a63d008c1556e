"""Tables as LaTeX, Markdown and CSV, in which a user's text stays text."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from rbench.report import tex
from rbench.report.labels import joined
from rbench.report.numbers import ERROR_NOTES, rounded
from rbench.report.tables import Cell, Span, Table

_RAISED = str.maketrans("-0", "⁻⁰")


def _tex_number(text: str) -> str:
    text = tex.latex(text).replace("$-$", "-").replace("--", "\N{EN DASH}").replace("inf", r"$\infty$")
    text = re.sub(r"(?<!e)-", "$-$", text).replace("\N{EN DASH}", "--")
    return re.sub(r"e\+?(-?\d+)", lambda match: rf"${{\times}}10^{{{int(match[1])}}}$", text)


def _tex_column(cells: list[Cell]) -> list[str]:
    """Write a column. Numbers are set flush right, and padded so that their decimal points are in line."""
    tails = {}
    for index, cell in enumerate(cells):
        if cell.number and (whole := re.match(r"[(<>]*-?[\d,]+", cell.text)):
            tail = re.sub(r"\d", "0", cell.text[whole.end() :])
            tails[index] = Counter(re.sub(r"(?<=e)-?0+", lambda power: power[0].translate(_RAISED), tail))
    longest = Counter[str]()
    for counts in tails.values():
        longest |= counts
    # Points in line mean nothing among numbers of which only some have a unit or a power of ten.
    uniform = len({frozenset(filter(str.isalpha, counts)) for counts in tails.values()}) == 1
    marked = max((cell.marks for cell in cells), key=len, default="")
    written = []
    for index, cell in enumerate(cells):
        text = _tex_number(cell.text) if cell.number else tex.latex(cell.text)
        text = rf"\textbf{{\boldmath {text}}}" if cell.bold else text
        if cell.marks:
            text += rf"\rlap{{\textsuperscript{{{tex.latex(cell.marks)}}}}}"
        if uniform and index in tails and (padding := [*(longest - tails[index]).elements()]):
            text += rf"\hphantom{{{_tex_number(''.join(padding)).replace(' ', '~')}}}"
        written.append(text + r"\," * (2 * len(marked) - 2))
    return written


def _tex_group(spans: list[Span]) -> str:
    cells, rules, column = [], "", 1
    for text, count in spans:
        cells += [rf"\multicolumn{{{count}}}{{c}}{{{tex.latex(text)}}}"] if text else [""] * count
        rules += rf"\cmidrule(lr){{{column}-{column + count - 1}}}" if text else ""
        column += count
    return " & ".join(cells) + rf" \\ {rules}"


def latex(table: Table) -> str:
    """Return a `tabular` for the booktabs package, with its notes. With a caption it is in a floating table."""
    columns = [_tex_column(list(column)) for column in zip(*table.rows, strict=True)]
    body = [" & ".join(row) + r" \\" for row in zip(*columns, strict=True)]
    for row in reversed(table.breaks):
        body.insert(row, r"\addlinespace")
    header = [*map(tex.latex, table.header)]
    for index, (column, numeric) in enumerate(zip(columns, table.numeric, strict=False)):
        if numeric and (table.groups or table.caption or any("phantom" in text for text in column)):
            header[index] = rf"\multicolumn{{1}}{{c}}{{{header[index]}}}"
    lines = [
        rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}",
        r"\toprule",
        *map(_tex_group, table.groups),
        " & ".join(header) + r" \\",
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}%",
    ]
    # LaTeX would read a parenthesis as an option of the rule before it.
    lines = ["{}" + line if line.startswith("(") else line for line in lines]
    if notes := table.footnotes:  # as wide as the table
        text = rf"\scriptsize\noindent {tex.latex(joined(' ', notes))}\par}}%"
        lines = [
            r"\setbox0=\hbox{%",
            *lines,
            r"}\leavevmode\vbox{\hsize=\wd0 \box0 \kern2pt\raggedright",
            text,
        ]
    lines = [r"{\footnotesize\setlength{\tabcolsep}{3pt}%", *lines, "}"]
    if table.caption:
        name = "table*" if table.wide else "table"
        label = rf"\label{{{table.label}}}" if table.label else ""
        caption = rf"\caption{{{tex.latex(table.caption)}}}{label}"
        lines = [rf"\begin{{{name}}}", r"\centering", caption, r"\vspace{4pt}", *lines, rf"\end{{{name}}}"]
    comments = [tex.latex(table.title) + ".", r"Needs \usepackage{booktabs}."]
    if any(cell.number and re.search(r"\d\(", cell.text) for row in table.rows for cell in row):
        comments.insert(1, ERROR_NOTES["compact"])
    return tex.document([f"% {' '.join(comments)}", *lines])


def flat_header(table: Table) -> list[str]:
    """The header for formats that have only one row for it."""
    rows = [[text for text, count in spans for _ in range(count)] for spans in table.groups]
    titles = (", ".join(filter(None, texts)) for texts in zip(*rows, table.header, strict=True))
    return [re.sub(r", (-?\d[\d.e+-]*)$", r" = \1", title) if rows else title for title in titles]


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def markdown(table: Table) -> str:
    def written(cell: Cell) -> str:
        text = cell.text.replace("<", r"\<") if cell.number else _markdown_text(cell.text)
        text = f"**{text}**" if cell.bold else text
        return f"{text} {_markdown_text(cell.marks)}" if cell.marks else text

    rows = [
        [*map(_markdown_text, flat_header(table))],
        ["--:" if numeric else ":--" for numeric in table.numeric],
        *([*map(written, row)] for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    title = f"**{_markdown_text(table.caption or table.title)}**"
    return "\n\n".join([title, grid, *map(_markdown_text, table.footnotes)]) + "\n"


def _without_formula(value: Any) -> Any:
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
            safe = {value: _without_formula(value) for value in column.dropna().unique()}
            if risky := {value: text for value, text in safe.items() if text != value}:
                changed[name] = column.replace(risky)
    return frame.assign(**changed).rename(columns=_without_formula).to_csv(index=False, lineterminator="\n")


def rounded_csv(frame: pd.DataFrame) -> str:
    """Write a leaderboard with each number to the digits that its own error supports."""
    errors = dict.fromkeys(("value", "se", "low", "high"), frame["se"])
    for kind in ("diff", "ratio"):
        half = np.minimum(frame[f"{kind}_high"] - frame[kind], frame[kind] - frame[f"{kind}_low"])
        errors |= dict.fromkeys((kind, f"{kind}_low", f"{kind}_high"), half)
    columns = {name: [*map(rounded, frame[name], error, strict=False)] for name, error in errors.items()}
    for name in frame.columns.intersection(["win_rate", "failure_rate", "seconds", "share", "distance"]):
        columns[name] = [f"{value:.3g}".replace("nan", "") for value in frame[name]]
    return full_csv(frame.assign(**columns))
