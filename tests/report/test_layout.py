"""What is drawn, checked on matplotlib's own artists."""

import io
import pickle
import re

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import rbench
from rbench import analysis
from rbench.analysis.reader import Reader
from rbench.errors import InputError
from rbench.report import drawing
from rbench.report.defaults import declared_plot
from rbench.report.pgfplots import pgfplots
from rbench.report.scales import Scale
from rbench.report.statistics import Statistics
from rbench.report.style import parse_style
from rbench.store.presentation import read_labels, read_style
from tests.analysis.datasets import results

N = [10, 40, 160]


def made(methods=("old", "new"), style=None, labels=None, **study):
    """Each method's error is the same draw, scaled, plus a little noise of its own."""
    rng = np.random.default_rng(1)
    shared = rng.gamma(2, 1, (3, 200)) / np.c_[N]
    values = {m: shared * 0.9**i * rng.lognormal(0, 0.01, shared.shape) for i, m in enumerate(methods)}
    texts, tex = read_labels(labels or {})
    return results(values, grid={"n": N}, style=read_style(style or {}, None), labels=texts, tex=tex, **study)


def lines(figure):
    return {line.get_label(): line for line in figure.axes[0].lines}


def legend(figure):
    box = figure.legends[0] if figure.legends else figure.axes[0].get_legend()
    return [text.get_text() for text in box.get_texts()]


def extents(figure):
    """The lowest and highest end of the bands and bars, at each x."""
    points = np.concatenate([path.vertices for one in figure.axes[0].collections for path in one.get_paths()])
    xs = np.unique(points[~np.isnan(points[:, 0]), 0])
    return np.array([[f(points[points[:, 0] == x, 1]) for x in xs] for f in (np.min, np.max)])


@pytest.mark.parametrize("intervals", ["bands", "bars"])
def test_lines_and_intervals_are_the_aggregates(intervals):
    data = made()
    figure = rbench.figure(data, methods=["new"], intervals=intervals)
    expected = analysis.aggregate(data).sel(estimator="new")
    np.testing.assert_allclose(lines(figure)["new"].get_xydata().T, [N, data.error[1].mean("realization")])
    np.testing.assert_allclose(extents(figure), [expected.low, expected.high])
    assert not rbench.figure(data, intervals="none").axes[0].collections


def test_a_difference_is_paired():
    data = made()
    gaps = (data.error[1] - data.error[0]).values
    figure = rbench.figure(data, kind="difference")
    np.testing.assert_allclose(lines(figure)["new"].get_ydata(), gaps.mean(-1))
    half = np.ptp(extents(figure), axis=0) / 2
    np.testing.assert_allclose(half, 1.972 * gaps.std(-1, ddof=1) / np.sqrt(200), rtol=0.1)
    assert list(lines(figure)["old"].get_ydata()) == [0, 0]
    ratio = lines(rbench.figure(data, kind="difference", ratio=True, baseline="new"))
    np.testing.assert_allclose(ratio["old"].get_ydata(), 1 / 0.9, rtol=0.005)
    assert list(ratio["new"].get_ydata()) == [1, 1]


def test_a_box_has_the_quantiles_of_the_realizations():
    data = made()
    figure = rbench.figure(data, kind="box", methods=["old"], where={"n": [40]})
    heights = np.concatenate(
        [p.vertices[:, 1] for one in figure.axes[0].collections for p in one.get_paths()]
    )
    expected = np.quantile(data.error[0, 1], [0.05, 0.25, 0.5, 0.75, 0.95])
    np.testing.assert_allclose(np.unique(heights[~np.isnan(heights)]), expected)


@pytest.mark.parametrize("keys", [{"log": "y"}, {"db": True}])
def test_a_point_with_no_event_is_an_upper_bound(keys):
    data = results({"a": np.arange(1000) < np.c_[[500, 20, 0]]}, grid={"snr": [0, 5, 10]})
    figure = rbench.figure(data, **keys)
    curve, bound = figure.axes[0].lines
    high = float(analysis.aggregate(data).high[0, -1])
    assert 2e-3 < high < 5e-3 and np.isnan(curve.get_ydata()[-1])
    np.testing.assert_allclose(bound.get_xydata(), [[10, 10 * np.log10(high) if "db" in keys else high]])
    assert figure.axes[0].get_ylim()[0] < bound.get_ydata()[0]


