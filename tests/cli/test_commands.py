import csv
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import rbench
from rbench.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_location_example_from_another_folder(project):
    status, output = project.command(EXAMPLES / "location.yaml")
    assert status == 0 and "n sets problem.n" in output and "Warning" not in output
    (out,) = project.folder.glob("storage/location/*")
    assert f"Report: {out}/report/index.html" in output
    board = {row["estimator"]: row["verdict"] for row in rows(out / "report" / "leaderboard.csv")}
    assert board == {"trimmed": "better", "mean": "baseline"}
    # The variance of Student's t with 3 degrees of freedom is 3.
    (row,) = [
        row
        for row in rows(out / "report" / "summary.csv")
        if (row["estimator"], row["n"]) == ("mean", "1000")
    ]
    assert abs(float(row["value"]) - (3 / 1000) ** 0.5) < 4 * float(row["se"]) and row["count"] == "2000"


def test_help_and_list_import_nothing_heavy():
    code = "import sys; from rbench.cli.main import main; main(['--help']); main(['list']); print(list(sys.modules))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert re.search(r"^dl1tucker +\w", output, re.MULTILINE) and "'numpy'" not in output


def test_plan_counts_what_is_left_and_stores_nothing(project, capsys):
    assert main(["plan", "toy.yaml", "out=out"]) == 0
    assert re.search(r"all +0 +120 ", capsys.readouterr().out) and not project.out.exists()
    project.run()
    assert main(["plan", "toy.yaml", "out=out", "realizations=100", "only=[mean]"]) == 0
    assert re.search(r"all +120 +140 ", capsys.readouterr().out) and project.done() == 120


def test_during_a_run_and_after_ctrl_c(project, wait_until, capsys):
    project.append("toy.py", "import time\ndef slow(data): return time.sleep(0.02) or 0.5")
    words = ["toy.yaml", "methods.median._target_=toy.slow", "realizations=50000", "out=out"]
    run = project.start(*words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    try:
        seen = wait_until(lambda: (done := project.done()) > 20 and done)
        assert main(["status", "out"]) == 0 and main(["report", "out"]) == 0
        assert re.search(r"median +\d+ +0 +0 +0 +0 +9\d,\d+", capsys.readouterr().out)
        assert main(words) == 2 and "another run is writing" in capsys.readouterr().err
    finally:
        run.send_signal(signal.SIGINT)
        output = run.communicate(timeout=120)[0]
    assert run.returncode == 130 and "Interrupted" in output and "Traceback" not in output
    counted = sum(int(row["count"]) for row in rows(project.out / "report" / "summary.csv"))
    assert counted == project.done() >= seen and not project.processes()


def test_a_colleague_needs_only_the_results_folder(project, tmp_path):
    project.run()
    project.run("methods.median._target_=numpy.max")
    (old,) = [label for label in rbench.load(project.out).estimator.values if "@" in label]
    copy = shutil.copytree(project.out, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pickle"))
    (project.folder / "toy.py").unlink()
    assert main(["report", str(copy)]) == 0
    assert {row["estimator"] for row in rows(copy / "report" / "leaderboard.csv")} == {"mean", "median"}
    assert main(["report", str(copy), f"baseline={old}", f"only=[median,{old}]"]) == 0
    board = {row["estimator"]: row["verdict"] for row in rows(copy / "report" / "leaderboard.csv")}
    assert board == {old: "baseline", "median": "worse"}


def test_a_job_goes_on_after_a_study_fails(project, capsys):
    (project.folder / "other").mkdir()
    project.write(
        "other/toy.py", "def problem(rng, n): return [7.0], 0\ndef error(e, t): return e\ndef bad(x): 1 / 0"
    )
    shutil.copy(project.file, project.folder / "other" / "second.yaml")
    project.write(
        "job.yaml",
        """
        overrides: [realizations=3]
        studies:
          - missing.yaml
          - other/second.yaml methods.median._target_=toy.bad
          - toy.yaml
        """,
    )
    assert main(["job", "job.yaml", "out=all"]) == 1
    assert "Not complete: missing, second." in capsys.readouterr().out
    assert (rbench.load("all/second").rmse.sel(estimator="mean") == 7).all()
    toy = rbench.load("all/toy")
    assert (toy.status == 1).all() and (toy.rmse != 7).all() and toy.sizes["realization"] == 3
    assert "toy/report/index.html" in (project.folder / "all" / "index.html").read_text()


def test_a_forgotten_return_and_a_wrong_range_are_told(project, capsys):
    project.append("toy.py", "def silent(estimate, truth): pass")
    assert main(["toy.yaml", "cluster=serial", "metrics.rmse._target_=toy.silent"]) == 1
    assert "rmse has no values: it returns None" in capsys.readouterr().out
    assert main(["toy.yaml", "cluster=serial", "metrics.rmse.range=[0,0.01]", "precision=0.01"]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "outside its declared range" in output
    assert "1% is not reached at 2 of 2 grid points, such as n=5, n=20" in output


def test_a_stalled_run_suggests_a_timeout(project, capsys, monkeypatch):
    monkeypatch.setattr("rbench.engine.dispatch._STALL_SECONDS", 0.3)
    project.write(
        "slow.py",
        "import time\ndef once(rng, n):\n    time.sleep(2 * (rng.random() < 0.5))\n    return [n], 0",
    )
    project.run("problem._target_=slow.once", "grid.n=[5]", realizations=4)
    assert "timeout=SECONDS" in capsys.readouterr().out
