"""The commands and examples of the manual run, in the order in which each page shows them.

A `python` or `yaml` block that begins with a comment naming a file is saved as that file. Other `python` blocks
and the lines of `sh` blocks are run: with few realizations, and as dry runs where they need SLURM.
"""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

from rbench.cli.main import main
from rbench.study.published import published
from rbench.study.yaml_files import parse_yaml

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def run_line(line):
    program, *words = shlex.split(line, comments=True)
    assert program == "rbench"
    if words[0] not in ("list", "status", "report", "replay", "clean"):
        words.append("realizations=8")
    if words[0] == "submit" or {"cluster=slurm", "cluster=site.yaml"} & set(words):
        words.append("cluster.dry_run=true")
    assert main(words) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, project, monkeypatch):
    monkeypatch.setattr("pooch.retrieve", lambda url, *_, **__: pytest.fail(f"it would download {url}"))
    shutil.copytree(ROOT / "examples", "examples")
    for file in (*(ROOT / "examples").glob("location.*"), ROOT / "slurm" / "site.yaml"):
        shutil.copy(file, project.folder)
    if page.stem == "octave-and-r" and not (shutil.which("octave") and shutil.which("Rscript")):
        pytest.skip("it needs Octave and R")
    variables = {}
    for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
        if named := re.match(r"# (\w+\.(py|yaml))\n", text):
            project.write(named[1], text)
        elif kind == "python":
            exec(text, variables)
        elif kind == "yaml":
            assert isinstance(parse_yaml(text), dict)
        elif kind == "sh":
            for line in text.splitlines():
                run_line(line)
        else:
            assert kind == "text"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\(([^):#]+)(#([^)]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text("utf-8").lower(), re.MULTILINE
            )
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], (
                anchor
            )


def test_every_experiment_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in published("experiment") if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "file",
    [file for file in sorted(ROOT.glob("rbench/**/*.py")) if b">>> " in file.read_bytes()],
    ids=lambda f: f.stem,
)
def test_docstring_examples(file, project):
    module = importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
