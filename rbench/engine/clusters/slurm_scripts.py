"""SLURM's side of a run: check the settings, write job scripts, and call its commands."""

import os
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from rbench.errors import InputError, RunError
from rbench.study.cluster_settings import SlurmSettings

_CONNECT_SECONDS = 60


def slurm_time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def python_command(settings: SlurmSettings) -> list[str]:
    return [str(settings.python or sys.executable), "-P"]


def worker_script(settings: SlurmSettings, scheduler: str, name: str, keys: Path) -> str:
    """A job of one Dask worker with a thread for each core. Each thread supervises one process that computes."""
    certificate, key = (shlex.quote(str(keys / file)) for file in ("certificate.pem", "key.pem"))
    job = _slurm_job()(
        scheduler=shlex.quote(scheduler),
        name=name,
        job_name="rbench",
        queue=settings.partition,
        account=settings.account,
        walltime=slurm_time(settings.walltime),
        cores=settings.cores,
        processes=1,
        nanny=False,
        memory="1GiB",  # it must have a value; the one that counts is job_mem
        job_mem=settings.memory and f"{settings.memory}M",
        job_directives_skip=[] if settings.memory else ["--mem"],
        job_extra_directives=list(settings.directives),
        job_script_prologue=[
            *settings.setup,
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
