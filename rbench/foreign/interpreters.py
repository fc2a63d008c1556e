"""Octave and R processes that stay alive between calls.

A request and its reply go through one file. A byte on the interpreter's standard input says that a request is
there, and a marker on its standard output that the reply is. So the user's code may print what it likes.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypedDict

from rbench import system
from rbench.errors import InputError, NotApplicable
from rbench.foreign.programs import Program
from rbench.foreign.values import OctaveWriter, Reader, RReader, RWriter, Writer
from rbench.overhead import OVERHEAD

_SCRIPTS = Path(__file__).with_name("scripts")
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_KEPT_OUTPUT_BYTES = 1500


class ForeignError(RuntimeError):
    """Octave or R raised an error, or ended, during a call.

    The message is the language's own, and a note on the exception has its stack.

    Attributes
    ----------
    place
        The files and lines of that stack. Failures with one place are one fault.
    """

    place = ""


class Killed(ForeignError):
    """By someone else, or for lack of memory. The function may not be to blame."""


class ForeignWarning(UserWarning):
    """A warning that Octave or R gave during a call."""


@dataclass(frozen=True)
class Language:
    command: tuple[str, ...]
    how_to_install: str
    how_to_add_package: str
    writer: type[Writer]
    reader: type[Reader]


LANGUAGES = {
    "Octave": Language(
        ("octave-cli", "--norc", "--quiet", "--no-history", "--no-line-editing", "--eval", "rbench_serve"),
        "apt install octave, or see octave.org",
        "pkg install -forge {}",
        OctaveWriter,
        Reader,
    ),
    "R": Language(
        ("Rscript", "--no-init-file", str(_SCRIPTS / "serve.R")),
        "apt install r-base-core, or see r-project.org",
        'install.packages("{}")',
        RWriter,
        RReader,
    ),
}


class Loaded(TypedDict):
    """What an interpreter says about a program. Each language gives only its own keys."""

    versions: dict[str, str]  # of the packages that are installed
    shadows: bool  # whether it has a function with the name of one of Octave's
    functions: list[str]  # those that an R file defines
    parameters: list[str]  # of the R function
    defaults: dict[str, Any] | None


class Reply(NamedTuple):
    seconds: float  # the function's own
    value: Any
    warnings: list[str]
    error: Exception | None


class Interpreter:
    """One process, with a private folder that holds the files of the programs that it has loaded."""

    def __init__(self, language: str) -> None:
        self.name, self.language = language, LANGUAGES[language]
        self.programs: list[Program] = []
        self.numbers: dict[str, int] = {}  # by each program's key
        program, *arguments = self.language.command
        if not (executable := shutil.which(program)):
            raise InputError(
                f"{language} is needed, but there is no `{program}` on the PATH. Install it "
                f"({self.language.how_to_install}), or load its module."
            )
        exits = ExitStack()
        self.close = weakref.finalize(self, _close, exits, os.getpid())
        # The engine does not take files in hidden folders for a method's inputs.
        folder = Path(tempfile.mkdtemp(prefix=".rbench-", dir=system.scratch_folder())).resolve()
        exits.callback(shutil.rmtree, folder, ignore_errors=True)
        self._root = folder / "code"
        self._exchange = exits.enter_context((folder / "exchange").open("w+b", buffering=0)).fileno()
        self._marker, self._end = (uuid.uuid4().hex.encode() for _ in range(2))
        self._printed = b""
        self._output, output_end = os.pipe()
        exits.callback(os.close, self._output)
        environment = {"RBENCH_EXCHANGE": str(folder / "exchange"), "RBENCH_MARKER": self._marker.decode()}
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
        environment |= {} if sys.platform == "win32" else {"LC_ALL": "C.UTF-8"}
        self._process = subprocess.Popen(
            [executable, *(["--path", str(_SCRIPTS)] if language == "Octave" else []), *arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=output_end,
            stderr=output_end,
            cwd=folder,
            env=os.environ | _ONE_THREAD | environment,
        )
        exits.callback(_kill, self._process)
        threading.Thread(
            target=_announce_end, args=(self._process, output_end, self._end), daemon=True
        ).start()
        with self._closed_if_interrupted():
            self._wait()

    @property
    def alive(self) -> bool:
        return self.close.alive and self._process.poll() is None

    def load(self, program: Program) -> Loaded:
        """Load a program, and return what the language says about it."""
        for name in (program.home, *program.folders):
            (self._root / name).mkdir(parents=True, exist_ok=True)
        for name, content in program.files.items():
            if not (path := self._root / name).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        file = self._root / program.file
        request = {
            "name": program.name,
            "file": file.as_posix(),
            "folder": file.parent.as_posix(),
            "home": (self._root / program.home).as_posix(),
            "names": [PurePosixPath(name).stem for name in program.files],
            "packages": program.packages,
            "required": program.required,
            "persistent": program.persistent,
            "keeps_path": program.keeps_path,
        }
        with self._closed_if_interrupted():
            reply = self.ask(lambda writer: writer.write_list([0, request]))
            if reply.error:
                for message in reply.warnings:  # R names a missing file only here
                    reply.error.add_note(f"Warning: {message}")
                raise reply.error
            if missing := [name for name in program.required if name not in reply.value["versions"]]:
                raise InputError(
                    f"{file.name} needs the {self.name} package {missing[0]}, which is not installed. "
                    f"In {self.name}, run: {self.language.how_to_add_package.format(missing[0])}"
                )
        self.programs.append(program)
        self.numbers[program.key] = len(self.programs)
        return reply.value

    def ask(self, write_request: Callable[[Writer], None]) -> Reply:
        write_request(writer := self.language.writer())
        with self._closed_if_interrupted():
            with open(self._exchange, "wb", closefd=False) as request:
                request.seek(0)
                request.writelines(writer.parts)
            with suppress(OSError):  # it has ended, which `_wait` reports
                self._process.stdin.write(b".")  # type: ignore[union-attr]
            self._wait()
            with open(self._exchange, "rb", closefd=False) as file:
                file.seek(0)
                seconds, value, warnings, failure = self.language.reader(file, writer.shapes).read()
        error = self._error(*failure) if failure else None
        return Reply(seconds, value, [self._without_root(text) for text in warnings], error)

    @contextmanager
    def _closed_if_interrupted(self) -> Iterator[None]:
        """After half an exchange, the next reply would be that of an earlier request."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _wait(self) -> None:
        printed = b""
        while self._marker not in printed and self._end not in printed:
            printed = printed[-_KEPT_OUTPUT_BYTES:] + os.read(self._output, 2**16)
        self._printed = printed.partition(self._marker)[0].partition(self._end)[0][-_KEPT_OUTPUT_BYTES:]
        if self._marker not in printed:
            cause, from_outside = system.describe_exit(self._process.returncode)
            raise self._with_output((Killed if from_outside else ForeignError)(f"{self.name} {cause}"), cause)

    def _error(self, identifier: str, message: str, frames: list[Any]) -> Exception:
        message = self._without_root(message).strip()
        if identifier == "rbench:NotApplicable":
            return NotApplicable(message)
        if identifier == "rbench:InputError":
            return InputError(message)
        stack = [
            f'  File "{self._without_root(file)}", line {line:.0f}, in {name}'
            for file, line, name in reversed(frames)
            if file and Path(file).parent != _SCRIPTS
        ]
        error = ForeignError(message)
        if stack:
            error.add_note("\n".join([f"{self.name}'s stack (most recent call last):", *stack]))
        return self._with_output(error, "\n".join(stack) or re.sub(r"\d+", "", message))

    def _with_output(self, error: ForeignError, place: str) -> ForeignError:
        error.place = place
        if printed := self._without_root(self._printed.decode(errors="replace")).strip():
            error.add_note(f"The last that {self.name} printed:\n{printed}")
        return error

    def _without_root(self, text: str) -> str:
        """Name files as the user knows them, without the private folder."""
        return text.replace(f"{self._root}{os.sep}", "").replace(f"{self._root.as_posix()}/", "")


