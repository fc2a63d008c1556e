"""`tune`: which values are chosen, that the scored results owe nothing to the choice, and what runs again."""

import json
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import rbench
from rbench import Axis, InputError, Method, Metric, Study
from rbench.api.tuning import _choose
from rbench.cli.main import main
from rbench.store.view import Status
from rbench.study.tuned import tuning_of, untuned

PYTHON = """
def problem(rng, level):
    return level + 0.01 * rng.standard_normal(), level

def guess(data, mu):
    return mu + 0.01 * data

def error(estimate, truth):
    return abs(estimate - truth)
"""
YAML = """
problem: toy.problem
grid: {mu: [0, 1, 2, 3], level: [1, 3]}
tune: {axes: [mu], realizations: 6}
methods: {plain: builtins.float, mine: toy.guess}
metrics: {error: toy.error}
labels: {mu: Step size}
realizations: 5
"""


@pytest.fixture
def tuned(project):
    project.write("toy.py", PYTHON)
    project.write("toy.yaml", YAML)
    return project


def run(study, **options):
    return rbench.run(study, **{"cluster": "serial", "report": False, "quiet": True} | options)


def chosen(results, name="mine"):
    choices = json.loads(results.attrs.get("tuning", "[]"))
    return [(*c["at"].values(), c["axis"], c["value"]) for c in choices if c["estimator"] == name]


def test_each_point_gets_its_best_value_and_one_entry_is_scored(tuned):
    results = tuned.run(report=True)
    assert json.loads(results.attrs["tuning"]) == [
        {"estimator": "mine", "axis": "mu", "value": 1, "at": {"level": 1}, "edge": False},
        {"estimator": "mine", "axis": "mu", "value": 3, "at": {"level": 3}, "edge": True},
    ]
    assert results.error.sizes == {"estimator": 2, "level": 2, "realization": 5}
    assert "Step size" in (tuned.out / "report" / "index.html").read_text("utf-8")

    # The scored cells are those of a study with the chosen values, and the search has other data.
    swept = tuned.run("~tune", out="swept").error.sel(estimator="mine")
    for level in (1, 3):
        np.testing.assert_array_equal(
            results.error.sel(estimator="mine", level=level), swept.sel(level=level, mu=level)
        )
    search = rbench.load(tuned.out / "tuning").error
    assert search.estimator.values.tolist() == ["mine"]
    assert search.sizes["realization"] == 6
    assert not np.isin(search, swept).any()


def test_equally_good_values_show_no_optimism(project):
    """Each value's error is its own standard normal draw. 60 grid points with their own data are 60 trials."""

    def problem(rng, block, trial):
        return rng.standard_normal((block, 60, 10))[:, trial], np.zeros(block)

    study = Study(
        problem,
        methods={"mine": lambda data, mu: data[:, mu]},
        metrics={"error": lambda estimate, truth: estimate - truth},
        grid={"trial": range(60), "mu": range(10)},
        tune={"axes": ["mu"], "realizations": 25},
        realizations=25,
        vectorized=True,
        block=25,
    )
    results = run(study, out="out")
    standard_error = 1 / np.sqrt(60 * 25)
    assert abs(results.error.mean()) < 3 * standard_error
    # On the realizations that chose it, the same value seems better by E[min of 10 normals] / sqrt(25).
    search = rbench.load("out/tuning").error.mean("realization").squeeze("estimator")
    assert search.min("mu").mean() == pytest.approx(-1.539 / 5, abs=3 * standard_error)
    assert [value for *_, value in chosen(results)] == search.idxmin("mu").values.tolist()


def table_study(table, tune, **metric):
    """A study whose method scores `table[point][mu]`, or fails in about half the draws where that is a 1-tuple."""

    def mine(data, point, mu):
        score = table[point][mu]
        if isinstance(score, tuple) and data < 0.5:
            raise ValueError
        return score[0] if isinstance(score, tuple) else score

    return Study(
        lambda rng: (rng.random(), 0),
        methods={"mine": mine},
        metrics={"score": Metric(lambda estimate, truth: estimate, **metric)},
        grid={"point": range(len(table)), "mu": [2, 0, 1]},
        tune={"axes": "mu", "realizations": 12, **tune},
        realizations=2,
    )


def test_failures_do_not_flatter_and_an_aggregate_function_decides(project):
    study = table_study([[1, 2, 3], [(0.1,), 5, 4]], {}, aggregate=np.max)
    assert [value for *_, value in chosen(run(study))] == [0, 2]


@pytest.mark.parametrize(
    ("table", "tune", "metric", "expected"),
    [
        ([[1, 2, 3], [0, 0, 0], [np.inf, np.inf, 9]], {}, {}, [0, 1, 2]),  # the middle one of a tie
        ([[1, 2, 3], [-1, -2, -3]], {}, {"better": "higher"}, [2, 0]),
        ([[-1, 0.4, 3]], {}, {"better": {"near": 0}}, [1]),
        ([[[0, 9, np.nan], [4, 4, 4], [9, 0, 0]]], {}, {"dims": ["t"]}, [1]),
        ([[100, 110, 200], [0.1, 0.01, 0.1]], {"per": []}, {}, [1]),  # the small scale counts as much
        ([[100, 110, 200], [0.1, 0.0, 0.1], [0, 0, 0]], {"per": []}, {}, [1]),
    ],
)
def test_the_rule_of_choice(table, tune, metric, expected):
    mus = [2, 0, 1]
    values = xr.DataArray(np.array(table)[:, mus], dims=["point", "mu", *metric.get("dims", [])])
    summary = xr.Dataset({"_value": values, "_count": 12 * values.notnull()})
    best, _ = _choose(tuning_of(table_study(table, tune, **metric)), "mine", summary)
    assert [mus[index] for index in best.flat] == expected


