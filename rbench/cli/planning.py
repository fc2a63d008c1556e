"""`rbench plan`."""

from datetime import timedelta

from rich.filesize import decimal
from rich.table import Column, Table

from rbench.api.running import check_declarations
from rbench.engine.display import Display
from rbench.engine.forecast import forecast
from rbench.engine.preparation import prepare
from rbench.study.loading import load_study


def plan_command(words: list[str]) -> int:
    display = Display()
    with load_study(words) as (study, options), prepare(study, options) as prepared:
        check_declarations(prepared.bound, options)
        plan = forecast(prepared)
        display.introduce(prepared.bound, prepared.data_notes(), plan.reasons)
        numbers = (Column(name, justify="right") for name in ("cells stored", "cells left", "CPU time"))
        table = Table(Column("method", overflow="fold"), *numbers, box=None)
        rows = [*zip(prepared.bound.methods, plan.stored, plan.left, plan.cpu_seconds, strict=True)]
        for name, stored, left, seconds in [
            *rows,
            ("all", plan.stored.sum(), plan.left.sum(), plan.cpu_seconds.sum()),
        ]:
            table.add_row(name, f"{stored:,}", f"{left:,}", _duration(seconds))
        display.console.print(table)
        display.note(f"Disk: up to {decimal(plan.bytes)} more in {prepared.out}")
        if options.precision:
            display.note("These figures are for the cap; `precision` may stop sooner.")
        for result in plan.results:
            prepared.show_faults(result, display, replayable=False)
        prepared.check_space(plan.bytes)
    return 0


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 600 else str(timedelta(seconds=round(seconds)))
