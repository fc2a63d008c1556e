"""How to run a study, as opposed to what it is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbench.errors import InputError
from rbench.study import checks
from rbench.study.cluster_settings import ClusterSettings, cluster_settings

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
    cluster: ClusterSettings
    command: str = ""  # the command line that asked for this run
    config: str = ""  # the resolved study file
    storage: Path | None = None  # where the default results folders are, if not under storage/
    searched: tuple[Path, ...] = ()  # more such places, whose cells are reused without being asked for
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
