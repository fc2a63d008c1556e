import re

import numpy as np
import pytest

import rbench
from rbench import analysis
from rbench.errors import InputError
from rbench.report.numbers import NumberForm, with_error
from rbench.store.view import MetricInfo
from tests.analysis.datasets import results


def rates(*counts):
    """Events in this many of 1,000 realizations, over n and df."""
    return np.arange(1000) < np.reshape(counts, (2, 2, 1))


@pytest.fixture(scope="module")
def sizes():
    power = {"t": rates(300, 400, 800, 900), "z": rates(310, 410, 810, 1000)}
    return results(
        {"t": rates(50, 48, 52, 51), "z": rates(120, 90, 55, 49)},
        grid={"n": [10, 100], "df": [3, 30]},
        metric={"better": "near", "target": 0.05},
        more={"power": (MetricInfo(better="higher"), power)},
        labels={"error": "Size", "n": "size n"},
        tex={"n": "$n$"},
        tables={"mine": {"value": ["error", "power"], "rows": ["n", "df"], "percent": True, "digits": 1}},
    )


def grid(table):
    """The header and the rows of the Markdown form."""
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in table.to_markdown().splitlines()
        if "|" in line
    ]
    return [rows[0], *rows[2:]]


def test_percentages_in_grouped_columns_with_misses_marked(sizes):
    table = rbench.table(sizes, "mine", errors="none", bold=False)
    assert grid(table) == [
        ["size n", "df", "Size (%), t", "Size (%), z", "power (%), t", "power (%), z"],
        ["10", "3", "5.0", "12.0 !", "30.0", "31.0"],
        ["", "30", "4.8", "9.0 !", "40.0", "41.0"],
        ["100", "3", "5.2", "5.5", "80.0", "81.0"],
        ["", "30", "5.1", "4.9", "90.0", "100.0"],
    ]
    assert (
        r"\multicolumn{2}{c}{Size (\%)} & \multicolumn{2}{c}{power (\%)} \\ \cmidrule(lr){3-4}"
        in table.to_latex()
    )
    assert "$n$" in table.to_latex() and "$" not in table._repr_html_()
    assert 'colspan="2"' in table._repr_html_() and "misses its target" in str(table)


def test_any_layout_has_the_same_numbers(sizes):
    expected = analysis.summarize(sizes).set_index(["metric", "estimator", "n", "df"]).sort_index()
    for rows, columns in [(["metric", "estimator"], ["df", "n"]), ([], []), (["estimator"], ["n", "metric"])]:
        found = rbench.table(sizes, "mine", rows=rows, columns=columns).to_pandas()
        found = found.set_index(expected.index.names).sort_index()
        np.testing.assert_allclose(found[["value", "se"]], expected[["value", "se"]])
    table = rbench.table(sizes, rows=["estimator"], columns=["df"], where={"n": 10}, digits=3)
    assert grid(table)[::2] == [["Method", "df = 3", "df = 30"], ["z", "0.120 (0.010) !", "0.090 (0.009) !"]]
    assert grid(table)[1][1] == "**0.050 (0.007)**" and "size n = 10" in table.to_markdown()


def test_a_selection_of_results_makes_a_table(sizes):
    table = rbench.table(
        sizes.sel(n=100, estimator=["z"]), "mine", errors="none", percent={"power": True}, digits=2
    )
    assert grid(table)[1:] == [["3", "0.06", "81.00"], ["30", "0.05", "100.00"]]


def test_a_value_with_missing_results_is_the_methods_own_and_has_its_share():
    values = {"a": np.arange(100.0), "b": np.full(100, 1000.0)}
    data = results(
        values, status={"a": np.where(np.arange(100) < 16, 1, 5), "b": np.where(np.arange(100) < 50, 1, 2)}
    )
    table = rbench.table(data, digits=1, errors="none", bold=False, notes=False)
    assert grid(table)[1:] == [["a", "7.5 [16%]"], ["b", "1000.0 [50%]"]]
    assert "share of realizations" in table.to_latex()


def test_a_metrics_own_axis_is_averaged_unless_it_is_named():
    data = results({"a": np.ones((5, 1)) * [1, 2, 6]}, own={"t": [1, 2, 3]})
    assert grid(rbench.table(data))[1:] == [["a", "3"]]
    assert grid(rbench.table(data, rows=["t"]))[1:] == [["1", "1"], ["2", "2"], ["3", "6"]]
    assert grid(rbench.table(data, where={"t": "last"}))[1:] == [["a", "6"]]


def test_a_method_is_listed_once_along_an_axis_that_it_does_not_take():
    values = {"plain": np.ones((2, 4)), "tuned": np.ones((2, 4)) * [[2], [3]]}
    data = results(values, grid={"mu": [1, 2]}, takes={"plain": []}, method_axes=["mu"])
    table = rbench.table(data, columns=["estimator", "mu"], bold=False)
    assert grid(table) == [["plain", "tuned, mu = 1", "tuned, mu = 2"], ["1", "2", "3"]]


