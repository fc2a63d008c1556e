"""After any sequence of edits, growth, reuse and kills, the results equal those of a literal loop."""

import itertools
import multiprocessing
import os
import random
import shutil
import signal
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rbench
from rbench import system
from rbench.cli.main import main

CODE = """
import os
import numpy as np

def problem(rng, n, scale=1):
    return scale * rng.normal(size=n), 0.0

def fit(data, level):
    if data[0] > 1.5:
        raise ValueError("too large")
    return {offset} + float(os.environ["GAIN"]) * np.clip(data, -level, level).mean()

def power(estimate, truth, exponent):
    return estimate**exponent

def trace(estimate, truth, data):
    return data + estimate
"""


def _killed_at_a_write(count, environment, function, *arguments, **keywords):
    """Every change of a results folder is a rename. The process dies just before that of this number."""
    os.environ.update(environment)
    renames, replace = itertools.count(), system.replace
    system.replace = lambda *paths: (
        os.kill(os.getpid(), signal.SIGKILL) if next(renames) == count else replace(*paths)
    )
    function(*arguments, **keywords)


def killed(count, function, *arguments, **keywords):
    """Return whether the call was cut short."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["rbench.api.running", "rbench.study.loading", "rbench.store.dataset", "zarr", "pytest"]
    )
    driver = context.Process(
        target=_killed_at_a_write, args=[count, dict(os.environ), function, *arguments], kwargs=keywords
    )
    driver.start()
    driver.join()
    assert driver.exitcode in (0, -signal.SIGKILL)
    return bool(driver.exitcode)


@dataclass
class Model:
    realizations: int = 10
    sizes: list = field(default_factory=lambda: [3])
    levels: dict = field(default_factory=lambda: {"low": 1})
    scales: list | None = None  # as an axis, in place of the default
    name: str = "fit"
    offset: int = 0
    gain: int = 1
    exponent: int = 1
    has_trace: bool = False
    estimates: bool = False

    def change(self, rng):
        choices = {
            "realizations": [10, 25, 60],
            "sizes": [[3], [4, 3], [3, 40], list(range(1, 20))],
            "levels": [{"low": 1}, {"low": 1, "high": 2}, {"high": 3, "low": 1}],
            "scales": [None, [1], [2, 1]],
            "name": ["fit", "clipped"],
            "offset": [0, 1],
            "gain": [1, 2],
            "exponent": [1, 2],
            "has_trace": [False, True],
            "estimates": [False, True],
        }
        for name in rng.sample(sorted(choices), 2):
            setattr(self, name, rng.choice([each for each in choices[name] if each != getattr(self, name)]))

    def write(self, project):
        scale = f"scale: {self.scales}" if self.scales else ""
        project.write("toy.py", CODE.format(offset=self.offset))
        project.write(
            "toy.yaml",
            f"""
            problem: {{_target_: toy.problem}}
            grid: {{n: {self.sizes}, level: {{values: {self.levels}}}, {scale}}}
            methods: {{mean: {{_target_: numpy.mean}}, {self.name}: {{_target_: toy.fit}}}}
            metrics:
              power: {{_target_: toy.power, exponent: {self.exponent}}}
              {"trace: {_target_: toy.trace, dims: [t]}" if self.has_trace else ""}
            realizations: {self.realizations}
            """,
        )

    def check(self, results):
        results = results if self.scales else results.expand_dims(scale=[1])
        for n, (label, level), scale in itertools.product(
            self.sizes, self.levels.items(), self.scales or [1]
        ):
            seeds = np.random.SeedSequence(0).spawn(self.realizations)
            data = np.array([scale * np.random.default_rng(seed).normal(size=n) for seed in seeds])
            fitted = [self.offset + self.gain * np.clip(row, -level, level).mean() for row in data]
            estimates = np.array([[row.mean() for row in data], np.where(data[:, 0] > 1.5, np.nan, fitted)])
            cells = results.sel(n=n, level=label, scale=scale)
            np.testing.assert_allclose(cells.power, estimates**self.exponent, rtol=1e-15)
            np.testing.assert_array_equal(cells.status, 1 + np.isnan(estimates))
            if self.has_trace:
                np.testing.assert_array_equal(cells.trace[..., :n], data + estimates[..., None])


@pytest.mark.parametrize("seed", range(int(os.environ.get("RBENCH_TESTS_HISTORIES", 2))))
def test_any_history_ends_as_a_fresh_run_would(project, monkeypatch, seed):
    rng, model = random.Random(seed), Model()
    for _ in range(10):
        model.change(rng)
        model.write(project)
        monkeypatch.setenv("GAIN", str(model.gain))
        options = {"cluster": "serial", "report": False, "quiet": True, "estimates": model.estimates}
        is_cut = killed(rng.randrange(45), rbench.run, project.file, **options)
        for store in Path("storage").glob("*/*/results.zarr"):
            plain = xr.open_zarr(store).load()
            assert (
                "power" not in plain
                or "@" in "".join(plain.data_vars)
                or (plain.power.notnull() | (plain.status != 1)).all()
            )
        if not is_cut or rng.random() < 0.7:
            model.check(results := rbench.run(project.file, **options))
            if rng.random() < 0.25:
                killed(rng.randrange(20), main, ["clean", results.attrs["out"], "--delete"])
                model.check(rbench.load(results.attrs["out"], latest=True))
    model.check(rbench.run(project.file, **options))


@pytest.mark.parametrize("count", range(1, 60, 8))
def test_a_kill_during_a_migration_and_its_new_chunks_loses_nothing(project, count):
    shutil.unpack_archive(Path(__file__).with_name("format1_project.zip"), project.folder)
    before = rbench.load("storage/toy")
    options = {"overrides": ["grid.n=range(1,30)"], "cluster": "serial", "report": False, "quiet": True}
    killed(count, rbench.run, project.file, **options)
    for results in (
        xr.open_zarr(Path(before.attrs["out"], "results.zarr")).load(),
        rbench.load("storage/toy"),
    ):
        xr.testing.assert_equal(results.sel(before.coords), before)
    after = rbench.run(project.file, **options)
    xr.testing.assert_equal(after.sel(before.coords), before)
    assert after.status.all() and not list(Path("storage").rglob("*.pickle"))
