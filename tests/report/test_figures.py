import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml

import rbench
from rbench import analysis, report
from rbench.analysis.reader import Reader
from rbench.errors import InputError
from rbench.report.defaults import declared_plot, default_plot
from rbench.report.statistics import Statistics
from tests.analysis.datasets import results

POINT = "where: {n: 10, prior: narrow}"


@pytest.fixture
def plot(study, written):
    def plot(text):
        return declared_plot(Statistics(Reader(study)), "figure", yaml.safe_load(f"{{{text}}}"))

    return plot


def test_a_curve_is_the_summary_in_the_order_of_its_axis(study, plot):
    (panel,) = plot(
        "x: n, methods: [base, removed], where: {t: 3, prior: narrow}, db: 20, realization: 4"
    ).panels
    mean, single, theory = panel.curves
    point = {"estimator": "base", "t": 3, "prior": "narrow", "n": [10, 100, 1000]}
    summary = analysis.aggregate(study).sel(point)
    assert mean.x.tolist() == point["n"]
    np.testing.assert_allclose(
        [mean.y, *mean.band], 20 * np.log10([summary.value, summary.low, summary.high])
    )
    np.testing.assert_allclose(single.y, 20 * np.log10(study.error.sel(point)[:, 4]))
    np.testing.assert_allclose(theory.y, 20 * np.log10((1 + 5 / 3) / mean.x))
    assert (panel.xlabel, panel.ylabel) == ("Size <n>", "Error in $ (dB)")


def test_leftover_axes_make_panels_or_lines(plot):
    panels = plot("x: t, facet: [prior, n]")
    assert (len(panels.panels), panels.across) == (6, 3)
    assert panels.panels[1].title == "prior = @wide, Size <n> = 10"
    (panel,) = plot(
        "x: t, lines: [n], methods: [base], references: [], where: {prior: narrow, n: [10, 100, 5]}"
    ).panels
    assert [curve.label for curve in panel.curves] == ["Size <n> = 10", "Size <n> = 100"]


def test_one_metric_against_another(study, plot):
    (panel,) = plot("x: final/last, along: n, methods: [base], where: {t: 1, prior: narrow}").panels
    medians = (
        study["final/last"].sel(estimator="base", prior="narrow").sortby("n").compute().median("realization")
    )
    np.testing.assert_allclose(panel.curves[0].x, medians)


def test_a_cdf_steps_through_the_values_that_are_ok(study, plot):
    (curve,) = plot(f"kind: cdf, x: final/last, methods: ['=1+1'], {POINT}").panels[0].curves
    values = study["final/last"].sel(estimator="=1+1", n=10, prior="narrow").values[3:]
    np.testing.assert_allclose(curve.y[1:], [np.mean(values <= x) for x in curve.x[1:]])
    assert (len(curve.x), curve.label) == (58, "=1+1 (5% failed)")


def test_heat_maps_and_images_show_their_arrays(study, plot):
    (panel,) = plot("kind: heatmap, x: t, y: n, methods: [base], where: {prior: narrow}").panels
    expected = study.error.sel(estimator="base", prior="narrow").mean("realization").sortby("n")
    np.testing.assert_allclose(panel.picture, expected)
    assert panel.yticks == ["10", "100", "1000"]
    panels = plot(f"kind: image, value: picture, {POINT}").panels
    assert len(panels) == 4  # one method failed in realization 0
    np.testing.assert_array_equal(panels[0].picture, study.picture.sel(n=10, prior="narrow")[0, 0])


def test_a_method_looks_the_same_in_every_figure_and_differs_in_grey(study):
    def looks(**keys):
        (axes,) = rbench.figure(study, where={"n": 10, "prior": "narrow"}, **keys).axes
        return {line.get_label(): (line.get_color(), line.get_marker()) for line in axes.lines}

    everyone = looks(x="t", references=[])
    assert len({marker for _, marker in everyone.values()}) == 5
    assert looks(kind="cdf", x="final/last", methods=["a_b & <c>"]).items() <= everyone.items()


def test_default_figures_choose_their_scales(study):
    assert default_plot(Statistics(Reader(study)), "final/last", "figure").spec.log == ["x", "y"]


