"""Display text, which carries its TeX with it."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import yaml

from rbench.analysis.selection import plain
from rbench.store.presentation import read_label
from rbench.store.view import StudyInfo

if TYPE_CHECKING:
    from rbench.analysis.entries import Entry

Part = tuple[str, str | None]  # text, and its TeX if it has any


class Label(str):
    """Plain text, of which some parts have a form for LaTeX. `+` and `joined` keep those; formatting does not.

    >>> label = Label("λ", r"$\\lambda$") + " = 2"
    >>> label, parts_of(label)
    ('λ = 2', (('λ', '$\\\\lambda$'), (' = 2', None)))
    """

    parts: tuple[Part, ...]

    def __new__(cls, text: str, tex: str | None = None) -> Self:
        label = super().__new__(cls, text)
        label.parts = ((text, tex),)
        return label

    def __add__(self, other: str) -> Label:
        return joined("", [self, other])

    def __radd__(self, other: str) -> Label:
        return joined("", [other, self])


def parts_of(text: str) -> tuple[Part, ...]:
    return text.parts if isinstance(text, Label) else ((text, None),)


def joined(between: str, texts: Iterable[str]) -> Label:
    parts = [part for text in texts for part in ((between, None), *parts_of(text))][1:]
    label = Label("".join(text for text, _ in parts))
    label.parts = tuple(part for part in parts if any(part))
    return label


def parse_label(value: object, key: str) -> Label:
    return value if isinstance(value, Label) else Label(*read_label(key, value))


class Names:
    """The display text of a study's methods, metrics, axes and values, from its `labels`."""

    def __init__(self, info: StudyInfo, remarks: Mapping[str, str] | None = None) -> None:
        """`remarks` are put after the names of methods."""
        self.info, self._remarks = info, {} if remarks is None else remarks
        self._labels = {"seconds": "Time per call (s)"} | info.labels

    def __call__(self, name: object) -> Label:
        key = plain(name)
        return Label(self._labels.get(key, key), self.info.tex.get(key))

    def method(self, label: str) -> Label:
        name, _, version = label.rpartition("@")
        is_old_version = name and label in self.info.methods and not self.info.methods[label].current
        text = self(name) + f"@{version}" if is_old_version and label not in self._labels else self(label)
        return text + self._remarks.get(label, "")

    def oracle_remark(self, method: str) -> str:
        needed = self.info.methods[method].oracle and "oracle" not in self(method).lower()
        return " (oracle)" if needed else ""

    def entry(self, entry: Entry) -> Label:
        settings = " " + self.point(entry.settings, "=", " ") if entry.settings else ""
        return self.method(entry.method) + settings + self.oracle_remark(entry.method)

    def value(self, value: object) -> Label:
        return self(value) if isinstance(value, str) else Label(plain(value))

    def point(self, point: Mapping[str, Any], equals: str = " = ", between: str = ", ") -> Label:
        return joined(between, (self._setting(axis, value, equals) for axis, value in point.items()))

    def _setting(self, axis: str, value: Any, equals: str) -> Label:
        if axis == "estimator":
            return self.method(value)
        if axis == "metric" or (isinstance(value, str) and value in self._labels):
            return self(value)
        return self(axis) + equals + plain(value)


def without_tex(config: str) -> str:
    """Return a study's YAML with each label in its plain form."""

    def strip(value: object, name: object) -> object:
        if isinstance(value, dict):
            if "tex" in value and value.keys() <= {"text", "tex"}:
                return value.get("text", name)
            return {key: strip(part, key) for key, part in value.items()}
        return [strip(part, name) for part in value] if isinstance(value, list) else value

    if "tex:" not in config:
        return config
    study = yaml.safe_load(config)
    study |= {key: strip(study[key], key) for key in ("labels", "figures", "tables") if key in study}
    return yaml.safe_dump(study, sort_keys=False, allow_unicode=True, default_flow_style=None)
