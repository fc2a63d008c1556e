"""Write the scripts that SLURM runs."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rbench.engine.clusters.dask_clusters import versions
from rbench.study.cluster_settings import AllocationSettings, SiteSettings, SlurmSettings
from rbench.study.published import SHIPPED

_LONG_NAMES = {
    "-A": "--account",
    "-p": "--partition",
    "-q": "--qos",
    "-M": "--clusters",
    "-C": "--constraint",
}
# The options that say who pays and where a job may run, as opposed to what it holds.
_PLACEMENT = (*_LONG_NAMES.values(), "--reservation", "--wckey")
_ALSO_FOR_THE_DRIVER = ("--comment", "--export", "--mail-user", "--mail-type")
_MEMORY = ("--mem", "--mem-per-cpu", "--mem-per-gpu")  # sbatch takes only one of them


def options(directives: Iterable[str]) -> dict[str, str]:
    """Each option of `directives` by its long name, with its last value."""
    found, name = {}, ""
    for word in (word for directive in directives for word in shlex.split(directive, comments=True)):
        if match := re.fullmatch(r"(--[^=]+|-\w)=?(.*)", word):
            name, word = _LONG_NAMES.get(match[1], match[1]), match[2]
        found[name] = word
    return found


def with_profile[Settings: SiteSettings](settings: Settings) -> Settings:
    """Fill in from SBATCH_ACCOUNT and the like, which some sites ask users to set. The settings win."""
    own = options(placement(settings) + list(settings.directives))
    variables = {name: os.environ.get(f"SBATCH_{name[2:].upper()}") for name in _PLACEMENT}
    variables["--clusters"] = variables["--clusters"] or os.environ.get("SLURM_CLUSTERS")
    added = [f"{name}={shlex.quote(value)}" for name, value in variables.items() if value and name not in own]
    return replace(settings, directives=(*added, *settings.directives))


def placement(settings: SiteSettings) -> list[str]:
    return [
        f"{flag} {value}" for flag, value in (("-p", settings.partition), ("-A", settings.account)) if value
    ]


def worker_commands(settings: SiteSettings, driver: str, name: str, cores: int, keys: Path) -> str:
    """The shell lines that run one worker."""
    command = [*_python(settings), "-m", "rbench.engine.clusters.worker", driver, "--name", name]
    command += ["--cores", str(cores), "--keys", str(keys), "--versions", versions()]
    if settings.ports:
        command += ["--ports", str(settings.ports[0]), str(settings.ports[-1])]
    return "\n".join([*settings.setup, f"exec {shlex.join(command)}", ""])


def worker_script(settings: SlurmSettings, driver: str, name: str, keys: Path) -> str:
    # rbench replaces a job that is taken away, so SLURM must not bring it back as well.
    own = [
        "--ntasks=1",
        f"--cpus-per-task={settings.cores}",
        f"-t {_time(settings.walltime)}",
        "--no-requeue",
    ]
    header = _header(settings, own, settings.memory, settings.directives)
    return f"#!/usr/bin/env bash\n{header}\n\n{worker_commands(settings, driver, name, settings.cores, keys)}"


def driver_script(settings: SlurmSettings | AllocationSettings, arguments: Sequence[str]) -> str:
    """A job that runs `rbench ARGUMENTS`: alone, or in an allocation that has room for its workers too."""
    if isinstance(settings, AllocationSettings):
        walltime, memory, directives = settings.walltime, settings.memory, settings.directives
        cores = f"--cpus-per-task={settings.cores}" if settings.cores else "--exclusive"
        own = [f"--nodes={settings.nodes}", "--ntasks-per-node=1", cores, "--no-kill"]
    else:
        walltime, memory, own = settings.driver_walltime, settings.driver_memory, ["--ntasks=1"]
        shared = tuple(
            f"{name}={shlex.quote(value)}"
            for name, value in options(settings.directives).items()
            if name in _PLACEMENT + _ALSO_FOR_THE_DRIVER
        )
        directives = shared if settings.driver_directives is None else settings.driver_directives
    own += [f"--time={_time(walltime)}", f"--signal=B:USR1@{min(120, walltime // 6)}"]  # up to a minute early
    setup = [*settings.setup, f"set -- {shlex.join([*_python(settings), '-u', '-m', 'rbench', *arguments])}"]
    template = (SHIPPED / "slurm" / "driver.sbatch").read_text(encoding="utf-8")
    above, _, below = template.partition("# @DIRECTIVES@")
    return above + _header(settings, own, memory, directives) + below.replace("# @SETUP@", "\n".join(setup))


def _header(settings: SiteSettings, own: list[str], memory: int | None, directives: Sequence[str]) -> str:
    """The user's directives come last, and so win."""
    if memory and options(directives).keys().isdisjoint(_MEMORY):
        own = [*own, f"--mem={memory}M"]
    return "\n".join(f"#SBATCH {line}" for line in (*own, *placement(settings), *directives))


def _python(settings: SiteSettings) -> list[str]:
    return [settings.python or sys.executable, "-P"]


def _time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
