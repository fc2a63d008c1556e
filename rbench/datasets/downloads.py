"""Download a public data set, once."""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

from rbench.datasets.reading import Location, locate, reading
from rbench.datasets.sources import SOURCES, File
from rbench.errors import InputError, did_you_mean

_SIGNATURES = {".zip": b"PK", ".gz": b"\x1f\x8b"}  # the only check of a file with no known checksum


def fetch(
    name: str,
    *,
    copy: Location | None = None,
    folder: Location | None = None,
    mirror: str | None = None,
    ask: bool = True,
) -> str:
    """Return the path of a public data set's file or folder, after downloading what is missing.

    Parameters
    ----------
    name : {"mnist", "uber", "caviar", "yale", "cdnet_ptz", "cdnet_badminton", "cdnet_zoom"}
    copy : str or Path, optional
        A copy of the set, in any form that can be read, whose path is returned instead.
    folder : str or Path, optional
        Where data sets are kept. By default $RBENCH_DATA, or else the user's cache folder.
    mirror : str, optional
        An address that has the files under their own names. By default $RBENCH_MIRROR, or else the files come
        from their official addresses.
    ask : bool
        Whether a download of gigabytes needs a yes at the terminal.

    Examples
    --------
    A set that is in its folder is not downloaded.

    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Path(folder, "yale", "CroppedYale").mkdir(parents=True)
    ...     Path(fetch("yale", folder=folder)).name
    'CroppedYale'
    """
    import pooch

    if name not in SOURCES:
        raise InputError(
            f"there is no data set {name!r}; there are {', '.join(SOURCES)}.{did_you_mean(name, SOURCES)}"
        )
    if copy is not None:
        return str(locate(copy))
    source = SOURCES[name]
    home = Path(folder or os.environ.get("RBENCH_DATA") or pooch.os_cache("rbench") / "data")
    home = home.expanduser().absolute() / source.folder
    if source.inside and (home / source.inside).is_dir():
        return str(home / source.inside)
    files = list(source.files)
    if mirror := mirror or os.environ.get("RBENCH_MIRROR"):
        files = [file._replace(url=f"{mirror.rstrip('/')}/{file.name}") for file in files]
    for file in files:
        if (home / file.name).exists():
            _verify(home / file.name, file.checksum)
    missing = [file for file in files if not (home / file.name).exists()]
    if ask:
        _confirm(name, missing, home)
    while missing:
        _download(name, missing, home)
        missing.pop(0)
    if source.inside:
        return str(_extract(home / files[0].name, source.inside))
    return str(home / files[0].name if len(files) == 1 else home)


def _by_hand(files: list[File], home: Path) -> str:
    addresses = "".join(f"\n  {file.url}" for file in files)
    these = "these files" if files[1:] else "this file"
    return f"Give your own copy as problem.path=FILE, or put {these} in {home}:{addresses}"


def _verify(path: Path, checksum: str | None) -> None:
    """pooch would overwrite a file that differs, which may be one that the user put there."""
    import pooch

    algorithm, _, expected = (checksum or "").partition(":")
    if checksum and pooch.file_hash(str(path), algorithm) != expected:
        raise InputError(
            f"{path} does not have the published checksum, so it is truncated or another file. "
            "Delete it to download it again, or use it as it is through problem.path."
        )


def _confirm(name: str, files: list[File], home: Path) -> None:
    gigabytes = sum(file.gigabytes for file in files)
    if gigabytes < 1:
        return
    if sys.stdin and sys.stdin.isatty():
        print(f"Download {name}, {gigabytes:g} GB, to {home}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    raise InputError(
        f"{name} is a download of {gigabytes:g} GB, which problem.path.ask=false allows. {_by_hand(files, home)}"
    )


def _download(name: str, missing: list[File], home: Path) -> None:
    """Get the first of the missing files. It appears under its name only when it is whole."""
    import pooch
    from filelock import FileLock

    file = missing[0]

    def download(url: str, scratch: str, _: object) -> None:
        Path(scratch).unlink()  # only its owner could read it; a new file follows the umask
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)(url, scratch, None)
        kind = Path(file.name).suffix
        with Path(scratch).open("rb") as content:
            if not content.peek().startswith(_SIGNATURES.get(kind, b"")):  # such as a proxy's login page
                raise OSError(0, f"what came is not a {kind} file")

    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / ".lock"):  # a second run waits, and then finds the file
            pooch.retrieve(file.url, file.checksum, file.name, home, downloader=download)
    except (OSError, ValueError) as error:
        if type(error) is ValueError:
            cause = "what came does not have the published checksum"
        elif (response := getattr(error, "response", None)) is not None:
            cause = f"the server answers {response.status_code} {response.reason}"
        else:
            cause = (
                getattr(error, "strerror", None) or f"no connection, or a broken one: {type(error).__name__}"
            )
        raise InputError(f"cannot download {name} ({cause}). {_by_hand(missing, home)}") from error


def _extract(archive: Path, inside: str) -> Path:
    """Unpack one folder. pooch's Unzip would take a half-finished one for complete."""
    target = archive.parent / inside
    with reading(archive), zipfile.ZipFile(archive) as zipped:
        members = [name for name in zipped.namelist() if name.startswith(f"{inside}/")]
        if not members:
            raise InputError(
                f"{archive} has no folder {inside}. Unpack it, and give the folder as problem.path."
            )
        with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
            zipped.extractall(scratch, members)
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.is_dir():
                Path(scratch, inside).rename(target)
    return target
