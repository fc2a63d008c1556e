"""The command's output, wherever it goes."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("words", [["list"], ["--help"], ["plan", "toy.yaml"]])
@pytest.mark.parametrize("flags", [{}, {"PYTHONUNBUFFERED": "1"}])
def test_a_reader_that_leaves_early_causes_no_traceback(project, words, flags):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "rbench", *words]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=os.environ | flags)
    os.close(writer)
    assert done.returncode and not done.stderr


def test_text_that_the_terminal_cannot_show_is_escaped(project):
    project.replace("toy.yaml", "  mean:", "  λ-mean:")
    status, output = project.command("plan", "toy.yaml", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert status == 0 and r"\u03bb-mean" in output
