"""What a user does, on Windows. wine.sh runs these on Linux."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
import xarray as xr

import rbench
from rbench import system
from rbench.cli.main import main

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows; see tests/wine.sh")
UTF8 = {"encoding": "utf-8"}
# Runs a command in this console, and presses Ctrl-C there when it reads a line.
KEYBOARD = """
import ctypes, os, signal, subprocess, sys
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
signal.signal(signal.SIGINT, lambda *_: None)
run = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stdout, stderr=sys.stdout)
input()
os.kill(0, signal.CTRL_C_EVENT)
sys.exit(run.wait())
"""


@pytest.fixture
def command(capsys):
    """Run a command in this process, as imports are slow under Wine."""
    return lambda *words: (main([*map(str, words)]), "".join(capsys.readouterr()))


@pytest.fixture
def slow(project):
    project.append(
        "toy.py",
        """
        import os, time
        def mean(data):
            time.sleep(0.05 * os.path.isdir("slow"))
            return data.mean()
        """,
    )
    project.replace("toy.yaml", "numpy.mean", "toy.mean")
    (project.folder / "slow").mkdir()
    return project


def assert_it_resumes(project, command):
    stored = project.done()
    assert 0 < stored < 8000
    (project.folder / "slow").rmdir()
    status, output = command("toy.yaml", "out=out", "realizations=2000")
    assert status == 0 and f"{stored:,} stored" in output, output
    whole = project.run(out=project.folder / "whole", realizations=2000)
    xr.testing.assert_equal(rbench.load(project.out).rmse, whole.rmse)


def test_the_main_job_runs_grows_and_reports(project, command):
    for count in (4, 6):
        status, output = command("+exp=dl1tucker", f"realizations={count}")
        assert status == 0, output
    (out,) = project.folder.glob("storage/dl1tucker/*")
    assert rbench.load(out).sizes["realization"] == 6 and (out / "report" / "mansse.png").stat().st_size


def test_a_users_study_with_any_names_goes_through_every_command(project, command):
    project.replace("toy.yaml", "  mean:", "  'λ: <mean>?':")
    project.append("toy.yaml", "description: Größe ≤ 20\n")
    project.file.write_bytes(project.file.read_text(**UTF8).replace("\n", "\r\n").encode("utf-8-sig"))
    out = str(project.folder / "résultats λ")
    for words in (
        ["plan", project.file, f"out={out}"],
        [project.file, f"out={out}"],
        [project.file, f"out={out}", "grid.n=[5,20,40]", "realizations=50"],
        ["status", out],
        ["report", out],
        ["replay", out, "estimator=λ: <mean>?", "n=5", "realization=3"],
    ):
        status, output = command(*words)
        assert status == 0 and "λ: <mean>?" in output, output
    assert "Größe ≤ 20" in Path(out, "report", "index.html").read_text(**UTF8)
    assert command("clean", out)[0] == 0
    for file in Path(out).glob("*.*"):
        if file.suffix in (".json", ".yaml"):
            folder = str(project.folder)
            assert not any(form in file.read_text(**UTF8) for form in (folder, json.dumps(folder)[1:-1])), (
                file
            )


@pytest.mark.parametrize("name", ["a:b", "a?", "con", "dot.", "N", "Status"])
def test_a_metric_whose_name_no_folder_can_have_is_refused(project, command, name):
    project.replace("toy.yaml", "  rmse:", f"  '{name}':")
    status, output = command("toy.yaml", "out=out")
    assert status == 2 and repr(name) in output, output


@pytest.mark.parametrize(
    ("statement", "words"),
    [("time.sleep(1000)", "timeout"), ("faulthandler._sigsegv()", "process"), ("os._exit(3)", "status 3")],
)
def test_a_hang_or_a_crash_costs_one_cell(project, command, statement, words):
    project.append(
        "toy.py",
        f"""
        import faulthandler, os, time
        def mean(data):
            if len(data) == 5 and data[0] == FIRST:
                {statement}
            return data.mean()
        def first(data):
            return data[0]
        def same(estimate, truth):
            return estimate
        """,
    )
    firsts = project.run("methods.mean._target_=toy.first", "metrics.rmse._target_=toy.same", out="firsts")
    project.append("toy.py", f"FIRST = {firsts.rmse.sel(estimator='mean', n=5, realization=7).item()!r}")
    status, output = command("toy.yaml", "out=out", "methods.mean._target_=toy.mean", "timeout=10")
    assert status == 1 and words in output, output
    assert int((rbench.load(project.out).status != 1).sum()) == 1


def test_ctrl_c_stores_what_is_done(slow, command, wait_until):
    words = [sys.executable, "-c", KEYBOARD, sys.executable, "-m", "rbench", "toy.yaml", "out=out"]
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "creationflags": subprocess.CREATE_NO_WINDOW,
    }
    slow.started.append(run := subprocess.Popen([*words, "realizations=2000"], **pipes, **UTF8))
    wait_until(lambda: slow.done() > 20 or run.poll(), 900)
    output = run.communicate("\n", timeout=900)[0]
    assert run.returncode == 130 and "Interrupted" in output and "Traceback" not in output, output
    assert_it_resumes(slow, command)


def test_a_killed_run_leaves_no_process_and_resumes(slow, command, wait_until):
    run = slow.start("toy.yaml", "out=out", "realizations=2000", **UTF8)
    wait_until(lambda: slow.done() > 20, 900)  # reading meanwhile must not disturb the writer
    assert run.poll() is None, run.stdout.read()
    children = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    assert len(children) > 1 and not psutil.wait_procs(children, 60)[1]
    assert_it_resumes(slow, command)


def test_output_to_a_pipe_is_utf_8_and_its_reader_may_leave(project):
    output = project.start("λ≤", stdin=subprocess.PIPE, **UTF8).communicate()[0]
    assert "λ≤" in output
    run = project.start("list", stderr=subprocess.PIPE)
    run.stdout.close()
    assert run.stderr.read() == ""


def test_a_long_run_goes_through_dask(project, monkeypatch):
    monkeypatch.setattr("rbench.engine.clusters.dask_clusters._SECONDS_WORTH_DASK", 0)
    on_dask = project.run(cluster={"workers": 2}, out="dask")
    assert "distributed" in sys.modules
    xr.testing.assert_equal(on_dask.rmse, project.run().rmse)


def test_a_rename_waits_for_a_reader(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("old")
    new.write_text("new")
    with old.open() as reader:
        with pytest.raises(PermissionError):
            new.replace(old)
        threading.Timer(0.3, reader.close).start()
        system.replace(new, old)
    assert old.read_text() == "new"
