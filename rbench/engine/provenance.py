"""What a run was made with."""

import importlib.metadata
import os
import platform
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import rbench
from rbench import system
from rbench.engine.process import THREAD_LIMITS
from rbench.store.records import Provenance
from rbench.study.options import Options
from rbench.study.origin import BASE_LIBRARIES


def provenance(options: Options, cluster_kind: str) -> Provenance:
    libraries = (*BASE_LIBRARIES, "dask", "xarray", "zarr")
    versions = {name: importlib.metadata.version(name) for name in libraries}
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": options.command,
        "versions": {"rbench": rbench.__version__, "python": platform.python_version(), **versions},
        "git_commit": _git_commit(options.folder or Path.cwd()),
        "cpu": system.cpu_type(),
        "system": platform.platform(),
        "threads": THREAD_LIMITS,
        "blas_core": os.environ.get("OPENBLAS_CORETYPE"),
        "cluster": cluster_kind,
        "timeout": options.timeout,
    }


def differences(old: Provenance, new: Provenance) -> list[str]:
    """What has changed that could move the last bits of a result."""
    pairs = {name: (old["versions"].get(name), new["versions"][name]) for name in BASE_LIBRARIES}
    pairs["the CPU"] = old["cpu"], new["cpu"]
    return [f"{name} was {was} and is {now}" for name, (was, now) in pairs.items() if was != now]


def _git_commit(folder: Path) -> str | None:
    command = ["git", "-C", str(folder), "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty"]
    try:
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=10, check=True
        ).stdout.strip()
    except OSError, subprocess.SubprocessError:
        return None
