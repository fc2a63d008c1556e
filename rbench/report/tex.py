"""Text as LaTeX. A label's `tex` is passed on, and all else stays text."""

import itertools
import re
import unicodedata

from rbench.report.labels import parts_of

_TEXT = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # else read as options of the row before
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", '"': "''", "`": r"\textasciigrave{}", "…": r"\dots{}"},
    **{"\N{EN DASH}": "--", "\N{NO-BREAK SPACE}": "~", "\N{THIN SPACE}": r"\,"},
    **{character: character for character in "ßæÆøØœŒłŁ°·—“”‰€£\N{RIGHT SINGLE QUOTATION MARK}"},
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu"
_GREEK += " nu xi pi rho sigma tau upsilon phi chi psi omega"
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_MATH = {
    unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"): f"\\{name}"
    for case, letters in (("SMALL", _GREEK), ("CAPITAL", _CAPITALS))
    for name in letters.split()
} | {
    **{"§": r"\mathsection", "†": r"\dagger", "‡": r"\ddagger", "µ": r"\mu", "±": r"\pm", "‖": r"\|"},
    **{"≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "∞": r"\infty", "→": r"\to", "√": r"\surd"},
    **{"∈": r"\in", "∂": r"\partial", "∇": r"\nabla", "∑": r"\Sigma", "∝": r"\propto", "∆": r"\Delta"},
    **{"ε": r"\varepsilon", "ϵ": r"\epsilon", "φ": r"\varphi", "ϕ": r"\phi", "ϑ": r"\vartheta"},
    **{"\N{MINUS SIGN}": "-", "\N{SCRIPT SMALL L}": r"\ell", "\N{MULTIPLICATION SIGN}": r"\times"},
    **{"\N{PRIME}": "'", "\N{TILDE OPERATOR}": r"\sim", "ς": r"\varsigma"},
}
_ACCENTS = {  # a combining mark's command in text, and in mathematics
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0305": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"),
    "\u030b": ("H", ""),
    "\u030c": ("v", "check"),
    "\u0323": ("d", ""),
    "\u0326": ("textcommabelow", ""),
    "\u0327": ("c", ""),
    "\u20d7": ("", "vec"),
}
# LuaLaTeX and XeLaTeX take any script. pdfLaTeX takes those that the paper's packages set up, and would stop at
# others; there this prints a stand-in and warns. The arguments: a character, the text, the stand-in.
UNICODE_MACRO = (
    r"\gdef\unicodetext#1#2#3{\ifnum0\ifdefined\Umathcode1\fi\ifcsname u8:\detokenize{#1}\endcsname1\fi>0 #2"
    r"\else#3\GenericWarning{}{Warning: pdfLaTeX lacks a label's letters. Use LuaLaTeX, or give it `tex'}\fi}%"
)


def latex(label: str) -> str:
    r"""Write a label for LaTeX.

    >>> print(latex("x̂ & λ₁ at -5 dB"))
    \^{x} \& $\lambda$\textsubscript{1} at $-$5 dB
    """
    return "".join(_text(text) if tex is None else tex for text, tex in parts_of(label))


def document(lines: list[str]) -> str:
    """Join the lines of a file to `\\input`, after the definition that other scripts than Latin need."""
    text = "\n".join(lines) + "\n"
    return f"{UNICODE_MACRO}\n{text}" if r"\unicodetext" in text else text


def with_minus(text: str) -> str:
    """Make the hyphen of a negative number a minus sign."""
    return re.sub(r"(?<![\w)\]-])-(?=\.?\d)", "\N{MINUS SIGN}", text)


def _text(text: str) -> str:
    text = with_minus(unicodedata.normalize("NFC", text))
    letters: list[str] = []  # each with its combining marks
    for character in text:
        if letters and unicodedata.combining(character):
            letters[-1] += character
        else:
            letters.append(character)
    written = []
    for kind, group in itertools.groupby(letters, _kind):
        run = list(group)
        whole = "".join(run)
        if kind == "other":
            stand_in = unicodedata.normalize("NFKD", whole).encode("ascii", "ignore").decode()
            first = next(character for character in whole if not character.isascii())
            written.append(rf"\unicodetext{{{first}}}{{{whole}}}{{{_text(stand_in or '?')}}}")
        elif kind:
            written.append(rf"\text{kind}script{{{_text(unicodedata.normalize('NFKC', whole))}}}")
        else:
            written += [_letter(letter) or "" for letter in run]
    return "".join(written)


def _kind(letter: str) -> str:
    """Return "sub" or "super" for an index, "other" for what LaTeX has no command for, or else ""."""
    if raised := re.match(r"<(sub|super)>", unicodedata.decomposition(letter[0])):
        return raised[1]
    return "other" if _letter(letter) is None else ""


def _letter(letter: str) -> str | None:
    if letter in _TEXT or letter.isascii():
        return _TEXT.get(letter, letter if letter.isprintable() else " ")
    base, *marks = list(letter if letter in _MATH else unicodedata.normalize("NFD", letter))
    accents = [_ACCENTS.get(mark, ("", "")) for mark in marks]
    latin = base.isascii() and base.isalpha()
    if latin and len(accents) == 1 and accents[0][0]:
        return rf"\{accents[0][0]}{{{base}}}"
    if (latin or base in _MATH) and all(name for _, name in accents):
        formula = _MATH.get(base, rf"\mathrm{{{base}}}")
        for _, name in accents:
            formula = rf"\{name}{{{formula}}}"
        return f"${formula}$"
    return None