def test_several_axes_zipped_columns_and_formulas(project):
    def mine(data, scale, shift, sign):
        return sign * scale * data + shift

    study = Study(
        lambda rng, n: (1.0, 2.0 * n + 10),
        methods={
            "mine": Method(mine, settings={"scale": "${calc:${grid.a} * ${grid.n}}"}),
            "other": lambda data, width: width,
        },
        metrics={
            "error": lambda estimate, truth: abs(estimate - truth),
            "extra": lambda estimate, truth, k: k,
        },
        grid={
            "n": [1, 2],
            "a": [1, 2, 3],
            "kind": Axis(["low", "high"], zip={"shift": [0, 10], "sign": [-1, 1]}),
            "width": Axis([12, 14], to=["methods.other.width"]),
            "k": [5, 6],
        },
        tune={"axes": ["a", "kind"], "per": [], "realizations": 2},
        realizations=2,
    )
    results = run(study)
    assert chosen(results) == [("a", 2), ("kind", "high")]
    assert set(results.error.dims) == {"estimator", "n", "width", "k", "realization"}
    assert (results.error.sel(estimator="mine") == 0).all()


def test_growth_computes_only_what_is_new(tuned):
    first, search = tuned.run(), rbench.load(tuned.out / "tuning")
    grown = tuned.run("grid.level=[2,1,3]", "grid.mu=[0,1,2,3,4]", realizations=7)
    assert chosen(grown) == [(2, "mu", 2), (1, "mu", 1), (3, "mu", 3)]
    for before, after in [(first, grown), (search, rbench.load(tuned.out / "tuning", latest=True))]:
        np.testing.assert_array_equal(
            before.seconds, after.seconds.sel(before.seconds.coords).transpose(*before.seconds.dims)
        )
    assert rbench.load(tuned.out).estimator.values.tolist() == ["plain", "mine"]

    better = tuned.run("grid.level=[2,1,3]", "grid.mu=[0,1,2,3,4,2.97]", realizations=7)
    assert chosen(better)[-1] == (3, "mu", 2.97)
    mine = {"estimator": "mine", "level": [1, 2]}
    np.testing.assert_array_equal(better.seconds.sel(mine), grown.seconds.sel(mine))
    fresh = tuned.run("grid.level=[2,1,3]", "grid.mu=[0,1,2,3,4,2.97]", realizations=7, out="fresh")
    np.testing.assert_array_equal(better.error, fresh.error)


def test_only_limits_the_tuning_and_keeps_what_is_tuned(tuned):
    results = tuned.run(only=["plain"])
    assert not chosen(results)
    assert (results.status.sel(estimator="mine") == Status.NOT_RUN).all()
    whole = tuned.run(only=["mine"])
    again = tuned.run(only=["plain"])
    assert chosen(again) == chosen(whole) == [(1, "mu", 1), (3, "mu", 3)]
    assert (again.status == Status.OK).all()


def test_plan_replay_and_reuse(tuned, capsys):
    words = [str(tuned.file), f"out={tuned.out}"]
    assert main(["plan", *words]) == 0
    assert [
        line.split()[1:3] for line in capsys.readouterr().out.splitlines() if line.split()[:1] == ["all"]
    ] == [
        ["0", "48"],
        ["0", "20"],
    ]
    assert not tuned.out.exists()
    results = tuned.run()
    capsys.readouterr()
    assert main(["plan", *words, "grid.level=[1,2,3]"]) == 0
    assert [
        line.split()[1:3] for line in capsys.readouterr().out.splitlines() if line.split()[:1] == ["all"]
    ] == [
        ["48", "24"],
        ["20", "10"],
    ]
    assert main(["replay", str(tuned.out), "estimator=mine", "level=3", "realization=4"]) == 0
    assert (
        f"error = {results.error.sel(estimator='mine', level=3, realization=4).item()}"
        in capsys.readouterr().out
    )

    tuned.run(out="copy", reuse=[tuned.out])
    np.testing.assert_array_equal(
        rbench.load("copy/tuning").seconds, rbench.load(tuned.out / "tuning").seconds
    )


@pytest.mark.parametrize(
    ("tune", "message"),
    [
        (["muu"], "Did you mean 'mu'"),
        (["n"], "which problem takes"),
        ({"axes": ["mu"], "per": ["mu"]}, "both in `axes` and in `per`"),
        ({"axes": ["mu"], "realisations": 5}, "Did you mean 'realizations'"),
        ({"axes": ["mu"], "realizations": 0}, "tune.realizations"),
        ({"per": []}, "names no axes"),
    ],
)
def test_a_bad_tune_is_refused(tune, message):
    study = Study(
        lambda rng, n: (0, 0), methods={"m": lambda x, mu: x}, metrics={"e": max}, grid={"n": [1], "mu": [1]}
    )
    with pytest.raises(InputError, match=message):
        untuned(replace(study, tune=tune))


def test_the_search_has_a_seed_of_its_own_for_each_seed():
    study = Study(
        lambda rng: (0, 0), methods={"m": lambda x, mu: x}, metrics={"e": max}, grid={"mu": [1]}, tune=["mu"]
    )
    seeds = {tuning_of(replace(study, seed=seed)).search_study().seed for seed in range(20)}
    assert len(seeds - set(range(1000))) == 20
