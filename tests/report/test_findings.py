import json
import re

import numpy as np

from rbench import report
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
    assert text.count("Korn and Graubard 1998") == text.count("Nadeau and Bengio 2003") == 2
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
