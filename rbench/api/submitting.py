"""Put a job's driver into the SLURM queue."""

import pickle
import shlex
import shutil
import tempfile
from pathlib import Path

from rbench.api.jobs import Job
from rbench.engine.clusters.slurm_scripts import python_command, sbatch, slurm_time
from rbench.engine.display import Display
from rbench.engine.preparation import prepare
from rbench.errors import InputError, RunError
from rbench.study.cluster_settings import SlurmSettings
from rbench.study.yaml_files import SHIPPED


def submit(job: Job, display: Display) -> None:
    settings = job.cluster
    if not isinstance(settings, SlurmSettings):
        raise InputError(
            f"`submit` runs on SLURM, not on cluster={settings.kind}. Use cluster=slurm or a site profile."
        )
    _check_folders(job)
    if settings.dry_run:
        display.note(_script(settings, Path("JOB")))
        return
    parent = Path("storage", "submitted").absolute()
    parent.mkdir(parents=True, exist_ok=True)
    name = job.index.parent.name if job.index else next(iter(job.studies))
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / "job.pickle").write_bytes(pickle.dumps(job))
    try:
        number = sbatch(_script(settings, folder / "job.pickle"), f"rbench-driver-{name}", folder / "driver")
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


def _script(settings: SlurmSettings, file: Path) -> str:
    # SLURM may signal up to a minute early.
    warning = min(120, settings.driver_walltime // 6)
    directives = [f"--time={slurm_time(settings.driver_walltime)}", f"--signal=B:USR1@{warning}"]
    if settings.driver_memory:
        directives.append(f"--mem={settings.driver_memory}M")
    directives += [
        f"--{key}={getattr(settings, key)}" for key in ("partition", "account") if getattr(settings, key)
    ]
    # The driver's own come last, and so win over any that are meant for the workers.
    directives[:0] = settings.directives
    command = [*python_command(settings), "-u", "-m", "rbench", "submitted", str(file)]
    setup = [*settings.setup, f"set -- {shlex.join(command)}"]
    above, _, below = (SHIPPED / "slurm" / "driver.sbatch").read_text().partition("# @DIRECTIVES@")
    return (
        above
        + "\n".join(f"#SBATCH {text}" for text in directives)
        + below.replace("# @SETUP@", "\n".join(setup))
    )
