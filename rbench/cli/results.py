"""`rbench status` and `rbench report`: both read the results folder alone, also during a run."""

from rich.table import Column, Table

from rbench.engine.display import Display
from rbench.errors import InputError, RunError
from rbench.store.faults import read_faults
from rbench.store.progress import Progress
from rbench.store.reading import find
from rbench.store.view import FAILURES, Status
from rbench.study import checks
from rbench.study.yaml_files import parse_yaml

_COLUMNS = {
    "done": Status.OK,
    "failed": Status.FAILED,
    "timed out": Status.TIMED_OUT,
    "crashed": Status.CRASHED,
    "n/a": Status.NOT_APPLICABLE,
    "missing": Status.NOT_RUN,
}


def folder_and_keys(command: str, words: list[str]) -> tuple[str, dict[str, str]]:
    """Split `OUT key=value ...`."""
    if not words:
        raise InputError(f"`{command}` needs a results folder: rbench {command} OUT.")
    for word in words[1:]:
        if "=" not in word:
            raise InputError(f"after the results folder, `{command}` takes key=value, not {word!r}.")
    return words[0].removeprefix("out="), dict(word.split("=", 1) for word in words[1:])


def status_command(words: list[str]) -> int:
    out, keys = folder_and_keys("status", words)
    if keys:
        raise InputError("`status` takes a results folder and nothing else.")
    folder, catalog, info = find(out)
    counts, faults = Progress(folder, catalog).tally().counts, read_faults(folder, catalog, private=True)
    table = Table(
        Column("method", overflow="fold"), *(Column(name, justify="right") for name in _COLUMNS), box=None
    )
    for row, count in zip(catalog.rows, counts, strict=True):
        table.add_row(catalog.methods[row].label, *(f"{count[status]:,}" for status in _COLUMNS.values()))
    display = Display()
    display.note(f"{info.name}, {info.realizations:,} realizations, in {folder}")
    display.console.print(table)
    if old := [label for label, method in info.methods.items() if not method.current]:
        display.note(f"Also stored: {', '.join(old)}")
    for fault in [fault for fault in faults if fault["status"] in FAILURES][:10]:
        display.note(
            f"{fault['estimator']}, {fault['count']:,} cells: {fault['message']}\n  {fault['replay']}", "red"
        )
    return 0


def report_command(words: list[str]) -> int:
    from rbench.api.reporting import write_report

    out, keys = folder_and_keys("report", words)
    checks.known_keys("`report`", keys, ("baseline", "only"))
    only = [str(name) for name in parse_yaml(f"[{keys['only'].strip('[]')}]")] if "only" in keys else None
    try:
        write_report(out, Display(), baseline=keys.get("baseline"), only=only)
    except OSError as error:
        raise RunError(f"the report cannot be written: {error}") from None
    return 0
