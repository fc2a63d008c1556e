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

_HIGHEST_PSNR = 100.0  # dB, for an exact background


def problem(
    rng: np.random.Generator,
    path: str | Sequence[str],
    key: str | None = None,
    axis: int = 0,
    size: Sequence[int] | None = (173, 231),
    frames: int = 100,
    span: int = 300,
) -> tuple[np.ndarray, np.ndarray]:
    """`frames` consecutive frames of each scene, from a random start within its first `span`, joined end to end.

    `path` is one scene, a list of them, or a folder of videos. A scene's true background is taken to be each
    pixel's median over the span.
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
    """C <- forgetting C + (1 - forgetting) X, from the first frame."""
    return read_only(np.array(list(_means(video, forgetting))))


def dta(video: np.ndarray, rank: int = 3, forgetting: float = 0.95) -> np.ndarray:
    """`DTA` about the adaptive mean."""
    return _about_mean(DTA(rank, forgetting=forgetting), video, forgetting)


def lrut(video: np.ndarray, rng: np.random.Generator, rank: int = 3, tol: float = 1e-4) -> np.ndarray:
    """`LRUT` about the mean of all frames so far, with all but three of the other directions as extra ones."""
    extra = [max(size - as_count(rank, "rank") - 3, 0) for size in video.shape[1:]]
    return _about_mean(LRUT(rank, extra=extra, tol=tol, rng=rng), video, None)


def growing_batch(video: np.ndarray, rank: int = 3, solver: str = "svd", tol: float = 1e-4) -> np.ndarray:
    """HOOI, or with an L1 `solver` L1-HOOI, of all frames so far, about their mean."""
    tracker, backgrounds = GrowingBatch(rank, solver=solver, centre=True, tol=tol), np.empty(video.shape)
    for t, frame in enumerate(video):
        tracker.update(frame)
        backgrounds[t] = _background(frame, tracker.bases, tracker.mean)
    return read_only(backgrounds)


def ostd(video: np.ndarray, rank: int = 10) -> np.ndarray:
    """The backgrounds of `OSTD`."""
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
    """`DynamicL1Tucker` about the mean of its memory. With `redo`, a reset also redoes the frames that led to it."""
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
    """10 log10(255^2 / MSE) of each frame's background, in dB, up to 100."""
    if np.shape(estimate) != truth.shape:
        raise InputError(
            f"An estimate must be a background for each frame, {truth.shape}, not {np.shape(estimate)}."
        )
    errors = np.array([np.square(ours - true).mean() for ours, true in zip(estimate, truth, strict=True)])
    return -10 * np.log10(np.maximum(errors / 255**2, 10 ** (-_HIGHEST_PSNR / 10)))


def picture(
    estimate: np.ndarray, truth: Any, data: np.ndarray, part: str, at: Sequence[int]
) -> np.ndarray | None:
    """The "frame", "background" or absolute "foreground" at those of the frames `at`, from 1, that the video has."""
    shown = [as_count(t, "Each of at") - 1 for t in at if t <= len(data)]
    frames, backgrounds = data[shown], estimate[shown]
    parts = {"frame": frames, "background": backgrounds, "foreground": np.abs(frames - backgrounds)}
    return parts[as_choice(part, "part", parts)].clip(0, 255) if shown else None
