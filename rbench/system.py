"""All that differs between Linux, macOS and Windows. Importing this costs next to nothing."""

import errno
import faulthandler
import io
import math
import os
import selectors
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

#: The signals that ask a program to stop, apart from Ctrl-C.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
SCRATCH = "RBENCH_SCRATCH"


@cache
def cpu_type() -> str:
    """The processor's model, such as "AMD EPYC 7763 64-Core Processor"."""
    if sys.platform == "win32":
        import winreg

        with winreg.OpenKey(
            winreg.HKEY_LOCAL_MACHINE, r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        ) as key:
            return str(winreg.QueryValueEx(key, "ProcessorNameString")[0]).strip()
    elif sys.platform == "darwin":
        import ctypes

        name, size = ctypes.create_string_buffer(256), ctypes.c_size_t(256)
        ctypes.CDLL(None).sysctlbyname(b"machdep.cpu.brand_string", name, ctypes.byref(size), None, 0)
        return name.value.decode() or os.uname().machine
    else:
        with suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as lines:  # noqa: PTH123
            for line in lines:
                field, _, value = (part.strip() for part in line.partition(":"))
                if field in ("model name", "cpu"):
                    return value
                if field == "CPU part":  # Arm gives a number
                    return f"{os.uname().machine} {value}"
        return os.uname().machine


def cpu_count() -> int:
    """The CPUs that this process may use, given its affinity and its container's quota."""
    count = os.process_cpu_count() or 1
    for group in _control_groups("cpu"):
        # Control groups of version 2 have the first file, and those of version 1 the others.
        files = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        words = [word for name in files for word in _words(group / name)]
        if words and words[0].isdigit():
            count = min(count, math.ceil(int(words[0]) / int(words[1])))
    return count


