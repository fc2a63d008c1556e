import json
import re

import numpy as np
import pytest
from rich.console import Console

import rbench
from rbench import report
from rbench.analysis.reader import Reader
from rbench.report.findings import analyse
from rbench.report.leaderboards import leaderboard_table
from rbench.report.statistics import Statistics
from rbench.report.terminal import show
from rbench.store.view import MetricInfo
from tests.analysis.datasets import paired_parts, results


def page(data, folder, **options):
    return re.sub(r"<[^>]+>", "", report.write(data, folder, **options).page.read_text("utf-8"))


def test_the_methods_paragraph_names_what_was_used_and_nothing_else(tmp_path):
    errors = np.random.default_rng(0).binomial(100, 0.1, (2, 2, 150))
    data = paired_parts(
        {"a": (errors[0], 100), "b": (errors[1], 100)},
        grid={"snr": [1, 2]},
        events=100,
        seed=7,
        test_share=0.25,
    )
    text = page(data, tmp_path)
    for words in (
        "2 methods",
        "150 realizations",
        "seed 7",
        "snr (2 values)",
        "100 realizations had",
        "Bonferroni",
        "25%",
    ):
        assert words in text
    assert "(Korn and Graubard 1998)" in text and "Korn, E. L. and Graubard, B. I. (1998)." in text
    assert "(Nadeau and Bengio 2003)" in text and "Nadeau, C. and Bengio, Y. (2003)." in text
    assert "Wilson" not in text and "bootstrap" not in text


def test_shares_warnings_and_tuning_reach_the_report(tmp_path):
    errors = np.random.default_rng(1).random(100)
    data = results({"a": errors, "b": errors}, status={"b": np.where(np.arange(100) < 16, 1, 5)})
    data["warned"] = (data.status * 0 + (data.realization < 3)).where(data.estimator == "a", 0)
    data.attrs["tuning"] = json.dumps([{"estimator": "b", "axis": "mu", "value": 9, "at": {}, "edge": True}])
    warning = {"estimator": "a", "status": 1, "count": 3, "realization": 0, "message": "UserWarning: slow"}
    text = page(data, tmp_path, failures=[warning])
    for words in (
        "[16%]",
        "a in 3 cells",
        "warned (3): UserWarning: slow",
        "edge of its axis for b (mu = 9)",
    ):
        assert words in text
    assert r"16\%" in (tmp_path / "leaderboard_error.tex").read_text("utf-8")
    assert ",3," in (tmp_path / "summary.csv").read_text("utf-8").splitlines()[1]


@pytest.mark.parametrize(
    ("config", "ran", "expected"),
    [
        ("only: [a]", (10, 0), ["`only` left out b,"]),
        ("only: a", (10, 4), ["`only` left out b,"]),
        ("only: [a]", (5, 0), ["Partial results: 5 of 10 ", "`only` left out b,"]),
        ("only: null", (10, 4), ["Partial results: 14 of 20 "]),
        ("", (10, 0), ["Not run: b."]),
    ],
)
def test_methods_that_were_left_out_are_not_a_run_cut_short(config, ran, expected, tmp_path):
    status = {method: np.arange(10) < count for method, count in zip("ab", ran, strict=True)}
    data = results(dict.fromkeys("ab", np.arange(10)), status=status, config=config)
    warnings = analyse(Statistics(Reader(data)), tmp_path).warnings
    assert [text[: len(start)] for text, start in zip(warnings, expected, strict=True)] == expected


def test_the_page_names_single_values_and_speaks_of_no_recorded_data(tmp_path):
    values = {"a": np.random.default_rng(0).random((2, 20, 3))}
    figures = {"end": {"kind": "box", "x": "n", "where": {"t": "last"}}, "trace": {"where": {"n": 2}}}
    text = page(results(values, grid={"n": [1, 2]}, own={"t": [10, 20, 30]}, figures=figures), tmp_path)
    assert "end (t = 30)" in text and "trace (n = 2)" in text
    assert "Monte Carlo error" in text and "recorded data" not in text


def test_tables_name_a_method_that_their_metric_lacks(tmp_path):
    errors = np.arange(20.0)
    steps = (MetricInfo(), {"a": errors, "b": errors * np.nan})
    data = results({"a": errors, "b": errors}, more={"steps": steps})
    found, console = analyse(Statistics(Reader(data)), tmp_path), Console(record=True)
    show(found, console)
    note = "steps has no values for b."
    assert note in console.export_text() and note in str(rbench.table(data, "steps"))
    assert note in leaderboard_table(found, found.boards["steps"]).notes


def test_a_dominated_value_is_explained_as_its_interval_behaves(tmp_path):
    found = analyse(Statistics(Reader(results({"a": np.r_[np.linspace(0, 1, 999), 100]}))), tmp_path)
    value, low, high = (found.summaries["error"][key].item() for key in ("value", "low", "high"))
    assert high - value > 2 * (value - low)
    assert "further on the side of the long tail" in found.warnings[0]
