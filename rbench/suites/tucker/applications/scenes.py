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
from rbench.versions import version


class Clip(NamedTuple):
    """The truth: where the clean video is, as the settings of `problem`. `clean` returns its frames and changes.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> truth.frames, truth.changes
    (202, None)
    """

    path: str
    key: str | None
    axis: int
    size: tuple[int, int] | None
    span: int
    frames: int
    changes: tuple[int, ...] | None


@version(2)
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
    """Return a stretch of a video, with salt-and-pepper noise on some frames (Chachlakis 2021, Figure 2.36).

    Parameters
    ----------
    rng : Generator
        The realization's generator.
    path, key, axis, size
        As in `rbench.datasets.read_frames`.
    span : int
        How many of the file's first frames are used.
    frames : int
        The most frames in the stretch. Its first change of scene is as near its middle as can be.
    changes : sequence of int, optional
        The frames of the file, from 1, at which a scene begins. By default the `cuts` of the span.
    frame_probability, pixel_probability : float
        The probability that a frame is corrupted, and then that each of its values turns to 0 or 255.

    Returns
    -------
    data : ndarray, (frame, row, column, colour)
    truth : Clip

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> data.shape
    (8, 4, 4, 1)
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
    """Return a clip's frames without corruption, and those among them, from 0, at which a scene begins.

    The file is read once in each process.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> clean(truth)[1]
    (4,)
    """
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
    """Return the frames, from 0, that differ from the one before by much more than usual.

    The mean absolute difference must be the largest within five frames either way, over five times the median,
    and at least half of the largest of all.

    Parameters
    ----------
    video : ndarray, (frame, ...)

    Examples
    --------
    >>> cuts(np.array([10, 11, 10, 90, 91, 90]).reshape(6, 1, 1))
    [3]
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
    """Return the first frame, from 0, of each run of rejections that makes `DynamicL1Tucker` reset.

    Parameters
    ----------
    video : ndarray, (frame, row, column, colour)
    ranks, batch, memory, window, threshold_scale, solver
        As in `DynamicL1Tucker`.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> video = np.repeat([[[9.0, 1], [0, 0]], [[1, 1], [9, 9]]], 10, axis=0)[..., None]
    >>> dl1tucker(video, ranks=1, batch=5)
    [10]
    """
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
    """Return the frames, from 0, at which `SSCD` raises an alarm.

    Parameters
    ----------
    video : ndarray, (frame, row, column, colour)
    truth : Clip
        It makes the method an oracle: unless given, `drift` is the best one for the clean video.
    ranks, model, history
        As in `SSCD`.
    drift, threshold : float
        As in `SSCD.alarms`.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> sscd(data, truth, ranks=1, history=2)
    [4]
    """
    if drift is None:
        drift = _best_drift(truth, hashable(ranks), model, history, threshold)
    return list(SSCD(video, ranks, model, history=history).alarms(drift, threshold))


@cache
def _best_drift(clip: Clip, ranks: Any, model: str, history: int, threshold: float) -> float:
    video, changes = clean(clip)
    return SSCD(video, ranks, model, history=history).best_drift(changes, threshold)


def alarms(estimate: Sequence[int], truth: Clip) -> np.ndarray:
    """Return 1 for each frame that is taken for a change, else 0.

    Parameters
    ----------
    estimate : sequence of int
        The frames, counted from 0, at which a method finds that a scene begins.
    truth : Clip

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> alarms([2], truth)
    array([0., 0., 1., 0., 0., 0., 0., 0.])
    """
    marks = np.zeros(len(clean(truth)[0]))
    marks[[as_count(t, "Each frame of an estimate", 0, len(marks) - 1) for t in estimate]] = 1
    return marks


def true_changes(estimate: Any, truth: Clip) -> np.ndarray:
    """Return 1 for each frame at which a scene begins, else 0.

    Parameters
    ----------
    estimate : sequence of int
        The frames, counted from 0, at which a method finds that a scene begins.
    truth : Clip

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> true_changes([], truth)
    array([0., 0., 0., 0., 1., 0., 0., 0.])
    """
    return alarms(clean(truth)[1], truth)


def accuracy(estimate: Sequence[int], truth: Clip) -> float:
    """Return the share of frames that are rightly taken for a change or for none (equation 2.54).

    Parameters
    ----------
    estimate : sequence of int
        The frames, counted from 0, at which a method finds that a scene begins.
    truth : Clip

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> float(accuracy([2], truth))
    0.75
    """
    return (alarms(estimate, truth) == true_changes(estimate, truth)).mean()


def false_alarms(estimate: Sequence[int], truth: Clip) -> float:
    """Return the number of alarms at other frames than the changes.

    Parameters
    ----------
    estimate : sequence of int
        The frames, counted from 0, at which a method finds that a scene begins.
    truth : Clip

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> false_alarms([2, 4], truth)
    1
    """
    return int((alarms(estimate, truth) > true_changes(estimate, truth)).sum())


def missed(estimate: Sequence[int], truth: Clip) -> float:
    """Return the number of changes with no alarm at that very frame.

    Parameters
    ----------
    estimate : sequence of int
        The frames, counted from 0, at which a method finds that a scene begins.
    truth : Clip

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> missed([5], truth)
    1
    """
    return int((alarms(estimate, truth) < true_changes(estimate, truth)).sum())


def scene_pictures(estimate: Any, truth: Clip, data: np.ndarray) -> np.ndarray:
    """Return three frames in colour: those before and at the first change, and the most corrupted one.

    Parameters
    ----------
    estimate : sequence of int
        The frames, counted from 0, at which a method finds that a scene begins.
    truth : Clip
        If it has no change, its first and last frames are shown.
    data : ndarray, (frame, row, column, colour)

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.repeat([255 * np.eye(4), 255 * np.eye(4)[::-1]], 4, axis=0))
    ...     data, truth = problem(np.random.default_rng(0), path)
    >>> scene_pictures([], truth, data).shape
    (3, 4, 4, 3)
    """
    video, changes = clean(truth)
    worst = np.argmax([np.count_nonzero(noisy != frame) for noisy, frame in zip(data, video, strict=True)])
    before, after = (changes[0] - 1, changes[0]) if changes else (0, -1)
    return np.broadcast_to([video[before], video[after], data[worst]], (3, *video.shape[1:3], 3))
