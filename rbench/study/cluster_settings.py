"""Where a study runs: one record for each kind of cluster. The defaults are in conf/cluster/."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType
from typing import Any, ClassVar, get_args

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.published import SHIPPED
from rbench.study.yaml_files import read_yaml


@dataclass(frozen=True, kw_only=True)
class SerialSettings:
    kind: ClassVar[str] = "serial"


@dataclass(frozen=True, kw_only=True)
class LocalSettings:
    kind: ClassVar[str] = "local"
    workers: int | None
    dashboard: str | None


@dataclass(frozen=True, kw_only=True)
class RemoteSettings:
    kind: ClassVar[str] = "remote"
    address: str | None
    scheduler_file: str | None


@dataclass(frozen=True, kw_only=True)
class SiteSettings:
    """What both ways of using SLURM take. Memory is in MiB, and time in seconds."""

    memory: int | None
    walltime: int
    partition: str | None
    account: str | None
    directives: tuple[str, ...]
    setup: tuple[str, ...]
    python: str | None
    interface: str | None
    host: str | None
    ports: range | None
    folder: Path
    dashboard: str | None
    dry_run: bool

    def __post_init__(self) -> None:
        if self.interface and self.host:
            raise InputError(
                "cluster.interface and cluster.host both name the driver's address. Set only one."
            )


@dataclass(frozen=True, kw_only=True)
class SlurmSettings(SiteSettings):
    kind: ClassVar[str] = "slurm"
    jobs: int
    cores: int
    driver_memory: int | None
    driver_walltime: int
    driver_directives: tuple[str, ...] | None


@dataclass(frozen=True, kw_only=True)
class AllocationSettings(SiteSettings):
    kind: ClassVar[str] = "allocation"
    nodes: int
    cores: int | None


ClusterSettings = LocalSettings | SerialSettings | SlurmSettings | AllocationSettings | RemoteSettings
_RECORDS: dict[str, type[ClusterSettings]] = {record.kind: record for record in get_args(ClusterSettings)}
CLUSTER_KINDS = tuple(_RECORDS)


def cluster_values(choice: Any) -> dict[str, Any]:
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
    defaults = read_yaml(SHIPPED / "conf" / "cluster" / f"{kind}.yaml")
    checks.known_keys(f"cluster={kind}", given, defaults)
    return defaults | given


def cluster_settings(choice: Any) -> ClusterSettings:
    """Check all that `cluster_values` takes. Settings that are checked already pass as they are."""
    if isinstance(choice, ClusterSettings):
        return choice
    values = cluster_values(choice)
    record = _RECORDS[values["kind"]]
    checked = {}
    for field in fields(record):
        value = values[field.name]
        unset = value is None and NoneType in get_args(field.type)
        checked[field.name] = None if unset else _READERS[field.name](f"cluster.{field.name}", value)
    return record(**checked)  # type: ignore[arg-type]


def _count(where: str, value: Any) -> int:
    return checks.whole_number(where, value, 1)


def _text(where: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike) or "\n" in str(value):
        raise InputError(f"{where} must be one line of text, not {value!r}.")
    return str(value)


def _name(where: str, value: Any) -> str:
    if not re.fullmatch(r"[\w.,@:+-]+", str(value)):
        raise InputError(f"{where} holds {value!r}, which is not one name.")
    return str(value)


def _directives(where: str, value: Any) -> tuple[str, ...]:
    for text in checks.listed(value or []):
        try:
            words = shlex.split(text) if re.fullmatch(r"-[^\r\n]+", str(text)) else None
        except AttributeError, ValueError:  # a number, or an open quote
            words = None
        if not words:
            raise InputError(f"{where} holds {text!r}, which is not an sbatch option such as --qos=long.")
    return tuple(map(str, checks.listed(value or [])))


def _shell_lines(where: str, value: Any) -> tuple[str, ...]:
    lines = tuple(checks.listed(value or []))
    if not all(isinstance(line, str) for line in lines):
        raise InputError(f"{where} must be a list of shell lines. Put quotes around a line that holds ': '.")
    return lines


def _seconds(where: str, walltime: Any) -> int:
    """SLURM's forms: minutes, minutes:seconds, hours:minutes:seconds, and days-hours[:minutes[:seconds]]."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?", str(walltime))
    if not match:
        raise InputError(f"{where} must be a time such as 02:30:00 or 1-12:00:00, not {walltime!r}.")
    days, *parts = match.groups()
    numbers = [int(part) for part in parts if part]
    units = (3600, 60, 1) if days or len(numbers) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(number * unit for number, unit in zip(numbers, units, strict=False))


def _mebibytes(where: str, memory: Any) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(?:i?B)?", str(memory), re.IGNORECASE)
    if not match:
        raise InputError(f"{where} must be a size with a unit, such as 4GB, not {memory!r}.")
    return round(float(match[1]) * 1024 ** "MGT".index(match[2].upper()))


def _ports(where: str, ports: Any) -> range:
    match = re.fullmatch(r"(\d+) ?[-:] ?(\d+)", str(ports))
    if not match or not 1024 <= int(match[1]) < int(match[2]) <= 65535:
        raise InputError(f"{where} must be a range within 1024-65535, such as 50000-50100, not {ports!r}.")
    return range(int(match[1]), int(match[2]) + 1)


_READERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("workers", "jobs", "cores", "nodes"), _count),
    **dict.fromkeys(("memory", "driver_memory"), _mebibytes),
    **dict.fromkeys(("walltime", "driver_walltime"), _seconds),
    **dict.fromkeys(("partition", "account"), _name),
    **dict.fromkeys(("directives", "driver_directives"), _directives),
    **dict.fromkeys(("python", "interface", "host", "dashboard", "address", "scheduler_file"), _text),
    "setup": _shell_lines,
    "ports": _ports,
    "folder": lambda where, value: Path(_text(where, value)).expanduser().absolute(),
    "dry_run": checks.flag,
}
