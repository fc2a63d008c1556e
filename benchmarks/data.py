"""The .tns reader at full size, and OSTD and SSCD against literal NumPy. Run as `python -m benchmarks.data`."""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from benchmarks.timing import race, show
from rbench.suites.tucker.applications.ostd import OSTD
from rbench.suites.tucker.applications.sscd import MODELS, SSCD
from tests.reference import applications as literal

UBER_SHAPE, UBER_ENTRIES = (183, 24, 1140, 1717), 3_309_490
READER = """
import re, sys, time
from rbench.datasets import read_sparse
entries = read_sparse(sys.argv[1]).nnz
print(entries, time.process_time(), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def read_tns():
    """CPU seconds and peak gigabytes of a new process that reads a .tns.gz file of FROSTT's Uber size."""
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(1, size + 1, UBER_ENTRIES) for size in (*UBER_SHAPE, 9)])
    with tempfile.TemporaryDirectory() as folder:
        with gzip.open(path := Path(folder, "uber.tns.gz"), "wt", compresslevel=1) as file:
            for block in np.array_split(rows, 100):
                file.write("%d %d %d %d %d.000000\n" * len(block) % tuple(block.ravel().tolist()))
        entries, seconds, kibibytes = subprocess.check_output([sys.executable, "-c", READER, path]).split()
    assert int(entries) == UBER_ENTRIES
    return float(seconds), int(kibibytes) * 1024 / 1e9


def video(frames, *shape):
    """Two smooth scenes with noise and a moving square, on the scale 0-1."""
    rng = np.random.default_rng(1)
    scenes = gaussian_filter(rng.normal(size=(2, *shape)), [0] + [6] * len(shape))
    clip = (0.5 + 0.2 * scenes / scenes.std()).repeat(frames // 2, axis=0)
    for t, frame in enumerate(clip):
        frame[20:40, t % 100 : t % 100 + 12] = 0
    return (clip + rng.normal(0, 0.01, clip.shape)).clip(0, 1)


def ostd(frames, *shape):
    clip = video(frames, *shape)
    seconds = race(
        lambda: list(map(OSTD().update, clip)),
        lambda: list(literal.ostd(clip)),
        lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-7, atol=1e-6),
        budget_seconds=1,
    )
    return f"OSTD, {frames} frames of {' x '.join(map(str, shape))}", *seconds, 2


def sscd(model):
    clip, ranks = 255 * video(202, 85, 143, 3), 2 if model == "pca" else [2, 2, 1]
    drift = SSCD(clip, ranks, model).best_drift([101])
    seconds = race(
        lambda: list(SSCD(clip, ranks, model).alarms(drift)),
        lambda: literal.sscd(clip, ranks, model, 20, drift)[0],
        lambda ours, theirs: ours == theirs == [101],
        budget_seconds=1,
    )
    return f"SSCD with {model}, 202 frames of 85 x 143 x 3", *seconds, 2


def methods():
    return [ostd(200, 173, 231), ostd(90, 96, 84), *map(sscd, MODELS)]


if __name__ == "__main__":
    print(
        "A .tns.gz file of {:,} entries: {:.1f} s, {:.2f} GB (limit 1 GB)".format(UBER_ENTRIES, *read_tns())
    )
    show("Against literal NumPy", methods())
