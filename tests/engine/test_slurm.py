"""Runs on a real SLURM with two nodes of two CPUs. What that cannot show comes from wrappers around its commands."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rbench.cli.main import main
from tests.cluster_study import Steered, require
from tests.slurm_cluster import running_slurm, slurm, why_unavailable

WORDS = ("toy.yaml", "cluster=site.yaml", "out=out")
PROFILES = sorted((Path(__file__).parents[2] / "slurm").glob("*.yaml"))


@pytest.fixture(scope="module")
def daemons():
    require(why_unavailable())
    with running_slurm():
        yield


@pytest.fixture
def site(project, daemons):
    """No test may leave a job or a key."""
    project.write("site.yaml", "{jobs: 2, cores: 2, memory: 2GB, walltime: '12:00:00', folder: jobs 100%}")
    with pytest.MonkeyPatch.context() as patch:
        site = Steered(project)
        site.setenv = patch.setenv
        yield site
    assert not slurm("squeue", "--all", "-h") and not list(project.folder.rglob("*.pem"))


def wrap(site, command, script):
    """Put a shell script in the place of one of SLURM's commands, which it knows as $real."""
    (folder := site.project.folder / "bin").mkdir(exist_ok=True)
    (folder / command).write_text(f"#!/bin/bash\nreal={shutil.which(command)}\n{script}\n")
    (folder / command).chmod(0o755)
    site.setenv("PATH", str(folder), prepend=os.pathsep)


def show(job):
    return dict(re.findall(r"(\S+?)=(\S*)", slurm("scontrol", "show", "job", job)))


def finish(site, run, *flags):
    site.clear("slow", *flags)
    output = run.communicate(timeout=200)[0]
    assert run.returncode == 0 and "Traceback" not in output, output
    site.assert_like_a_local_run()
    return output


def test_a_sweep_finishes_whole_while_its_jobs_are_cancelled_again_and_again(site, wait_until):
    site.set("hold")
    run, cancelled = site.project.start(*WORDS), set()
    for _ in range(4):
        jobs = wait_until(lambda gone=cancelled: site.held() - gone)
        assert {key.stat().st_mode & 0o777 for key in site.project.folder.rglob("*.pem")} == {0o600}
        slurm("scancel", *jobs)
        cancelled |= jobs
    assert "waiting: " in finish(site, run, "hold")


def test_banners_several_clusters_and_a_users_variables_do_not_confuse_it(site, wait_until):
    banner = 'echo "Welcome; your quota is 80|90|100"; echo 2027'
    # Without a database SLURM has no other clusters. These jobs can be seen only by naming theirs.
    elsewhere = (
        '[[ " $* " == *" --clusters=far "* ]] || exit 0; echo "CLUSTER: far"; "$real" ${@/--clusters=far/}'
    )
    wrap(
        site,
        "sbatch",
        f'{banner}; echo "$(grep -v "^#SBATCH -M" | "$real" "$@");far"; echo "Have a nice day"',
    )
    wrap(site, "squeue", f"{banner}; {elsewhere}")
    wrap(site, "scancel", elsewhere)
    wrap(site, "sinfo", elsewhere)
    profile = {
        "SBATCH_TIMELIMIT": "5",
        "SBATCH_ARRAY_INX": "1-3",
        "SBATCH_WAIT": "1",
        "SBATCH_ACCOUNT": "mine",
    }
    profile |= {"SBATCH_PARTITION": "debug", "SQUEUE_PARTITION": "debug", "SCANCEL_STATE": "PENDING"}
    for name, value in (profile | {"DASK_JOBQUEUE__SLURM__QUEUE": "nowhere"}).items():
        site.setenv(name, value)
    site.set("hold")
    run = site.project.start(
        *WORDS, "cluster.jobs=1", "cluster.partition=other", "cluster.directives=[-M far, --mem-per-cpu=900]"
    )
    (job,) = wait_until(site.held)
    wanted = {"TimeLimit": "12:00:00", "Partition": "other", "Account": "mine", "MinMemoryCPU": "900M"}
    assert show(job).items() >= wanted.items()
    finish(site, run, "hold")
    assert (
        len(re.findall("JobName=rbench.*\n.*\n.*Account=mine", slurm("scontrol", "--all", "show", "job")))
        == 1
    )


def test_jobs_end_by_themselves_when_the_driver_is_killed(site, wait_until):
    site.set("hold")
    run = site.project.start(*WORDS, "cluster.jobs=1", "cluster.cores=1", "cluster.interface=lo")
    wait_until(lambda: site.seen()["jobs"])
    run.kill()
    wait_until(lambda: not slurm("squeue", "-h"))
    shutil.rmtree("jobs 100%")  # nobody is left to remove the key, which now opens nothing


