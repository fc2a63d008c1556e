"""Labels as matplotlib sets them, and the room that they take. Sizes are in points."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from rbench.report import tex
from rbench.report.labels import Label, joined, parts_of

LEADING = 1.2  # the height of a line, in font sizes
_USUAL_FONT = "DejaVu Sans"  # comes with matplotlib
_SIZE = 8  # at which text is measured
_SIGNS = "\N{MINUS SIGN}\N{MULTIPLICATION SIGN}"
_REFERENCE = re.compile(r"\\[a-zA-Z]*(cite|ref)[a-zA-Z]*\b")  # only the paper can resolve these
_RUNNING_TEXT = {"~": " ", "\\ ": " ", "\\,": "\N{THIN SPACE}", "---": "—", "--": "\N{EN DASH}", "\\$": "\\$"}
_RUNNING_TEXT |= {f"\\{character}": character for character in "%&_#"}


@dataclass(frozen=True)
class FontSizes:
    title: float
    label: float
    tick: float
    legend: float

    @property
    def tag(self) -> float:
        return 6 / 7 * self.legend


class Typesetter:
    """Use it within `matplotlib.rc_context(rc)`. `characters` are all that the figure's labels hold."""

    def __init__(self, rc: dict[Any, Any], characters: str) -> None:
        self.notes: list[str] = []
        keys = ("axes.titlesize", "axes.labelsize", "xtick.labelsize", "legend.fontsize")
        self.sizes = FontSizes(*(FontProperties(size=rc[key]).get_size_in_points() for key in keys))
        self.families = list(rc["font.family"])
        self.usetex = rc["text.usetex"] and self._latex_works(characters)
        self._lacking: set[str] = set()  # in the first font
        self._raised_digits = False
        if not self.usetex:
            self._choose_fonts(rc, characters + _SIGNS)
        self.rc: dict[Any, Any] = rc | {"font.family": self.families, "text.usetex": self.usetex}
        self._written: dict[object, str] = {}
        self._widths: dict[object, float] = {}

    def _latex_works(self, characters: str) -> bool:
        if r"\unicodetext" not in tex.latex(characters) and self._can_set("lp", "TeX"):
            return True
        self.notes.append("LaTeX is missing or cannot set these labels, so matplotlib sets them.")
        return False

    def _choose_fonts(self, rc: dict[Any, Any], characters: str) -> None:
        """Keep the style's fonts that are installed, and add others for the scripts that the first one lacks."""
        if not (families := [family for family in self.families if _font_file(family)]):
            asked = rc.get(f"font.{self.families[0]}", self.families)
            self.notes.append(f"The font {', '.join(asked)} is not installed, so {_USUAL_FONT} is used.")
        self.families = families or [_USUAL_FONT]
        file = _font_file(self.families[0])
        self._lacking = {one for one in characters if not one.isascii() and not _has(file, one)}
        self._raised_digits = _has(file, "⁻")
        lacking = {one for one in self._lacking if one.isprintable()}
        upright = (
            font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)
        )
        installed = {font.name: font.fname for font in upright if not font.name.startswith("Last Resort")}
        for family in sorted(installed, key=lambda name: (name != _USUAL_FONT, name)):
            with suppress(OSError, RuntimeError):  # matplotlib's list may name a font that was removed since
                if found := {one for one in lacking if _has(installed[family], one)}:
                    self.families.append(family)
                    lacking -= found
        if lacking:
            self.notes.append(f"No installed font has {' '.join(sorted(lacking)[:8])}.")

    def __call__(self, label: str) -> str:
        """Return the string for matplotlib: the TeX of each part that it can draw, and the text of the rest."""
        if (parts := parts_of(label)) not in self._written:
            self._written[parts] = "\n".join(map(self._line, lines_of(label)))
        return self._written[parts]

    def number(self, label: str) -> str:
        """Like a call, but spares the formula for a power of ten where the font has raised digits."""
        if self._raised_digits:
            return self(str(label))
        return self(label) if self.usetex else re.sub(r"^\$(.*)\$$", r"$\\mathdefault{\1}$", self(label))

    def _line(self, line: str) -> str:
        parts = parts_of(line)
        if self.usetex:
            return "".join(
                formula
                if formula and not _REFERENCE.search(formula) and self._can_set(formula, "TeX")
                else tex.latex(text)
                for text, formula in parts
            )
        plain = _escaped(line)
        if all(formula is None for _, formula in parts):
            return plain
        if any(formula is None and self._lacking & set(text) for text, formula in parts):
            return plain  # a string with a formula has only one font for its text
        written = "".join(self._mathtext(formula) or _escaped(text) for text, formula in parts)
        return written if not _has_formula(written) or self._can_set(written, True) else plain

    def _mathtext(self, source: str | None) -> str | None:
        if source is None:
            return None
        pieces = re.split(r"(?<!\\)\$|\\[()]", source)
        known = "|".join(map(re.escape, _RUNNING_TEXT))
        if any(re.search(r"[\\{}]", re.sub(known, "", text)) for text in pieces[::2]):
            return None
        pieces[::2] = [re.sub(known, lambda match: _RUNNING_TEXT[match[0]], text) for text in pieces[::2]]
        written = "$".join(pieces)
        return written if len(pieces) == 1 or self._can_set(written, True) else None

    def _can_set(self, text: str, mode: bool | Literal["TeX"]) -> bool:
        with suppress(ValueError, RuntimeError, OSError):
            text_to_path.get_text_width_height_descent(text, FontProperties(family=self.families), mode)
            return True
        return False

    def width(self, label: str, size: float) -> float:
        """The widest line, with room for any citation that the paper adds."""
        if (parts := parts_of(label)) not in self._widths:
            self._widths[parts] = self._width_in_font_sizes(label)
        return size * self._widths[parts]

    def _width_in_font_sizes(self, label: str) -> float:
        font, widest = FontProperties(family=self.families, size=_SIZE), 0.0
        for line in lines_of(label):
            if text := self(line):
                mode: bool | Literal["TeX"] = "TeX" if self.usetex else _has_formula(text)
                cited = sum(len(_REFERENCE.findall(formula or "")) for _, formula in parts_of(line))
                width = text_to_path.get_text_width_height_descent(text, font, mode)[0]
                widest = max(widest, width / _SIZE + 1.5 * cited)
        return widest

    def wrapped(self, label: str, size: float, room: float) -> str:
        """Break a label into lines that fit, between its words. A part with TeX is one word."""
        if self.width(label, size) <= room:
            return label
        lines: list[str] = []
        for paragraph in lines_of(label):
            by_words, by_phrases = (self._filled(paragraph, size, room, at) for at in (" ", ", "))
            fits = all(self.width(line, size) <= room for line in by_phrases)
            lines += by_phrases if fits and len(by_phrases) == len(by_words) else by_words
        return joined("\n", lines)

    def _filled(self, paragraph: str, size: float, room: float, at: str) -> list[str]:
        first, *rest = _split(paragraph, at)
        lines = [first]
        for word in rest:
            if self.width(longer := joined(at, [lines[-1], word]), size) <= room:
                lines[-1] = longer
            else:
                lines[-1:] = joined("", [lines[-1], at.strip()]), word
        return lines


def height(label: str, size: float) -> float:
    return LEADING * size * len(lines_of(label)) if label else 0.0


def lines_of(label: str) -> list[str]:
    return list(_split(label, "\n")) if "\n" in label else [label]


def _split(label: str, at: str) -> Iterator[str]:
    piece: list[str] = []
    for text, formula in parts_of(label):
        first, *rest = text.split(at) if formula is None else [text]
        piece.append(Label(first, formula))
        for word in rest:
            yield joined("", piece)
            piece = [word]
    yield joined("", piece)


def _escaped(text: str) -> str:
    return tex.with_minus(text).replace("$", r"\$")


def _has_formula(text: str) -> bool:
    return text.count("$") > text.count(r"\$")


def _font_file(family: str) -> str | None:
    with suppress(ValueError):
        return font_manager.findfont(FontProperties(family=[family]), fallback_to_default=False)
    return None


@cache
def _has(file: str | None, character: str) -> bool:
    return file is not None and font_manager.get_font(file).get_char_index(ord(character)) != 0
