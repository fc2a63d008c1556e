"""A real, throw-away SLURM of several nodes on this machine's loopback or on the hosts of hosts.py.

It needs root and Debian's slurmctld, slurmd, slurm-client and munge.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch")
PATH = os.environ["PATH"] + ":/usr/sbin"


def why_unavailable():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"SLURM is not installed (no {missing[0]})"
    if os.geteuid() != 0:
        return "starting SLURM needs root"
    try:
        # SLURM's daemons listen on the address of the host's name.
        loopback = socket.gethostbyname(socket.gethostname()).startswith("127.")
    except OSError:
        loopback = False
    return None if loopback else "the host's name does not resolve to loopback"


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout


@contextmanager
def running_slurm(nodes=2, cpus=2, hosts=None):
    """Start the daemons, and point this process's SLURM commands at them.

    `hosts` are named login, n1, n2 and so on. SLURM's commands then work on those only.
    """
    enter = hosts.enter if hosts else lambda host: []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)  # munged insists
        names = [f"n{number}" for number in range(1, nodes + 1)]
        (folder / "slurm.conf").write_text(_configuration(folder, names, cpus, hosts))
        previous = os.environ.get("SLURM_CONF")
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
        stack.callback(
            lambda: os.environ.update(SLURM_CONF=previous) if previous else os.environ.pop("SLURM_CONF")
        )

        def start(host, program, *arguments):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
            process = stack.enter_context(
                subprocess.Popen([*enter(host), shutil.which(program, path=PATH), *arguments], **quiet)
            )
            stack.callback(process.terminate)

        slurm(shutil.which("mungekey", path=PATH), "--create", f"--keyfile={folder}/key")
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "log", "seed")]
        start("login", "munged", "--foreground", "--force", f"--socket={folder}/munge.sock", *files)
        _wait((folder / "munge.sock").exists)
        start("login", "slurmctld", "-D", "-c")
        for name in names:
            (folder / name).mkdir()
            start(name, "slurmd", "-D", "-c", "-N", name)
        login = enter("login")
        _wait(
            lambda: slurm(*login, "sinfo", "-h", "-N", "-p", "debug", "-o", "%t").split() == ["idle"] * nodes
        )
        try:
            yield
        finally:
            if jobs := slurm(*login, "squeue", "--all", "-h", "-o", "%i").split():
                slurm(*login, "scancel", *jobs)
            _wait(lambda: not slurm(*login, "squeue", "--all", "-h"))


def _wait(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("SLURM did not get there")
        time.sleep(0.2)


def _configuration(folder, names, cpus, hosts):
    host, address = socket.gethostname().partition(".")[0], socket.gethostbyname(socket.gethostname())
    with ExitStack() as stack:
        ports = [
            stack.enter_context(socket.create_server((address, 0))).getsockname()[1] for _ in [0, *names]
        ]
    settings = {
        "ClusterName": "tests",
        "SlurmctldHost": f"{host}({address})",
        "SlurmctldPort": ports[0],
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.sock,cred_expire=10",  # a requeued job waits this long
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": f"{folder}/%n",
        "SlurmctldPidFile": f"{folder}/controller.pid",
        "SlurmdPidFile": f"{folder}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MailProg": "/bin/true",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory",
        "DefMemPerCPU": 2000,
        "SlurmdParameters": "config_overrides",  # lets a node claim CPUs that the machine lacks
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "ReturnToService": 2,
        "KillWait": 5,
        "MinJobAge": 3600,
        "JobAcctGatherType": "jobacct_gather/linux",
        "JobAcctGatherFrequency": "task=1",
        "JobAcctGatherParams": "OverMemoryKill",
    }
    if hosts:
        settings["SlurmctldHost"] = f"login({hosts.addresses['login']})"
        del settings["CommunicationParameters"]
    lines = [f"{key}={value}" for key, value in settings.items()]
    for name, port in zip(names, ports[1:], strict=True):
        where = "" if hosts else f"NodeHostname={host} NodeAddr={address}"
        lines.append(f"NodeName={name} {where} Port={port} CPUs={cpus} RealMemory={8000 * cpus}")
    lines.append("PartitionName=debug Nodes=ALL Default=YES MaxTime=2-00:00:00")
    lines.append("PartitionName=other Nodes=ALL Hidden=YES")
    return "\n".join([*lines, ""])