def test_a_job_in_an_unusual_state_is_neither_given_up_nor_doubled(site):
    states = (
        "PENDING|debug|InvalidAccount PENDING|a,b|PartitionTimeLimit REQUEUE_HOLD|debug| SIGNALING|debug|"
    )
    wrap(
        site,
        "squeue",
        f"""IFS=' ' read -a states <<< '{states} STAGE_OUT|debug|'; echo >> looks; look=$(wc -l < looks)
        [[ $look == 6 ]] && exit 1
        [[ $look == 7 ]] && rmdir slow hold
        "$real" "$@" | sed -E "s/[A-Z]+\\|debug\\|.*/${{states[look - 1]:-&}}/" """,
    )
    wrap(site, "sbatch", 'echo >> submissions; "$real" "$@"')
    site.set("hold")
    assert main([*WORDS, "cluster.jobs=1"]) == 0
    assert (site.project.folder / "submissions").read_text() == "\n"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("cluster.partition=nowhere", "invalid partition specified: nowhere"),
        ("cluster.walltime=9-00:00:00", "PartitionTimeLimit"),
        ("cluster.python=/no/python", "/no/python: No such file or directory"),
        ("cluster.setup=['rm jobs*/*/key.pem']", "cannot see cluster.folder"),
    ],
)
def test_jobs_that_cannot_start_end_the_run_with_the_cause(site, capsys, override, message):
    assert main([*WORDS, "cluster.jobs=1", override]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("reason", ["QOSMinCpuNotSatisfied", "PartitionConfig"])
def test_a_reason_that_never_passes_ends_the_run(site, capsys, reason):
    wrap(site, "squeue", f'"$real" "$@" | sed s/JobHeldUser/{reason}/')
    assert main([*WORDS, "cluster.directives=[--hold]"]) == 1
    assert reason in capsys.readouterr().err


def test_a_small_study_asks_for_one_job_shows_the_queue_and_cancels_it_on_ctrl_c(site):
    site.clear("slow")
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    words = *WORDS, "realizations=5", "cluster.jobs=50", "cluster.directives=[--hold]"
    run = site.project.start(*words, **interruptible)
    assert "1 in the SLURM queue" in next(line for line in run.stdout if "(JobHeldUser)" in line)
    assert len(slurm("squeue", "-h").splitlines()) == 1
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=100)
    assert run.returncode == 130


def test_submit_runs_the_code_as_it_was_and_carries_on_when_requeued(site, wait_until, capsys):
    site.set("hold")
    workers = "cluster.directives=[--mem-per-cpu=900, --exclusive, --comment=paper]"
    assert main(["submit", *WORDS, "cluster.jobs=1", workers]) == 0
    job = re.search(r"scancel (\d+)", capsys.readouterr().out)[1]
    site.project.replace("toy.py", "abs(estimate - truth)", "-1")
    (worker,) = wait_until(lambda: site.held() - {job})
    assert show(job).items() >= {"NumCPUs": "1", "MinMemoryNode": "4G", "Comment": "paper"}.items()
    assert show(worker)["OverSubscribe"] == "NO"
    slurm("scancel", "--batch", "--signal=USR1", job)  # as SLURM does shortly before the walltime
    wait_until(lambda: show(job)["Restarts"] == "1" and show(worker)["JobState"] == "CANCELLED")
    assert 0 < site.project.done() < 1600
    site.clear("hold", "slow")
    wait_until(lambda: not slurm("squeue", "-h"), 300)
    assert show(job)["JobState"] == "COMPLETED"
    site.project.replace("toy.py", "return -1", "return abs(estimate - truth)")
    site.assert_like_a_local_run()


def test_an_allocation_of_salloc_with_unequal_nodes_is_used_whole(site, wait_until):
    site.set("hold")
    salloc = ["salloc", "--nodes=2", "--ntasks=3", "--mem-per-cpu=1000"]
    command = [*salloc, sys.executable, "-m", "rbench", "toy.yaml", "cluster=allocation", "out=out"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    site.project.started.append(run := subprocess.Popen([*command, "cluster.folder=jobs"], **pipes))
    wait_until(lambda: site.seen()["nodes"] == {"n1", "n2"})
    commands = [" ".join(child.cmdline()) for child in psutil.Process(run.pid).children(recursive=True)]
    assert set(re.findall(r"--cores (\d+)", " ".join(commands))) == {"1", "2"}
    finish(site, run, "hold")
    wait_until(lambda: not slurm("squeue", "-h"))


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


@pytest.mark.parametrize(
    ("own", "wanted"),
    [
        ("null", ["--mem=4096M", "--qos=long", "--clusters=far", "--comment='a b'"]),
        ("[-p serial, --mem-per-cpu=1G]", ["-p serial", "--mem-per-cpu=1G"]),
    ],
)
def test_the_driver_holds_nothing_that_is_meant_for_the_workers(project, capsys, own, wanted):
    workers = """[--gres gpu:1 -qlong, --exclusive, -M far, --mem-per-gpu=9G, "--comment='a b'"]"""
    project.write("site.yaml", f"directives: {workers}\ndriver_directives: {own}\ndry_run: true")
    assert main(["submit", *WORDS]) == 0
    driver = capsys.readouterr().out.split("#!")[1]
    assert re.findall("#SBATCH (.*)", driver.partition("#SBATCH --signal")[2]) == wanted


@pytest.mark.parametrize("profile", PROFILES, ids=lambda path: path.stem)
def test_slurm_reads_the_scripts_of_each_profile(site, capsys, profile):
    assert main(["submit", "toy.yaml", f"cluster={profile}", "cluster.dry_run=true"]) == 0
    for script in capsys.readouterr().out.split("#!")[1:]:
        fitted = ["--partition=debug", "--nodes=1", "--cpus-per-task=1", "--mem=1G"]
        subprocess.run(["sbatch", "--test-only", *fitted], input=f"#!{script}", text=True, check=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cluster=allocation", "inside a job of sbatch or salloc"),
        ("cluster=slurm cluster.ports=80", "such as 50000-50100"),
        ("cluster=slurm cluster.ports=6000-5000", "such as 50000-50100"),
        ("cluster=slurm cluster.interface=ib0 cluster.host=login", "Set only one"),
        ("cluster=slurm cluster.cores=null", "cluster.cores must be a whole number"),
        ("cluster=slurm cluster.driver_directives=[long]", "such as --qos=long"),
    ],
)
def test_bad_settings_are_refused_at_once(project, capsys, monkeypatch, words, message):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    assert main(["toy.yaml", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (project.folder / "storage").exists()
