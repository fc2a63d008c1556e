"""How to run a study, as opposed to what it is."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.yaml_files import SHIPPED, read_yaml

CLUSTER_KINDS = ("local", "serial", "slurm", "remote")
OPTION_KEYS = (
    "out",
    "only",
    "timeout",
    "precision",
    "events",
    "floor",
    "retry",
    "keep",
    "reuse",
    "estimates",
    "cluster",
)


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path | None
    only: list[str] | None
    timeout: float | None
    precision: float | None
    events: int | None
    floor: float | None
    retry: bool
    keep: list[str]
    reuse: list[Path]
    estimates: bool | None  # None keeps those that are worth their space
    cluster: dict[str, Any]
    command: str = ""  # the command line that asked for this run
    config: str = ""  # the resolved study file
    folder: Path | None = None  # where the study's file is


def build_options(
    *,
    out: Any,
    only: Any,
    timeout: Any,
    precision: Any,
    events: Any,
    floor: Any,
    retry: Any,
    keep: Any,
    reuse: Any,
    estimates: Any,
    cluster: Any,
    **origin: Any,
) -> Options:
    if only is not None and not checks.listed(only):
        raise InputError("`only` names no method. Leave it out to run them all.")
    return Options(
        out=None if out is None else Path(str(out)).expanduser().absolute(),
        only=None if only is None else [str(name) for name in checks.listed(only)],
        timeout=checks.positive_or_none("timeout", timeout),
        precision=checks.positive_or_none("precision", precision, below=1),
        events=None if events is None else checks.whole_number("events", events, 1),
        floor=checks.positive_or_none("floor", floor),
        retry=checks.flag("retry", retry),
        keep=[str(name) for name in checks.listed(keep or [])],
        reuse=[Path(str(folder)).expanduser().absolute() for folder in checks.listed(reuse or [])],
        estimates=None if estimates is None else checks.flag("estimates", estimates),
        cluster=cluster_settings(cluster),
        **origin,
    )


def cluster_settings(choice: Any) -> dict[str, Any]:
    """Complete a kind's name, a site profile's path or a mapping with that kind's defaults."""
    if isinstance(choice, Mapping):
        given = dict(choice)
    elif choice in CLUSTER_KINDS:
        given = {"kind": choice}
    elif isinstance(choice, str | os.PathLike) and Path(choice).suffix.lower() in (".yaml", ".yml"):
        given = {"kind": "slurm", **read_yaml(Path(choice).expanduser())}
    else:
        raise InputError(
            f"cluster is {choice!r}, not one of {', '.join(CLUSTER_KINDS)} or the path of a site profile."
            + did_you_mean(choice, CLUSTER_KINDS)
        )
    kind = checks.one_of("cluster.kind", given.get("kind", "local"), CLUSTER_KINDS)
    settings = read_yaml(SHIPPED / "conf" / "cluster" / f"{kind}.yaml")
    checks.known_keys(f"cluster={kind}", given, settings)
    settings |= given
    for count in ("workers", "jobs", "cores"):
        if settings.get(count) is not None:
            settings[count] = checks.whole_number(f"cluster.{count}", settings[count], 1)
    return settings
