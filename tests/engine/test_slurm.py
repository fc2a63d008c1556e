"""Runs on a real SLURM with two nodes of two CPUs."""

import http.client
import os
import re
import signal
import subprocess

import psutil
import pytest
import xarray as xr
from distributed import Client, Security

import rbench
from rbench.cli.main import main
from tests.slurm_cluster import running_slurm, slurm, why_unavailable

WORDS = ("toy.yaml", "cluster=site.yaml", "out=out")


@pytest.fixture(scope="module")
def daemons():
    if reason := why_unavailable():
        assert not os.environ.get("RBENCH_TESTS_NEED_SLURM"), reason
        pytest.skip(reason)
    with running_slurm():
        yield


@pytest.fixture
def site(project, daemons):
    """The toy study, slowed down on the nodes, with a metric that tells the node. No test may leave a job or key."""
    project.append(
        "toy.py",
        """
        import os, time
        def node(estimate, truth):
            time.sleep(float(os.environ.get("PAUSE", 0)))
            return int(os.environ.get("SLURMD_NODENAME", "n0")[1:])
        """,
    )
    project.replace("toy.yaml", "realizations: 30", "  node: {_target_: toy.node}\nrealizations: 100")
    project.write(
        "site.yaml",
        """
        jobs: 2
        cores: 2
        memory: 1GB
        walltime: 12:00:00
        host: 127.0.0.1
        folder: jobs here
        setup:
          - export PAUSE=${PAUSE:-0.1}
        """,
    )
    yield project
    assert not slurm("squeue", "-h") and not list(project.folder.rglob("*.pem"))


def running():
    return slurm("squeue", "-h", "-t", "running", "-o", "%i").split()


def assert_like_a_local_run(site, monkeypatch):
    monkeypatch.delenv("PAUSE", raising=False)
    results = rbench.load(site.out)
    local = site.run(out=site.folder / "local", realizations=results.sizes["realization"])
    xr.testing.assert_equal(results[["rmse", "status"]], local[["rmse", "status"]])
    return results


def test_two_nodes_give_the_same_bits_and_refuse_a_client_without_the_key(site, monkeypatch, wait_until):
    monkeypatch.setenv("PAUSE", "0.1")
    run = site.start(*WORDS, "realizations=150")
    wait_until(lambda: site.done() > 20)
    script = slurm("scontrol", "write", "batch_script", running()[0], "-")
    assert "#SBATCH -t 12:00:00" in script
    address = re.search(r"tls://\S+", script)[0]
    for arguments in (
        {"address": address, "security": Security.temporary()},
        {"address": f"tcp{address[3:]}"},
    ):
        with pytest.raises(OSError):
            Client(**arguments, timeout=1)
    assert {key.stat().st_mode & 0o777 for key in site.folder.rglob("*.pem")} == {0o600}
    workers = [p for p in psutil.process_iter(["cmdline"]) if address in (p.info["cmdline"] or ())]
    ports = [
        c.laddr
        for p in [psutil.Process(run.pid), *workers]
        for c in p.net_connections()
        if c.status == "LISTEN"
    ]
    assert len(ports) >= 4 and {port.ip for port in ports} == {"127.0.0.1"}
    for port in ports:
        connection = http.client.HTTPConnection(*port, timeout=5)
        try:
            connection.request("GET", "/health")
            assert connection.getresponse().status == 404
        except OSError, http.client.HTTPException:
            pass  # a TLS port
        connection.close()
    output = run.communicate(timeout=200)[0]
    assert run.returncode == 0 and "waiting: " in output and "Traceback" not in output
    assert set(assert_like_a_local_run(site, monkeypatch).node.values.flat) == {0, 1, 2}


def test_a_sweep_finishes_whole_while_its_jobs_are_cancelled_again_and_again(site, monkeypatch, wait_until):
    monkeypatch.setenv("PAUSE", "0.1")
    run = site.start(*WORDS, "realizations=200")
    for _ in range(4):
        wait_until(site.processes)
        stored = site.done()
        wait_until(lambda stored=stored: site.done() > max(stored, 4))
        slurm("scancel", *wait_until(running))
        wait_until(lambda: len(site.processes()) <= 1)
    output = run.communicate(timeout=200)[0]
    assert run.returncode == 0, output
    assert_like_a_local_run(site, monkeypatch)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("cluster.partition=nowhere", "invalid partition specified: nowhere"),
        ("cluster.walltime=9-00:00:00", "PartitionTimeLimit"),
        ("cluster.python=/no/python", "/no/python: No such file or directory"),
    ],
)
def test_jobs_that_cannot_start_end_the_run_with_the_cause(site, capsys, override, message):
    assert main([*WORDS, override]) == 1
    assert message in capsys.readouterr().err


def test_a_small_study_asks_for_one_job_shows_the_queue_and_cancels_it_on_ctrl_c(site):
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    run = site.start(*WORDS, "cluster.jobs=50", "cluster.directives=[--hold]", **interruptible)
    next(line for line in run.stdout if "1 in the SLURM queue (JobHeldUser)" in line)
    assert len(slurm("squeue", "-h").splitlines()) == 1
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=100)
    assert run.returncode == 130


def test_submit_runs_the_code_as_it_was_and_carries_on_when_requeued(site, monkeypatch, wait_until, capsys):
    assert main(["submit", *WORDS, "cluster.jobs=1", "realizations=50"]) == 0
    job = re.search(r"scancel (\d+)", capsys.readouterr().out)[1]
    site.replace("toy.py", "abs(estimate - truth)", "-1")
    wait_until(lambda: site.done() > 10)
    slurm("scancel", "--batch", "--signal=USR1", job)  # as SLURM does shortly before the walltime
    wait_until(lambda: slurm("squeue", "-h", "-o", "%i %T").split() == [job, "PENDING"])
    assert 10 < site.done() < 200
    wait_until(lambda: not slurm("squeue", "-h"), 300)
    assert slurm("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").strip() == "COMPLETED"
    site.replace("toy.py", "return -1", "return abs(estimate - truth)")
    assert_like_a_local_run(site, monkeypatch)


def test_a_dry_run_prints_a_valid_script_and_writes_nothing(project, capsys):
    odd = "/opt/my python; echo $(oops)"
    words = ["cluster=slurm", "cluster.dry_run=true", "cluster.account=007", f"cluster.python={odd}"]
    for command in ([], ["submit"]):
        assert (
            main([*command, "toy.yaml", *words, "cluster.setup=[module load x]", "cluster.memory=1.5GB"]) == 0
        )
        script = capsys.readouterr().out
        assert all(text in script for text in ("-A 007", "--mem=1536M", "\nmodule load x\n", f"'{odd}' -P"))
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert not (project.folder / "storage").exists()