def test_a_band_that_reaches_zero_runs_to_the_edge_of_a_logarithmic_axis():
    figure = rbench.figure(results({"a": [[1, 1.1, 0.9], [0.001, 0.002, 1]]}, grid={"n": [1, 2]}), log="y")
    assert extents(figure)[0, 1] == figure.axes[0].get_ylim()[0] > 0.01


@pytest.mark.parametrize(("kind", "side"), [("curves", 1), ("box", 1), ("cdf", 0)])
def test_a_near_metric_draws_its_target(kind, side):
    figure = rbench.figure(made(metric={"better": "near", "target": 7.0}), kind=kind, where={"n": [10]})
    assert list(lines(figure)["Target"].get_data()[side]) == [7, 7]
    assert max(figure.axes[0].get_ylim() if side else figure.axes[0].get_xlim()) > 7


def test_a_default_figure_passes_over_values_at_which_the_metric_does_not_apply():
    values = np.where(np.arange(9)[:, None, None] == 4, np.ones((9, 2, 3)), np.nan)
    (axes,) = rbench.figure(results({"a": values}, grid={"effect": range(9), "n": [5, 6]}), "error").axes
    assert (axes.get_xlabel(), axes.get_title()) == ("n", "effect = 4")


def test_missing_results_are_named_with_their_share():
    data = made(status={"new": np.where(np.arange(200) < np.c_[[0, 0, 168]], 5, 1)})
    figure = rbench.figure(data)
    assert legend(figure) == ["old", "new (up to 84% missing)"]
    assert [(text.get_text(), text.xy[0]) for text in figure.axes[0].texts] == [("84%", 160)]
    assert legend(rbench.figure(data, where={"n": [10, 40]})) == ["old", "new"]
    for kind in ("box", "cdf", "difference"):
        assert "new (84% missing)" in legend(rbench.figure(data, kind=kind, where={"n": [160]}))
    assert legend(rbench.figure(data, "error_vs_time"))[1].endswith("% missing)")


def test_a_shared_style_fixes_a_methods_look_whatever_else_a_study_has():
    style = {"methods": {"new": {"color": "crimson", "marker": "s"}, "old": {}}}

    def looks(*methods):
        drawn = lines(rbench.figure(made(methods, style)))
        return {name: (one.get_color(), one.get_marker(), one.get_linestyle()) for name, one in drawn.items()}

    first, second = looks("old", "new"), looks("x", "y", "new", "old")
    assert first.items() <= second.items() and first["new"][:2] == ("#dc143c", "s")
    assert all(len({look[part] for look in second.values()}) == 4 for part in range(3))


def test_a_figure_keeps_its_size_and_style_and_leaves_the_session_alone():
    before = dict(matplotlib.rcParams)
    data = made(style={"size": [3, 2], "sheet": {"font.family": "serif", "font.serif": ["STIXGeneral"]}})
    figure = pickle.loads(pickle.dumps(rbench.figure(data)))
    assert dict(matplotlib.rcParams) == before
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/MediaBox [ 0 0 216 144 ]" in pdf.getvalue()
    assert b"STIXGeneral" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()
    assert rbench.figure(data, size=[5, 1.5]).get_size_inches().tolist() == [5, 1.5]


def test_ticks_guides_titles_and_the_legend_are_as_asked():
    keys = {"xticks": {10: "few", 160: "many"}, "yticks": [0, 0.25], "hlines": [0.1], "vlines": {40: "here"}}
    figure = rbench.figure(made(), facet="estimator", titles=["A", "B"], letters=True, legend="none", **keys)
    assert [axes.get_title() for axes in figure.axes] == ["(a) A", "(b) B"]
    axes = figure.axes[0]
    assert [text.get_text() for text in axes.get_xticklabels() + axes.get_yticklabels()] == [
        "few",
        "many",
        "0.00",
        "0.25",
    ]
    assert [list(axes.lines[0].get_xdata()), list(axes.lines[1].get_ydata())] == [[40, 40], [0.1, 0.1]]
    assert [text.get_text() for text in axes.texts] == ["here"]
    assert not figure.legends and axes.get_legend() is None


