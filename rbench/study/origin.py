"""Tell the user's code, whose every edit counts, from libraries, which are known by name."""

import csv
import importlib.util
import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

_BUILT_IN = ("suites", "linalg", "datasets", "measures", "splits")
BASE_LIBRARIES = ("numpy", "scipy", "numba")


def is_built_in(module: str | None) -> bool:
    """Whether a module holds rbench's own problems, methods and metrics, which have declared versions."""
    top, _, rest = (module or "").partition(".")
    return top == "rbench" and rest.partition(".")[0] in _BUILT_IN


def is_user_module(name: str | None) -> bool:
    """Scripts, notebooks, files outside site-packages, packages installed from a folder or git, and suites."""
    top = (name or "builtins").partition(".")[0]
    if top == "rbench":
        return is_built_in(name)
    if top == "__main__":
        return True
    if top in sys.modules:
        module = vars(sys.modules[top])
        location = module.get("__file__") or next(iter(module.get("__path__", ())), None)
    elif spec := importlib.util.find_spec(top):
        folders = spec.submodule_search_locations or ()
        location = spec.origin if spec.has_location else next(iter(folders), None)
    else:
        return True  # made by exec, or not installed
    if location is None:
        return not (top in sys.stdlib_module_names or top.startswith("_"))  # Cython makes `_cython_3_1`
    return not is_library_path(location) or top in _installed_from_source()


def is_library_path(path: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(_library_folders())


@cache
def library_version(module: str) -> str:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top in (*BASE_LIBRARIES, "rbench", "llvmlite"):
        return ""
    from importlib import metadata

    try:
        return metadata.version(top)
    except metadata.PackageNotFoundError:
        # The distribution has another name. Listing them all is slow, so it comes second.
        names = metadata.packages_distributions().get(top, [])
        return " ".join(sorted({metadata.version(name) for name in names}))


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    folders += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    return tuple({os.path.realpath(folder) + os.sep for folder in folders})


@cache
def _installed_from_source() -> frozenset[str]:
    """Top-level modules that pip took from a folder or git: their code changes while their version does not."""
    names = set()
    for folder in _library_folders():
        for marker in Path(folder).glob("*.dist-info/direct_url.json"):
            record = marker.with_name("RECORD")
            # conda builds its packages from a folder too, but they are releases.
            installer = marker.with_name("INSTALLER")
            if record.is_file() and not (installer.is_file() and b"conda" in installer.read_bytes()):
                rows = csv.reader(record.read_text(encoding="utf-8").splitlines())
                names |= {row[0].partition("/")[0].removesuffix(".py") for row in rows if row}
    return frozenset(names.difference(BASE_LIBRARIES))
