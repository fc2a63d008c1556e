"""What a run tells its user while it goes: notes, failures and the progress bar."""

import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console

from rbench.study.binding import BoundStudy

Draw = Callable[[int, int, str], None]  # cells done, cells in all, and the text
_BAR_SECONDS = 0.2
_LINE_SECONDS = 30.0
_MAX_FAULTS_SHOWN = 20


class Display:
    def __init__(self, *, quiet: bool = False) -> None:
        # A notebook gets plain lines, and a bar of its own: rich's would need ipywidgets.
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
        """Show what `update` reports during the block: as a bar, or in a log file as a line now and then."""
        self._shown, self._workers = 0.0, ""
        live = not self.console.quiet and (_in_notebook() or self.console.is_terminal)
        self._pause = _BAR_SECONDS if live else _LINE_SECONDS
        bar = _notebook_bar if _in_notebook() else self._terminal_bar
        with bar() if live else nullcontext(self._line) as self._draw:
            yield

    def _line(self, done: int, total: int, text: str) -> None:
        self.note(text)

    @contextmanager
    def _terminal_bar(self) -> Iterator[Draw]:
        from rich.progress import BarColumn, Progress, TextColumn

        columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=self.console, transient=True, auto_refresh=False) as bar:
            task = bar.add_task("starting")
            yield lambda done, total, text: bar.update(
                task, total=total, completed=done, description=text, refresh=True
            )

    def update(self, done: int, left: int, failed: int, seconds_left: float | None, workers: str) -> None:
        now = time.monotonic()
        has_new_workers = workers != self._workers and now - self._shown > 2
        completes_bar = not left and self._pause == _BAR_SECONDS
        if now - self._shown < self._pause and not (has_new_workers or completes_bar):
            return
        self._shown, self._workers = now, workers
        parts = [f"{done:,}/{done + left:,} cells", *([f"{failed:,} failed"] if failed else []), workers]
        if seconds_left is not None and left:
            parts.insert(1, f"{timedelta(seconds=round(seconds_left))} left")
        self._draw(done, done + left, ", ".join(parts))


def _in_notebook() -> bool:
    """Whether this is a Jupyter kernel, as opposed to IPython in a terminal."""
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


@contextmanager
def _notebook_bar() -> Iterator[Draw]:
    """One output that is replaced as the run goes. It needs no widgets, so it works in every front end."""
    from IPython.display import display

    def bundle(done: int, total: int, text: str) -> dict[str, str]:
        bar = f'<progress value="{done}" max="{max(total, 1)}" style="width: 16em"></progress>'
        return {"text/html": f"{bar} {html.escape(text)}", "text/plain": text}

    output = display(bundle(0, 1, "starting"), raw=True, display_id=True)
    yield lambda *state: output.update(bundle(*state), raw=True)
