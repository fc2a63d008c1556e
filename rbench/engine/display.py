"""What a run tells its user while it goes: notes, failures and the progress bar."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from rbench.study.binding import BoundStudy

_LINE_SECONDS = 30.0
_MAX_FAULTS_SHOWN = 20


class Display:
    def __init__(self, *, quiet: bool = False) -> None:
        # A notebook gets plain lines: a live bar there would need ipywidgets.
        self.console = Console(quiet=quiet, force_jupyter=False, highlight=False, markup=False, emoji=False)
        self._faults: set[object] = set()

    def note(self, text: str, style: str | None = None) -> None:
        self.console.print(text, style=style, soft_wrap=True)

    def introduce(self, bound: BoundStudy, notes: list[str], warnings: list[str]) -> None:
        """Begin a study with what each axis sets."""
        self._faults.clear()
        for column, targets in bound.bindings().items():
            if targets:
                self.note(f"{column} sets {', '.join(targets)}", "dim")
        for text in notes:
            self.note(text)
        for text in warnings:
            self.note(text, "yellow")

    def fault(self, key: object, text: str, style: str | None) -> None:
        """Show each kind of fault once."""
        if key not in self._faults and len(self._faults) <= _MAX_FAULTS_SHOWN:
            self._faults.add(key)
            too_many = len(self._faults) > _MAX_FAULTS_SHOWN
            self.note("More kinds of failure follow; the report lists them all." if too_many else text, style)

    @contextmanager
    def waiting(self, text: str) -> Iterator[None]:
        """Show `text` if the block takes long enough for a user to wonder."""
        timer = threading.Timer(3, self.note, [text, "dim"])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextmanager
    def progress(self) -> Iterator[None]:
        bar = Progress(
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=self.console,
            transient=True,
            auto_refresh=False,
            disable=not self.console.is_terminal,
        )
        self._bar, self._task = bar, bar.add_task("starting")
        self._shown, self._workers = 0.0, ""
        if bar.disable:
            yield
        else:
            with bar:
                yield

    def update(self, done: int, left: int, failed: int, seconds_left: float | None, workers: str) -> None:
        """Redraw the bar; in a log file, write a line now and then."""
        now = time.monotonic()
        news = workers != self._workers and now - self._shown > 2
        if now - self._shown < (_LINE_SECONDS if self._bar.disable else 0.2) and not news:
            return
        self._shown, self._workers = now, workers
        parts = [f"{done:,}/{done + left:,} cells", *([f"{failed:,} failed"] if failed else []), workers]
        if seconds_left is not None:
            parts.insert(1, f"{timedelta(seconds=round(seconds_left))} left")
        if self._bar.disable:
            self.note(", ".join(parts))
        else:
            self._bar.update(
                self._task, total=done + left, completed=done, description=", ".join(parts), refresh=True
            )
