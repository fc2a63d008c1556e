import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from fontTools.ttLib import TTFont
from markdown_it import MarkdownIt
from PIL import Image
from rich.console import Console

from rbench import analysis, report
from tests.analysis.datasets import results


def needs(program):
    missing = not shutil.which(program) and not os.environ.get("RBENCH_TESTS_NEED_TOOLS")
    return pytest.mark.skipif(missing, reason=f"{program} is not installed")


def shown(written):
    console = Console(file=io.StringIO(), width=80)
    report.show(written, console)
    return console.file.getvalue()


def test_the_csv_files_hold_the_public_functions_numbers(study, written):
    summary = pd.read_csv(written.folder / "summary.csv")
    assert (
        ",".join(summary) == "estimator,n,prior,t,metric,value,se,low,high,count,failed,share,warned,misses"
    )
    np.testing.assert_allclose(summary.value, analysis.summarize(study).value, rtol=1e-9)
    board = pd.read_csv(written.folder / "leaderboard.csv")
    assert ",".join(board).startswith(
        "metric,place,estimator,value,se,diff,diff_low,diff_high,verdict,failed,"
    )
    np.testing.assert_allclose(board["diff"], analysis.leaderboard(study)["diff"], rtol=1e-9)
    rounded, full = pd.read_csv(written.folder / "leaderboard_error.csv"), board.query("metric == 'error'")
    assert ((rounded.value != full.value) & (abs(rounded.value - full.value) < full.se / 5)).all()


def test_no_csv_cell_is_a_formula(written):
    cells = {
        cell
        for path in written.folder.glob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    }
    assert {"'=1+1", "'@wide", "a_b & <c>"} <= cells
    assert all(re.fullmatch(r"-[\d.e-]+", cell) for cell in cells if cell.startswith(("=", "+", "-", "@")))


def test_markdown_shows_labels_as_they_are(study, written):
    page = MarkdownIt().enable("table").render((written.folder / "leaderboard_error.md").read_text())
    cells = re.findall(r'<td style="text-align:left">([^<]*)</td>', page)
    assert set(study.estimator.values) <= set(map(html.unescape, cells))


@needs("pdflatex")
def test_latex_tables_compile(written, tmp_path):
    tables = [path.read_text() for path in written.folder.glob("*.tex")]
    assert len(tables) == 9
    narrow = results(
        {"a": np.c_[[1e-12, 1.01e-12]]}, grid={"n": [1000, 1001]}, figures={"f": {"log": ["x", "y"]}}
    )
    tables.append((report.write(narrow, tmp_path / "narrow").folder / "f.tex").read_text())
    document = [
        r"\documentclass{article}\usepackage{booktabs,pgfplots}\begin{document}",
        *tables,
        r"\end{document}",
    ]
    for picture in written.folder.glob("*.pdf"):
        shutil.copy(picture, tmp_path)
    (tmp_path / "paper.tex").write_text("\n".join(document))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout
    assert r"a\_b \& \textless{}c\textgreater{}" in (written.folder / "leaderboard_error.tex").read_text()


def test_embedded_fonts_have_their_glyphs_and_no_shaping_tables(written):
    """If this fails, matplotlib no longer loads fonts by the function that embedding.py wraps."""
    streams = re.findall(
        rb"/Length1 .*?stream\n(.*?)\nendstream", (written.folder / "trace.pdf").read_bytes(), re.S
    )
    font = TTFont(io.BytesIO(zlib.decompress(streams[0])))
    assert "E" in font.getGlyphOrder() and not {"GPOS", "GSUB"} & set(font.keys())