@pytest.mark.parametrize(
    ("label", "drawn"),
    [
        ("$5 or $6", r"\$5 or \$6"),
        ("x̂ at -3 dB", "x̂ at \N{MINUS SIGN}3 dB"),
        ({"text": "l", "tex": r"$\lambda$~at 5\%"}, r"$\lambda$ at 5%"),
        ({"text": "DTA", "tex": r"DTA~\cite{sun}"}, "DTA"),
        ({"text": "x", "tex": r"$\mymacro{x}$"}, "x"),
    ],
)
def test_matplotlib_gets_the_tex_that_it_can_draw_and_text_otherwise(label, drawn):
    figure = rbench.figure(made(labels={"new": label}))
    assert legend(figure)[1] == drawn
    figure.savefig(io.BytesIO(), format="png", dpi=30)


def test_a_sheet_that_asks_for_latex_works_without_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    sheet = {"text.usetex": True, "text.latex.preamble": f"% {tmp_path.name}"}  # so that nothing is cached
    with pytest.warns(UserWarning, match="LaTeX is missing"):
        figure = rbench.figure(made(style={"sheet": sheet}, labels={"new": {"tex": "$x^2$"}}))
    figure.savefig(io.BytesIO(), format="pdf")
    assert legend(figure) == ["old", "$x^2$"]


def test_drawing_into_axes_keeps_what_they_have():
    axes = Figure().add_subplot()
    axes.plot([0, 500], [3, 3], label="mine")
    assert rbench.figure(made(), ax=axes) is axes.figure
    assert legend(axes.figure) == ["mine", "old", "new"]
    assert axes.get_xlim()[1] >= 500 and axes.get_ylim()[0] < 0.01 and axes.get_ylim()[1] >= 3
    with pytest.raises(InputError, match="2 panels"):
        rbench.figure(made(), facet="estimator", ax=axes)


def test_a_declared_figure_follows_a_selection():
    data = made(figures={"f": {"log": "y"}, "g": {"kind": "cdf", "where": {"n": 10}}})
    part = data.sel(estimator="new", n=[10, 40], realization=slice(0, 9))
    figure = rbench.figure(part, "f", xlabel="Size")
    np.testing.assert_allclose(lines(figure)["new"].get_ydata(), part.error.mean("realization"))
    assert (figure.axes[0].get_yscale(), figure.axes[0].get_xlabel()) == ("log", "Size")
    assert len(lines(rbench.figure(data.sel(n=10), "g"))) == 2
    with pytest.raises(InputError, match="no n in 10"):
        rbench.figure(data.sel(n=40), "g")
    with pytest.raises(InputError, match="Did you mean 'error'"):
        rbench.figure(data, "eror")


def test_pgfplots_draws_the_same_points_and_cuts_a_far_line_without_bending_it():
    def written(data, **keys):
        plot = declared_plot(Statistics(Reader(data)), "f", keys | {"intervals": "none"})
        text = pgfplots(drawing.arrange(plot, parse_style({}), list(data.estimator.values)))
        plots = re.findall(r"coordinates \{.*?\n(.*?)\};", text, re.S)
        return [np.array(re.findall(r"\((.*?),(.*?)\)", points), float) for points in plots]

    data = made()
    drawn = [line.get_xydata() for line in rbench.figure(data).axes[0].lines]
    np.testing.assert_allclose(written(data), drawn, rtol=1e-4)
    (points,) = written(results({"a": [[-1e6], [3e6]]}, grid={"n": [0, 1]}), ylim=[-1, 1])
    assert np.abs(points).max() < 50 and np.interp(0, points[1:3, 1], points[1:3, 0]) == pytest.approx(
        0.25, rel=1e-4
    )


LONG = {name: f"The {name} method with a name that goes on" for name in "abcde"}


