import os
import shutil
import textwrap

import pytest

from rbench.foreign import ForeignFunction


@pytest.fixture(autouse=True)
def interpreters():
    for program in ("octave-cli", "Rscript"):
        if not shutil.which(program):
            (pytest.fail if os.environ.get("RBENCH_TESTS_NEED_TOOLS") else pytest.skip)(
                f"{program} is missing"
            )


@pytest.fixture
def write(tmp_path):
    """Write files, and return the path of the first."""

    def write(files, folder=tmp_path):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return folder / next(iter(files))

    return write


@pytest.fixture
def function(write):
    """Write files, and return the function in the first."""
    return lambda files, role="method": ForeignFunction(write(files), role)
