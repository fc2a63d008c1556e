import shutil
import subprocess
import sys
from concurrent.futures import as_completed
from contextlib import closing

import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster, Security

import rbench
from rbench.engine.clusters import make_cluster
from rbench.engine.clusters.dask_link import DaskLink
from rbench.engine.preparation import prepare
from rbench.study.loading import load_study


@pytest.fixture
def slow(project):
    """The toy study with a metric that tells which process computed a cell."""
    project.append(
        "toy.py", "import os, time\ndef pid(estimate, truth): return time.sleep(0.005) or os.getpid()"
    )
    project.replace("toy.yaml", "realizations: 30", "  pid: {_target_: toy.pid}\nrealizations: 100")
    return project


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A scheduler with a worker in another process and another folder."""
    with (
        LocalCluster(0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--no-nanny",
        ]
        options = ["--nthreads=2", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        with subprocess.Popen(
            command + options, cwd=tmp_path_factory.mktemp("worker"), stderr=subprocess.DEVNULL
        ) as worker:
            client.wait_for_workers(1, 120)
            yield client
            worker.kill()


@pytest.mark.parametrize("worth_dask", [0, 1e9], ids=["dask", "threads"])
def test_two_workers_give_the_same_bits_as_a_serial_run(slow, monkeypatch, worth_dask):
    monkeypatch.setattr("rbench.engine.clusters.dask_clusters._SECONDS_WORTH_DASK", worth_dask)
    serial = slow.run()
    parallel = slow.run(cluster={"kind": "local", "workers": 2}, out=slow.folder / "parallel")
    xr.testing.assert_equal(parallel.rmse, serial.rmse)
    assert len(set(parallel.pid.values.flat)) == 2 and not slow.processes()


def test_code_reaches_remote_workers_that_cannot_see_it(slow, client, tmp_path, monkeypatch):
    serial = slow.run()
    monkeypatch.chdir(tmp_path)
    with load_study([str(slow.file)]) as (study, _):
        # The trial has bundled the code by the time it calls a metric, so this one can remove it.
        folder = str(slow.folder)
        study.metrics["remove"] = lambda estimate, truth: shutil.rmtree(folder, ignore_errors=True) or 0
        remote = rbench.run(study, client=client, out=tmp_path / "remote", report=False)
    xr.testing.assert_equal(remote.rmse, serial.rmse)
    assert len(set(remote.pid.values.flat)) > 1 and not slow.folder.exists()
    assert client.submit(sum, [1, 2]).result() == 3


def test_results_stay_on_the_workers_until_the_driver_has_room(client, wait_until):
    with closing(DaskLink(client, "pool", None)) as link:
        client.unregister_worker_plugin("pool")  # without its pool, a worker hands each batch back
        futures = [link.submit(number) for number in range(40)]
        wait_until(lambda: link.batches == 16 and sum(map(len, client.has_what().values())) == 24)
        assert sum(future.done() for future in futures) == 16
        assert sorted(future.result()[1] for future in as_completed(futures, 60)) == [[n] for n in range(40)]


def test_a_short_local_run_does_not_import_dasks_scheduler(project):
    script = (
        "import rbench, sys; rbench.run('toy.yaml', report=False); assert 'distributed' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_methods_own_subprocess_ends_with_a_killed_driver(project, wait_until):
    project.append(
        "toy.py",
        """
        import os, subprocess, sys
        def solver(data):
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(1000)"], start_new_session=True)
            os.mkdir(f"{child.pid}.pid")
            return child.wait()
        """,
    )
    run = project.start("toy.yaml", "methods.mean._target_=toy.solver")
    child = psutil.Process(int(wait_until(lambda: next(project.folder.glob("*.pid"), None)).stem))
    run.kill()
    wait_until(lambda: not child.is_running())


def test_a_remote_worker_of_another_version_is_refused(slow, client):
    def claim(version):
        import rbench

        rbench.__version__ = version

    remote = {"kind": "remote", "address": client.scheduler.address}
    client.run(claim, "0.0.1")
    with pytest.raises(rbench.RunError, match=r"has rbench 0\.0\.1"):
        slow.run(cluster=remote)
    client.run(claim, rbench.__version__)
    assert (slow.run(cluster=remote).status == 1).all()


def test_a_local_cluster_listens_on_loopback_and_needs_its_key(project):
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = listening()
    with (
        load_study([str(project.file), "cluster.workers=1"]) as (study, options),
        prepare(study, options) as prepared,
        make_cluster(options.cluster) as cluster,
        cluster.serving(prepared.token, prepared.bundle),
    ):
        servers = (cluster.client.cluster.scheduler, *cluster.client.cluster.workers.values())
        assert listening() - before == {("127.0.0.1", server.port) for server in servers}  # and no HTTP
        address = cluster.client.scheduler.address
        with pytest.raises(OSError):
            Client(address, security=Security.temporary(), timeout=1)
        with pytest.raises(OSError):
            Client(address.replace("tls", "tcp"), timeout=1)
    assert listening() == before