@pytest.mark.parametrize(
    "keys",
    [
        {"log": ["x", "y"], "ylabel": "The mean squared error of the estimated subspace, in degrees"},
        {"kind": "box", "where": {"n": 10}},
        {"facet": ["estimator"], "letters": True},
        {
            "legend": "right",
            "size": [5, 2.4],
            "xticks": {10: "a label at the very edge", 160: "and another one"},
        },
        {"legend": {"place": "above", "columns": 2}, "xlim": [0, 1e7]},
    ],
)
def test_no_text_is_cut_off_or_covers_other_text(keys):
    data = made(LONG, labels=LONG)
    layout = drawing.arrange(declared_plot(Statistics(Reader(data)), "f", keys), parse_style({}), list(LONG))
    with matplotlib.rc_context(layout.typesetter.rc):
        figure = drawing.draw(layout, Figure(np.divide(layout.size, 72), dpi=200))
        FigureCanvasAgg(figure).draw()
        texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
        boxes = [text.get_window_extent().padded(-1) for text in texts]
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    upright = [box for box, text in zip(boxes, texts, strict=True) if text.get_rotation() % 90 == 0]
    assert all(box.count_overlaps(upright) == 1 for box in upright)


@pytest.mark.parametrize("seed", range(4))
def test_tick_labels_read_back_as_their_values(seed):
    rng = np.random.default_rng(seed)
    digits = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹\N{MINUS SIGN}", "-0123456789-")
    for _ in range(50):
        log, low = bool(rng.integers(2)), 10 ** rng.uniform(-12, 12)
        limits = (low * (1 if log else rng.choice([-1, 1])), low * (1 + 10 ** rng.uniform(-4, 8)))
        ticks = Scale(limits=limits, log=log).ticks
        assert 2 <= len(ticks) <= 10
        for at, text in ticks.items():
            if not text.translate({0x2212: "-"}).isascii():
                text = (
                    text.replace("\N{MULTIPLICATION SIGN}10", "e")
                    if "\N{MULTIPLICATION SIGN}" in text
                    else "1e" + text[2:]
                )
            assert float(text.translate(digits)) == pytest.approx(
                at, rel=1e-8, abs=1e-9 * np.ptp(limits) * (not log)
            )


def test_xticks_are_refused_where_the_x_axis_has_labels():
    data = results({"old": np.ones((2, 5))}, grid={"prior": ["wide", "narrow"]})
    with pytest.raises(InputError, match="'prior' has labels"):
        rbench.figure(data, xticks=[0])
    with pytest.raises(InputError, match="has the methods"):
        rbench.figure(made().sel(n=10), xticks=[0])
    assert rbench.figure(made().sel(n=[10]), xticks=N).axes  # an override may leave one value


def test_lines_that_coincide_take_turns_with_their_markers():
    same = np.arange(30.0).reshape(6, 5)
    values = {"a": same, "b": same, "c": same, "apart": same + 20}
    drawn = lines(rbench.figure(results(values, grid={"n": [1, 2, 3, 4, 5, 6]})))
    assert [drawn[name].get_markevery() for name in values] == [[0, 3], [1, 4], [2, 5], None]


def test_overlapping_bands_are_paler_than_any_line_in_grey():
    def grey(colour):
        return np.dot(matplotlib.colors.to_rgb(colour), [0.3, 0.59, 0.11])

    values = dict.fromkeys("abcdefgh", np.arange(15.0).reshape(3, 5))
    (axes,) = rbench.figure(results(values | {"apart": values["a"] + 99}, grid={"n": N})).axes
    *stacked, apart = axes.collections
    paper = 1
    for band in stacked:
        paper += band.get_alpha() * (grey(band.get_facecolor()[0]) - paper)
    assert len(stacked) == 8 and apart.get_alpha() > 3 * stacked[0].get_alpha()
    assert paper > max(grey(line.get_color()) for line in axes.lines) + 0.15


def test_panels_are_arranged_to_fill_the_size_asked_for():
    for size, grid in (([7, 3.2], (1, 3)), ([3.5, 7], (3, 1))):
        figure = rbench.figure(made(methods="abc"), facet="estimator", size=size)
        assert figure.axes[0].get_gridspec().get_geometry() == grid