def test_figures_have_a_journals_width_and_fonts(written):
    assert {path.stem for path in written.folder.glob("*.pdf")} == {
        "trace",
        "spread",
        "map",
        "images",
        "error_vs_time",
    }
    with Image.open(written.folder / "trace.png") as image:
        assert image.width / image.info["dpi"][0] == pytest.approx(3.5, abs=0.01)
    pdf = (written.folder / "trace.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf


@needs("chromium")
def test_the_page_is_complete_offline_and_fits_a_phone(study, written, tmp_path):
    shutil.copy(written.page, tmp_path / "alone.html")
    (tmp_path / "phone.html").write_text("""<iframe src="alone.html" width="360" height="700" onload="
        const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
        all('details').forEach(details => details.open = true);
        document.body.textContent = JSON.stringify({
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            images: all('img').map(image => image.naturalWidth),
            external: all('script, [src]:not([src^=data]), [href]:not([href^=data]):not(nav a)').length,
            text: page.body.innerText})"></iframe>""")
    flags = ["--headless", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)  # as root it starts no other way
    flags += [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    dom = subprocess.run(
        ["chromium", *flags, (tmp_path / "phone.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    page = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    assert (page["overflow"], page["external"]) == (0, 0)
    assert len(page["images"]) == 5 and min(page["images"]) > 1000
    expected = [
        "It is <b>best</b>.",
        "does not hold",
        "ValueError: <img src=x>",
        "rbench replay out",
        "numpy 2.4",
    ]
    expected += [written.info.command, "Figure gone is not drawn", "geometric", *study.estimator.values]
    assert [text for text in expected if text not in page["text"]] == []


def test_the_terminal_shows_everything_in_80_columns(written):
    text = shown(written)
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    assert re.search(r"^1 +a_b & <c> +[\d.]+\(\d+\) .* better", text, re.M)
    assert "18 (5%)" in text
    assert re.search(r"does not hold +\[red\]It is worst", text)


def test_reports_replace_only_their_own_files_also_at_the_same_time(tmp_path):
    data = results({"a": np.arange(1.0, 9), "b": np.arange(2.0, 10)}, figures={"gone": {"methods": ["c"]}})
    (tmp_path / "mine.png").write_text("mine")
    report.write(data, tmp_path)
    assert (tmp_path / "error_vs_time.png").exists()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: report.write(data, tmp_path, only=["b"]), range(3)))
    assert [path.name for path in tmp_path.glob("*.png")] == ["mine.png"]
    assert pd.read_csv(tmp_path / "leaderboard.csv")[["estimator", "verdict"]].values.tolist() == [
        ["b", "baseline"]
    ]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([1.0, 2.0], {"status": {"a": 0, "b": 0}}, "0 of 4 cells"),
        ([1.0, 2.0], {"status": {"a": 2, "b": 3}}, "2 (100%)"),
        ([1.0, 2.0], {"status": {"a": 5, "b": [1, 0]}}, "3 of 4 cells"),
        ([1.0], {}, "1 realization"),
        ([[0.0, 0.0], [0.0, 0.0]], {"grid": {"n": [True, False]}}, "Values are means"),
        ([[1e300, -np.inf], [1e-300, 0]], {"grid": {"n": [1.0, np.inf]}}, "2 grid points"),
        ([1.0, 2.0], {"metric": {"better": "none", "aggregate": "rms"}}, "(RMS)"),
        ([1.0, 2.0], {"metric": {"aggregate": "function"}}, "at the end of a run"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_results_make_a_report(values, options, expected, tmp_path):
    claims = [{"text": "It is.", "method": "b", "below": ["a", 5]}]
    written = report.write(results({"a": values, "b": values}, claims=claims, **options), tmp_path)
    assert expected in " ".join(shown(written).split())
    assert expected in written.page.read_text()
    assert not re.search(r"\bnan\b", shown(written))


def test_points_that_stopped_are_not_missing(tmp_path):
    values = np.random.default_rng(0).lognormal(size=(2, 300))
    status = {"a": np.arange(300) < np.c_[[100, 150]]}
    data = results({"a": values}, grid={"n": [1, 2]}, status=status, precision=0.2).assign(
        planned=(("estimator", "n"), [[100, 150]])
    )
    text = shown(report.write(data, tmp_path))
    assert "100 to 150 realizations" in text and "Partial" not in text


def test_a_large_grid_keeps_the_page_small(tmp_path):
    values = np.random.default_rng(0).lognormal(size=(50, 40, 5))
    written = report.write(results({"a": values}, grid={"n": range(50), "m": range(40)}), tmp_path)
    page = written.page.read_text()
    assert page.count("<tr>") < 250 and "6 of 40 panels" in page
    assert len(pd.read_csv(tmp_path / "comparisons.csv")) == 2000


def test_the_index_links_to_reports(written, tmp_path):
    report.write_index(tmp_path / "job" / "index.html", [("good", written, None), ("bad", None, "<boom>")])
    page = (tmp_path / "job" / "index.html").read_text()
    assert (tmp_path / "job" / re.search(r'<a href="(.*?)"', page)[1]).resolve() == written.page.resolve()
    assert "&lt;boom&gt;" in page and "does not hold: 1" in page
