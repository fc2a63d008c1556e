"""Makes matplotlib embed fonts in a PDF faster. This is the one place that patches fontTools."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fontTools import subset

_SHAPING_TABLES = ("GDEF", "GPOS", "GSUB", "MATH", "kern")
_lock = threading.Lock()


@contextmanager
def without_shaping_tables() -> Iterator[None]:
    """Leave out the tables for kerning and ligatures. The text of a PDF is already set, so no viewer reads them.

    Cutting them down to the glyphs in use takes a third of a simple figure's time, and matplotlib has no setting
    for it.
    """
    with _lock:
        load = subset.load_font

        def load_bare(*args: Any, **options: Any) -> Any:
            font = load(*args, **options)
            for tag in filter(font.has_key, _SHAPING_TABLES):
                del font[tag]
            return font

        subset.load_font = load_bare
        try:
            yield
        finally:
            subset.load_font = load
