"""Detecting changes of scene in a video with corrupted frames (Section 2.6.2).

The data are frames (frame, row, column, colour) on the scale 0-255; a grey video has one colour. An estimate is a
list of the frames, counted from 0, at which a new scene begins.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rbench.arguments import as_count, as_number
from rbench.datasets import read_frames
from rbench.errors import InputError
from rbench.suites.tucker.applications.sharing import hashable, read_only
from rbench.suites.tucker.applications.sscd import SSCD
from rbench.suites.tucker.dynamic import DynamicL1Tucker
from rbench.suites.tucker.inputs import Ranks


class Clip(NamedTuple):
    """The truth: where the clean video is. `clean(clip)` returns its frames and changes."""

    path: str
    key: str | None
    axis: int
    size: tuple[int, int] | None
    span: int
    frames: int
    changes: tuple[int, ...] | None


def problem(
    rng: np.random.Generator,
    path: str,
    key: str | None = None,
    axis: int = 0,
    size: Sequence[int] | None = (85, 143),
    span: int = 2000,
    frames: int = 202,
    changes: Sequence[int] | None = None,
    frame_probability: float = 0.1,
    pixel_probability: float = 0.0,
) -> tuple[np.ndarray, Clip]:
    """Up to `frames` frames of a video, with its first change of scene as near their middle as can be.

    `changes` are the frames of the file, from 1, at which a scene begins; by default the `cuts` of its first `span`
    frames. A frame is corrupted with `frame_probability`, and then each of its values turns to 0 or 255 with
    `pixel_probability`.
    """
    frames = as_count(frames, "frames", 2)
    clip = Clip(
        path, key, axis, hashable(size), max(as_count(span, "span"), frames), frames, hashable(changes)
    )
    video, pixel_probability = clean(clip)[0].copy(), as_number(pixel_probability, "pixel_probability", 0, 1)
    for t in np.flatnonzero(rng.random(len(video)) < as_number(frame_probability, "frame_probability", 0, 1)):
        hit = rng.random(video[t].shape) < pixel_probability
        video[t][hit] = 255 * (rng.random(video[t].shape) < 0.5)[hit]
    return read_only(video), clip


@cache
def clean(clip: Clip) -> tuple[np.ndarray, tuple[int, ...]]:
    """The frames without corruption, and those among them, counted from 0, at which a scene begins."""
    video = read_frames(clip.path, clip.key, axis=clip.axis, count=clip.span, size=clip.size)
    if clip.changes is None:
        changes = cuts(video)
        if not changes:
            raise InputError(
                f"no cut stands out in {clip.path}. Give the frames at which a scene begins as problem.changes=[...], "
                "or [] if there is none."
            )
    else:
        changes = sorted(
            {as_count(t, "Each of changes", 2, len(video)) - 1 for t in np.ravel(clip.changes).tolist()}
        )
    start = max(min(changes[0] - clip.frames // 2, len(video) - clip.frames), 0) if changes else 0
    video = video[start : start + clip.frames]
    inside = tuple(t - start for t in changes if t - start < len(video))
    return read_only(np.array(video.reshape(*video.shape[:3], -1), float)), inside


def cuts(video: np.ndarray) -> list[int]:
    """The frames, from 0, that differ from the one before by much more than usual.

    The mean absolute difference must be the largest within five frames either way, over five times the median,
    and at least half of the largest of all.
    """
    steps = np.array(
        [np.abs(np.subtract(video[t], video[t - 1], dtype=float)).mean() for t in range(1, len(video))]
    )
    if not steps.size:
        return []
    large = np.flatnonzero((steps > 5 * np.median(steps)) & (steps >= steps.max() / 2)).tolist()
    return [t + 1 for t in large if steps[max(t - 5, 0) : t + 6].argmax() == min(t, 5)]


def dl1tucker(
    video: np.ndarray,
    ranks: Ranks = (2, 2, 1),
    batch: int = 20,
    memory: int = 10,
    window: int = 5,
    threshold_scale: float = 0.88,
    solver: str = "bit_flip",
) -> list[int]:
    """The first frame of each run of rejections that makes `DynamicL1Tucker` reset."""
    as_count(batch, f"batch (there are {len(video)} frames)", most=len(video) - 1)
    tracker = DynamicL1Tucker(
        ranks, batch=batch, memory=memory, window=window, threshold_scale=threshold_scale, solver=solver
    )
    found = []
    for count, frame in enumerate(video, 1):
        tracker.update(frame)
        if tracker.reset:
            found.append(count - window)
    return found


def sscd(
    video: np.ndarray,
    truth: Clip,
    ranks: Ranks,
    model: str = "pca",
    history: int = 20,
    drift: float | None = None,
    threshold: float = 1.0,
) -> list[int]:
    """The alarms of `SSCD`. It is an oracle: unless given, `drift` is the best one for the clean video."""
    if drift is None:
        drift = _best_drift(truth, hashable(ranks), model, history, threshold)
    return list(SSCD(video, ranks, model, history=history).alarms(drift, threshold))


@cache
def _best_drift(clip: Clip, ranks: Any, model: str, history: int, threshold: float) -> float:
    video, changes = clean(clip)
    return SSCD(video, ranks, model, history=history).best_drift(changes, threshold)


def alarms(estimate: Sequence[int], truth: Clip) -> np.ndarray:
    """1 for each frame that is taken for a change, else 0."""
    marks = np.zeros(len(clean(truth)[0]))
    marks[[as_count(t, "Each frame of an estimate", 0, len(marks) - 1) for t in estimate]] = 1
    return marks


def true_changes(estimate: Any, truth: Clip) -> np.ndarray:
    """1 for each frame at which a scene begins, else 0."""
    return alarms(clean(truth)[1], truth)


def accuracy(estimate: Sequence[int], truth: Clip) -> float:
    """The share of frames that are rightly taken for a change or for none (equation 2.54)."""
    return (alarms(estimate, truth) == true_changes(estimate, truth)).mean()


def false_alarms(estimate: Sequence[int], truth: Clip) -> float:
    """The number of alarms at other frames than the changes."""
    return (alarms(estimate, truth) > true_changes(estimate, truth)).sum()


def missed(estimate: Sequence[int], truth: Clip) -> float:
    """The number of changes with no alarm at that very frame."""
    return (alarms(estimate, truth) < true_changes(estimate, truth)).sum()


def scene_pictures(estimate: Any, truth: Clip, data: np.ndarray) -> np.ndarray:
    """In colour: the clean frames before and at the first change (or the two ends), and the most corrupted one."""
    video, changes = clean(truth)
    worst = np.argmax([np.count_nonzero(noisy != frame) for noisy, frame in zip(data, video, strict=True)])
    before, after = (changes[0] - 1, changes[0]) if changes else (0, -1)
    return np.broadcast_to([video[before], video[after], data[worst]], (3, *video.shape[1:3], 3))
