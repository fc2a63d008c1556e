"""Vectorized functions, checked against blocks drawn and scored by hand."""

import os
from functools import partial

import numpy as np
import pytest
import scipy.stats
import xarray as xr

import rbench
from rbench import Method, Metric, Study
from rbench.cli.main import main
from rbench.store.faults import read_faults
from rbench.store.reading import find

BLOCK = 16


def generator(index):
    return np.random.default_rng(np.random.SeedSequence(0, spawn_key=(index,)))


def blocks(rng, block, n=5):
    return rng.normal(size=(block, n)), np.zeros(block)


def singles(rng, n=5):
    return rng.normal(size=n), 0.0


def mean(data):
    return data.mean(axis=-1)


def error(estimate, truth):
    return abs(estimate - truth)


def drawn(count, n=5):
    return np.concatenate([blocks(generator(index), BLOCK, n)[0] for index in range(count // BLOCK + 1)])[
        :count
    ]


UNLUCKY = drawn(40)[21, 0]


@pytest.fixture
def run(project):
    def run(methods, *, problem=blocks, metrics=None, vectorized=True, block=BLOCK, grid=None, **options):
        metrics = metrics or {"error": error}
        study = Study(
            problem, methods=methods, metrics=metrics, grid=grid or {}, vectorized=vectorized, block=block
        )
        return rbench.run(
            study, **{"out": project.out, "cluster": "serial", "report": False, "realizations": 40} | options
        )

    return run


@pytest.mark.parametrize("vectorized", [True, ["problem"], ["problem", "mean"], ["problem", "error"]])
def test_vectorized_and_plain_functions_mix(run, vectorized):
    results = run({"mean": mean}, vectorized=vectorized, grid={"n": [3, 5]})
    np.testing.assert_array_equal(results.error[0], [abs(drawn(40, n).mean(axis=1)) for n in (3, 5)])
    assert (results.seconds > 0).all()


def test_a_plain_problem_keeps_its_streams(run):
    results = run({"mean": mean}, problem=singles, vectorized=["mean", "error"])
    np.testing.assert_array_equal(
        results.error[0], [abs(generator(r).normal(size=5).mean()) for r in range(40)]
    )


def test_containers_records_oracles_rates_and_traces(run):
    def problem(rng, block):
        x = rng.normal(size=(block, 5))
        return {"x": x, "parts": (x[:, 0], [x[:, 1]])}, None

    def test(data):
        return scipy.stats.ttest_1samp(data["x"], 0, axis=-1), data["parts"][1][0]

    metrics = {
        "p": lambda estimate, truth: estimate[0].pvalue,
        "share": Metric(lambda estimate, truth, data: ((data["x"] > 0).sum(axis=-1), 5), aggregate="rate"),
        "trace": Metric(lambda estimate, truth, data: data["x"].cumsum(axis=-1), dims=["t"]),
        "nothing": lambda estimate, truth: truth,
    }
    oracle = Method(lambda data, truth: test(data), oracle=True)
    results = run(
        {"block": test, "plain": oracle},
        problem=problem,
        metrics=metrics,
        vectorized=["problem", "block", "p", "share", "nothing"],
    )
    x = drawn(40)
    for name in ("block", "plain"):
        cells = results.sel(estimator=name)
        np.testing.assert_allclose(cells.p, scipy.stats.ttest_1samp(x, 0, axis=1).pvalue)
        np.testing.assert_array_equal(cells.share, np.c_[(x > 0).sum(axis=1), [5] * 40])
        np.testing.assert_array_equal(cells.trace, x.cumsum(axis=1))
    assert results.nothing.isnull().all() and (results.status == 1).all()


def test_workers_and_counts_change_no_bit(run, project):
    methods = {
        "product": lambda x: (x @ np.ones((5, 3))).sum(axis=1),
        "own": lambda x, rng: rng.random(len(x)),
        "legacy": lambda x: np.random.random(len(x)),
    }
    for count in (3, 21, 5000):
        grown = run(methods, realizations=count, cluster={"kind": "local", "workers": 2})
    xr.testing.assert_equal(grown.error, run(methods, realizations=5000, out=project.folder / "fresh").error)
    assert len(np.unique(grown.error)) == grown.error.size
    xr.testing.assert_equal(grown.error, xr.open_zarr(project.out / "results.zarr").error.load())


def test_the_block_is_part_of_the_study(run):
    run({"mean": mean})
    with pytest.raises(rbench.InputError, match="block was 16 and is 8"):
        run({"mean": mean}, block=8)


FAULTS = {
    "exception": (2, lambda: 1 / 0),
    "not applicable": (5, lambda: (_ for _ in ()).throw(rbench.NotApplicable("no"))),
    "crash": (4, lambda: os._exit(1)),
    "hang": (3, lambda: sum(range(10**15))),
    "nan": (2, lambda: None),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_inside_a_block_costs_one_cell(run, project, kind):
    status, act = FAULTS[kind]

    def fragile(data):
        if (data[:, 0] == UNLUCKY).any():
            act()
        return np.where(data[:, 0] == UNLUCKY, np.nan, data.mean(axis=1))

    results = run({"fragile": fragile, "mean": mean}, timeout=2 if kind == "hang" else None)
    assert (
        results.status.sel(estimator="fragile", realization=21) == status and (results.status != 1).sum() == 1
    )
    others = results.error.drop_sel(realization=21)
    np.testing.assert_array_equal(others.sel(estimator="fragile"), others.sel(estimator="mean"))
    assert [(f["count"], f["realization"]) for f in read_faults(project.out, find(project.out)[1])] == [
        (1, 21)
    ]
    if kind == "exception":
        assert main(["replay", str(project.out)]) == 1
        assert main(["replay", str(project.out), "estimator=fragile", "realization=22"]) == 0


def test_a_method_that_overwrites_its_block_harms_no_other(run):
    def vandal(data):
        data[:] = 0
        return data[:, 0]

    np.testing.assert_array_equal(run({"vandal": vandal, "mean": mean}).error[1], abs(drawn(40).mean(axis=1)))


def branching(data):
    return data.mean() if data[0] > 0 else 0.0


MISTAKES = {
    "no axis": (np.mean, "must have the 16 realizations of a block along its first axis"),
    "wrong axis": (partial(np.mean, axis=0), r"It returned the shape \(5,\)"),
    "pooled": (lambda x: (x - x.mean()).mean(axis=1), "depends on the others in the block"),
    "running": (lambda x: x[:, 0].cumsum(), "depends on the others in the block"),
    "plain": (branching, "works on one realization and fails on a block"),
    "vast": (lambda x: np.ones((len(x), 10**13)), "more memory than there is for a block of 16"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_trial_names_a_mistake_and_writes_nothing(run, project, mistake):
    method, message = MISTAKES[mistake]
    with pytest.raises(rbench.InputError, match=message):
        run({"mine": method})
    assert not project.out.exists()


def test_pooling_is_found_behind_a_plain_problem_and_a_measured_time_is_not_taken_for_it(run):
    import time

    with pytest.raises(rbench.InputError, match="depends on the others"):
        run({"mine": lambda x: x[:, 0] / x.std()}, problem=singles, vectorized=["mine"])
    assert (run({"mine": lambda x: np.full(len(x), time.perf_counter())}).status == 1).all()


def test_pooling_is_found_at_a_middle_grid_point(project):
    study = rbench.Study(
        lambda rng, block: (rng.normal(size=(block, 5)), np.zeros(block)),
        methods={"mine": lambda x, mode: x[:, 0] - (x.mean() if mode == "pooled" else 0)},
        metrics={"error": lambda estimate, truth: estimate - truth},
        grid={"mode": ["first", "pooled", "last"]},
        vectorized=True,
    )
    with pytest.raises(rbench.InputError, match=r"mode=pooled.*depends on the others"):
        rbench.run(study, out=project.out, cluster="serial", report=False)


def test_a_block_that_fills_the_memory_is_stopped_in_the_trial(run, monkeypatch):
    import time

    monkeypatch.setattr("rbench.system.available_memory", lambda: 600 * 2**20)
    with pytest.raises(rbench.InputError, match="Set a smaller `block`"):
        run({"mine": lambda x: (np.ones(50 * 2**20), time.sleep(60))})


def test_events_stop_each_method_at_the_same_place_whatever_was_stored(run, project):
    methods = {"often": lambda x: x[:, 0] > 0, "seldom": lambda x: x[:, 0] > 2}
    stopped = run(methods, realizations=20000, events=60)
    for name, level in (("often", 0), ("seldom", 2)):
        count = int(stopped.planned.sel(estimator=name))
        assert 60 <= (drawn(count)[:, 0] > level).sum() == stopped.error.sel(estimator=name).sum() < 120
    run(methods, realizations=20000)
    xr.testing.assert_equal(run(methods, realizations=20000, events=60), stopped)


def test_masks_survive_stacking_and_a_tuple_as_long_as_the_block_stays_a_tuple(run, project):
    def masked(rng):
        return np.ma.masked_less(rng.normal(size=9), -0.5), 0.0

    results = run({"mean": mean}, problem=masked, vectorized=["mean"])
    np.testing.assert_array_equal(results.error[0], [abs(masked(generator(r))[0].mean()) for r in range(40)])

    def triple(rng, block):
        return tuple(np.full(block, float(index)) for index in range(3)), np.zeros(block)

    results = run(
        {"last": lambda data: data[2]}, problem=triple, vectorized=["problem"], block=3, out="triple"
    )
    assert (results.error == 2).all()


def test_a_method_whose_draws_depend_on_the_data_needs_whole_blocks(run):
    methods = {"bootstrap": lambda x, rng: rng.poisson(5 * abs(x)).mean(axis=1)}
    with pytest.raises(rbench.InputError, match="How many random numbers it draws"):
        run(methods, problem=singles, vectorized=["bootstrap"])
    first = run(methods, realizations=5)
    xr.testing.assert_equal(run(methods).isel(realization=slice(5)), first)
    with pytest.raises(rbench.InputError, match="without `axis=`"):
        run({"pooled": lambda x, rng: rng.random(len(x)) + x.mean()})
