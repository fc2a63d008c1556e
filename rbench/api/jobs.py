"""Run a list of studies on one cluster."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbench import report
from rbench.api.finishing import check_declarations
from rbench.api.running import Outcome, run_study
from rbench.engine.clusters import Cluster, make_cluster
from rbench.engine.display import Display
from rbench.errors import InputError, RunError
from rbench.study import checks
from rbench.study.binding import bind
from rbench.study.bundle import Bundle, freeze
from rbench.study.cluster_settings import ClusterSettings
from rbench.study.loading import load_study
from rbench.study.model import Study
from rbench.study.options import Options
from rbench.study.published import find_published
from rbench.study.tuned import untuned
from rbench.study.yaml_files import read_yaml

type Frozen = tuple[Bundle, Options]


@dataclass(frozen=True)
class Job:
    """Studies with their code as it was when the job was made."""

    studies: dict[str, Frozen | str]  # a study that cannot be loaded is its error message
    cluster: ClusterSettings
    index: Path | None  # None for a single study


def single_study(words: Sequence[str], *, cluster: str) -> Job:
    with load_study(words, cluster) as (study, options):
        return Job({study.name: _frozen(study, options)}, options.cluster, None)


def read_job(file: str, overrides: Sequence[str], display: Display, *, cluster: str = "local") -> Job:
    """Load every study of a job file now, so that a mistake or a missing extra shows before anything runs."""
    path = _job_path(file)
    content = read_yaml(path)
    checks.known_keys(path.name, content, ("description", "overrides", "studies"))
    common = [*map(str, checks.listed(content.get("overrides") or [])), *overrides]
    root = next((word.partition("=")[2] for word in reversed(common) if word.startswith("out=")), None)
    common = [word for word in common if not word.startswith("out=")]
    studies: dict[str, Frozen | str] = {}
    settings = None
    for line in checks.listed(content.get("studies") or []):
        words = _words(path, line)
        name = stem = Path(words[0].removeprefix("+exp=")).stem
        while name in studies:
            name = f"{stem}-{len(studies) + 1}" if name == stem else f"{name}_"
        out = [f"out={Path(root, name)}"] if root else []
        try:
            with load_study([*words, *common, *out], cluster) as (study, options):
                studies[name], settings = _frozen(study, options), settings or options.cluster
        except InputError as error:
            studies[name] = str(error)
    errors = [f"{name} cannot run: {study}" for name, study in studies.items() if isinstance(study, str)]
    if settings is None:
        raise InputError(errors[0] if errors else f"{path.name} lists no `studies`.")
    for error_text in errors:
        display.note(error_text, "red")
    folder = Path(root).expanduser() if root else Path("storage", "jobs", path.stem)
    return Job(studies, settings, folder.absolute() / "index.html")


def is_job_file(file: str) -> bool:
    return _job_path(file).is_file() and "studies" in read_yaml(_job_path(file))


def _job_path(file: str) -> Path:
    """The jobs of rbench and of other packages are found from any folder."""
    path = Path(file).expanduser()
    if not path.is_file() and path.parent in (Path(), Path("jobs")):
        path = find_published("job", path.stem) or path
    return path.absolute()


def _words(job: Path, line: Any) -> list[str]:
    try:
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError:
        words = []
    if not words:
        raise InputError(
            f"{job.name}: each of `studies` is a command line, such as '+exp=dl1tucker seed=1', not {line!r}."
        )
    if words[0].lower().endswith((".yaml", ".yml")):
        return [str(job.parent / Path(words[0]).expanduser()), *words[1:]]
    return words if "=" in words[0] else [f"+exp={words[0]}", *words[1:]]


def _frozen(study: Study, options: Options) -> Frozen:
    bound = bind(study)
    check_declarations(bind(untuned(bound.study)) if study.tune else bound, options)
    return freeze(bound), options


def run_job(job: Job, display: Display) -> int:
    """Run the studies in turn, and return the exit status. One that fails does not stop the rest."""
    entries: list[tuple[str, Any, str | None]] = []
    with make_cluster(job.cluster) as cluster:
        for name, frozen in job.studies.items():
            display.console.rule(name)
            written, stopped_by = None, None
            try:
                outcome = _run_frozen(frozen, cluster, display, last=len(entries) + 1 == len(job.studies))
                written, stopped_by = outcome.report, outcome.stopped_by
                problem = str(stopped_by or "") or outcome.shortfall or None
            except (InputError, RunError) as error:
                problem = str(error)
            if problem and (written is None or isinstance(stopped_by, RunError)):
                display.note(problem, "red")
            entries.append((name, written, problem))
            if job.index:
                job.index.parent.mkdir(parents=True, exist_ok=True)
                report.write_index(job.index, entries)
            if isinstance(stopped_by, KeyboardInterrupt):
                raise stopped_by
    failed = [name for name, _, problem in entries if problem]
    if job.index:
        display.console.rule()
        display.note(
            f"{len(entries) - len(failed)} of {len(entries)} studies are complete. Index: {job.index}"
        )
    if failed:
        display.note(f"Not complete: {', '.join(failed)}.", "red")
    return 1 if failed else 0


def _run_frozen(frozen: Frozen | str, cluster: Cluster, display: Display, *, last: bool) -> Outcome:
    if isinstance(frozen, str):
        raise InputError(frozen)
    bundle, options = frozen
    with bundle.opened() as study:
        return run_study(study, options, cluster, display, last=last)
