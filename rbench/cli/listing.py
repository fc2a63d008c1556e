"""`rbench list`."""

from rbench.errors import InputError
from rbench.study.yaml_files import experiments, read_yaml


def list_command(words: list[str]) -> int:
    if words:
        raise InputError("`list` takes no arguments.")
    width = max(map(len, experiments()), default=0)
    for name, path in experiments().items():
        print(f"{name:<{width}}  {read_yaml(path).get('description', '')}")
    return 0
