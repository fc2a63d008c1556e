"""Call SLURM's commands, and read their answers through whatever a site's wrappers print around them."""

import os
import re
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbench.errors import RunError

_ANSWER_SECONDS = 90
_ROW = "rbench|"
# These would override a script, filter a listing, or hand the driver's own allocation down.
_IGNORED_VARIABLES = ("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_", "SINFO_", "SRUN_", "SCONTROL_")
_NEEDED_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT")


class JobId(NamedTuple):
    number: str
    cluster: str | None  # known only with --clusters


class JobState(NamedTuple):
    state: str
    partitions: str
    reason: str


def environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in _NEEDED_VARIABLES or not name.startswith(_IGNORED_VARIABLES)
    }


def call(*command: str, stdin: str = "") -> str:
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_ANSWER_SECONDS,
            env=environment(),
            start_new_session=True,  # out of Ctrl-C's reach
        )
    except FileNotFoundError:
        raise RunError(
            f"{command[0]} is not on the PATH. Run this on a SLURM cluster, or use cluster=local."
        ) from None
    except subprocess.TimeoutExpired:
        raise RunError(f"{command[0]} gave no answer within {_ANSWER_SECONDS} s.") from None
    except OSError as error:
        raise RunError(f"cannot run {command[0]}: {error.strerror}.") from None
    if done.returncode:
        raise RunError(f"SLURM refused: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout


def on_cluster(cluster: str | None) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def sbatch(script: str, name: str, folder: Path, log: str) -> JobId:
    """Queue `script`. Its output goes to the file `log` in `folder`, where %j stands for the job's number."""
    output = f"{str(folder).replace('%', '%%')}/{log}"
    answer = call("sbatch", "--parsable", f"--job-name={name}", f"--output={output}", stdin=script)
    # The second form is for wrappers that drop --parsable.
    ids = re.findall(r"^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?\s*$", answer, re.MULTILINE)
    if not ids:
        raise RunError(f"sbatch printed no job id, but:\n{answer.strip()}")
    return JobId(ids[-1][0], ids[-1][1] or None)


def squeue(jobs: Collection[JobId]) -> dict[JobId, JobState]:
    """The states of those of `jobs` that SLURM still remembers."""
    states = {}
    for cluster in {job.cluster for job in jobs}:
        options = ["--me", "--all", "--states=all", *on_cluster(cluster)]
        for row in _rows("squeue", "%i|%T|%P|%r", options):
            number, *state = row.split("|", 3)
            states[JobId(number, cluster)] = JobState(*state)
    return {job: states[job] for job in jobs if job in states}


def scancel(cluster: str | None, *selection: str) -> None:
    with suppress(RunError):  # a job whose driver is gone ends by itself
        call("scancel", *on_cluster(cluster), *selection)


def node_addresses(options: Sequence[str]) -> list[str]:
    """The names or addresses by which SLURM reaches the nodes that sinfo's `options` select."""
    try:
        return list(dict.fromkeys(_rows("sinfo", "%o", ["--all", "--Node", *options])))
    except RunError:  # some sites hide the nodes
        return []


def _rows(command: str, fields: str, options: Sequence[str]) -> list[str]:
    lines = call(command, "--noheader", f"--format={_ROW}{fields}", *options).splitlines()
    return [line.removeprefix(_ROW).strip() for line in lines if line.startswith(_ROW)]
