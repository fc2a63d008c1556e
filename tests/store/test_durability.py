"""Kills, a full disk and damage leave a store that opens, holds no wrong value, and resumes."""

import json
import multiprocessing
import random
import resource
import shutil
import time
import warnings

import numpy as np
import pytest
import xarray as xr

import rbench


def assert_right_so_far(out, truth):
    with warnings.catch_warnings(action="error"):
        stored = xr.open_zarr(out / "results.zarr").load()
    for name in {"rmse", "signed"} & set(stored.data_vars):
        expected = truth[name].sel({dim: stored[dim] for dim in stored[name].dims})
        assert ((stored[name] == expected) | stored[name].isnull()).all()
    assert (stored.rmse.notnull() | (stored.status != 1)).all()


def stamps(out):
    """Adding, replacing or removing a file changes its folder's time."""
    return [
        folder.exists() and folder.stat().st_mtime_ns
        for folder in (
            out / "results.zarr.new",
            out / "results.zarr",
            out / "outcomes.zarr",
            out / "resolved.yaml",
        )
    ]


def test_fifty_random_kills_while_the_study_grows(project, wait_until):
    project.append(
        "toy.py", "def signed(estimate, truth): return estimate\ndef at(x, q): return np.quantile(x, q)"
    )

    def words(step):
        methods = [f"+methods.max{i}._target_=numpy.max" for i in range(step // 20)]
        signed = ["+metrics.signed._target_=toy.signed"] * (step % 4 > 1)  # it comes and goes
        grid = [f"grid.n=range(1,{2 + step // 12})", f"grid.q={[0.5, 0.1, 0.9][: 1 + step // 25]}"]
        return ["methods.median._target_=toy.at", *methods, *signed, *grid, f"realizations={10 + step}"]

    truth = project.run(*words(63), out=project.folder / "truth")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["rbench.api.running", "rbench.study.loading", "rbench.report.declarations"]
    )
    rng = random.Random(0)
    killed, span, step = 0, 0.3, 0
    while killed < 50:
        options = {"overrides": words(min(step, 63) - step % 2 * 2 * (step > 63)), "out": project.out}
        options |= {"cluster": "serial", "report": False, "quiet": True}
        driver = context.Process(target=rbench.run, args=[project.file], kwargs=options)
        before = stamps(project.out)
        driver.start()
        # Most of a short run is start-up, so the clock starts at its first write.
        while driver.is_alive() and stamps(project.out) == before:
            time.sleep(0.002)
        driver.join(rng.uniform(0, span))
        driver.kill()
        driver.join()
        assert driver.exitcode in (0, -9)
        killed += driver.exitcode == -9
        span *= 1.05 if driver.exitcode else 0.7
        step += 1
        if (project.out / "results.zarr").exists():
            assert_right_so_far(project.out, truth)
    wait_until(lambda: not project.processes())
    xr.testing.assert_equal(project.run(*words(63)).drop_vars("seconds"), truth.drop_vars("seconds"))
    assert not list(project.out.rglob("*.partial"))


def test_a_killed_driver_takes_its_hung_workers_with_it(project, wait_until):
    project.append(
        "toy.py",
        """
        import os, time
        def hang(data):
            if os.path.exists("now"):
                open(f"hung{os.getpid()}", "w").close()
                sum(range(10**15))
            return time.sleep(0.02) or 0
        """,
    )
    driver = project.start(
        "toy.yaml", "methods.median._target_=toy.hang", "realizations=999", "out=out", "cluster.workers=2"
    )
    wait_until(lambda: len(project.processes("runner_main")) == 2)
    project.write("now", "")
    wait_until(lambda: len(list(project.folder.glob("hung*"))) == 2)
    driver.kill()
    driver.communicate()
    wait_until(lambda: not project.processes(), 20)


def test_a_full_disk_ends_the_run_and_it_resumes(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    first = project.run()
    status, output = project.command(
        "toy.yaml", "realizations=8000", "out=out", "cluster=serial", preexec_fn=limit_file_size
    )
    assert status == 1 and "cannot write to" in output and "Traceback" not in output
    truth = project.run("realizations=8000", out=project.folder / "truth")
    assert_right_so_far(project.out, truth)
    assert project.done() >= first.status.size
    xr.testing.assert_equal(project.run("realizations=8000").rmse, truth.rmse)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("results.zarr/rmse/c.1.0.0", "flip"),
        ("results.zarr/rmse/c.1.0.0", "empty"),
        ("results.zarr/rmse/c.1.0.0", "delete"),
        ("results.zarr/seconds/c.1.0.0", "flip"),
        ("results.zarr/status/c.1.0.0", "empty"),
        ("results.zarr/n/c.0", "empty"),
        ("outcomes.zarr/c.1.0.0.0", "flip"),
    ],
)
def test_a_damaged_chunk_is_found_and_recomputed(project, file, damage):
    before = project.run()
    path = project.out / file
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.unlink()
    if damage != "delete":
        path.write_bytes(content if damage == "flip" else b"")
    if file.startswith("results") and file != "results.zarr/n/c.0":
        with pytest.raises(rbench.RunError, match="damaged"):
            rbench.load(project.out)
    after = project.run()
    xr.testing.assert_equal(after.drop_vars("seconds"), before.drop_vars("seconds"))
    np.testing.assert_array_equal(after.seconds[0], before.seconds[0])
    assert after.seconds.notnull().all()


@pytest.mark.parametrize("part", ["results.zarr", "outcomes.zarr"])
def test_a_deleted_part_is_computed_again(project, part):
    before = project.run()
    shutil.rmtree(project.out / part)
    xr.testing.assert_equal(project.run().drop_vars("seconds"), before.drop_vars("seconds"))


def test_a_store_of_a_later_format_is_refused(project):
    project.run()
    root = project.out / "results.zarr" / "zarr.json"
    metadata = json.loads(root.read_text())
    metadata["attributes"]["rbench_format"] += 1
    root.write_text(json.dumps(metadata))
    with pytest.raises(rbench.InputError, match="Upgrade rbench"):
        rbench.load(project.out)
