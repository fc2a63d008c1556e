"""A results folder is sent to other people, so its texts must not tell where the user's files are."""

import json
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rbench.study.nested import map_leaves

_FRAMES = re.compile(r'File "(?:[A-Za-z]:)?[/\\](?:[^"\n]*[/\\])?')
_NAME = r"""[/\\][^\s/\\"'<>|*?:,=]+"""
_FOLDERS = re.compile(rf"(?<![\w.:/\\~)\]}}-])([A-Za-z]:)?({_NAME})(?:{_NAME})*[/\\]")


class Scrubber:
    """Makes the paths under `folders` relative, and cuts any other down to its last name."""

    def __init__(self, folders: Iterable[Path]) -> None:
        libraries: list[Any] = [
            sysconfig.get_path("stdlib"),
            *site.getsitepackages(),
            *sys.path,
            Path(__file__).parents[2],
        ]
        roots = {str(form(folder)) for folder in (*folders, *libraries) for form in (Path, os.path.realpath)}
        roots = {root for root in roots if Path(root).is_absolute() and Path(root).parent != Path(root)}
        # YAML may fold a line at a space, and `repr` doubles a backslash.
        patterns = [
            r"[/\\]+".join(r"\s+".join(map(re.escape, name.split(" "))) for name in re.split(r"[/\\]", root))
            for root in sorted(roots, key=len, reverse=True)
        ]
        self._roots = re.compile(rf"(?<![\w.])(?:{'|'.join(patterns)})(?:([/\\]+)|(?![\w.-]))")

    def text(self, text: str) -> str:
        if "/" not in text and "\\" not in text:
            return text
        text = self._roots.sub(lambda match: "" if match[1] else ".", text)
        text = _FRAMES.sub('File ".../', text)
        return _FOLDERS.sub(lambda match: ".../" if match[1] or os.path.isdir(match[2]) else match[0], text)  # noqa: PTH112

    def __call__(self, value: Any) -> Any:
        """Scrub all the texts in plain data."""
        return map_leaves(lambda leaf: self.text(leaf) if isinstance(leaf, str) else leaf, value)

    def json(self, text: str) -> str:
        return json.dumps(self(json.loads(text)))
