"""Where batches run: in threads of the driver, or on the workers of a Dask scheduler."""

from typing import Any

from rbench.engine.clusters.base import Cluster, Submit
from rbench.engine.clusters.dask_clusters import Local, Remote
from rbench.study.cluster_settings import (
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


def dry_run(settings: ClusterSettings) -> str | None:
    """The job script to show in place of a run, if the settings ask for that."""
    if isinstance(settings, SlurmSettings) and settings.dry_run:
        from rbench.engine.clusters.slurm import Slurm

        return Slurm(settings).example_script()
    return None