def check(written, **declarations):
    info = replace(written.info, **{key: yaml.safe_load(text) for key, text in declarations.items()})
    report.check(info, {"n": [100, 10, 1000], "prior": ["@wide", "narrow"]})


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("figures", "{a: 3}", "figures.a: expected keys"),
        ("figures", "{../a: {}}", "name is that of its files"),
        ("figures", "{a: {kind: heatmp}}", "Did you mean 'heatmap'"),
        ("figures", "{a: {facets: n}}", "Did you mean 'facet'"),
        ("figures", "{a: {y: eror}}", "Did you mean 'error'"),
        ("figures", "{a: {x: priors}}", "Did you mean 'prior'"),
        ("figures", "{a: {x: n, lines: n}}", "only one of"),
        ("figures", "{a: {kind: heatmap, x: n}}", "two different axes"),
        ("figures", "{a: {kind: image, value: pictur}}", "Did you mean 'picture'"),
        ("figures", "{a: {log: true}}", "choice of `log`"),
        ("figures", "{a: {ylim: 3}}", "two numbers"),
        ("figures", "{a: {realization: -1}}", "from 0 up"),
        ("figures", "{a: {where: {prior: {min: 1}}}}", "takes no range"),
        ("figures", "{a: {where: {n: {from: 1}}}}", "no key 'from'"),
        ("claims", "{a: 1}", "must be a list"),
        ("claims", "[just text]", r"claims\[0\]: expected keys"),
        ("claims", "[{below: 1}]", "needs a text"),
        (
            "figures",
            "{a: {x: prior, xticks: [0]}}",
            "xticks needs an x axis of numbers, but 'prior' has labels",
        ),
        ("figures", "{a: {x: prior, xticks: [narrow]}}", "not 'narrow'. On an axis of labels, choose"),
        ("figures", "{a: {kind: box, x: n, xlim: [0, 1]}}", "xlim needs an x axis of numbers, but boxes"),
        ("claims", "[{text: a}]", "exactly one of"),
        ("claims", "[{text: a, belov: 1}]", "Did you mean 'below'"),
        ("claims", "[{text: a, below: 1, tolerance: 1}]", "tolerance goes with"),
        ("claims", "[{text: a, about: 1, tolerance: lots}]", "such as 5%"),
        ("claims", "[{text: a, between: [2, 1]}]", "lower end first"),
        ("claims", "[{text: a, below: 1, factor: 0.5}]", "at least 1"),
        ("claims", "[{text: a, falls: m}]", "no axis 'm'"),
        ("claims", "[{text: a, below: 1, over: al}]", "Did you mean 'all'"),
    ],
)
def test_bad_declarations_are_refused(written, key, text, message):
    with pytest.raises(InputError, match=message):
        check(written, **{key: text})


def test_what_an_override_removed_is_no_error(written):
    figures = "{a: {methods: [lrut], where: {n: 5}}, b: null, c: {y: gone}}"
    check(
        written,
        figures=figures,
        config="'metrics: {gone: null}'",
        claims="[{text: a, method: lrut, below: base}]",
    )
    with pytest.raises(InputError, match="no metric 'gone'"):
        check(written, figures=figures)


def test_checking_imports_nothing_heavy():
    code = "import sys; from rbench.report import check; print({'matplotlib', 'xarray', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_writing_a_report_imports_no_library_that_it_can_do_without(project):
    project.run(out="out", report=False)
    code = """import sys; from rbench.api.reporting import Display, write_report; write_report('out', Display())
print({'matplotlib.pyplot', 'scipy.stats', 'dask', 'zarr', 'numba'} & {*sys.modules})"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=project.folder, encoding="utf-8")
    assert printed.splitlines()[-1] == "set()"


@pytest.mark.parametrize(
    ("prior", "n", "sharey", "ranges"),
    [
        (["@wide", "narrow"], 10, None, 1),
        (["@wide", "narrow"], 10, False, 2),
        ("narrow", [10, 1000], None, 2),
        ("narrow", [10, 1000], True, 1),
    ],
)
def test_sharey_frees_or_joins_the_ranges_of_panels(study, prior, n, sharey, ranges):
    figure = rbench.figure(study, x="t", where={"prior": prior, "n": n}, methods=["base"], sharey=sharey)
    assert len({axes.get_ylim() for axes in figure.axes}) == ranges


@pytest.mark.parametrize(("db", "shown"), [(True, 20), (1, 20), (10, 20), (20, 40), (False, 100), (0, 100)])
def test_each_choice_of_db_has_its_factor(db, shown):
    data = results({"a": np.full((2, 5), 100)}, grid={"n": [1, 2]})
    (line,) = rbench.figure(data, db=db).axes[0].lines
    assert line.get_ydata() == pytest.approx([shown, shown])


def test_keys_take_the_numbers_and_arrays_of_the_results():
    sizes = np.array([1, 2, 4])
    data = results({"a": sizes[:, None] * np.ones(5), "b": np.ones((3, 5))}, grid={"n": sizes})
    keys = {"where": {"n": data.n[1:]}, "methods": data.estimator.values[:1]}
    (axes,) = rbench.figure(data, xticks=range(2, 5), ylim=np.array([0, 5]), **keys).axes
    assert [line.get_ydata().tolist() for line in axes.lines] == [[2, 4]]
    assert (axes.get_xticks().tolist(), axes.get_ylim()) == ([2, 3, 4], (0, 5))
    assert rbench.table(data, where={"n": sizes[2]}).to_pandas()["value"].tolist() == [4, 1]
    claim = {"text": "It is small at first.", "method": "a", "below": sizes[1], "where": {"n": sizes[0]}}
    assert analysis.check_claims(data, [claim]).value.tolist() == [1]
