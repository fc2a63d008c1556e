import pytest

import rbench
from rbench import analysis


def run(out, realizations=5000, **options):
    study = rbench.Study(
        lambda rng, chance: ((rng.random(), chance), 0),
        methods={"weak": lambda data: data[0] < 5 * data[1], "strong": lambda data: data[0] < data[1]},
        metrics={"loss": rbench.Metric(lambda lost, _: (lost, 1), aggregate="rate")},
        grid={"chance": [0.1, 0.02, 0.0]},
    )
    return rbench.run(
        study, realizations=realizations, out=out, cluster="serial", report=False, quiet=True, **options
    )


def test_each_method_stops_at_the_first_checkpoint_with_enough_events_or_a_low_bound(tmp_path):
    events = run(tmp_path, 1000).loss.sel(loss_part="events").cumsum("realization")
    # With no event in 500 trials the bound is 0.0074, and in 300 it is 0.012.
    expected = [
        [next((n for n in analysis.checkpoints(1000) if row[n - 1] >= 12), 500) for row in method]
        for method in events.values
    ]
    for out in (tmp_path, tmp_path / "fresh"):  # whatever is stored already
        assert analysis.aggregate(run(out, events=12, floor=0.01))["count"].values.tolist() == expected
    assert expected[0][1] < expected[1][1]


def test_a_floor_frees_a_point_that_precision_would_run_to_the_cap(tmp_path):
    summary = analysis.aggregate(run(tmp_path, precision=0.5, floor=0.01))
    assert summary["count"].sel(chance=0).values.tolist() == [500, 500]
    assert (summary["count"][0] == summary["count"][1]).all()
    assert (summary.high / summary.value)[:, :2].max() == pytest.approx(1.4, abs=0.1)
