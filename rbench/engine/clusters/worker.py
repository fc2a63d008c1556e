"""What runs on a node: one Dask worker, each of whose threads supervises a process that computes."""

import argparse
import asyncio
import logging
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import dask
from distributed import Worker

from rbench import system
from rbench.engine.clusters.dask_clusters import DASK_SETTINGS, versions
from rbench.engine.clusters.network import address_towards, free_port
from rbench.engine.clusters.tls import Security
from rbench.errors import RunError

_CONNECT_SECONDS = 60


async def serve(driver: str, name: str, cores: int, keys: Path, ports: range | None) -> None:
    """Return when the driver is gone."""
    certificate, key = keys / "certificate.pem", keys / "key.pem"
    if not key.is_file():
        raise RunError(f"there is no key in {keys}. The run is over, or this node cannot see cluster.folder.")
    security = Security(
        require_encryption=True,
        tls_ca_file=str(certificate),
        tls_worker_cert=str(certificate),
        tls_worker_key=str(key),
    )
    address = address_towards([str(urlsplit(driver).hostname)])
    try:
        worker = await Worker(
            driver,
            name=name,
            nthreads=cores,
            security=security,
            host=address,
            port=free_port(address, ports),
            memory_limit=0,
            dashboard_address="127.0.0.1:0",
            death_timeout=_CONNECT_SECONDS,
        )
    except OSError as error:
        raise RunError(
            f"cannot reach the driver at {driver}. Set cluster.interface to a network that the nodes share "
            "with the driver, and cluster.ports to ports that are open on it."
        ) from error
    worker.http_server.stop()
    await worker.finished()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver")
    parser.add_argument("--name", required=True)
    parser.add_argument("--cores", type=int, required=True)
    parser.add_argument("--keys", type=Path, required=True)
    parser.add_argument("--versions", required=True)
    parser.add_argument("--ports", type=int, nargs=2)
    given = parser.parse_args()
    if given.versions != versions():
        sys.exit(
            f"rbench: this node has {versions()}, but the driver has {given.versions}. See cluster.python."
        )
    system.allow_many_open_files()
    dask.config.set(DASK_SETTINGS)
    logging.getLogger("distributed").setLevel(logging.WARNING)
    ports = range(given.ports[0], given.ports[1] + 1) if given.ports else None
    try:
        asyncio.run(serve(given.driver, given.name, given.cores, given.keys, ports))
    except RunError as error:
        sys.exit(f"rbench: {error}")
    os._exit(0)  # without waiting for a thread whose batch nobody wants any more


if __name__ == "__main__":
    main()
