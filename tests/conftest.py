import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

import rbench

PYTHON = """
import numpy as np

def problem(rng, n, df=3):
    return rng.standard_t(df, n), 0.0

def error(estimate, truth):
    return abs(estimate - truth)
"""
YAML = """
problem: {_target_: toy.problem}
grid: {n: [5, 20]}
methods:
  mean: {_target_: numpy.mean}
  median: {_target_: numpy.median}
metrics:
  rmse: {_target_: toy.error, aggregate: rms}
realizations: 30
"""


class Project:
    """A throw-away folder with a small study, toy.yaml, that a test edits and runs."""

    def __init__(self, folder):
        self.folder, self.out, self.file = folder, folder / "out", folder / "toy.yaml"
        self.started = []
        self.write("toy.py", PYTHON)
        self.write("toy.yaml", YAML)

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def append(self, name, text):
        self.write(name, (self.folder / name).read_text(encoding="utf-8") + textwrap.dedent(text))

    def replace(self, name, old, new):
        text = (self.folder / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def run(self, *overrides, **options):
        options = {"out": self.out, "cluster": "serial", "report": False, **options}
        return rbench.run(self.file, overrides=overrides, **options)

    def start(self, *words, **options):
        """Start the real command in the project's folder."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": self.folder}
        self.started.append(
            subprocess.Popen([sys.executable, "-u", "-m", "rbench", *map(str, words)], **pipes | options)
        )
        return self.started[-1]

    def command(self, *words, input=None, **options):
        process = self.start(*words, stdin=subprocess.PIPE, **options)
        output = process.communicate(input, timeout=240)[0]
        return process.returncode, output

    def done(self):
        """How many cells are stored so far."""
        return int((rbench.load(self.out).status > 0).sum()) if (self.out / "results.zarr").exists() else 0

    def processes(self, entry="process_main"):
        """The children that rbench has started in the project's folder, or those with this entry point."""
        found = [p for p in psutil.process_iter(["cwd", "cmdline"]) if p.info["cwd"] == str(self.folder)]
        return [p for p in found if entry in " ".join(p.info["cmdline"] or ())]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my étude"
    folder.mkdir()
    monkeypatch.chdir(folder)
    yield (made := Project(Path.cwd()))
    for process in made.started:
        process.kill()


@pytest.fixture
def wait_until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.1)
        return value

    return wait
