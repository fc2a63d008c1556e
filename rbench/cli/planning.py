"""`rbench plan`."""

from datetime import timedelta
from pathlib import Path

from rich.filesize import decimal
from rich.table import Column, Table

from rbench.api.finishing import check_declarations
from rbench.api.tuning import tune
from rbench.engine.display import Display
from rbench.engine.execution import TRYING, show_faults
from rbench.engine.forecast import forecast
from rbench.engine.planning import make_plan
from rbench.engine.preparation import prepare
from rbench.study.loading import load_study
from rbench.study.model import Study
from rbench.study.options import Options


def plan_command(words: list[str]) -> int:
    display = Display()

    def search(study: Study, options: Options) -> Path:
        display.note("First, the tuning:")
        out = _show_plan(study, options, display)
        display.note("\nThen the scored run. Where the tuning changes a choice, those cells run again:")
        return out

    with load_study(words) as (study, options):
        _show_plan(tune(study, options, search)[0], options, display)
    return 0


def _show_plan(study: Study, options: Options, display: Display) -> Path:
    with prepare(study, options) as prepared:
        check_declarations(prepared.bound, options)
        with display.waiting(TRYING):
            plan = make_plan(prepared, lambda _: [])
        cost = forecast(plan)
        display.introduce(prepared.bound, plan.notes, plan.reasons)
        numbers = (Column(name, justify="right") for name in ("cells stored", "cells left", "CPU time"))
        table = Table(Column("method", overflow="fold"), *numbers, box=None)
        rows = [*zip(prepared.bound.methods, cost.stored, cost.left, cost.cpu_seconds, strict=True)]
        rows.append(("all", cost.stored.sum(), cost.left.sum(), cost.cpu_seconds.sum()))
        for name, stored, left, seconds in rows:
            table.add_row(name, f"{stored:,}", f"{left:,}", _duration(seconds))
        display.console.print(table)
        needed = cost.value_bytes + cost.estimate_bytes
        estimates = f", {decimal(cost.estimate_bytes)} of it for estimates," if cost.estimate_bytes else ""
        display.note(f"Disk: up to {decimal(needed)} more{estimates} in {plan.out}")
        if options.precision or options.events or options.floor:
            display.note("These figures are for the cap; the run may stop sooner.")
        for result in cost.results:
            show_faults(prepared, result, display, None)
        plan.check_space(needed)
    return plan.out


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 600 else str(timedelta(seconds=round(seconds)))
