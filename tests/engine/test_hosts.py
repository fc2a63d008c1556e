"""A real SLURM on three hosts, used by someone other than root."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from tests.cluster_study import Steered, require
from tests.hosts import running_hosts, why_no_hosts
from tests.slurm_cluster import running_slurm, why_unavailable

WORDS = ("toy.yaml", "cluster=site.yaml", "out=out")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env"]
# A virtual environment's interpreter is often a link that leads through its owner's home.
NOBODYS_PYTHON = [*NOBODY, f"PYTHONPATH={os.pathsep.join(sys.path)}", os.path.realpath(sys.executable)]
# Prints what a client without the key gets from each address.
STRANGER = """
import asyncio, sys
from distributed import Security, rpc

async def ask(address, **arguments):
    try:
        async with rpc(address, timeout=2, connection_args=arguments) as server:
            return await server.identity()
    except (OSError, asyncio.TimeoutError):
        return "refused"

async def main():
    own = Security.temporary().get_connection_args("client")
    own["ssl_context"].verify_mode = 0  # it trusts the server, so only the server can refuse
    asked = [ask(f"{kind}://{a}", **keys) for a in sys.argv[1:] for kind, keys in (("tcp", {}), ("tls", own))]
    print(*await asyncio.gather(*asked))

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def hosts():
    require(why_unavailable() or why_no_hosts())
    with running_hosts("login", "n1", "n2") as hosts, running_slurm(hosts=hosts):
        yield hosts


class Site(Steered):
    def __init__(self, project, hosts):
        super().__init__(project)
        self.hosts = hosts
        project.write("site.yaml", "{jobs: 2, cores: 2, memory: 2GB, ports: 50000-50020}")

    def start(self, *words):
        environment = os.environ | {"HOME": str(self.project.folder), "MPLCONFIGDIR": ".matplotlib"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": environment}
        command = [*self.hosts.enter("login"), *NOBODYS_PYTHON, "-u", "-m", "rbench", *words]
        self.project.started.append(subprocess.Popen(command, **pipes))
        return self.project.started[-1]

    def queue(self):
        return self.hosts.run("login", "squeue", "-h", "-o", "%i").split()

    def processes(self):
        found = psutil.process_iter(["cwd", "pid"])
        return [p for p in found if p.info["cwd"] == str(self.project.folder) and p.pid != os.getpid()]

    def listening(self, host):
        lines = self.hosts.run(
            host, "ss", "--listening", "--tcp", "--numeric", "--processes", "-H"
        ).splitlines()
        return [line.split()[3] for line in lines if "python" in line]


@pytest.fixture
def site(project, hosts, monkeypatch, wait_until):
    """No test may leave a job, a process or a key."""
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        os.chown(folder, 65534, 65534)
        monkeypatch.chdir(folder)
        if subprocess.run(
            [*NOBODYS_PYTHON, "-c", "import rbench, distributed"], capture_output=True
        ).returncode:
            require("the user `nobody` cannot read this Python or this rbench")
        own = type(project)(Path(folder))
        own.started = project.started
        yield (site := Site(own, hosts))
        wait_until(lambda: not site.queue() and not site.processes(), 60)
        assert not list(own.folder.rglob("*.pem"))


def test_a_run_survives_a_minute_without_one_host_and_no_port_answers_without_the_key(
    site, hosts, wait_until
):
    run = site.start(*WORDS, "realizations=3000")
    wait_until(lambda: site.seen()["nodes"] == {"n1", "n2"})

    ports = []
    for host, address in hosts.addresses.items():
        (port,) = site.listening(host)
        assert port in [f"{address}:{number}" for number in range(50000, 50021)]
        ports.append(port)
    assert hosts.run("n1", sys.executable, "-c", STRANGER, *ports).split() == ["refused"] * 6

    hosts.set_link("n2", "down")
    try:
        back, before = time.monotonic() + 60, site.project.done()
        wait_until(lambda: site.project.done() > before + 200)  # more than was on its way
        time.sleep(max(back - time.monotonic(), 0))
    finally:
        hosts.set_link("n2", "up")
    wait_until(lambda: len(site.seen()["jobs"]) > 2)  # the lost job is replaced
    site.clear("slow")
    output = run.communicate(timeout=200)[0]
    assert run.returncode == 0 and "Traceback" not in output, output
    assert site.seen()["users"] == {"65534"}
    site.assert_like_a_local_run()


def test_jobs_that_are_killed_for_their_memory_end_the_run_and_blame_no_method(site):
    site.set("greedy")
    run = site.start(*WORDS, "cluster.jobs=1", "cluster.cores=1", "cluster.memory=600MB")
    output = run.communicate(timeout=200)[0]
    assert run.returncode == 1 and "cluster.memory" in output and "memory limit" in output, output
    site.clear("greedy", "slow")
    assert site.start(*WORDS).wait(200) == 0
    site.assert_like_a_local_run()


def test_one_allocation_uses_all_its_nodes_and_replaces_a_worker_without_sbatch(site, hosts, wait_until):
    (tools := site.project.folder / "bin").mkdir()
    (tools / "sbatch").symlink_to("/bin/false")
    site.project.write("site.yaml", f"{{kind: allocation, nodes: 2, setup: ['PATH={tools}:$PATH']}}")
    site.set("hold")
    output = site.start("submit", *WORDS).communicate(timeout=200)[0]
    job = re.search(r"scancel (\d+)", output)[1]

    def steps():
        lines = hosts.run("login", "squeue", "--steps", "-h", "-o", "%i %j").splitlines()
        return {line.split()[0] for line in lines if line.endswith("rbench")}

    wait_until(lambda: site.seen()["nodes"] == {"n1", "n2"})
    hosts.run("login", "scancel", "--signal=KILL", lost := min(steps()))
    wait_until(lambda: len(steps() - {lost}) == 2)
    site.clear("hold", "slow")
    wait_until(lambda: not site.queue())
    assert hosts.run("login", "squeue", "-h", "-t", "all", "-j", job, "-o", "%T").strip() == "COMPLETED"
    assert site.seen()["jobs"] == {job}
    site.assert_like_a_local_run()
