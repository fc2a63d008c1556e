"""`rbench list`."""

from rbench.errors import InputError
from rbench.study.published import find_published, published
from rbench.study.yaml_files import read_yaml


def list_command(words: list[str]) -> int:
    """Print the experiments and jobs of rbench and of other installed packages."""
    if words:
        raise InputError("`list` takes no arguments.")
    found = {"experiment": published("experiment"), "job": published("job")}
    rows = [
        (
            name if kind == "experiment" else f"jobs/{name}.yaml",
            ("" if file.package == "rbench" else f"[{file.package}] ")
            + str(read_yaml(file.path).get("description", "")),
        )
        for kind, names in found.items()
        for name, files in names.items()
        for file in files
    ]
    width = max((len(name) for name, _ in rows), default=0)
    for name, description in rows:
        print(f"{name:<{width}}  {description}")
    for kind, names in found.items():
        for name in (name for name, files in names.items() if len(files) > 1):
            find_published(kind, name)  # says which packages share the name
    return 0
