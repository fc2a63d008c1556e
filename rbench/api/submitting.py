"""Put a job's driver into the SLURM queue."""

import pickle
import shlex
import shutil
import tempfile
from pathlib import Path

from rbench.api.jobs import Job
from rbench.engine.display import Display
from rbench.engine.preparation import prepare
from rbench.engine.slurm_scripts import check_settings, python_command, sbatch, slurm_memory, walltime_seconds
from rbench.errors import InputError, RunError
from rbench.study import checks
from rbench.study.yaml_files import SHIPPED


def submit(job: Job, display: Display) -> None:
    settings = job.cluster
    if settings["kind"] != "slurm":
        raise InputError(
            f"`submit` runs on SLURM, not on cluster={settings['kind']}. Use cluster=slurm or a site profile."
        )
    check_settings(settings)
    _check_folders(job)
    if settings["dry_run"]:
        display.note(_script(job, Path("JOB")))
        return
    parent = Path("storage", "submitted").absolute()
    parent.mkdir(parents=True, exist_ok=True)
    name = job.index.parent.name if job.index else next(iter(job.studies))
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / "job.pickle").write_bytes(pickle.dumps(job))
    try:
        number = sbatch(_script(job, folder / "job.pickle"), f"rbench-driver-{name}", folder / "driver")
    except RunError:
        shutil.rmtree(folder)
        raise
    display.note(f"Submitted job {number}. It runs the code as it is now, and you can log out.")
    display.note(f"  Watch:  squeue -j {number}; tail -F {shlex.quote(str(folder / f'driver-{number}.log'))}")
    display.note(f"  Cancel: scancel {number}")


def _check_folders(job: Job) -> None:
    """Refuse now what the driver would refuse once the user has logged out."""
    for bundle, options in (frozen for frozen in job.studies.values() if not isinstance(frozen, str)):
        if options.out and options.out.exists():
            with bundle.opened() as study, prepare(study, options) as prepared:
                prepared.claim_out()


def _script(job: Job, file: Path) -> str:
    settings = job.cluster
    # SLURM may signal up to a minute early.
    warning = min(120, walltime_seconds("cluster.driver_walltime", settings["driver_walltime"]) // 6)
    directives = [f"--time={settings['driver_walltime']}", f"--signal=B:USR1@{warning}"]
    if settings["driver_memory"]:
        directives.append(f"--mem={slurm_memory('cluster.driver_memory', settings['driver_memory'])}")
    directives += [f"--{key}={settings[key]}" for key in ("partition", "account") if settings[key]]
    # The driver's own come last, and so win over any that are meant for the workers.
    directives[:0] = checks.listed(settings["directives"] or [])
    command = [*python_command(settings), "-u", "-m", "rbench", "submitted", str(file)]
    setup = [*checks.listed(settings["setup"] or []), f"set -- {shlex.join(command)}"]
    above, _, below = (SHIPPED / "slurm" / "driver.sbatch").read_text().partition("# @DIRECTIVES@")
    return (
        above
        + "\n".join(f"#SBATCH {text}" for text in directives)
        + below.replace("# @SETUP@", "\n".join(setup))
    )