def available_memory() -> int:
    """The bytes that this process can still take, given the limits of its container or SLURM job."""
    import psutil

    available = int(psutil.virtual_memory().available)
    for group in _control_groups("memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            words = _words(group / "memory.stat")
            usage = dict(zip(words[::2], words[1::2], strict=True))
            # Cached files count as used too, but give way.
            used = sum(int(usage.get(kind, 0)) for kind in ("anon", "total_rss"))
            available = min(available, max(int(limit[0]) - used, 0))
    return available


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of Linux's control groups, version 1 or 2, whose limits bind this process."""
    from pathlib import Path

    for line in _words(Path("/proc/self/cgroup")):
        controllers, _, path = line.partition(":")[2].partition(":")
        if path and (not controllers or controller in controllers.split(",")):
            own = Path(path.lstrip("/"))
            yield from (Path("/sys/fs/cgroup", controllers, folder) for folder in (own, *own.parents))


def _words(file: Path) -> list[str]:
    try:
        return file.read_text(encoding="utf-8").split()
    except OSError:
        return []


def kill_tree(pid: int) -> None:
    """Kill the leader of a POSIX process group, the group, and descendants that have left it."""
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def prepare_streams() -> None:
    """Let any text be printed. Windows would give a file or a pipe an old code page that lacks most symbols."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            recode = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if recode else None, errors="backslashreplace")


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because its reader has left. Windows calls that an invalid argument."""
    invalid = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return error.errno == errno.EPIPE or (invalid and not sys.stdout.isatty())


def scratch_folder() -> str | None:
    """Where a supervised process makes temporary files, so that they go when it is killed. Elsewhere, None."""
    return os.environ.get(SCRATCH)


def is_reserved_name(name: str) -> bool:
    """Whether no file can have this name here, as on Windows "con" or "a:b" cannot."""
    return sys.platform == "win32" and (":" in name or os.path.isreserved(name))


def folded_name(name: str) -> str:
    """Names that give the same text here name the same file, on the usual disks of this system."""
    import unicodedata

    return unicodedata.normalize("NFD", name).lower() if sys.platform in ("win32", "darwin") else name


def allow_many_open_files() -> None:
    """The usual limit of 1,024 is too few for the connections of some hundred workers."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 2**16:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(2**16, hard) if hard > 0 else 10240, hard))


def replace(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Rename atomically over `target`. Windows refuses while a reader or a virus scanner has either open."""
    deadline, pause = time.monotonic() + (10 if sys.platform == "win32" else 0), 0.001
    while True:
        try:
            return os.replace(source, target)  # noqa: PTH105
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(pause := min(2 * pause, 0.1))


def python_command(statement: str) -> list[str]:
    """Run `statement` in this interpreter, with this copy of rbench even if it is not installed."""
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # noqa: PTH100, PTH120
    return [sys.executable, "-P", "-c", f"import sys; sys.path.append({home!a}); {statement}"]


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from multiprocessing.connection import Pipe, PipeConnection

    Channel = PipeConnection

    _KILL_ON_JOB_CLOSE, _EXTENDED_LIMITS, _CREATE_SUSPENDED = 0x2000, 9, 4
    _STATUSES = {
        0xC0000005: "an access violation",
        0xC0000017: "lack of memory",
        0xC000001D: "an illegal instruction",
        0xC00000FD: "a stack overflow",
        0xC000013A: "Ctrl-C",
        0xC0000374: "a corrupted heap",
        0xC0000409: "an abort",
    }

    def channel_pair() -> tuple[Channel, Channel]:
        """Two ends that pass messages of bytes. A child can inherit one, which on Windows a socket cannot be."""
        return Pipe()

    def inherited_channel(handle: int) -> Channel:
        os.set_handle_inheritable(handle, False)
        return Channel(handle)

    def file_handle(descriptor: int) -> int:
        """The number by which a child knows an open file that it inherits."""
        return msvcrt.get_osfhandle(descriptor)

    def file_descriptor(handle: int) -> int:
        """The inverse of `file_handle`, in the child."""
        return msvcrt.open_osfhandle(handle, os.O_RDWR | os.O_NOINHERIT)

    def describe_exit(code: int) -> tuple[str, bool]:
        """Words for how a process ended, and whether that came from outside it."""
        words = f"was ended by {_STATUSES[code]}" if code in _STATUSES else f"exited with status {code}"
        return words, code in (signal.SIGTERM, 0xC000013A)

    def offer_stack(descriptor: int, request: memoryview) -> None:
        """Write the main thread's stack when the parent asks. Code that holds the GIL prevents that."""
        import threading

        def answer(main: int) -> None:
            while True:
                time.sleep(0.1)
                if request[0]:
                    request[0], frame, text = (
                        0,
                        sys._current_frames().get(main),
                        "Stack (most recent call first):\n",
                    )
                    while frame:
                        code = frame.f_code
                        text += f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}\n'
                        frame = frame.f_back
                    os.write(descriptor, text.encode())

        threading.Thread(target=answer, args=[threading.get_ident()], daemon=True).start()

    class ProcessTree:
        """A child and its descendants, in a job object that Windows ends with this process."""

        def __init__(
            self, command: Sequence[str], environment: Mapping[str, str], handles: list[int]
        ) -> None:
            import subprocess

            import psutil

            self._kernel = ctypes.WinDLL("kernel32", use_last_error=True)
            self._kernel.CreateJobObjectW.restype = ctypes.c_void_p
            self._job = ctypes.c_void_p(self._kernel.CreateJobObjectW(None, None))
            limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
            limits[4] = _KILL_ON_JOB_CLOSE
            if not self._kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits)
            ):
                raise ctypes.WinError(ctypes.get_last_error())
            for handle in handles:
                os.set_handle_inheritable(handle, True)
            self.root = subprocess.Popen(
                command,
                env=environment,
                stderr=sys.__stderr__ or subprocess.DEVNULL,  # naming one stream hands all three down
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP | _CREATE_SUSPENDED,
            )
            access = ctypes.c_void_p(self.root._handle)  # type: ignore[attr-defined]
            self._kernel.AssignProcessToJobObject(self._job, access)
            psutil.Process(self.root.pid).resume()

        def request_stack(self, request: memoryview) -> None:
            request[0] = 1

        def kill(self) -> None:
            self._kernel.TerminateJobObject(self._job, 1)
            self._kernel.CloseHandle(self._job)
            self.root.kill()
            self.root.wait()

