"""SLURM's side of a run: check the settings, write job scripts, and call its commands."""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from rbench.errors import InputError, RunError
from rbench.study import checks

_WALLTIME = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?")
_CONNECT_SECONDS = 60


def check_settings(settings: dict[str, Any]) -> None:
    for key in ("walltime", "driver_walltime"):
        walltime_seconds(f"cluster.{key}", settings[key])
    for key in ("memory", "driver_memory"):
        if settings[key] is not None:
            slurm_memory(f"cluster.{key}", settings[key])
    for key in ("partition", "account", "directives"):
        for text in checks.listed(settings[key] or []):
            if not re.fullmatch(r"-[^\r\n]+" if key == "directives" else r"[\w.,@:+-]+", str(text)):
                example = "an sbatch option such as --qos=long" if key == "directives" else "one name"
                raise InputError(f"cluster.{key} holds {text!r}, which is not {example}.")
    if not all(isinstance(line, str) for line in checks.listed(settings["setup"] or [])):
        raise InputError(
            "cluster.setup must be a list of shell lines. Put quotes around a line that holds ': '."
        )
    checks.flag("cluster.dry_run", settings["dry_run"])


def walltime_seconds(where: str, walltime: Any) -> int:
    match = _WALLTIME.fullmatch(str(walltime))
    if not match:
        raise InputError(f"{where} must be a time such as 02:30:00 or 1-12:00:00, not {walltime!r}.")
    days, *parts = match.groups()
    numbers = [int(part) for part in parts if part]
    units = (3600, 60, 1) if days or len(numbers) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(number * unit for number, unit in zip(numbers, units, strict=False))


def slurm_memory(where: str, memory: Any) -> str:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(?:i?B)?", str(memory), re.IGNORECASE)
    if not match:
        raise InputError(f"{where} must be a size with a unit, such as 4GB, not {memory!r}.")
    return f"{round(float(match[1]) * 1024 ** 'MGT'.index(match[2].upper()))}M"


def python_command(settings: dict[str, Any]) -> list[str]:
    return [str(settings["python"] or sys.executable), "-P"]


def worker_script(settings: dict[str, Any], scheduler: str, name: str, keys: Path) -> str:
    """A job of one Dask worker with a thread for each core. Each thread supervises one process that computes."""
    certificate, key = (shlex.quote(str(keys / file)) for file in ("certificate.pem", "key.pem"))
    job = _slurm_job()(
        scheduler=shlex.quote(scheduler),
        name=name,
        job_name="rbench",
        queue=settings["partition"],
        account=settings["account"],
        walltime=str(settings["walltime"]),
        cores=settings["cores"],
        processes=1,
        nanny=False,
        memory="1GiB",  # it must have a value; the one that counts is job_mem
        job_mem=settings["memory"] and slurm_memory("cluster.memory", settings["memory"]),
        job_directives_skip=[] if settings["memory"] else ["--mem"],
        job_extra_directives=checks.listed(settings["directives"] or []),
        job_script_prologue=[
            *checks.listed(settings["setup"] or []),
            "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]' DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False",
            "export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True",
        ],
        python=shlex.join(python_command(settings)),
        death_timeout=_CONNECT_SECONDS,
        worker_extra_args=[
            "--memory-limit 0 --no-dashboard --dashboard-address 127.0.0.1:0",
            "--host 127.0.0.1"
            if scheduler.startswith("tls://127.")
            else "",  # else every interface, behind TLS
            f"--tls-ca-file {certificate} --tls-cert {certificate} --tls-key {key}",
        ],
    )
    return str(job.job_script())


def sbatch(script: str, name: str, log: Path) -> str:
    """Queue `script`, and return the job's id. `log` is a path without its ending."""
    output = str(log).replace("%", "%%") + "-%j.log"
    return (
        call("sbatch", "--parsable", f"--job-name={name}", f"--output={output}", stdin=script)
        .strip()
        .split(";")[0]
    )


def call(*command: str, stdin: str = "") -> str:
    # A driver that is itself a job must not hand its own allocation down.
    environment = {
        key: value for key, value in os.environ.items() if key == "SLURM_CONF" or not key.startswith("SLURM_")
    }
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=90,
            env=environment,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise RunError(
            f"{command[0]} is not on the PATH. Run this on a SLURM cluster, or use cluster=local."
        ) from None
    except subprocess.TimeoutExpired:
        raise RunError(f"{command[0]} gave no answer within 90 s.") from None
    if done.returncode:
        raise RunError(f"SLURM refused: {done.stderr.strip()}")
    return done.stdout


def _slurm_job() -> Any:
    """Importing dask_jobqueue takes over Ctrl-C, and turns it into exit status 0."""
    if threading.current_thread() is not threading.main_thread() and "dask_jobqueue" not in sys.modules:
        raise InputError("start the first run with cluster=slurm from the main thread.")
    handler = signal.getsignal(signal.SIGINT)
    from dask_jobqueue.slurm import SLURMJob

    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)
    return SLURMJob
