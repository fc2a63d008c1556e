"""Choose the address and port on which the driver or a worker listens."""

import random
import socket
from collections.abc import Iterable
from contextlib import suppress

from rbench.errors import InputError, RunError


def address_towards(hosts: Iterable[str]) -> str:
    """This machine's address on its route to `hosts`. Nothing is sent to them.

    A loopback address is the last resort, as Debian resolves a machine's own name to one.
    """
    for host in hosts:
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((host, 9))
            if not (address := str(probe.getsockname()[0])).startswith("127."):
                return address
    return "127.0.0.1"


def interface_address(interface: str) -> str:
    import psutil

    addresses = {
        name: entry.address
        for name, entries in psutil.net_if_addrs().items()
        for entry in reversed(entries)
        if entry.family == socket.AF_INET
    }
    if interface not in addresses:
        raise InputError(f"cluster.interface is {interface!r}, but this machine has {', '.join(addresses)}.")
    return addresses[interface]


def free_port(address: str, ports: range | None) -> int:
    """A port that is free now. They are tried in a random order, so that two that start at once do not meet."""
    reason = None
    for port in random.SystemRandom().sample(ports, len(ports)) if ports else [0]:
        try:
            with socket.create_server((address, port)):
                return port
        except OSError as error:
            reason = error.strerror
    advice = ", and cluster.ports must hold a free port" if ports else ""
    raise RunError(f"cannot listen on {address}: {reason}. cluster.host must name this machine{advice}.")
