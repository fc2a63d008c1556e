"""Several hosts on one Linux machine, each with a network, a name and an /etc/hosts of its own. It needs root.

The namespaces have no names, so they vanish with their last process. The machine's own network is not touched.
"""

import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

_UNSHARE = ["unshare", "--net", "--uts", "--mount"]
IP = shutil.which("ip") or "/usr/sbin/ip"


def why_no_hosts():
    try:
        subprocess.run([*_UNSHARE, IP, "link", "add", "type", "veth"], check=True, capture_output=True)
    except OSError, subprocess.CalledProcessError:
        return "network namespaces need root, util-linux and iproute2"
    return None


class Hosts:
    def __init__(self, pids):
        self._pids = pids
        self.addresses = {name: f"10.9.0.{number}" for number, name in enumerate(pids) if name != "switch"}

    def enter(self, host):
        """The words to put before a command, to run it on `host`."""
        return ["nsenter", f"--target={self._pids[host]}", "--net", "--uts", "--mount", "--wd=."]

    def run(self, host, *command):
        words = [*self.enter(host), *map(str, command)]
        return subprocess.run(words, stdout=subprocess.PIPE, text=True, timeout=120, check=True).stdout

    def set_link(self, host, state):
        """Pull the host's cable at the switch ("down"), or put it back ("up")."""
        self.run("switch", IP, "link", "set", host, state)


@contextmanager
def running_hosts(*names):
    """Each host is on the network ib0. As on Debian, it resolves its own name to 127.0.1.1.

    Each also has an interface eth0 with the default route, which leads to no other host.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pids = {}
        for name in ("switch", *names):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = stack.enter_context(subprocess.Popen([*_UNSHARE, "sh", "-c", "echo; read _"], **pipes))
            holder.stdout.readline()
            pids[name] = holder.pid
        hosts = Hosts(pids)

        def ip(host, *lines):
            subprocess.run(
                [*hosts.enter(host), IP, "-batch", "-"], input="\n".join(lines), text=True, check=True
            )

        ip("switch", "link add name wires up type bridge")
        for number, (name, address) in enumerate(hosts.addresses.items()):
            ip(
                "switch",
                f"link add {name} type veth peer name ib0 netns {pids[name]}",
                f"link set {name} master wires up",
            )
            ip(
                name,
                "link add eth0 type veth peer name nowhere",
                f"address add 10.1.{number}.2/24 dev eth0",
                f"address add {address}/24 dev ib0",
                *(f"link set {device} up" for device in ("lo", "eth0", "nowhere", "ib0")),
                f"route add default via 10.1.{number}.1",
            )
            known = {"localhost": "127.0.0.1"} | hosts.addresses | {name: "127.0.1.1"}
            (folder / name).write_text("".join(f"{value} {key}\n" for key, value in known.items()))
            (folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
            hosts.run(name, "mount", "--bind", folder / name, "/etc/hosts")
            hosts.run(name, "mount", "--bind", folder / "nsswitch.conf", "/etc/nsswitch.conf")
            hosts.run(name, "hostname", name)
        yield hosts
