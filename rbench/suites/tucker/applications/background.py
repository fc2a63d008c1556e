"""Separating a video's background from what moves in front of it (Section 2.6.2).

The data are grey frames (frame, row, column) on the scale 0-255. An estimate is the background of each, in the
same shape; so is the truth.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rbench.arguments import as_choice, as_count, as_number
from rbench.datasets import read_frames
from rbench.datasets.frames import shrink
from rbench.datasets.media import VIDEO_SUFFIXES
from rbench.datasets.reading import listing, locate, suffix
from rbench.errors import InputError
from rbench.suites.tucker.applications.ostd import OSTD
from rbench.suites.tucker.applications.sharing import hashable, read_only
from rbench.suites.tucker.dynamic import DynamicL1Tucker
from rbench.suites.tucker.trackers import DTA, LRUT, GrowingBatch
from rbench.suites.tucker.tracking import Tracker
from rbench.versions import version

_HIGHEST_PSNR = 100.0  # dB, for an exact background


@version(2)
def problem(
    rng: np.random.Generator,
    path: str | Sequence[str],
    key: str | None = None,
    axis: int = 0,
    size: Sequence[int] | None = (173, 231),
    frames: int = 100,
    span: int = 300,
) -> tuple[np.ndarray, np.ndarray]:
    """Join a stretch of each scene into one video (Chachlakis 2021, Figures 2.31-2.33).

    Parameters
    ----------
    rng : Generator
        The realization's generator.
    path : str or list of str
        One scene, a list of them, or a folder of videos.
    key, axis, size
        As in `rbench.datasets.read_frames`.
    frames : int
        The length of each stretch, which starts at random.
    span : int
        How many of each scene's first frames are used.

    Returns
    -------
    data, truth : ndarray, (frame, row, column)
        A scene's true background is taken to be each pixel's median over its span.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.full((30, 8, 6), 99))
    ...     data, truth = problem(np.random.default_rng(0), [path, path], frames=10)
    >>> data.shape
    (20, 8, 6)
    """
    frames = as_count(frames, "frames")
    scenes = _scenes(hashable(path), key, axis, hashable(size), max(as_count(span, "span"), frames))
    parts = []
    for name, video, _ in scenes:
        start = rng.integers(
            len(video) - as_count(frames, f"frames ({name} has {len(video)})", most=len(video)) + 1
        )
        parts.append(video[start : start + frames])
    truth = np.repeat([median for _, _, median in scenes], frames, axis=0)
    return read_only(np.concatenate(parts, dtype=float)), read_only(truth)


@cache
def _scenes(
    path: Any, key: str | None, axis: int, size: Any, span: int
) -> list[tuple[Path, np.ndarray, np.ndarray]]:
    files = []
    for entry in map(locate, path if path and isinstance(path, tuple) else [path]):
        videos = [file for file in listing(entry) if suffix(file) in VIDEO_SUFFIXES] if entry.is_dir() else []
        files += videos or [entry]
    clips = [read_frames(file, key, axis=axis, count=span, size=size, grey=True) for file in files]
    smallest = np.min([clip.shape[1:] for clip in clips], axis=0).tolist()
    clips = [np.array([shrink(frame, smallest) for frame in clip]) for clip in clips]
    return [(file, clip, np.median(clip, axis=0)) for file, clip in zip(files, clips, strict=True)]


def adaptive_mean(video: np.ndarray, forgetting: float = 0.95) -> np.ndarray:
    """Take the background to be C <- forgetting C + (1 - forgetting) X, from the first frame on.

    Parameters
    ----------
    video : ndarray, (frame, row, column)
        On the scale 0-255.
    forgetting : float
        From 0 to 1.

    Returns
    -------
    ndarray, (frame, row, column)
        Each frame's background.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> adaptive_mean(np.array([0.0, 8, 8]).reshape(3, 1, 1), forgetting=0.5).ravel()
    array([0., 4., 6.])
    """
    return read_only(np.array(list(_means(video, forgetting))))


def dta(video: np.ndarray, rank: int = 3, forgetting: float = 0.95) -> np.ndarray:
    """Project each frame on the bases of `DTA`, about the adaptive mean.

    Parameters
    ----------
    video : ndarray, (frame, row, column)
        On the scale 0-255.
    rank : int
        The rank of the rows, and of the columns.
    forgetting : float
        From 0 to 1, for both the bases and the mean.

    Returns
    -------
    ndarray, (frame, row, column)
        Each frame's background.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> video = 100 + np.random.default_rng(0).normal(size=(12, 8, 8))
    >>> round(dta(video)[-1].mean())
    100
    """
    return _about_mean(DTA(rank, forgetting=forgetting), video, forgetting)


def lrut(video: np.ndarray, rng: np.random.Generator, rank: int = 3, tol: float = 1e-4) -> np.ndarray:
    """Project each frame on the bases of `LRUT`, about the mean of all frames so far.

    All but three of the other directions serve as LRUT's extra ones.

    Parameters
    ----------
    video : ndarray, (frame, row, column)
        On the scale 0-255.
    rng : Generator
        Draws the extra directions.
    rank : int
        The rank of the rows, and of the columns.
    tol : float
        As in `LRUT`.

    Returns
    -------
    ndarray, (frame, row, column)
        Each frame's background.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> video = 100 + np.random.default_rng(0).normal(size=(12, 8, 8))
    >>> round(lrut(video, np.random.default_rng(1))[-1].mean())
    100
    """
    extra = [max(size - as_count(rank, "rank") - 3, 0) for size in video.shape[1:]]
    return _about_mean(LRUT(rank, extra=extra, tol=tol, rng=rng), video, None)


def growing_batch(video: np.ndarray, rank: int = 3, solver: str = "svd", tol: float = 1e-4) -> np.ndarray:
    """Project each frame on the bases that all frames so far give, about their mean.

    Parameters
    ----------
    video : ndarray, (frame, row, column)
        On the scale 0-255.
    rank : int
        The rank of the rows, and of the columns.
    solver : str
        "svd" for HOOI, or a solver of L1-PCA for L1-HOOI.
    tol : float
        As in `GrowingBatch`.

    Returns
    -------
    ndarray, (frame, row, column)
        Each frame's background.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> video = 100 + np.random.default_rng(0).normal(size=(12, 8, 8))
    >>> round(growing_batch(video)[-1].mean())
    100
    """
    tracker, backgrounds = GrowingBatch(rank, solver=solver, centre=True, tol=tol), np.empty(video.shape)
    for t, frame in enumerate(video):
        tracker.update(frame)
        backgrounds[t] = _background(frame, tracker.bases, tracker.mean)
    return read_only(backgrounds)


def ostd(video: np.ndarray, rank: int = 10) -> np.ndarray:
    """Return the backgrounds that `OSTD` finds.

    Parameters
    ----------
    video : ndarray, (frame, row, column)
        On the scale 0-255.
    rank : int
        The size of the basis.

    Returns
    -------
    ndarray, (frame, row, column)
        Each frame's background.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> ostd(np.full((12, 8, 8), 100.0), rank=2).shape
    (12, 8, 8)
    """
    model = OSTD(rank)
    return read_only(np.array([255 * model.update(frame / 255) for frame in video]))


def dl1tucker(
    video: np.ndarray,
    rank: int = 3,
    batch: int = 5,
    memory: int = 10,
    window: int = 20,
    threshold: float | str = "median",
    redo: bool = False,
) -> np.ndarray:
    """Project each frame on the bases of `DynamicL1Tucker`, about the mean of its memory.

    Parameters
    ----------
    video : ndarray, (frame, row, column)
        On the scale 0-255.
    rank : int
        The rank of the rows, and of the columns.
    batch, memory, window, threshold
        As in `DynamicL1Tucker`.
    redo : bool
        Whether a reset also redoes the frames that led to it.

    Returns
    -------
    ndarray, (frame, row, column)
        Each frame's background.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> video = 100 + np.random.default_rng(0).normal(size=(12, 8, 8))
    >>> round(dl1tucker(video)[-1].mean())
    100
    """
    batch = as_count(batch, f"batch (there are {len(video)} frames)", most=len(video))
    tracker = DynamicL1Tucker(
        rank, batch=batch, memory=memory, window=window, threshold=threshold, centre=True
    )
    backgrounds = np.empty(video.shape)
    for count, frame in enumerate(video, 1):
        tracker.update(frame)
        if count >= batch:
            latest = slice(
                count - (batch if count == batch else window if redo and tracker.reset else 1), count
            )
            backgrounds[latest] = _background(video[latest], tracker.bases, tracker.mean)
    return read_only(backgrounds)


def _means(video: np.ndarray, forgetting: float | None) -> Iterator[np.ndarray]:
    """The adaptive mean after each frame, or with no `forgetting` the plain one."""
    mean = video[0]
    for count, frame in enumerate(video, 1):
        weight = 1 / count if forgetting is None else 1 - as_number(forgetting, "forgetting", 0, 1)
        mean = mean + weight * (frame - mean)
        yield mean


def _about_mean(tracker: Tracker, video: np.ndarray, forgetting: float | None) -> np.ndarray:
    backgrounds = np.empty(video.shape)
    for t, mean in enumerate(_means(video, forgetting)):
        tracker.update(video[t] - mean)
        backgrounds[t] = _background(video[t], tracker.bases, mean)
    return read_only(backgrounds)


def _background(frames: np.ndarray, bases: Any, mean: Any) -> np.ndarray:
    """Q1 Q1' (X - C) Q2 Q2' + C. The thesis misprints the first pair."""
    left, right = bases
    return left @ (left.T @ (frames - mean) @ right) @ right.T + mean


def psnr(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return 10 log10(255^2 / MSE) of each frame's background, in dB, up to 100.

    Parameters
    ----------
    estimate, truth : ndarray, (frame, row, column)

    Examples
    --------
    >>> psnr(np.array([25.5, 0]).reshape(2, 1, 1), np.zeros((2, 1, 1)))
    array([ 20., 100.])
    """
    if np.shape(estimate) != truth.shape:
        raise InputError(
            f"An estimate must be a background for each frame, {truth.shape}, not {np.shape(estimate)}."
        )
    errors = np.array([np.square(ours - true).mean() for ours, true in zip(estimate, truth, strict=True)])
    return -10 * np.log10(np.maximum(errors / 255**2, 10 ** (-_HIGHEST_PSNR / 10)))


def picture(
    estimate: np.ndarray, truth: Any, data: np.ndarray, part: str, at: Sequence[int]
) -> np.ndarray | None:
    """Return some frames, their backgrounds or their absolute foregrounds, to show.

    Parameters
    ----------
    estimate, truth, data : ndarray, (frame, row, column)
    part : {"frame", "background", "foreground"}
    at : sequence of int
        Frames, counted from 1. Those beyond the video are left out.

    Examples
    --------
    >>> picture(np.full((2, 1, 1), 9), None, np.full((2, 1, 1), 5), "foreground", at=[2, 50])
    array([[[4]]])
    """
    shown = [as_count(t, "Each of at") - 1 for t in at if t <= len(data)]
    frames, backgrounds = data[shown], estimate[shown]
    parts = {"frame": frames, "background": backgrounds, "foreground": np.abs(frames - backgrounds)}
    return parts[as_choice(part, "part", parts)].clip(0, 255) if shown else None
