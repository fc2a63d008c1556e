"""Where batches run: in threads of the driver, or on the workers of a Dask scheduler."""

from typing import Any

from rbench.engine.clusters.base import Cluster, Submit
from rbench.engine.clusters.dask_clusters import Local, Remote
from rbench.study.cluster_settings import (
    AllocationSettings,
    ClusterSettings,
    LocalSettings,
    RemoteSettings,
    SerialSettings,
    SlurmSettings,
)

__all__ = ["Cluster", "Submit", "dry_run", "make_cluster"]


def make_cluster(settings: ClusterSettings, client: Any = None) -> Cluster:
    """Nothing starts until a study is served. A `distributed.Client` takes the place of the settings."""
    if client is not None:
        return Remote(RemoteSettings(address=None, scheduler_file=None), client)
    match settings:
        case SerialSettings():
            return Cluster()
        case LocalSettings():
            return Local(settings)
        case RemoteSettings():
            return Remote(settings)
        case SlurmSettings():
            from rbench.engine.clusters.slurm import Slurm

            return Slurm(settings)
        case AllocationSettings():
            from rbench.engine.clusters.allocation import Allocation

            return Allocation(settings)


def dry_run(settings: ClusterSettings) -> str | None:
    """The script of a worker, to show in place of a run, if the settings ask for that."""
    if not (isinstance(settings, SlurmSettings | AllocationSettings) and settings.dry_run):
        return None
    from rbench.engine.clusters.slurm_scripts import with_profile, worker_commands, worker_script

    driver, keys = f"tls://{settings.host or 'DRIVER'}:PORT", settings.folder / "RUN"
    if isinstance(settings, SlurmSettings):
        return worker_script(with_profile(settings), driver, "worker-1", keys)
    return f"# On each node, by srun:\n{worker_commands(settings, driver, 'worker-1', settings.cores or 1, keys)}"