else:

    class Channel:
        """Like a connection of `multiprocessing`, but a message is one call, which frees the GIL throughout."""

        def __init__(self, descriptor: int) -> None:
            import socket

            self._socket, self._whole = socket.socket(fileno=descriptor), socket.MSG_WAITALL
            self._socket.setblocking(True)  # whatever default timeout the user's code has set
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)
            self.fileno, self.close = self._socket.fileno, self._socket.close

        def send_bytes(self, content: bytes) -> None:
            size = len(content).to_bytes(8)
            for part in [size + content] if len(content) < 2**16 else [size, content]:
                self._socket.sendall(part)

        def poll(self, seconds: float) -> bool:
            # Some builds for macOS lack poll, and select fails on Linux with many files open.
            with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
                selector.register(self._socket, selectors.EVENT_READ)
                return bool(selector.select(seconds))

        def recv_bytes(self) -> bytes:
            return self._read(int.from_bytes(self._read(8)))

        def _read(self, size: int) -> bytes:
            parts = []
            while size:
                parts.append(self._socket.recv(min(size, 2**30), self._whole))
                if not parts[-1]:
                    raise EOFError
                size -= len(parts[-1])
            return b"".join(parts)

    def channel_pair() -> tuple[Channel, Channel]:
        """Two ends that pass messages of bytes. A child can inherit one."""
        import socket

        ours, theirs = socket.socketpair()
        return Channel(ours.detach()), Channel(theirs.detach())

    def inherited_channel(handle: int) -> Channel:
        return Channel(file_descriptor(handle))

    def file_handle(descriptor: int) -> int:
        """The number by which a child knows an open file that it inherits."""
        return descriptor

    def file_descriptor(handle: int) -> int:
        """The inverse of `file_handle`, in the child."""
        os.set_inheritable(handle, False)
        return handle

    def describe_exit(code: int) -> tuple[str, bool]:
        """Words for how a process ended, and whether that came from outside it."""
        if code >= 0:
            return f"exited with status {code}", False
        outside = -code in (signal.SIGKILL, signal.SIGINT, *STOP_SIGNALS)
        hint = "; it may have run out of memory" if -code == signal.SIGKILL else ""
        return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}", outside

    def offer_stack(descriptor: int, request: memoryview) -> None:
        """Write the main thread's stack when the parent asks, even from inside compiled code."""
        faulthandler.register(signal.SIGUSR1, descriptor, all_threads=False)

    class ProcessTree:
        """A child and its descendants, which end with this process however that ends.

        A shell waits on a pipe that only this process holds open, and when it closes, kills them and removes
        their scratch folder.
        """

        def __init__(
            self, command: Sequence[str], environment: Mapping[str, str], handles: list[int]
        ) -> None:
            import subprocess

            # Sessions of their own keep Ctrl-C from both, and still let a debugger read the terminal.
            self.root = subprocess.Popen(command, env=environment, pass_fds=handles, start_new_session=True)
            pid = self.root.pid
            killer = python_command(f"from rbench.system import kill_tree; kill_tree({pid})")
            script = f'read _; "$@" || kill -s KILL -- -{pid}; rm -rf -- "${SCRATCH}"'
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", script, "rbench-guard", *killer],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

        def request_stack(self, request: memoryview) -> None:
            self.root.send_signal(signal.SIGUSR1)

        def kill(self) -> None:
            kill_tree(self.root.pid)
            with self._guard:
                self._guard.kill()
            self.root.wait()