@pytest.mark.parametrize("slope", [-1, 1])
def test_a_gain_is_positive_for_the_better_method(slope):
    """Half the error is worth 3 dB, whether the error falls along the axis or rises."""
    x = np.arange(-20, 21, 5)
    curve = 10 ** (slope * x / 10)[:, None] * np.ones(4)
    data = results({"old": curve, "new": curve / 2, "bad": curve + 9}, grid={"db": x})
    table = rbench.table(data, crossing={"level": 2, "along": "db"}, digits=1, errors="none")
    assert grid(table) == [
        ["Method", "db", "Gain"],
        ["old", f"{3.0 * slope}", ""],
        ["new", f"{6.0 * slope}", "3.0"],
        ["bad", "\N{EN DASH}", "\N{EN DASH}"],
    ]
    assert "above the level" in table.to_markdown()


@pytest.mark.parametrize(
    ("value", "se", "form", "text"),
    [
        (0.0635, 0.0009, {}, "0.0635 (0.0009)"),
        (0.0635, 0.0009, {"errors": "compact"}, "0.0635(9)"),
        (-0.0004, 0.2, {"digits": 2, "errors": "pm"}, "0.00 ± 0.20"),
        (9.996e-5, 1e-6, {"scientific": True, "digits": 1, "errors": "none"}, "1.0e-4"),
        (1234.5, 67, {"errors": "pm"}, "1230 ± 70"),
        (2.5e-7, 4e-8, {}, "2.5e-7 (0.4e-7)"),
        (0.5, np.nan, {"percent": True, "digits": 0}, "50"),
        (np.inf, np.nan, {"digits": 1}, "inf"),
    ],
)
def test_numbers(value, se, form, text):
    assert with_error(value, se, NumberForm(**form)) == text


def test_latex_pads_numbers_so_that_their_points_are_in_line():
    text = rbench.table(results({"a": [1.125] * 2, "b": [12.5] * 2, "c": [3.0] * 2}), bold=False).to_latex()
    assert re.findall(r"^[abc] & (.*) \\\\$", text, re.M) == [
        "1.125",
        r"12.5\hphantom{00}",
        r"3\hphantom{.000}",
    ]
    powers = rbench.table(
        results({"a": [2e-3] * 2, "b": [2e-12] * 2}), scientific=True, digits=1, bold=False, errors="none"
    )
    assert r"2.0${\times}10^{-3}$\hphantom{\textsuperscript{0}}" in powers.to_latex()


def test_a_caption_or_label_makes_a_float(sizes):
    assert r"\begin{table" not in rbench.table(sizes).to_latex()
    text = rbench.table(sizes, caption="5% & more", label="tab:a_b", wide=True).to_latex()
    assert re.search(r"\\begin\{table\*\}.*\\caption\{5\\% \\& more\}\\label\{tab:a_b\}", text, re.S)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"colums": ["n"]}, "Did you mean 'columns'"),
        ({"rows": ["n"], "columns": ["n"]}, "only one of"),
        ({"rows": ["m"]}, "no axis 'm'"),
        ({"digits": -1}, "whole number"),
        ({"digits": {"power": 1}}, "no metric for `digits`"),
        ({"errors": "brackets"}, "parentheses, pm"),
        ({"label": "a}b"}, "tab:sizes"),
        ({"crossing": {"level": 1}}, "a level and an axis"),
        ({"where": {"n": 7}}, "no n in 7"),
    ],
)
def test_bad_keys_are_refused(sizes, keys, message):
    with pytest.raises(InputError, match=message):
        rbench.table(sizes, **keys)


def test_bold_compares_the_methods_at_each_value_of_a_metrics_own_axis():
    noise = np.random.default_rng(0).normal(0, 0.01, (2, 2, 30, 3))
    values = {"a": noise[0] + [1, 2, 3], "b": noise[1] + [2, 3, 1]}
    data = results(values, grid={"n": [1, 2]}, own={"t": [10, 20, 30]})

    def bold(data, **keys):
        return [["**" in cell for cell in row[-2:]] for row in grid(rbench.table(data, **keys))[1:]]

    assert bold(data, where={"t": "last"}) == bold(data.sel(t=30)) == [[False, True]] * 2
    assert bold(data, rows=["t"], where={"n": 2}) == [[True, False], [True, False], [False, True]]
    assert bold(data, rows=["t", "n"], where={"t": [30, 10]}) == [[False, True]] * 2 + [[True, False]] * 2


def test_a_caption_stands_clear_of_the_top_rule(sizes):
    assert "\\caption{Sizes}\n\\vspace{4pt}\n" in rbench.table(sizes, caption="Sizes").to_latex()


def test_a_gain_takes_its_sign_from_the_part_of_the_curve_that_is_selected():
    effect = np.array([-3, -2, -1, 0, 1, 2])
    power = {"weak": 0.2 * np.abs(effect), "strong": 0.3 * np.abs(effect)}
    data = results(
        {method: curve[:, None] * np.ones(10) for method, curve in power.items()},
        grid={"effect": effect},
        metric={"better": "higher"},
    )
    for where in ({"min": 0}, {"max": 0}):
        table = rbench.table(data, crossing={"level": 0.3, "along": "effect"}, where={"effect": where})
        assert table.to_pandas()["gain"].tolist() == pytest.approx([0, 1.5 - 1])
