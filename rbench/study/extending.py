"""Merge a study file with those that it extends, through Hydra's Compose API. All use of Hydra is here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rbench.errors import InputError


def merge(contents: Sequence[dict[str, Any]]) -> Any:
    """Compose the contents of study files as a defaults list does: later ones override earlier ones."""
    names = [f"rbench_{index}" for index in range(len(contents))]
    try:
        with _own_hydra() as store:
            for name, content in zip(names, contents, strict=True):
                store.store(name, content)
            store.store("rbench", {"defaults": [*names, "_self_"]})
            return OmegaConf.to_container(compose("rbench"))
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(str(error.__cause__ or error).splitlines()[0]) from None


@contextmanager
def _own_hydra() -> Iterator[ConfigStore]:
    """Hydra's state is global. Set aside that of a Hydra application which calls rbench, and put it back."""
    hydra, store, base, job = (
        GlobalHydra.instance(),
        ConfigStore.instance(),
        VersionBase.instance(),
        JobRuntime(),
    )
    theirs = hydra.hydra, store.repo, base.version_base, job.conf
    hydra.hydra, store.repo, job.conf = None, dict(store.repo), job.conf.copy()
    try:
        with initialize(None, job_name="rbench", version_base="1.3"):
            yield store
    finally:
        GlobalHydra.instance().hydra, store.repo, base.version_base, job.conf = theirs
