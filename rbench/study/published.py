"""Find the experiments and jobs that rbench and other packages publish."""

import importlib.metadata
import importlib.util
import warnings
from pathlib import Path
from typing import NamedTuple

from rbench.errors import InputError

ENTRY_POINTS = "rbench.studies"
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/, jobs/ and slurm/ inside the package, and a checkout beside it.
SHIPPED = _PACKAGE if (_PACKAGE / "conf" / "config.yaml").is_file() else _PACKAGE.parent


class Published(NamedTuple):
    package: str
    path: Path


def published(kind: str) -> dict[str, list[Published]]:
    """Every "experiment" or "job" by name: rbench's, then those of the packages that have the entry point."""
    own, theirs = {"experiment": ("conf/exp", "exp"), "job": ("jobs", "jobs")}[kind]
    folders = [("rbench", SHIPPED / own)]
    for point in sorted(importlib.metadata.entry_points(group=ENTRY_POINTS), key=lambda point: point.value):
        package = point.dist.name if point.dist else point.name
        folders += [(package, folder / theirs) for folder in _folders(package, point.module)]
    found: dict[str, list[Published]] = {}
    for package, folder in dict.fromkeys(folders):
        for path in sorted(folder.glob("[!.]*.y*ml")):
            found.setdefault(path.stem, []).append(Published(package, path))
    return found


def _folders(package: str, module: str) -> list[Path]:
    """Where a package's files are. Finding them runs none of its code."""
    top, *inner = module.split(".")
    spec = importlib.util.find_spec(top)
    folders = [Path(folder, *inner) for folder in (spec and spec.submodule_search_locations) or ()]
    if not any(folder.is_dir() for folder in folders):
        warnings.warn(
            f"{package} names {module} under the entry point {ENTRY_POINTS}, but no such package is installed.",
            stacklevel=2,
        )
    return folders


def find_published(kind: str, name: str) -> Path | None:
    """The file of an "experiment" or "job", if there is one of that name."""
    files = published(kind).get(name, [])
    if len(files) > 1:
        raise InputError(
            f"the {kind} {name!r} comes with both {files[0].package} and {files[1].package}. Uninstall one, or "
            f"name the file that you mean: {' or '.join(str(file.path) for file in files)}"
        )
    return files[0].path if files else None
