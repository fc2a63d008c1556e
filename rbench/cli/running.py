"""`rbench STUDY`, `rbench job` and `rbench submit`."""

import pickle
from pathlib import Path
from typing import TYPE_CHECKING

from rbench.cli.reporter import reporter
from rbench.engine.early_start import spare_process
from rbench.errors import InputError

if TYPE_CHECKING:
    from rbench.engine.display import Display
    from rbench.study.cluster_settings import ClusterSettings


def run_command(words: list[str]) -> int:
    with spare_process(), reporter() as write_report:
        from rbench.engine.display import Display
        from rbench.study.loading import load_study

        display = Display()
        with load_study(words) as (study, options):
            from rbench.api.running import run_study
            from rbench.engine.clusters import make_cluster

            if _dry_run(options.cluster, display):
                return 0
            with make_cluster(options.cluster) as cluster:
                outcome = run_study(study, options, cluster, display, report=write_report or True)
    if outcome.stopped_by:
        raise outcome.stopped_by
    return 1 if outcome.shortfall else 0


def job_command(words: list[str]) -> int:
    from rbench.api.jobs import read_job, run_job
    from rbench.engine.display import Display

    if not words:
        raise InputError("`job` needs a file, such as jobs/smoke.yaml.")
    display = Display()
    job = read_job(words[0], words[1:], display)
    return 0 if _dry_run(job.cluster, display) else run_job(job, display)


def submit_command(words: list[str]) -> int:
    from rbench.api.jobs import is_job_file, read_job, single_study
    from rbench.api.submitting import submit
    from rbench.engine.display import Display

    display = Display()
    words = words[words[:1] == ["job"] :]
    if words and is_job_file(words[0]):
        job = read_job(words[0], words[1:], display, cluster="slurm")
    else:
        job = single_study(words, cluster="slurm")
    submit(job, display)
    _dry_run(job.cluster, display)
    return 0


def submitted_command(words: list[str]) -> int:
    from rbench.api.jobs import run_job
    from rbench.engine.display import Display

    return run_job(pickle.loads(Path(words[0]).read_bytes()), Display())


def _dry_run(settings: ClusterSettings, display: Display) -> bool:
    from rbench.engine.clusters import dry_run

    if script := dry_run(settings):
        display.note(script)
    return bool(script)
