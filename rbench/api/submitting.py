"""Put a job's driver into the SLURM queue."""

import pickle
import shlex
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from rbench.api.jobs import Job
from rbench.engine.clusters.slurm_commands import on_cluster, sbatch
from rbench.engine.clusters.slurm_scripts import driver_script, with_profile
from rbench.engine.display import Display
from rbench.engine.folders import likely_folder
from rbench.engine.preparation import prepare
from rbench.errors import InputError, RunError
from rbench.study.cluster_settings import AllocationSettings, SlurmSettings
from rbench.study.tuned import untuned


def submit(job: Job, display: Display) -> None:
    if not isinstance(job.cluster, SlurmSettings | AllocationSettings):
        raise InputError(
            f"`submit` runs on SLURM, not on cluster={job.cluster.kind}. "
            "Use cluster=slurm, cluster=allocation or a site profile."
        )
    _check_folders(job)
    settings = with_profile(job.cluster)
    if settings.dry_run:
        display.note(driver_script(settings, ["submitted", "JOB"]))
        return
    parent = Path("storage", "submitted").absolute()
    parent.mkdir(parents=True, exist_ok=True)
    name = job.index.parent.name if job.index else next(iter(job.studies))
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / "job.pickle").write_bytes(pickle.dumps(replace(job, cluster=settings)))
    script = driver_script(settings, ["submitted", str(folder / "job.pickle")])
    try:
        number, cluster = sbatch(script, f"rbench-driver-{name}", folder, "driver-%j.log")
    except RunError:
        shutil.rmtree(folder)
        raise
    log = shlex.quote(str(folder / f"driver-{number}.log"))
    display.note(f"Submitted job {number}. It runs the code as it is now, and you can log out.")
    display.note(f"  Watch:  {shlex.join(['squeue', *on_cluster(cluster), '-j', number])}; tail -F {log}")
    display.note(f"  Cancel: {shlex.join(['scancel', *on_cluster(cluster), number])}")


def _check_folders(job: Job) -> None:
    """Refuse now what the driver would refuse once the user has logged out."""
    for bundle, options in (frozen for frozen in job.studies.values() if not isinstance(frozen, str)):
        if options.out and options.out.exists():
            with bundle.opened() as study, prepare(untuned(study), options) as prepared:
                likely_folder(prepared)
