"""Styles, labels and tables from a study file to the paper and the notebook."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from PIL import Image

import rbench
from rbench.cli.main import main
from rbench.errors import InputError
from tests.report.test_files import needs

LOOKS = r"""
style: {sheet: journal.mplstyle, size: [3, 2]}
labels: {median: {text: Middle, tex: '$\tilde x$~\cite{key}'}}
figures: {error: {}}
tables: {values: {digits: 2}}
"""


def test_the_style_travels_with_the_results_and_computes_nothing(project):
    before = project.run()
    project.write("journal.mplstyle", '\ufeffaxes.facecolor: "#ff0000"  # red\r\nsavefig.dpi: 50\r\n')
    project.append("toy.yaml", LOOKS)
    assert project.run().seconds.equals(before.seconds)
    for name in ("journal.mplstyle", "toy.yaml", "toy.py"):
        (project.folder / name).unlink()
    assert main(["report", str(project.out)]) == 0
    folder = project.out / "report"
    with Image.open(folder / "error.png") as image:
        assert image.size == (150, 100)
        assert (255, 0, 0) in [colour for count, colour in image.getcolors(2**16) if count > 1000]
    for name in ("error.tex", "values.tex", "leaderboard_rmse.tex", "points_rmse.tex"):
        assert r"$\tilde x$~\cite{key}" in (folder / name).read_text("utf-8")
    for name in ("index.html", "values.md"):
        text = (folder / name).read_text("utf-8")
        assert "Middle" in text and "\\cite" not in text
    mean = float((rbench.load(project.out).rmse.sel(estimator="median", n=20) ** 2).mean() ** 0.5)
    for name in ("error.csv", "values.csv"):
        assert f"rmse,median,20,{mean:.17g}"[:-4] in (folder / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("style: {shet: ggplot}", "Did you mean 'sheet'"),
        ("style: {sheet: gglot}", "Did you mean 'ggplot'"),
        ("style: {sheet: bad.mplstyle}", "bad.mplstyle, line 2.*Did you mean 'font.size'"),
        ("style: {sheet: {font.size: big}}", "font.size"),
        ("style: {size: [9cm, 6cm]}", "in inches"),
        ("style: {methods: {mean: {color: crimsn}}}", "style.methods.mean: color"),
        ("labels: {n: [a, b]}", "must be text"),
        ("labels: {n: {tex: '$n'}}", "without its partner"),
        ('labels: {n: {tex: "$\\beta$"}}', "single quotes"),
        ("figures: {a: {legend: topright}}", "figures.a: legend"),
        ("figures: {a: {kind: difference, baseline: medain}}", "Did you mean 'median'"),
        ("tables: {a: {rows: [nn]}}", "tables.a.*Did you mean 'n'"),
        ("tables: {summary: {}}", "another name"),
        ("figures: {a: {}}\ntables: {A: {}}", "a figure writes"),
    ],
)
def test_a_bad_declaration_is_refused_before_anything_is_computed(project, text, message):
    project.write("bad.mplstyle", "axes.grid: False\nfont.sise: 9\n")
    project.append("toy.yaml", text)
    with pytest.raises(InputError, match=message):
        project.run()
    assert not project.done()


@needs("pdflatex")
@needs("pdftotext")
def test_the_example_paper_builds(tmp_path):
    folder = shutil.copytree(
        Path(__file__).parents[2] / "examples" / "paper", tmp_path / "paper", ignore=lambda *_: ["out"]
    )
    subprocess.run(
        [sys.executable, folder / "build.py", "realizations=30", "cluster=serial"], check=True, timeout=240
    )
    log = (folder / "out" / "paper.log").read_text("utf-8", "replace")
    assert "Overfull" not in log and "undefined" not in log and "(1 page," in log
    text = subprocess.check_output(
        ["pdftotext", "-layout", folder / "out" / "paper.pdf", "-"], encoding="utf-8"
    )
    assert re.search(r"Limiter, \|g\(x\)\| ≤ 2 \[2\]", text) and "(b)" in text


def test_a_notebook_shows_a_bar_a_figure_and_a_table(project, monkeypatch):
    kernel = project.folder / "kernels" / "this"
    kernel.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(
        json.dumps({"argv": command, "display_name": "this", "language": "python"})
    )
    monkeypatch.setenv("JUPYTER_PATH", str(project.folder))
    monkeypatch.setenv("IPYTHONDIR", str(project.folder / "ipython"))
    cells = [
        "import rbench; results = rbench.run('toy.yaml', cluster='serial', report=False)",
        "rbench.figure(results, 'rmse')",
        "rbench.table(results, digits=2)",
        "import matplotlib.pyplot as plt; rbench.figure(results, ax=plt.subplots()[1]);",
        "rbench.figure(results, kind='box')",  # now that pyplot has set the notebook up
        "rbench.run('toy.yaml', realizations=40, cluster='serial', report=False, quiet=True);",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.NotebookClient(notebook, kernel_name="this", timeout=120).execute()
    run, figure, table, *more, quiet = (
        [one.data for one in cell.outputs if "data" in one] for cell in notebook.cells
    )
    assert len(run) == 1 and '<progress value="120" max="120"' in run[0]["text/html"]
    assert all(len(shown) == 1 and "image/png" in shown[0] for shown in (figure, *more))
    assert "<table>" in table[0]["text/html"] and "median" in table[0]["text/plain"]
    assert not quiet