_LOCK = threading.RLock()
_RUNNING: dict[int, list[Interpreter]] = {}  # by process, as a fork must not talk to its parent's


@contextmanager
def interpreter_for(program: Program) -> Iterator[Interpreter]:
    """Hold this process's interpreter that has loaded `program`, starting one if need be."""
    with _LOCK:
        running = _RUNNING.setdefault(os.getpid(), [])
        running[:] = [each for each in running if each.alive]
        interpreter = next((each for each in running if program.key in each.numbers), None)
        if interpreter is None:
            with OVERHEAD.setup():
                interpreter = next((x for x in running if all(map(program.can_share_with, x.programs))), None)
                if interpreter is None:
                    running.append(interpreter := Interpreter(program.language))
                interpreter.load(program)
        yield interpreter


def try_loading(program: Program) -> Loaded:
    """Load a program in an interpreter of its own, and return what that says about it."""
    interpreter = Interpreter(program.language)
    try:
        return interpreter.load(program)
    finally:
        interpreter.close()


def _announce_end(process: subprocess.Popen[bytes], output: int, marker: bytes) -> None:
    """The pipe's end would not tell: a program that the user's code has started can hold it open."""
    process.wait()
    with suppress(OSError):
        os.write(output, marker)
    os.close(output)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        system.kill_tree(process.pid)
        process.kill()
    process.wait()
    process.stdin.close()  # type: ignore[union-attr]


def _close(exits: ExitStack, owner: int) -> None:
    if os.getpid() == owner:
        exits.close()
